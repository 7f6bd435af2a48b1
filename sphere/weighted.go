package sphere

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A WeightedFit describes the problem
//
//	minimise  Σ w·(f − value)² / Σ w  +  Smoothness²·mean(|∇f|²)
//
// over the fields f of a band. A value that is NaN is missing, and gets no weight.
type WeightedFit struct {
	// Weights, if set, has one for each point, such as its area or its inverse variance.
	// They are finite and not negative.
	Weights []float64
	// Smoothness is an angle in radians.
	// Where points are dense it damps degree l by 1/(1 + Smoothness²·l(l+1)), and it bridges the gaps between them.
	Smoothness float64
	// The Tolerance is 1e-12 by default, and 1e-6 in float32.
	FitSettings
}

// ErrUndetermined marks points that leave some field of the band almost unseen, so that its share
// of a fit would be noise.
var ErrUndetermined = errors.New("lower the band limit, or ask for some smoothness")

// FitWeighted returns the coefficients that fit the fields best. Each point's weight is multiplied by its area.
// The band is fitted as a whole, so unlike in Analyze, degrees above it leak in where the weights are uneven.
func (p *Plan[T]) FitWeighted(dst, fields []T, settings WeightedFit) ([]T, FitReport, error) {
	t := p.core()
	if t.engine == nil {
		return nil, FitReport{}, errNoPlan
	}
	return p.fitter.fit(dst, fields, settings)
}

func (g Grid) areas() (areas []float64) {
	for _, ring := range g.Rings() {
		areas = append(areas, slices.Repeat([]float64{ring.Weight}, ring.Points)...)
	}
	return areas
}

// weighBy multiplies areas by weights, if there are any.
func weighBy(areas, weights []float64) error {
	if weights == nil {
		return nil
	}
	if len(weights) != len(areas) || slices.ContainsFunc(weights, func(w float64) bool {
		return !(w >= 0) || math.IsInf(w, 0)
	}) {
		return fmt.Errorf("sphere: need %d weights that are finite and not negative, got %d", len(areas), len(weights))
	}
	floats.Mul(areas, weights)
	return nil
}

// A normalSystem is one call's work on the normal equations.
type normalSystem[T Float] struct {
	*fitter[T]
	*weighing[T]
	settings WeightedFit
	// values is working memory for the points, and quickValues for those of the quickest matrix.
	values, quickValues []T
}

func (f *fitter[T]) fit(dst, fields []T, settings WeightedFit) ([]T, FitReport, error) {
	areas, band := f.areas(), f.band
	dst, count, err := batchOf("FitWeighted", dst, band.Size(), fields, len(areas))
	err = cmp.Or(err, weighBy(areas, settings.Weights))
	if err != nil {
		return nil, FitReport{}, err
	}
	if !(settings.Tolerance >= 0 && settings.Smoothness >= 0 && settings.Smoothness <= math.Pi) ||
		settings.MaxIterations < 0 {
		return nil, FitReport{}, errors.New("sphere: a fit needs settings that are not negative, " +
			"and a smoothness of up to π")
	}
	settings.MaxIterations = cmp.Or(settings.MaxIterations, 2000)
	settings.Tolerance = cmp.Or(settings.Tolerance, 1e-12)
	if unsafe.Sizeof(T(0)) == 4 {
		settings.Tolerance = max(settings.Tolerance, 1e-6)
	}
	n := &normalSystem[T]{fitter: f, settings: settings, values: make([]T, len(areas))}
	worst := FitReport{Converged: true}
	for i := range count {
		field := item(fields, i, len(areas))
		if err := n.weigh(areas, field); err != nil {
			return nil, FitReport{}, err
		}
		report := n.fitField(item(dst, i, band.Size()), field)
		worst = FitReport{
			max(worst.Residual, report.Residual), max(worst.Iterations, report.Iterations),
			worst.Converged && report.Converged,
		}
	}
	return dst, worst, nil
}

