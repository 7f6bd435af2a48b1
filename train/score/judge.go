package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
)

// maxMembers is far above the largest ensembles that are run.
const maxMembers = 1 << 16

// Options are the choices of whoever asks for the scores.
type Options struct {
	// Climatology names a file that takes the place of the fitted climatology. It has the axes dayofyear and perhaps
	// hour, or twelve months, or one field, or a series with dates to fit one to.
	Climatology string
	// Regions are each scored alone. The default is the whole sphere.
	Regions []Region
}

// Settings describe the forecasts that a [Judge] will get.
type Settings struct {
	Layout
	Options
	// Model names them in the results. The default is "forecast".
	Model string
	// Members is 1 by default.
	Members int
	// Leads is how many different ones there will be. It serves only to estimate the memory.
	Leads int
	// Baselines are on the layout's points. Without them, there is only persistence and the options' climatology.
	Baselines *Baselines
	// WithoutStarts says that the starts have no fields, which leaves the climatology as the only baseline.
	WithoutStarts bool
}

// Bytes estimates the memory that a judge takes, beside its baselines and the caller's members. Each [Trial] that is
// alive holds three samples more.
func (s Settings) Bytes() float64 {
	if s.Grid.Validate() != nil {
		return 0
	}
	// The samples are the baselines' forecasts, the members' statistics, the maps, and the spectra's fields.
	const samples, mostRows = 24 + 3*(spectrumMembers+1), 6
	channels, regions := float64(len(s.Channels)), float64(max(len(s.Regions), 1))
	perLead := channels * (regions*(mostRows*(2*mostBins+8)+float64(s.Members)) + 4*float64(s.Grid.NLat()))
	return bytesPerValue * (float64(s.Grid.Size())*(samples*channels+2*regions) + float64(max(s.Leads, 1))*perLead)
}

func (s Settings) validate() error {
	switch err := s.Layout.validate(); {
	case err != nil:
		return err
	case s.Members < 0 || s.Members > maxMembers:
		return fmt.Errorf("score: an ensemble has from 1 to %d members, got %d", maxMembers, s.Members)
	case s.Baselines == nil:
	case !s.Baselines.made():
		return errNoBaselines
	case !s.SamePoints(s.Baselines.climatology.layout):
		return errors.New("score: the baselines are on other points than the forecasts: move them first")
	case len(s.Channels) != len(s.Baselines.climatology.layout.Channels):
		return errors.New("score: the baselines have other channels than the forecasts")
	}
	return memory.Require(s.Bytes(), "scoring the forecasts")
}

// A Judge scores forecasts as they come, and keeps only sums. It uses every core, and is not for concurrent use.
// Always Close it.
type Judge struct {
	settings Settings
	rivals   *rivals
	// given is the options' climatology, or nil.
	given normals
	// areas has those of each region's points.
	areas [][]float64
	// ensemble is nil for one member, and normalCRPS unless there are also fitted baselines.
	ensemble   *ensemble
	normalCRPS []float64
	// known is 1 at the points that are scored in the forecast at hand, and else 0.
	known []float64

	leads   map[int]*leadTally
	spectra *spectra
	// lostAt counts the starts that left the rails at each lead.
	lostAt map[int]int
	// truthArea sums the area of the truths, and scoredArea the part of it that every forecast had too.
	truthArea, scoredArea float64
	// shown is the start whose maps are drawn, at its first lead and its last.
	shown    *Trial
	examples []example
	notes    []string
}

var errNoJudge = errors.New("score: the judge must come from NewJudge")

func (j *Judge) made() bool { return j != nil && j.rivals != nil }

