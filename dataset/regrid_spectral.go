package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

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
	batch := r.batchFor(f)
	for first := 0; first < f.Len(); first += batch {
		coeffs, err := r.analyze(ctx, g, first, min(batch, f.Len()-first))
		if err == nil && r.Smoothing != 0 {
			coeffs, err = sphere.Smooth(nil, coeffs, g.Band, r.Smoothing)
		}
		if err == nil && r.Rotation != (sphere.Rotation{}) {
			coeffs, err = sphere.Rotate(nil, coeffs, g.Band, r.Rotation)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if g.pair != nil && r.onOwnPoints() {
			err = r.writePairs(g, first, coeffs)
		} else {
			err = r.synthesize(ctx, guard, first, coeffs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *regridding) analyze(ctx context.Context, g *group, first, count int) (_ []float64, err error) {
	f, coeffs := g.Variables[0], grown(&r.coeffs, count*len(g.Variables)*g.Band.Size())
	var report sphere.FitReport
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case g.pair != nil:
		_, report, err = g.pair.Analyze(coeffs, first, count, g.Band)
	case isFitted(f):
		_, report, err = f.Analyze(coeffs, first, count, g.Band)
	default:
		report, err = r.analyzeScalars(g, coeffs, first, count)
	}
	switch {
	case errors.Is(err, ErrMissingValues) && r.Method == "":
		return nil, unfitMasked
	case err != nil:
		return nil, err
	case !report.Converged:
		return nil, fmt.Errorf("the fit did not converge in %d iterations: lower the band limit", report.Iterations)
	}
	g.Fit.Residual, g.Fit.Iterations = max(g.Fit.Residual, report.Residual), max(g.Fit.Iterations, report.Iterations)
	return coeffs, nil
}

func (r *regridding) analyzeScalars(g *group, coeffs []float64, first, count int) (report sphere.FitReport, err error) {
	f := g.Variables[0]
	values := grown(&r.values, count*f.Grid().Size())
	if g.survey == nil {
		_, err = f.Read(values, first, count)
	} else {
		err = readAndSurvey(g.survey, values, first, count)
	}
	settings := f.fitSettings(first)
	// The method for a field with many zeros depends on the residual.
	if g.survey != nil && g.survey.zeros > 0 {
		settings = sphere.FitSettings{}
	}
	if err == nil {
		_, report, err = f.analyzeValues(coeffs, values, g.Band, settings)
	}
	return report, err
}

func readAndSurvey(s *survey, values []float64, first, count int) error {
	size := s.Grid().Size()
	for i := 0; i < count && !s.masked; i++ {
		field := values[i*size:][:size]
		if err := s.readWithGaps(field, first+i); err != nil {
			return err
		}
		s.add(first+i, field)
	}
	if s.masked {
		return unfitMasked
	}
	if first == 0 && isLonePart(s.Fields) {
		return checkScalar(s.Fields, values[:size])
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
		write = r.out.WriteStokes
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