// weigh sets the weights for a field's valid points, and checks them unless they are those of the field before.
func (n *normalSystem[T]) weigh(areas []float64, field []T) error {
	valid, total := 0, 0.0
	for i, v := range field {
		if math.IsInf(float64(v), 0) {
			return fmt.Errorf("sphere: value %d is infinite", i)
		} else if !math.IsNaN(float64(v)) && areas[i] > 0 {
			valid, total = valid+1, total+areas[i]
		}
	}
	if valid == 0 || math.IsInf(total, 0) {
		return errors.New("sphere: a fit needs a point that has a value and a weight, and weights whose sum is finite")
	}
	weights := make([]T, len(areas))
	for i, v := range field {
		if !math.IsNaN(float64(v)) {
			weights[i] = T(areas[i] / total * 4 * math.Pi)
		}
	}
	n.weighing = n.last.Load()
	known := n.weighing != nil && n.smoothness == n.settings.Smoothness && slices.Equal(weights, n.atPoints.weights)
	if !known {
		atPoints := normalMatrix[T]{n.engine, weights}
		n.weighing = &weighing[T]{n.settings.Smoothness, atPoints, atPoints}
		if n.onGrid != nil {
			n.quickest = n.onGrid(weights)
		}
	}
	if len(n.quickValues) != len(n.quickest.weights) {
		n.quickValues = make([]T, len(n.quickest.weights))
	}
	if !known && !n.isDetermined() {
		return fmt.Errorf("sphere: these %d points cannot determine the degrees below %d: %w",
			valid, n.band.LMax, ErrUndetermined)
	}
	n.last.Store(n.weighing)
	return nil
}

// isDetermined solves for a random right side, which has a part along every eigenvector.
// A small eigenvalue makes the solution huge.
func (n *normalSystem[T]) isDetermined() bool {
	// An eigenvalue of 1e-4 would magnify the noise in the values a hundred times.
	const mostGain, tolerance, mostIterations = 1e4, 1e-4, 2000
	random, _ := RandomCoefficients[T](1, 1, n.band, slices.Repeat([]float64{1}, n.band.LMax))
	_, converged := n.solve(make([]T, len(random)), random,
		FitSettings{Tolerance: tolerance, MaxIterations: mostIterations}, mostGain)
	return converged
}

func (n *normalSystem[T]) fitField(coeffs, field []T) (report FitReport) {
	known, right := slices.Clone(field), make([]T, len(coeffs))
	for i, v := range known {
		if math.IsNaN(float64(v)) || n.atPoints.weights[i] == 0 {
			known[i] = 0
		}
	}
	clear(coeffs)
	size := largestMagnitude(known)
	if size == 0 {
		return FitReport{Converged: true}
	}
	// At a size near 1, the squares neither overflow nor vanish.
	divide(known, size)
	copy(n.values, known)
	n.atPoints.project(right, n.values)
	report.Iterations, report.Converged = n.solve(coeffs, right, n.settings.FitSettings, math.Inf(1))
	n.engine.ToFields(n.values, coeffs, 1, engine.Synthesis)
	var missed, whole float64
	for i, w := range n.atPoints.weights {
		missed += float64(w * (known[i] - n.values[i]) * (known[i] - n.values[i]))
		whole += float64(w * known[i] * known[i])
	}
	report.Residual = math.Sqrt(missed / whole)
	for i := range coeffs {
		coeffs[i] *= size
	}
	return report
}

func (n *normalSystem[T]) penalty(l int) float64 {
	return n.settings.Smoothness * n.settings.Smoothness * float64(l*(l+1))
}

func (n *normalSystem[T]) dot(x, y []T) (sum float64) {
	for l := range n.band.LMax {
		sum += degreeDot(x, y, n.band, l)
	}
	return sum
}

// solve runs conjugate gradients from a solution of zero, preconditioned by the system of dense points.
// It gives up once the solution is mostGain times as large as the right side.
func (n *normalSystem[T]) solve(
	solution, right []T, settings FitSettings, mostGain float64,
) (iterations int, converged bool) {
	k, size := kernel.Active[T](), n.dot(right, right)
	residual := slices.Clone(right)
	direction := make([]T, len(right))
	image := make([]T, len(right))
	damped := make([]T, len(right))
	for last := math.Inf(1); ; iterations++ {
		if n.dot(residual, residual) <= settings.Tolerance*settings.Tolerance*size {
			return iterations, true
		}
		scaleDegrees(damped, residual, n.band, func(l int) float64 { return 1 / (1 + n.penalty(l)) })
		square := n.dot(residual, damped)
		k.AddScaled(direction, damped, direction, T(square/last))

		n.quickest.apply(image, direction, n.quickValues)
		scaleDegrees(damped, direction, n.band, n.penalty)
		k.AddScaled(image, image, damped, 1)
		curvature := n.dot(direction, image)
		if iterations == settings.MaxIterations || !(curvature > 0) {
			return iterations, false
		}
		k.AddScaled(solution, solution, direction, T(square/curvature))
		k.AddScaled(residual, residual, image, T(-square/curvature))
		last = square
		if n.dot(solution, solution) > mostGain*mostGain*size {
			return iterations, false
		}
	}
}
