package sphere

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// FitSettings bound an iterative analysis. The zero value runs it down to rounding error.
type FitSettings struct {
	// Tolerance is the relative residual of the normal equations at which to stop.
	// It is 1e-14 by default, and 1e-7 in float32.
	Tolerance float64
	// MaxIterations is 1000 by default. Each costs a synthesis and its adjoint.
	MaxIterations int
	// Measures, if set, picks the fields of a batch whose residual [Plan.Fit] measures. Each costs a synthesis.
	Measures func(field int) bool
}

// A FitReport describes the worst field of a batch.
type FitReport struct {
	// Residual is the norm of the field less its synthesised coefficients, relative to the field's, with
	// points weighted by area.
	Residual float64
	// Iterations is 0 on a grid that needs none.
	Iterations int
	// Converged is false if the iterations ran out before the tolerance was met.
	Converged bool
}

func (t *transform[T]) fit(dst, fields []T, settings FitSettings) ([]T, FitReport, error) {
	if !(settings.Tolerance >= 0) || settings.MaxIterations < 0 {
		return nil, FitReport{}, fmt.Errorf("sphere: Fit needs settings that are not negative, got %v and %d",
			settings.Tolerance, settings.MaxIterations)
	}
	dst, err := t.toCoefficients("Fit", dst, fields, engine.Analysis)
	if err != nil {
		return nil, FitReport{}, err
	}
	report := FitReport{Converged: true}
	if t.grid.Iterative() {
		report = t.solve(dst, settings)
	}
	if settings.Measures == nil {
		report.Residual = t.residual(dst, fields)
		return dst, report, nil
	}
	for i := range len(fields) / t.fieldSize() {
		if settings.Measures(i) {
			report.Residual = max(report.Residual,
				t.residual(item(dst, i, t.coeffsSize()), item(fields, i, t.fieldSize())))
		}
	}
	return dst, report, nil
}

func (t *transform[T]) residual(coeffs, fields []T) (worst float64) {
	k, rings, size := kernel.Active[T](), t.grid.Rings(), t.fieldSize()
	inChunks(len(fields)/size, size, func(first, count int, fitted []T) {
		t.engine.ToFields(fitted, coeffs[first*t.coeffsSize():], count, engine.Synthesis)
		for i := range count {
			var missed, whole float64
			for component := range t.components {
				for _, ring := range rings {
					at := i*size + component*t.grid.Size() + ring.Start
					values := fields[first*size+at:][:ring.Points]
					misses := fitted[at:][:ring.Points]
					k.AddScaled(misses, values, misses, -1)
					missed += ring.Weight * sumOfSquares(misses)
					whole += ring.Weight * sumOfSquares(values)
				}
			}
			if whole != 0 {
				worst = max(worst, math.Sqrt(missed/whole))
			}
		}
	})
	return worst
}

// sumOfSquares is in float64, where those of float32 neither overflow nor vanish.
func sumOfSquares[T Float](values []T) (sum float64) {
	if unsafe.Sizeof(T(0)) == unsafe.Sizeof(sum) {
		return float64(kernel.Active[T]().Dot(values, values))
	}
	for _, v := range values {
		sum += float64(v) * float64(v)
	}
	return sum
}

// On an iterative grid, quadrature after synthesis is a matrix N near the identity, and
// Analyze is N⁻¹ after quadrature. N is symmetric in the inner product whose
// diagonal G is the energy of each coefficient, so the transpose of N⁻¹ is G·N⁻¹·G⁻¹.

func (t *transform[T]) adjointAnalyze(dst, coeffs []T) ([]T, error) {
	if !t.grid.Iterative() {
		return t.toFields("AdjointAnalyze", dst, coeffs, engine.AdjointAnalysis)
	}
	dst, count, err := t.batchOf("AdjointAnalyze", dst, t.fieldSize(), coeffs, t.coeffsSize())
	if err != nil {
		return nil, err
	}
	solved := scratch.Get[T](len(coeffs))
	defer solved.Release()
	t.scaleByEnergy(solved.Data, coeffs, -1)
	if err := t.solveFully(solved.Data); err != nil {
		return nil, err
	}
	t.scaleByEnergy(solved.Data, solved.Data, 1)
	t.engine.ToFields(dst, solved.Data, count, engine.AdjointAnalysis)
	return dst, nil
}