// NewJudge returns an error if a region has no points, or the climatology's file does not suit the layout.
func NewJudge(ctx context.Context, s Settings) (*Judge, error) {
	if ctx == nil {
		return nil, errNoContext
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	s.Layout = s.detached()
	s.Members = max(s.Members, 1)
	s.Model = cmp.Or(s.Model, "forecast")
	j := &Judge{settings: s, leads: map[int]*leadTally{}, lostAt: map[int]int{}, known: make([]float64, s.size())}
	if err := j.setRegions(s.Regions); err != nil {
		return nil, err
	}
	var err error
	j.spectra, err = newSpectra(s.Layout, s.Members)
	if err != nil {
		return nil, err
	}
	j.given, err = j.openClimatology(ctx)
	if err != nil {
		return nil, err
	}
	j.setBaselines(s.Baselines)
	if slices.Contains(j.rivals.names, s.Model) {
		j.settings.Model += " (model)"
	}
	if s.Members > 1 {
		j.ensemble = newEnsemble(s.Members, s.size())
	}
	return j, nil
}

// setBaselines comes before any trial.
func (j *Judge) setBaselines(b *Baselines) {
	j.settings.Baselines = b
	j.rivals = newRivals(j.settings.Layout, b, j.given, !j.settings.WithoutStarts)
	if j.settings.Members > 1 && b != nil {
		j.normalCRPS = make([]float64, j.settings.size())
	}
}

func (j *Judge) setRegions(regions []Region) error {
	if len(regions) == 0 {
		regions = []Region{{}}
	}
	j.settings.Regions = nil
	for _, region := range regions {
		if slices.Contains(j.settings.Regions, region) {
			continue
		}
		areas := region.areas(j.settings.Layout)
		if floats.Sum(areas) == 0 {
			return fmt.Errorf("the region %s has no point of the %s: widen it", region, j.settings.Grid)
		}
		j.settings.Regions = append(j.settings.Regions, region)
		j.areas = append(j.areas, areas)
	}
	return nil
}

// Close closes the climatology's file, if there is one.
func (j *Judge) Close() error {
	if !j.made() {
		return nil
	}
	if table, isOpen := j.given.(*normalTable); isOpen {
		return table.close()
	}
	return nil
}

// A Trial takes the forecasts from one start, by rising lead. Several may be under way at once.
type Trial struct {
	judge  *Judge
	order  int
	date   dataset.Date
	origin origin
	// lastLead is the latest that was added, and lost is set once the start has left the rails.
	lastLead int
	lost     bool
}

// Begin copies what it needs of the start.
func (j *Judge) Begin(start Start) (*Trial, error) {
	if !j.made() {
		return nil, errNoJudge
	}
	from, err := j.rivals.begin(start)
	if err != nil {
		return nil, err
	}
	return &Trial{judge: j, order: start.Order, date: start.Date, origin: from}, nil
}

// A Forecast is what a model said for one time, with what happened.
type Forecast struct {
	// Lead counts steps from the start, and Date is the one that the forecast is for.
	Lead int
	Date dataset.Date
	// Members are samples, one after another.
	Members []float64
	Truth   []float64
}

func (t *Trial) checkNext(lead int) error {
	switch {
	case t == nil || t.judge == nil:
		return errors.New("score: the trial must come from Judge.Begin")
	case lead > 0 && lead <= t.lastLead:
		return fmt.Errorf("score: the leads of a start must rise, and %d comes after %d", lead, t.lastLead)
	}
	return checkLead(lead)
}

// Lose records that the forecast left the rails at a lead. The start is left out of every row from there on, and
// no win is claimed for the model at that lead or later.
func (t *Trial) Lose(lead int) error {
	if err := t.checkNext(lead); err != nil {
		return err
	}
	if !t.lost {
		t.lost = true
		t.judge.lostAt[lead]++
	}
	return nil
}

// Add scores a forecast and the baselines, at the points where they and the truth all have values. A forecast that
// has an infinity, or no value at all for a channel that could be scored, is lost. Those that come after are ignored.
func (t *Trial) Add(ctx context.Context, f Forecast) error {
	if ctx == nil {
		return errNoContext
	}
	if err := cmp.Or(t.checkNext(f.Lead), ctx.Err()); err != nil {
		return err
	}
	j, s := t.judge, t.judge.settings
	if len(f.Members) != s.Members*s.size() {
		return fmt.Errorf("score: the forecast has %d values, and %d members have %d",
			len(f.Members), s.Members, s.Members*s.size())
	}
	if err := s.checkSample("the truth", f.Truth); err != nil || t.lost {
		return err
	}
	if slices.ContainsFunc(f.Members, func(v float64) bool { return math.Abs(v) > largest }) {
		return t.Lose(f.Lead)
	}
	if err := j.rivals.forecast(t.origin, f.Lead, f.Date); err != nil {
		return err
	}
	mean := f.Members
	if j.ensemble != nil {
		j.ensemble.describe(f.Members, f.Truth)
		mean = j.ensemble.mean
	}
	if !j.findKnown(mean, f.Truth) {
		return t.Lose(f.Lead)
	}
	if j.normalCRPS != nil {
		quantileCRPS(j.normalCRPS, s.Baselines.quantiles, j.rivals.normal, f.Truth)
	}
	t.lastLead = f.Lead
	if j.leads[f.Lead] == nil {
		j.leads[f.Lead] = j.newLeadTally()
	}
	j.tally(j.leads[f.Lead], t.order, mean, f.Truth)
	j.keepExample(t, f, mean)
	return j.spectra.add(j.leads[f.Lead].powers, f, j.rivals.normal, j.known)
}

// findKnown marks the points to score. It reports false if the model alone leaves a channel without any.
func (j *Judge) findKnown(model, truth []float64) bool {
	// A sum is NaN where any of its terms is.
	copy(j.known, truth)
	for _, forecast := range j.rivals.forecasts {
		floats.Add(j.known, forecast)
	}
	var inTruth, scored float64
	for c := range j.settings.Channels {
		first, possible, found := c*len(j.spectra.areas), false, false
		for point, area := range j.spectra.areas {
			i := first + point
			if !math.IsNaN(truth[i]) {
				inTruth += area
			}
			possible = possible || !math.IsNaN(j.known[i])
			if math.IsNaN(j.known[i] + model[i]) {
				j.known[i] = 0
				continue
			}
			j.known[i], found = 1, true
			scored += area
		}
		if possible && !found {
			return false
		}
	}
	j.truthArea += inTruth
	j.scoredArea += scored
	return true
}
