package problem

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/train/score"
)

// An Evaluation asks how good a model's forecasts are on a file.
type Evaluation struct {
	Request
	score.Options
	// All scores every field, even those that training or validation used.
	All bool
}

// Evaluate forecasts from the samples of a file, and compares each step with the file's own field at that time, at its
// own points where they were measured. It leaves out the fields that training or validation used.
func (s *Scheme) Evaluate(ctx context.Context, model Runner, e Evaluation) (_ score.Result, err error) {
	if s.made() && s.layout.History == 0 {
		return score.Result{}, errors.New("only forecasts can be evaluated by lead: the scores of other models are " +
			"in their reports")
	}
	r, err := s.newRollout(ctx, model, e.Request)
	if err != nil {
		return score.Result{}, err
	}
	v := &verifier{rollout: r, seen: make([]bool, r.series.Len())}
	defer func() { err = errors.Join(err, r.close(), v.truth.close(), v.judge.Close()) }()
	if !e.All {
		v.seen, err = s.seenIn(ctx, r.series)
		if err != nil {
			return score.Result{}, err
		}
	}
	starts, err := v.findTruths()
	if err == nil {
		err = v.appointJudge(ctx, e.Options)
	}
	if err == nil {
		err = r.each(ctx, starts, func(o outcome) error { return v.add(ctx, o) })
	}
	if err != nil {
		return score.Result{}, err
	}
	if e.All {
		r.notef("Every field is scored, even any that training or validation used.")
	} else if slices.Contains(v.seen, true) {
		r.notef("The fields that training or validation used are left out.")
	}
	result, err := v.judge.Result()
	result.Notes = append(r.notes, result.Notes...)
	return result, err
}

// A verifier hands a rollout's forecasts to a judge.
type verifier struct {
	*rollout
	// truth has the outputs' variables, at the frame's points.
	truth *Series
	seen  []bool
	// later has, for each step and each start, the sample of the truth or −1.
	later [][]int
	order []int

	judge  *score.Judge
	trials map[int]*score.Trial
	// members gathers those of one start and step.
	members []float64
}

// findTruths returns the starts that can be judged, each up to its last step with a truth.
func (v *verifier) findTruths() ([]start, error) {
	pasts, err := v.pasts()
	if err != nil {
		return nil, err
	}
	starts, lack := v.startsOf(pasts)
	reaches := make([]int, len(pasts))
	for step := range min(v.Steps, v.series.stepsSpanned(v.layout.Step)) {
		later, err := v.series.shifted(v.layout.Step, step+1)
		if err != nil {
			return nil, err
		}
		for _, own := range starts {
			if sample := later[own.sample()]; sample >= 0 && !v.seen[sample] && step < own.steps {
				reaches[own.sample()] = step + 1
			}
		}
		v.later = append(v.later, later)
	}
	for i := range starts {
		starts[i].steps = reaches[starts[i].sample()]
	}
	starts = slices.DeleteFunc(starts, func(own start) bool { return own.steps == 0 })
	switch last := slices.Max(reaches); {
	case last == 0 && slices.Contains(v.seen, true):
		return nil, fmt.Errorf("training or validation used every field of %s that a forecast could be compared with",
			v.Input.File)
	case last == 0 && lack != nil:
		return nil, lack
	case last == 0:
		return nil, fmt.Errorf("%s has no field that is up to %s after another, so no forecast can be compared "+
			"with the truth", v.Input.File, v.layout.Step.Times(v.Steps))
	case last < v.Steps:
		v.notef("The file has no truth beyond step %d.", last)
		v.Steps = last
	}
	v.order = make([]int, v.series.Len())
	for i, sample := range v.series.InOrder() {
		v.order[sample] = i
	}
	return starts, nil
}

func (v *verifier) appointJudge(ctx context.Context, options score.Options) (err error) {
	v.truth, err = v.series.withVariables(v.Input, namesOf(v.layout.Outputs[len(v.layout.Inputs):]))
	if err != nil {
		return err
	}
	if err := v.truth.checkUnits(v.layout.Outputs); err != nil {
		return err
	}
	settings := score.Settings{
		Layout:  v.truth.scoreLayout(v.frame, v.layout.Step),
		Options: options,
		Model:   v.model.Name,
		Members: v.Members,
		Leads:   v.Steps,
	}
	if err := memory.Require(settings.Bytes(), "the scores"); err != nil {
		return err
	}
	reading := v.reading(gridSpace(v.frame.Grid()))
	reading.allowMissing, reading.measuredOnly = true, true
	if err := v.truth.read(ctx, reading); err != nil {
		return err
	}
	settings.Baselines, err = v.baselinesFor(ctx, settings.Layout)
	if err != nil {
		return err
	}
	v.judge, err = score.NewJudge(ctx, settings)
	v.trials = map[int]*score.Trial{}
	return err
}

// baselinesFor fits them to the file's own fields of training, if the model is of a format that did not store them.
func (v *verifier) baselinesFor(ctx context.Context, layout score.Layout) (*score.Baselines, error) {
	switch {
	case v.baselines != nil && v.target.sameAs(placementOf(v.frame)):
		return v.baselines, nil
	case v.baselines != nil:
		return v.baselines.Moved(layout, moverOf(v.target, v.frame))
	case !slices.Contains(v.seen, true):
		return nil, nil
	}
	runs, _ := v.truth.runsAmong(v.seen)
	return score.FitBaselines(ctx, v.truth.record(v.frame, v.layout.Step, runs))
}

func (v *verifier) add(ctx context.Context, o outcome) error {
	trial, err := v.trialOf(o)
	if err != nil {
		return err
	}
	if o.member == 0 {
		v.members = v.members[:0]
	}
	v.members = append(v.members, o.values...)
	if o.member < v.Members-1 {
		return nil
	}
	if o.step == o.start.steps-1 {
		delete(v.trials, o.start.sample())
	}
	if len(v.members) < v.Members*v.truth.store.size {
		return trial.Lose(o.step + 1)
	}
	sample := v.later[o.step][o.start.sample()]
	if sample < 0 || v.seen[sample] {
		return nil
	}
	forecast := score.Forecast{Lead: o.step + 1, Members: v.members, Truth: make([]float64, v.truth.store.size)}
	forecast.Date, _ = v.truth.Date(sample)
	if err := v.truth.store.get(forecast.Truth, sample); err != nil {
		return err
	}
	return trial.Add(ctx, forecast)
}

func (v *verifier) trialOf(o outcome) (trial *score.Trial, err error) {
	sample := o.start.sample()
	trial = v.trials[sample]
	if trial != nil {
		return trial, nil
	}
	first := score.Start{Order: v.order[sample], Field: make([]float64, v.truth.store.size)}
	first.Date, _ = v.truth.Date(sample)
	if err := v.truth.store.get(first.Field, sample); err != nil {
		return nil, err
	}
	v.trials[sample], err = v.judge.Begin(first)
	return v.trials[sample], err
}
