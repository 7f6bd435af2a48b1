package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// An unfit is the reason why the spectral method, which the options did not ask for, does not suit a variable.
type unfit string

func (u unfit) Error() string { return string(u) }

const unfitMasked unfit = "some values are missing"

// heldByBand is the largest residual that the rounding of single precision explains.
const heldByBand = 1e-5

// batchValues bounds the values of a batch of small fields, on either grid.
const batchValues = 1 << 20

func (r *regridding) bandFor(f *Fields) sphere.Band {
	return sphere.BandLimit(cmp.Or(r.BandLimit, min(f.UsualBand().MMax, r.target.UsualBand().MMax)))
}

func (r *regridding) batchFor(f *Fields) int {
	largest := max(f.Grid().Size(), r.target.Size(), r.bandFor(f).Size())
	return min(f.Len(), max(1, batchValues/largest))
}

func (r *regridding) moveSpectrally(ctx context.Context, guard *boundsGuard) error {
	g := guard.group
	f := g.Variables[0]
	g.Band, g.Fit = r.bandFor(f), sphere.FitReport{Converged: true}
	if err := r.target.CheckBand(g.Band); err != nil {
		return err
	}
	if r.Method != "" && g.pair == nil && !isFitted(f) && stokesPart.MatchString(f.Name()) {
		return fmt.Errorf("%q is one part of a field of spin 2, so it has no harmonics of its own: "+
			"regrid Q and U together, or by the conservative method", f.Name())
	}
	count, largest := r.batchFor(f), max(f.Grid().Size(), g.Band.Size())
	pipeline := parallel.NewPipeline(count * len(g.Variables) * largest)
	if len(r.batches) < pipeline.Slots() {
		r.batches = make([]analyzedBatch, pipeline.Slots())
	}
	return pipeline.Run((f.Len()+count-1)/count, func(item, slot int) error {
		b := &r.batches[slot]
		b.first, b.count = item*count, min(count, f.Len()-item*count)
		return r.analyze(ctx, g, b)
	}, func(_, slot int) error {
		b := &r.batches[slot]
		g.Fit.Residual = max(g.Fit.Residual, b.report.Residual)
		g.Fit.Iterations = max(g.Fit.Iterations, b.report.Iterations)
		for i := 0; i < b.count && g.survey != nil; i++ {
			g.survey.add(b.first+i, b.values[i*f.Grid().Size():][:f.Grid().Size()])
		}
		if g.pair != nil && r.onOwnPoints() {
			return r.writePairs(g, b.first, b.coeffs)
		}
		return r.synthesize(ctx, guard, b.first, b.coeffs)
	})
}

// An analyzedBatch is some fields of a group, with the coefficients that are to be synthesised.
// Only a scalar that is not fitted has values.
type analyzedBatch struct {
	first, count   int
	values, coeffs []float64
	report         sphere.FitReport
}

// analyze changes nothing but the batch, so several may run at once.
func (r *regridding) analyze(ctx context.Context, g *group, b *analyzedBatch) (err error) {
	f := g.Variables[0]
	b.coeffs = grown(&b.coeffs, b.count*len(g.Variables)*g.Band.Size())
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case g.pair != nil:
		_, b.report, err = g.pair.Analyze(b.coeffs, b.first, b.count, g.Band)
	case isFitted(f):
		_, b.report, err = f.Analyze(b.coeffs, b.first, b.count, g.Band)
	default:
		err = b.analyzeScalars(g)
	}
	switch {
	case errors.Is(err, ErrMissingValues) && r.Method == "":
		return unfitMasked
	case err != nil:
		return err
	case !b.report.Converged:
		return fmt.Errorf("the fit did not converge in %d iterations: lower the band limit", b.report.Iterations)
	case r.Smoothing != 0:
		b.coeffs, err = sphere.Smooth(nil, b.coeffs, g.Band, r.Smoothing)
	}
	if err == nil && r.Rotation != (sphere.Rotation{}) {
		b.coeffs, err = sphere.Rotate(nil, b.coeffs, g.Band, r.Rotation)
	}
	return cmp.Or(err, ctx.Err())
}

