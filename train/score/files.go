package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
)

// ErrSeveralTruths marks a truth that has members or leads.
var ErrSeveralTruths = errors.New("choose one")

// Files are forecasts from any source, and what happened.
type Files struct {
	// Forecasts have starts, leads and perhaps members, in any order. Truth is a series with dates.
	Forecasts, Truth []string
	// Variables are names that both have, or else FORECAST=TRUTH. The default is all that both have.
	Variables []string
	// Reading is for the forecasts. The truth's levels are found by their values, so it needs no selection for those.
	Reading, TruthReading dataset.Options
	Options
}

// Score pairs each forecast with the truth at the time that it is valid for. It fits the baselines to the truth from
// before the first start. If there is too little of that, a note says what is left out.
func (f Files) Score(ctx context.Context) (_ Result, err error) {
	switch {
	case ctx == nil:
		return Result{}, errNoContext
	case len(f.Forecasts) == 0 || len(f.Truth) == 0:
		return Result{}, errors.New("score: both forecasts and a truth are needed")
	}
	s := &scoring{Files: f}
	if err := s.open(); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, s.forecasts.close(), s.truth.close()) }()
	judge, err := s.newJudge(ctx)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, judge.Close()) }()
	if err := s.judgeAll(ctx, judge); err != nil {
		return Result{}, err
	}
	result, err := judge.Result()
	result.Notes = append(s.notes, result.Notes...)
	return result, err
}

// A scoring is the state of one call of Score.
type scoring struct {
	Files
	forecasts, truth *source
	// record is all of the truth.
	record   Record
	schedule schedule
	notes    []string
}

func (s *scoring) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// open leaves nothing open if it fails.
func (s *scoring) open() error {
	names, truthNames, err := s.variables()
	if err != nil {
		return err
	}
	s.forecasts, err = openSource(s.Forecasts, names, s.Reading, forecastAxes...)
	if err != nil {
		return err
	}
	// The results go by the truth's names, which a climatology is likely to have too.
	for i, c := range s.forecasts.channels {
		s.forecasts.channels[i].Variable = truthNames[slices.Index(names, c.Variable)]
	}
	truthAxes := []axisTest{hasDates, hasRole(dataset.Member), hasRole(dataset.Lead)}
	s.truth, err = openLike(s.forecasts.layout(), s.Truth, s.TruthReading, truthAxes...)
	if err != nil {
		return errors.Join(err, s.forecasts.close())
	}
	if err := s.pair(); err != nil {
		return errors.Join(err, s.forecasts.close(), s.truth.close())
	}
	return nil
}

func (s *scoring) variables() (names, truthNames []string, err error) {
	for _, text := range s.Variables {
		name, truthName, renamed := strings.Cut(text, "=")
		if !renamed {
			truthName = name
		}
		name, truthName = strings.TrimSpace(name), strings.TrimSpace(truthName)
		if name == "" || truthName == "" || slices.Contains(names, name) || slices.Contains(truthNames, truthName) {
			return nil, nil, fmt.Errorf("give each variable once, as NAME or FORECAST=TRUTH, not as %q", text)
		}
		names, truthNames = append(names, name), append(truthNames, truthName)
	}
	if names != nil {
		return names, truthNames, nil
	}
	reading, truthReading := s.Reading, s.TruthReading
	reading.Select, truthReading.Select = nil, nil
	own, err := dataset.Variables(s.Forecasts, reading)
	if err != nil {
		return nil, nil, err
	}
	others, err := dataset.Variables(s.Truth, truthReading)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range own {
		if slices.Contains(others, name) {
			names = append(names, name)
		} else {
			s.notef("The truth has no %q, so that is not scored.", name)
		}
	}
	if names == nil {
		return nil, nil, fmt.Errorf("the forecasts have %s, and the truth has %s: to pair them as FORECAST=TRUTH, %w",
			strings.Join(own, ", "), strings.Join(others, ", "), dataset.ErrWhichVariable)
	}
	return names, names, nil
}

func (s *scoring) pair() (err error) {
	for _, axis := range s.truth.axes[1:] {
		if axis.Len > 1 {
			return fmt.Errorf("the truth %s must be one series, and has %s: %w", s.truth.name, axis, ErrSeveralTruths)
		}
	}
	if s.truth.axes[0].Dates == nil {
		return fmt.Errorf("the truth %s has no dates to pair the forecasts by", s.truth.name)
	}
	l := s.forecasts.layout()
	for i, c := range s.truth.channels {
		l.Channels[i].Units = cmp.Or(l.Channels[i].Units, c.Units)
	}
	s.record, err = s.truth.record(l)
	if err != nil {
		return err
	}
	s.schedule, err = newSchedule(s.forecasts, s.truth.axes[0], s.record.Step)
	if s.schedule.unpaired > 0 {
		s.notef("%d of the forecasts are for times that the truth lacks, or have no lead, and are not scored.",
			s.schedule.unpaired)
	}
	return err
}

