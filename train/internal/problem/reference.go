package problem

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/train/score"
)

// The reference of a problem is what package score fits to its target, at the target's own points: a climatology, and
// for a forecast the baselines.

func (p *Prepared) hasReference() bool {
	return p.problem.Gives == Fields && p.problem.Target.isInFiles()
}

// scoreLayout describes a series at a frame's points.
func (s *Series) scoreLayout(f frame, step dataset.Step) score.Layout {
	l := score.Layout{Grid: f.Grid(), ToGrid: f.ToGrid, Calendar: s.times().Calendar, Step: step}
	for _, p := range s.parts {
		for c := range p.Channels {
			channel := score.Channel{Variable: cmp.Or(p.Name, "field"), Units: p.Units}
			if p.levels != nil {
				channel.Level = p.levels[c]
			} else if p.Channels > 1 {
				channel.Level = strconv.Itoa(c)
			}
			l.Channels = append(l.Channels, channel)
		}
	}
	return l
}

// record takes runs of samples that follow each other.
func (s *Series) record(f frame, step dataset.Step, runs [][]int) score.Record {
	r := score.Record{Layout: s.scoreLayout(f, step), Runs: runs, Read: func(dst []float64, sample int) error {
		values, err := s.valuesAt(f, sample)
		copy(dst, values)
		return err
	}}
	for sample := 0; s.times().Dates != nil && sample < s.Len(); sample++ {
		date, _ := s.Date(sample)
		r.Dates = append(r.Dates, date)
	}
	return r
}

// record has the target's samples in training.
func (p *Prepared) record() score.Record {
	target := p.problem.Target
	used := targetsOf
	if p.problem.Forecasts {
		used = allOf
	}
	inTraining := make([]bool, target.Len())
	for _, sample := range p.samplesOf(p.training, used) {
		inTraining[sample] = true
	}
	runs, step := target.runsAmong(inTraining)
	return target.record(p.targetFrame(), cmp.Or(p.problem.Step, step), runs)
}

// runsAmong returns the runs of the chosen samples that follow each other at the usual step, within one member.
func (s *Series) runsAmong(chosen []bool) (runs [][]int, step dataset.Step) {
	places, step, err := s.along.Runs()
	if err != nil { // times that repeat, which only a forecast refuses
		places = slices.Collect(slices.Chunk(s.along.InOrder(), 1))
	}
	for _, samples := range s.byMember() {
		for _, run := range places {
			follows := false
			for _, place := range run {
				sample := samples[place]
				if chosen[sample] && !follows {
					runs = append(runs, nil)
				}
				if chosen[sample] {
					runs[len(runs)-1] = append(runs[len(runs)-1], sample)
				}
				follows = chosen[sample]
			}
		}
	}
	return runs, step
}

func (p *Prepared) fitReference(ctx context.Context) (err error) {
	if !p.hasReference() {
		return nil
	}
	s := p.scheme
	s.target = placementOf(p.targetFrame())
	if !p.problem.Forecasts {
		p.climate, err = score.FitClimatology(ctx, p.record())
		return err
	}
	s.baselines, err = score.FitBaselines(ctx, p.record())
	if err != nil {
		return err
	}
	p.climate = s.baselines.Climatology()
	if s.layout.Anomalies {
		s.climate = p.climate
	}
	return nil
}

// intoSpace takes values at the target's points.
func (p *Prepared) intoSpace(values []float64) ([]float64, error) {
	if p.scheme.layout.OnGrid() {
		return slices.Clone(values), nil
	}
	coeffs, _, err := p.targetFrame().AnalyzeValues(nil, values, p.scheme.layout.Band)
	return coeffs, err
}

// fitCycle returns nil unless the fields are normalised by the climatology.
func (p *Prepared) fitCycle() (*cycle, error) {
	if !p.scheme.layout.Anomalies {
		return nil, nil
	}
	c := &cycle{weights: p.scheme.usualWeights}
	for _, term := range p.scheme.climate.Terms()[1:] {
		own, err := p.intoSpace(term)
		if err != nil {
			return nil, err
		}
		c.terms = append(c.terms, own)
	}
	return c, nil
}

// usualTerms are the fields whose sum, by usualWeights, is the usual sample of a date at the target's points.
func (s *Scheme) usualTerms() [][]float64 {
	if s.layout.Anomalies {
		return s.climate.Terms()
	}
	return [][]float64{s.detail.mean}
}

func (s *Scheme) usualWeights(date dataset.Date) []float64 {
	if !s.layout.Anomalies {
		return []float64{1}
	}
	weights, err := s.climate.Weights(date)
	if err != nil { // a day that the calendar of training lacks, such as 31 May in one of 360 days
		const inEveryMonth = 28
		date.Day = inEveryMonth
		weights, _ = s.climate.Weights(date)
	}
	return weights
}