// scaleByEnergy multiplies by a power of G, and by zero where G is zero.
func (t *transform[T]) scaleByEnergy(dst, coeffs []T, power float64) {
	scaleEntries(dst, coeffs, t.band, func(l int) (zeroth, higher float64) {
		if t.energy[l] == 0 {
			return 0, 0
		}
		return math.Pow(t.energy[l], power), math.Pow(2*t.energy[l], power)
	})
}

// dot is the inner product with the diagonal G.
func (t *transform[T]) dot(x, y []T) (sum float64) {
	for at := 0; at < len(x); at += t.band.Size() {
		for l, energy := range t.energy {
			sum += energy * degreeDot(x[at:], y[at:], t.band, l)
		}
	}
	return sum
}

func (t *transform[T]) solveFully(coeffs []T) error {
	if err := t.grid.CheckBand(t.band); err != nil {
		return err
	}
	if report := t.solve(coeffs, FitSettings{}); !report.Converged {
		return fmt.Errorf("sphere: the fit of LMax %d on a %v did not converge in %d iterations: "+
			"lower the band limit to %d",
			t.band.LMax, t.grid, report.Iterations, t.grid.UsualBand().LMax)
	}
	return nil
}

// solve multiplies coeffs by N⁻¹.
func (t *transform[T]) solve(coeffs []T, settings FitSettings) FitReport {
	rounding := 1e-14
	if unsafe.Sizeof(T(0)) == 4 {
		rounding = 1e-7
	}
	// The residual that the iteration carries keeps falling below rounding error, to no use.
	settings = FitSettings{
		Tolerance:     max(settings.Tolerance, rounding),
		MaxIterations: cmp.Or(settings.MaxIterations, 1000),
	}
	size, report := t.coeffsSize(), FitReport{Converged: true}
	inChunks(len(coeffs)/size, 3*size+t.fieldSize(), func(first, count int, work []T) {
		iterations, converged := t.conjugateGradients(coeffs[first*size:][:count*size], work, settings)
		report.Iterations = max(report.Iterations, iterations)
		report.Converged = report.Converged && converged
	})
	return report
}

// conjugateGradients iterates on all fields together, each with step lengths of its own.
func (t *transform[T]) conjugateGradients(solutions, work []T, settings FitSettings) (iterations int, converged bool) {
	k := kernel.Active[T]()
	size := t.coeffsSize()
	count := len(solutions) / t.coeffsSize()
	residuals := item(work, 0, count*size)
	directions := item(work, 1, count*size)
	images := item(work, 2, count*size)
	fields := work[3*count*size:]

	// Each field is solved at a size near 1, so that its squares neither overflow nor vanish.
	scales := make([]T, count)
	squares := make([]float64, count)
	goals := make([]float64, count)
	copy(residuals, solutions)
	parallel.Each(count, size, func(i int) {
		residual := item(residuals, i, size)
		scales[i] = largestMagnitude(residual)
		if scales[i] > 0 && !math.IsInf(float64(scales[i]), 0) {
			divide(residual, scales[i])
			clear(item(solutions, i, size))
			squares[i] = t.dot(residual, residual)
			goals[i] = squares[i] * settings.Tolerance * settings.Tolerance
		}
	})
	copy(directions, residuals)

	for ; ; iterations++ {
		converged = true
		for i := range count {
			converged = converged && !(squares[i] > goals[i])
		}
		if converged || iterations == settings.MaxIterations {
			return iterations, converged
		}
		t.engine.ToFields(fields, directions, count, engine.Synthesis)
		t.engine.ToCoefficients(images, fields, count, engine.Analysis)
		parallel.Each(count, size, func(i int) {
			if !(squares[i] > goals[i]) {
				return
			}
			solution := item(solutions, i, size)
			residual := item(residuals, i, size)
			direction := item(directions, i, size)
			image := item(images, i, size)
			step, before := T(squares[i]/t.dot(direction, image)), squares[i]
			k.AddScaled(solution, solution, direction, step*scales[i])
			k.AddScaled(residual, residual, image, -step)
			squares[i] = t.dot(residual, residual)
			k.AddScaled(direction, residual, direction, T(squares[i]/before))
		})
	}
}

func largestMagnitude[T Float](values []T) (largest T) {
	for _, v := range values {
		largest = max(largest, v, -v)
	}
	return largest
}

func divide[T Float](values []T, by T) {
	for i := range values {
		values[i] /= by
	}
}
