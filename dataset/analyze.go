package dataset

import (
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

// Analyze returns the coefficients of count fields from number first on, referred to longitude 0 and with north up.
// It fails where Read does, and if the grid cannot hold the band.
// The report describes the field that the band fits worst.
func (f *Fields) Analyze(
	dst []float64, first, count int, band sphere.Band,
) (_ []float64, worst sphere.FitReport, err error) {
	if f.orEmpty().fits {
		return f.fit(dst, first, count, band)
	}
	if _, err := f.planFor(band); err != nil {
		return nil, worst, err
	}
	dst, err = f.destination(dst, first, count, band.Size())
	if err != nil {
		return nil, worst, err
	}
	batch := min(count, fieldsPerBatch(f.Grid()))
	memory := borrow(batch * f.Grid().Size())
	defer spareFields.Put(memory)
	worst.Converged = true
	for done := 0; done < count; done += batch {
		n := min(batch, count-done)
		fields, err := f.Read((*memory)[:n*f.Grid().Size()], first+done, n)
		if err != nil {
			return nil, worst, err
		}
		_, report, err := f.analyzeValues(dst[done*band.Size():][:n*band.Size()], fields, band,
			f.fitSettings(first+done))
		if err != nil {
			return nil, worst, err
		}
		worst = worseOf(worst, report)
	}
	return dst, worst, nil
}

// AnalyzeValues is [Fields.Analyze] for values that the caller holds, in the layout of [Fields.Read].
func (f *Fields) AnalyzeValues(
	dst, values []float64, band sphere.Band,
) ([]float64, sphere.FitReport, error) {
	return f.analyzeValues(dst, values, band, sphere.FitSettings{})
}

// fitSettings are those of a batch that starts with field number first.
func (f *Fields) fitSettings(first int) sphere.FitSettings {
	if f.residualEvery <= 1 {
		return sphere.FitSettings{}
	}
	return sphere.FitSettings{Measures: func(field int) bool { return (first+field)%f.residualEvery == 0 }}
}

func (f *Fields) analyzeValues(
	dst, values []float64, band sphere.Band, settings sphere.FitSettings,
) (_ []float64, worst sphere.FitReport, err error) {
	plan, err := f.planFor(band)
	if err == nil {
		dst, worst, err = plan.Fit(dst, values, settings)
	}
	if err != nil {
		return nil, worst, err
	}
	return dst, worst, f.layout.ToEarth(dst, band)
}

// SynthesizeValues is the inverse of [Fields.AnalyzeValues]: it gives the values of coefficients at the fields' own
// points.
func (f *Fields) SynthesizeValues(dst, coeffs []float64, band sphere.Band) ([]float64, error) {
	plan, err := f.planFor(band)
	if err != nil {
		return nil, err
	}
	coeffs = slices.Clone(coeffs)
	if err := f.layout.FromEarth(coeffs, band); err != nil {
		return nil, err
	}
	return plan.Synthesize(dst, coeffs)
}

func worseOf(a, b sphere.FitReport) sphere.FitReport {
	return sphere.FitReport{
		Residual:   max(a.Residual, b.Residual),
		Iterations: max(a.Iterations, b.Iterations),
		Converged:  a.Converged && b.Converged,
	}
}

func (f *Fields) planFor(band sphere.Band) (*sphere.Plan[float64], error) {
	if f.orEmpty().read == nil {
		return nil, errNotOpened
	}
	return f.plans.scalar(f.Grid(), band)
}