func moverOf(from placement, to frame) score.Mover {
	move := from.moverTo(placementOf(to))
	return func(sample []float64) ([]float64, error) { return slices.Clone(move(sample)), nil }
}

func movedClimatology(c *score.Climatology, from placement, layout score.Layout, to frame) (*score.Climatology, error) {
	return c.Moved(layout, moverOf(from, to))
}

// referenceBaselines follow the problem's own and the mean.
func (p *Prepared) referenceBaselines() (baselines []Baseline) {
	if !p.hasReference() {
		return nil
	}
	dated := p.problem.Target.times().Dates != nil
	if dated {
		baselines = append(baselines, p.baselineOf("climatology", "", func(e Example) ([]float64, error) {
			date, _ := p.problem.Target.Date(e.Targets[0])
			return p.climate.At(nil, date)
		}))
	}
	if l := p.scheme.layout; l.Coarse != "" && alike(l.Inputs, l.Outputs) {
		baselines = append(baselines, p.baselineOf("interpolation", "is bicubic", func(e Example) ([]float64, error) {
			return p.data.Input.valuesAt(p.frame, e.Inputs[0])
		}))
	}
	if !p.problem.Forecasts || p.problem.Alter != nil {
		return baselines
	}
	if dated {
		baselines = append(baselines, p.forecastBaseline("anomaly persistence"))
	}
	return append(baselines, p.forecastBaseline("damped persistence"), p.forecastBaseline("linear"))
}

// atOwnPoints replaces the two baselines whose plain forms would miss the detail, or take an anomaly for a field.
func (p *Prepared) atOwnPoints(b Baseline) Baseline {
	switch {
	case !p.hasReference() || !p.problem.Forecasts || p.problem.Alter != nil:
		return b
	case b.Name == "persistence":
		return p.forecastBaseline(b.Name)
	case b.Name == meanName:
		return p.baselineOf(b.Name, "", func(Example) ([]float64, error) {
			return slices.Clone(p.climate.Terms()[0]), nil
		})
	}
	return b
}

// forecastBaseline falls back on plain persistence, which is that of the anomaly too if the
// climatology is only the mean.
func (p *Prepared) forecastBaseline(name string) Baseline {
	return p.baselineOf(name, "", func(e Example) ([]float64, error) {
		target := p.problem.Target
		field, err := target.valuesAt(p.targetFrame(), e.Inputs[0])
		if err != nil {
			return nil, err
		}
		from, _ := target.Date(e.Inputs[0])
		to, _ := target.Date(e.Targets[0])
		all, err := p.scheme.baselines.Forecast(score.Start{Date: from, Field: field}, 1, to)
		if own, has := all[name]; has || err != nil {
			return own, err
		}
		return field, nil
	})
}

// baselineOf scores at the target's points, unless the problem has tests of its own, which need its space.
func (p *Prepared) baselineOf(name, note string, atPoints func(Example) ([]float64, error)) Baseline {
	b := Baseline{Name: name, Note: note, Fit: func(*Prepared) (Guess, error) {
		return func(output []float64, d *Draw) error {
			values, err := atPoints(d.Example)
			if err == nil {
				values, err = p.intoSpace(values)
			}
			if err != nil {
				return err
			}
			date, _ := p.problem.Target.Date(d.Targets[0])
			p.scheme.out.cycle.add(values, date, -1)
			p.scheme.out.apply(values)
			copy(output, withoutMissing(values))
			return nil
		}, nil
	}}
	if own := p.problem; own.Metrics == nil && own.Variant.Alter == nil && own.Rollout.Steps == 0 {
		b.atPoints = atPoints
	}
	return b
}

// testAtPoints gives a baseline the mean where it has no answer, so that it is scored at the same points as a model.
func (p *Prepared) testAtPoints(answer func(Example) ([]float64, error)) (Score, error) {
	f, s := p.targetFrame(), p.scheme
	points, sums := gridSpace(f.Grid()), make([]float64, p.goal.sums())
	for _, i := range slices.Sorted(slices.Values(p.test)) {
		e := p.problem.Examples[i]
		misses, err := answer(e)
		truth, truthErr := p.problem.Target.valuesAt(f, e.Targets[0])
		if err := cmp.Or(err, truthErr); err != nil {
			return Score{}, err
		}
		for k, v := range misses {
			if math.IsNaN(v) {
				misses[k] = s.out.mean[k] // only fields on a grid have gaps
			}
		}
		floats.Sub(misses, truth)
		for c, scale := range s.out.scale {
			square, area := points.product(misses[c*points.Size():], misses[c*points.Size():])
			sums[2*c] += square / (scale * scale)
			sums[2*c+1] += area
		}
	}
	return p.goal.score(sums), nil
}
