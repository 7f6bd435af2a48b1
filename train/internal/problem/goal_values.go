package problem

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
)

// valueGoal is what fields and numbers share: they are normalised, and judged by their mean square error.
type valueGoal struct{ *Prepared }

func (g valueGoal) baselines() []Baseline {
	zeros := func([]float64, *Draw) error { return nil }
	return []Baseline{{Name: meanName, Fit: func(*Prepared) (Guess, error) { return zeros, nil }}}
}

// Each channel has its sum of squares, and the area that those cover.
func (g valueGoal) sums() int { return 2 * g.scheme.layout.OutputChannels() }

func (g valueGoal) tally(sums, output []float64, d *Draw) {
	space := g.scheme.out.space
	misses := floats.SubTo(make([]float64, len(output)), output, d.Target)
	for c := range len(sums) / 2 {
		square, area := space.product(misses[c*space.Size():], misses[c*space.Size():])
		sums[2*c], sums[2*c+1] = sums[2*c]+square, sums[2*c+1]+area
	}
}

func (g valueGoal) score(sums []float64) Score {
	s, first := Score{Metrics: map[string]float64{}}, 0
	var normalized, losses, weights []float64
	for _, v := range g.scheme.layout.Outputs {
		var squares []float64
		for c := first; c < first+v.Channels; c++ {
			if sums[2*c+1] == 0 {
				continue
			}
			loss, scale := sums[2*c]/sums[2*c+1], g.scheme.out.scale[c]
			square := scale * scale * loss
			squares = append(squares, square)
			normalized = append(normalized, square/g.scheme.varianceOf(c))
			losses, weights = append(losses, loss), append(weights, g.weightOf(c))
		}
		first += v.Channels
		if squares != nil {
			s.Metrics["rmse "+cmp.Or(v.Name, "field")] = math.Sqrt(stat.Mean(squares, nil))
		}
	}
	s.Loss, s.Metrics["mse"] = stat.Mean(losses, weights), stat.Mean(normalized, nil)
	return s
}

// varianceOf returns that of an output channel in training, in the data's own units and with its detail.
func (s *Scheme) varianceOf(channel int) float64 {
	variance := s.out.scale[channel] * s.out.scale[channel]
	if s.detail != nil {
		variance += s.detail.variance[channel]
	}
	return variance
}

const meanName = "mean"

type fieldGoal struct{ valueGoal }

func newFieldGoal(p *Prepared) goal {
	p.scheme.layout.OutputLevels = p.problem.Target.levels()
	return fieldGoal{valueGoal{p}}
}

// fit has nothing to add: the fields' normalisation is fitted with the input's.
func (fieldGoal) fit() error { return nil }

func (g fieldGoal) targetShape(samples, steps int) []int {
	return g.scheme.layout.shapeOf(samples, steps*g.scheme.layout.OutputChannels())
}

func (g fieldGoal) target(d *Draw) error {
	for step, fields := range slices.Collect(slices.Chunk(d.Target, g.problem.Target.store.size)) {
		if err := g.scheme.out.read(fields, g.problem.Target, d.Targets[step]); err != nil {
			return err
		}
	}
	return nil
}

func (g fieldGoal) baselines() []Baseline {
	return append(g.valueGoal.baselines(), g.referenceBaselines()...)
}

type numberGoal struct{ valueGoal }

func newNumberGoal(p *Prepared) goal {
	p.scheme.layout.Outputs = slices.Clone(p.problem.Numbers)
	for i := range p.scheme.layout.Outputs {
		p.scheme.layout.Outputs[i].Channels = 1
	}
	return numberGoal{valueGoal{p}}
}

func (g numberGoal) fit() (err error) {
	all := &store{size: len(g.problem.Numbers)}
	for _, e := range g.problem.Examples {
		all.memory = append(all.memory, e.Numbers...)
	}
	g.scheme.out, err = fitNormalization(numberSpace(), all.eachOf(g.training), false)
	return err
}

func (g numberGoal) targetShape(samples, _ int) []int { return []int{samples, len(g.problem.Numbers)} }

func (g numberGoal) target(d *Draw) error {
	copy(d.Target, d.Numbers)
	g.scheme.out.apply(d.Target)
	return nil
}

func (numberGoal) loss(output, target, _ *graph.Node) *graph.Node {
	return graph.MeanSquare(output, target)
}