func (b *analyzedBatch) analyzeScalars(g *group) (err error) {
	f, settings := g.Variables[0], g.Variables[0].fitSettings(b.first)
	b.values = grown(&b.values, b.count*f.Grid().Size())
	if g.survey == nil {
		_, err = f.Read(b.values, b.first, b.count)
	} else {
		err = b.readForChoice(f)
		// The method for a field with many zeros depends on the residual.
		if countZeros(b.values) > 0 {
			settings = sphere.FitSettings{}
		}
	}
	if err == nil {
		_, b.report, err = f.analyzeValues(b.coeffs, b.values, g.Band, settings)
	}
	return err
}

// readForChoice returns an unfit if the values tell against the spectral method.
func (b *analyzedBatch) readForChoice(f *Fields) error {
	size := f.Grid().Size()
	for i := range b.count {
		field := b.values[i*size:][:size]
		if err := f.readWithGaps(field, b.first+i); err != nil {
			return err
		}
		if _, _, masked := kernel.Extremes(field); masked {
			return unfitMasked
		}
	}
	if b.first == 0 && isLonePart(f) {
		return checkScalar(f, b.values[:size])
	}
	return nil
}

// checkScalar is for a part of a pair whose partner is not at hand. Unless it fades away at
// the poles it has no single value there, and then no band holds it and its harmonics ring.
func checkScalar(f *Fields, field []float64) error {
	_, report, err := f.AnalyzeValues(nil, field, f.UsualBand())
	if err == nil && report.Residual > heldByBand {
		return unfit("it is one part of a pair, without the other")
	}
	return err
}

// writePairs leaves it to the file to turn pairs as its points lie.
func (r *regridding) writePairs(g *group, first int, coeffs []float64) error {
	write := r.out.WriteVector
	if g.PairedAs == KindStokes {
		write = r.out.writeStokes
	}
	size := 2 * g.Band.Size()
	for i := range len(coeffs) / size {
		if err := write(g.places[0], g.places[1], first+i, coeffs[i*size:][:size], g.Band); err != nil {
			return err
		}
	}
	return nil
}

func (r *regridding) synthesize(ctx context.Context, guard *boundsGuard, first int, coeffs []float64) (err error) {
	g, size := guard.group, r.target.Size()
	results := grown(&r.results, len(coeffs)/g.Band.Size()*size)
	if r.pixels != nil {
		if err := r.pixels.FromEarth(coeffs, g.Band); err != nil {
			return err
		}
	}
	if r.onOwnPoints() {
		_, err = r.variables[0].SynthesizeValues(results, coeffs, g.Band)
	} else {
		err = r.synthesizer.synthesize(results, coeffs, synthesis{r.target, g.Band, g.PairedAs})
	}
	if err != nil {
		return err
	}
	for at := size; at < len(results) && g.turning().Reversed; at += 2 * size {
		floats.Scale(-1, results[at:][:size])
	}
	if r.Method == "" {
		if err := guard.admit(ctx, slices.Collect(slices.Chunk(results, size))); err != nil {
			return err
		}
	}
	return r.write(g, first, results)
}

// A synthesis is what a plan is made for.
type synthesis struct {
	grid     sphere.Grid
	band     sphere.Band
	pairedAs Kind
}

// A synthesizer keeps its plan for as long as it is asked for the same.
type synthesizer struct {
	synthesis
	plan interface {
		Synthesize(dst, coeffs []float64) ([]float64, error)
	}
}

func (s *synthesizer) synthesize(dst, coeffs []float64, wanted synthesis) (err error) {
	switch {
	case wanted == s.synthesis:
	case wanted.pairedAs == KindVector:
		s.plan, err = sphere.NewVectorPlan[float64](wanted.grid, wanted.band)
	case wanted.pairedAs == KindStokes:
		s.plan, err = sphere.NewSpinPlan[float64](wanted.grid, wanted.band, 2)
	default:
		s.plan, err = sphere.NewPlan[float64](wanted.grid, wanted.band)
	}
	if err == nil {
		s.synthesis = wanted
		_, err = s.plan.Synthesize(dst, coeffs)
	}
	return err
}
