package score

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

var errUnfit = errors.New("score: the values are too large or too small to be fitted")

// fitCycle adds the terms that the record supports to a climatology that has the mean.
func (c *Climatology) fitCycle(ctx context.Context, r Record) error {
	// This is more than one sample for each day of 40 years.
	const mostSamples = 1 << 14
	d := cycleData{Record: r, mean: c.terms[0], samples: thinned(r.samples(), mostSamples)}
	for _, sample := range d.samples {
		d.dates = append(d.dates, r.Dates[sample])
	}
	d.cycle = possibleCycle(r.Layout, d.dates)
	if len(d.cycle.Waves) == 1 {
		return nil
	}
	chosen, gram, err := d.chooseWaves(ctx)
	if err != nil {
		return err
	}
	used := distinct(slices.Concat(chosen...))
	if len(used) == 1 {
		return nil
	}
	fits := make([]*waveFit, len(chosen))
	for channel, set := range chosen {
		root, err := inverseRoot(gram, set)
		if err != nil {
			return err
		}
		fits[channel] = newWaveFit(set, root, r.Grid.Size())
	}
	if err := d.solve(ctx, fits); err != nil {
		return err
	}

	c.cycle = d.cycle
	c.cycle.Waves = nil
	for _, place := range used {
		term, w := make([]float64, r.size()), d.cycle.Waves[place]
		for channel, fit := range fits {
			fit.amplitudes(r.channel(term, channel), place)
		}
		floats.Scale(d.cycle.smoothing(w), term)
		roundToStored(term)
		c.cycle.Waves = append(c.cycle.Waves, w)
		c.terms = append(c.terms, term)
	}
	return nil
}

// A waveFit is the least-squares fit of some waves to each point of a channel. It works with mixtures of the waves
// that are orthonormal over the record, so a point that is always known needs only its sums with them. One that is
// sometimes missing has equations of its own, which conjugate gradients solve with a pass for each step.
type waveFit struct {
	set  []int
	root *mat.Dense
	// These have a row for each point.
	solution, residual, direction, product *mat.Dense
	// known counts each point's samples.
	known []float64
}

func newWaveFit(set []int, root *mat.Dense, points int) *waveFit {
	return &waveFit{set: set, root: root, solution: mat.NewDense(points, len(set), nil), known: make([]float64, points)}
}

func (d cycleData) solve(ctx context.Context, fits []*waveFit) error {
	const steps = 6
	count := float64(len(d.samples))
	err := d.eachKnown(ctx, fits, func(f *waveFit, point int, x float64, mixtures []float64) {
		floats.AddScaled(f.solution.RawRowView(point), x, mixtures)
		f.known[point]++
	})
	sometimesMissing := func(known float64) bool { return known > 0 && known < count }
	hasGaps := func(f *waveFit) bool { return slices.ContainsFunc(f.known, sometimesMissing) }
	if err != nil || !slices.ContainsFunc(fits, hasGaps) {
		return err
	}
	for _, f := range fits {
		f.residual, f.direction = f.solution, mat.DenseCopyOf(f.solution)
		f.solution = mat.NewDense(len(f.known), len(f.set), nil)
		f.product = mat.NewDense(len(f.known), len(f.set), nil)
	}
	for range steps {
		err := d.eachKnown(ctx, fits, func(f *waveFit, point int, _ float64, mixtures []float64) {
			floats.AddScaled(f.product.RawRowView(point), floats.Dot(f.direction.RawRowView(point), mixtures), mixtures)
		})
		if err != nil {
			return err
		}
		for _, f := range fits {
			f.step(count)
		}
	}
	return nil
}

type valueVisitor func(f *waveFit, point int, value float64, mixtures []float64)

// eachKnown visits every value that is not missing, less its mean. Different points are visited at once.
func (d cycleData) eachKnown(ctx context.Context, fits []*waveFit, visit valueVisitor) error {
	return d.each(ctx, d.samples, func(place int, values []float64) error {
		waves := d.wavesAt(place)
		floats.Sub(values, d.mean)
		for c, f := range fits {
			field, mixtures := d.channel(values, c), make([]float64, len(f.set))
			for i := range mixtures {
				for j, place := range f.set {
					mixtures[i] += f.root.At(i, j) * waves[place]
				}
			}
			parallel.Each(len(field), len(mixtures), func(point int) {
				if !math.IsNaN(field[point]) {
					visit(f, point, field[point], mixtures)
				}
			})
		}
		return nil
	})
}

func (f *waveFit) step(count float64) {
	for point, known := range f.known {
		residual, direction := f.residual.RawRowView(point), f.direction.RawRowView(point)
		product := f.product.RawRowView(point)
		// A point that is seldom known keeps near its mean, as if it had had that in half a sample for each wave.
		ridge := float64(len(f.set)) / 2 * (1 - known/count) / count
		floats.AddScaled(product, ridge, direction)
		before := floats.Dot(residual, residual)
		curvature := floats.Dot(direction, product)
		if before > 0 && curvature > 0 {
			floats.AddScaled(f.solution.RawRowView(point), before/curvature, direction)
			floats.AddScaled(residual, -before/curvature, product)
			floats.AddScaledTo(direction, residual, floats.Dot(residual, residual)/before, direction)
		}
		clear(product)
	}
}

// amplitudes fills a field with those of one wave, if the channel has it. The constant alone is the mean's work.
func (f *waveFit) amplitudes(field []float64, place int) {
	column := slices.Index(f.set, place)
	if column >= 0 && len(f.set) > 1 {
		mat.NewVecDense(len(field), field).MulVec(f.solution, f.root.ColView(column))
	}
}