func (s *scoring) newJudge(ctx context.Context) (*Judge, error) {
	settings := Settings{Layout: s.record.Layout, Options: s.Options, Leads: s.schedule.leads()}
	settings.Step = s.schedule.step
	settings.Members = max(s.forecasts.axes[memberAxis].Len, 1)
	settings.WithoutStarts = s.settleStarts()
	past, enough := s.past()
	bytes := settings.Bytes() + bytesPerValue*float64(settings.Members)*float64(settings.size())
	if enough {
		bytes += past.Bytes()
	}
	if err := memory.Require(bytes, "scoring so many variables, levels and members at once"); err != nil {
		return nil, err
	}
	// A climatology or a region that does not suit is refused before the long work.
	judge, err := NewJudge(ctx, settings)
	if err != nil || !enough {
		return judge, err
	}
	baselines, err := FitBaselines(ctx, past)
	if err != nil {
		return nil, errors.Join(err, judge.Close())
	}
	judge.setBaselines(baselines)
	return judge, nil
}

// settleStarts keeps every row on the same starts. It reports whether the baselines must do without their fields.
func (s *scoring) settleStarts() (without bool) {
	runs := s.schedule.runs
	known := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.truth < 0 })
	switch {
	case 2*len(known) < len(runs):
		s.notef("The truth lacks the fields at the starts, so the baselines that forecast from those are left out.")
		return true
	case len(known) < len(runs):
		s.notef("%d of the starts are not scored, since the truth has no field there for the baselines.",
			len(runs)-len(known))
		s.schedule.runs = known
	}
	return false
}

// past returns the truth from before the first start, in steps of the forecasts, and whether that is enough to fit to.
func (s *scoring) past() (_ Record, enough bool) {
	// The mean of fewer samples is itself weather, and anomalies from it correlate without any skill.
	const fewestSamples, fewestDays = 16, 7
	past, times := s.record, s.truth.axes[0]
	past.Step, past.Runs = s.schedule.step, nil
	isLate := func(sample int) bool { return !s.schedule.precedes(times, sample) }
	var before []int
	for _, whole := range s.record.Runs {
		early := slices.DeleteFunc(slices.Clone(whole), isLate)
		before = append(before, early...)
		past.Runs = append(past.Runs, interleaved(early, s.schedule.stride)...)
	}
	if len(before) >= fewestSamples {
		first, last := times.Dates[before[0]], times.Dates[before[len(before)-1]]
		if past.calendar().Between(first, last) >= fewestDays*secondsPerDay {
			s.notef("The baselines were fitted to the truth's %d times from %s to %s.", len(before), first, last)
			return past, true
		}
	}
	left := "the climatology, the anomaly correlation, damped persistence and the linear model"
	if s.Climatology != "" {
		left = "damped persistence, the linear model and the climatology's CRPS"
	}
	s.notef("Warning: the truth has %d times before the first start, %s, and fitting needs %d over %d days. "+
		"So %s are left out. Give a longer truth, or select later starts.",
		len(before), s.schedule.firstStart, fewestSamples, fewestDays, left)
	return past, false
}

// interleaved splits a run into those that take every so many of its samples. A stride of 0 leaves each one alone.
func interleaved(samples []int, stride int) [][]int {
	runs := make([][]int, min(cmp.Or(stride, len(samples)), len(samples)))
	for i, sample := range samples {
		runs[i%len(runs)] = append(runs[i%len(runs)], sample)
	}
	return runs
}

func (s *scoring) judgeAll(ctx context.Context, judge *Judge) error {
	size := judge.settings.size()
	f := Forecast{Members: make([]float64, judge.settings.Members*size), Truth: make([]float64, size)}
	start := Start{Field: make([]float64, size)}
	// The first starts of a series have no forecast if the model needs earlier fields. Any later hole is a failure.
	empty := 0
	for order, r := range s.schedule.runs {
		if order == empty {
			if err := s.readMembers(ctx, f.Members, r.steps[0]); err != nil {
				return err
			}
			if !slices.ContainsFunc(f.Members, func(v float64) bool { return !math.IsNaN(v) }) {
				empty++
				continue
			}
		}
		start.Order, start.Date = order, r.date
		if !judge.settings.WithoutStarts {
			start.Date = s.record.Dates[r.truth]
			if err := s.truth.read(start.Field, r.truth); err != nil {
				return err
			}
		}
		trial, err := judge.Begin(start)
		if err != nil {
			return err
		}
		for _, step := range r.steps {
			f.Lead, f.Date = step.lead, s.record.Dates[step.truth]
			if err := cmp.Or(s.readMembers(ctx, f.Members, step), s.truth.read(f.Truth, step.truth)); err != nil {
				return err
			}
			if err := trial.Add(ctx, f); err != nil {
				return err
			}
		}
	}
	if empty > 0 {
		s.notef("The first %d of the starts have no forecast.", empty)
	}
	return nil
}

func (s *scoring) readMembers(ctx context.Context, dst []float64, step runStep) error {
	places := step.places
	for member := range slices.Chunk(dst, s.record.size()) {
		if err := cmp.Or(ctx.Err(), s.forecasts.read(member, places[:]...)); err != nil {
			return err
		}
		places[memberAxis]++
	}
	return nil
}
