package problem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
)

// Read reads the fields and fits their normalisation to the training examples.
// The ranks of a group, which may be nil, share the reading.
func (p *Prepared) Read(ctx context.Context, group train.Group) error {
	if !p.opened() {
		return errNotOpened
	}
	ranks, err := team.Of(group)
	if err != nil || p.scheme.made() {
		return err
	}
	err = p.readSeries(ctx, ranks)
	if errors.Is(err, errNeedsGrid) {
		p.UseGrid()
		err = p.readSeries(ctx, ranks)
	}
	for _, fit := range []func(context.Context) error{
		p.fitReference, p.normalize, p.fitFields, p.leaveOutSeenByParent, p.fitDetail,
	} {
		if err == nil {
			err = cmp.Or(ctx.Err(), fit(ctx))
		}
	}
	if err != nil {
		p.scheme.in = nil
	}
	return err
}

// series lists each of them once.
func (p *Prepared) series() []*Series {
	all := slices.Compact([]*Series{p.data.Input, p.problem.Target, p.static})
	return append(slices.DeleteFunc(all, func(s *Series) bool { return s == nil }), p.forcings.series()...)
}

func (p *Prepared) readSeries(ctx context.Context, ranks *team.Team) error {
	s, source := p.scheme, p.data.Source
	s.space = spaceOf(s.layout)
	r := reading{space: s.space, band: s.layout.Band, frame: p.frame, ranks: ranks, memory: source.memory()}
	if r.frame == nil && r.space.onGrid && len(p.series()) > 1 {
		return errors.New("on a grid, samples that are in memory cannot go with fields from a file")
	}
	for _, series := range p.series() {
		r.allowMissing = p.origin.Positions == nil && !slices.Contains(p.forcings.series(), series)
		// A filled point is no truth, so it is never learnt or scored.
		isTruth := series == p.problem.Target || series == p.data.Input && s.layout.Alike
		r.measuredOnly = isTruth && !p.origin.Earlier
		if err := series.read(ctx, r); err != nil {
			return err
		}
		r.memory -= series.store.bytes()
		s.layout.Masked = s.layout.Masked || series.masked
	}
	var notes []string
	for _, series := range p.series() {
		for _, note := range series.found() {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
				source.notef("%s", note)
			}
		}
	}
	if s.layout.Masked {
		source.notef("Points are missing, so the loss and the scores are over the valid ones, " +
			"and predictions keep the mask.")
	}
	return nil
}

// samplesOf lists the samples that some examples use, once each and in order.
func (p *Prepared) samplesOf(examples []int, of func(Example) []int) (samples []int) {
	seen := map[int]bool{}
	for _, i := range examples {
		for _, sample := range of(p.problem.Examples[i]) {
			if !seen[sample] {
				seen[sample], samples = true, append(samples, sample)
			}
		}
	}
	return samples
}

func inputsOf(e Example) []int  { return e.Inputs }
func targetsOf(e Example) []int { return e.Targets }
func allOf(e Example) []int     { return slices.Concat(e.Inputs, e.Targets) }

func (p *Prepared) normalize(context.Context) (err error) {
	s := p.scheme
	if s.layout.Clock {
		p.clock, err = newClock(p.data.Input, s.layout, s.space, p.frame)
		if err != nil {
			return err
		}
	}
	if s.layout.Seasonless {
		p.data.Notef("The model's training spans less than a year, so its clock has only the time of day.")
	}
	fit := p.fitNormalizations
	if p.origin.Parent != nil {
		fit = p.normalizeAsParent
	}
	if err := fit(); err != nil {
		return err
	}
	p.forcings.use(s.forcings)
	return cmp.Or(p.goal.fit(), s.layout.Validate())
}

func (p *Prepared) fitNormalizations() (err error) {
	s, l := p.scheme, p.scheme.layout
	cycle, err := p.fitCycle()
	if err != nil {
		return err
	}
	s.in, err = p.fit(p.data.Input, inputsOf, cycle, !l.GivesFields() || p.problem.Isotropic)
	if err != nil {
		return err
	}
	switch {
	case l.Gives != Fields:
	case p.problem.Target == p.data.Input:
		s.out = s.in
	case l.Alike: // with the input's samples, the variables that are fed back get the input's very numbers
		s.out, err = p.fit(p.problem.Target, inputsOf, cycle, p.problem.Isotropic)
	default:
		s.out, err = p.fit(p.problem.Target, targetsOf, nil, p.problem.Isotropic)
	}
	if err == nil && p.forcings != nil {
		s.forcings, err = p.forcings.normalize(s.space, p.samplesOf(p.training, inputsOf))
	}
	if err != nil || p.static == nil {
		return err
	}
	s.static = make([]float64, p.static.store.size)
	own, err := fitNormalization(s.space, p.static.store.eachOf([]int{0}), true)
	err = cmp.Or(err, p.static.store.get(s.static, 0))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInStatic, err)
	}
	own.apply(s.static)
	return nil
}

// fit normalises a series by the samples that training uses.
func (p *Prepared) fit(series *Series, used func(Example) []int, c *cycle, flat bool) (*normalization, error) {
	samples := p.samplesOf(p.training, used)
	n, err := fitNormalization(p.scheme.space, series.store.eachOf(samples), flat)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(n.constant, false) {
		return nil, errors.New("all training samples are the same, or all zero, so there is nothing to learn")
	}
	if channel := slices.Index(n.constant, true); channel >= 0 {
		p.data.Notef("Channel %d of %s never changes in training, so a model cannot learn what it means.",
			channel, series.path)
	}
	if c == nil {
		return n, nil
	}
	anomalies, err := fitNormalization(p.scheme.space, c.without(series, samples), flat)
	if err != nil {
		return nil, err
	}
	// A channel that is all cycle, such as the sunlight, must not have its rounding magnified.
	const leastShare = 1e-3
	for channel, whole := range n.scale {
		anomalies.scale[channel] = min(max(anomalies.scale[channel], leastShare*whole), whole)
	}
	anomalies.cycle = c
	return anomalies, nil
}

// fitFields learns what a model of fields needs beside their normalisation.
func (p *Prepared) fitFields(ctx context.Context) (err error) {
	s := p.scheme
	if s.layout.Gives != Fields {
		return nil
	}
	s.used.samples, err = s.sketchesOf(p.data.Input, p.usedSamples())
	if err != nil {
		return err
	}
	s.bounds, err = p.findBounds(ctx)
	if err != nil || !p.problem.Forecasts || p.origin.Earlier {
		return err
	}
	return cmp.Or(p.fitEnvelope(), p.fitStatistics())
}
