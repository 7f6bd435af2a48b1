package sphere

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/simd/fft"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A normalMatrix takes coefficients to their values, weighs those, and sums them into coefficients again.
type normalMatrix[T Float] struct {
	engine  engine.Engine[T]
	weights []T
}

// apply overwrites values, which has room for as many as there are weights.
func (n normalMatrix[T]) apply(dst, coeffs, values []T) {
	n.engine.ToFields(values, coeffs, 1, engine.Synthesis)
	n.project(dst, values)
}

// project weighs the values in place, and sums them into coefficients.
func (n normalMatrix[T]) project(dst, values []T) {
	kernel.Active[T]().MulShifted(values, values, n.weights, 0, 1)
	n.engine.ToCoefficients(dst, values, 1, projection)
}

// projection is the sum of values times the conjugate harmonics, with no weights of its own.
var projection = engine.Weighting{HigherOrders: 1}

// A weighing is the normal equations of one set of weights, which are known to determine the band.
type weighing[T Float] struct {
	smoothness float64
	// atPoints has the weights, which sum to 4π, so that for points all over the sphere it is near the identity.
	// quickest is the same matrix, perhaps on other points.
	atPoints, quickest normalMatrix[T]
}

// A fitter is what a plan needs for weighted fits.
// It keeps the last weighing, which the fields of a series mostly share.
type fitter[T Float] struct {
	engine engine.Engine[T]
	band   Band
	areas  func() []float64
	// onGrid, if set, returns the matrix of some weights on a grid that is quicker than the points.
	onGrid func(weights []T) normalMatrix[T]
	last   atomic.Pointer[weighing[T]]
}

// condenser returns a fitter's onGrid for scattered points.
//
// The matrix sums products of two harmonics of the band, and those lie in a band twice as wide. So the weights may be
// replaced by their own sums with the harmonics of that band, and then by the values of those on any grid that
// integrates the products exactly. After that one pass, an iteration's time does not depend on the number of points.
func condenser[T Float](points []Point, band Band) func(weights []T) normalMatrix[T] {
	wide := Band{2*band.LMax - 1, 2*band.MMax - 1}
	if len(points) < band.Size() || wide.Validate() != nil {
		return nil
	}
	grid := Gauss(wide.LMax, fft.QuickLength(2*wide.MMax))
	engines := sync.OnceValue(func() [3]engine.Engine[T] {
		return [...]engine.Engine[T]{
			newScattered[T](points, wide),
			newEngine[T](grid, wide, engine.Harmonics{}, engine.WhereTablesPay),
			newEngine[T](grid, band, engine.Harmonics{}, engine.WhereTablesPay),
		}
	})
	points = slices.Clone(points)
	return func(weights []T) normalMatrix[T] {
		atPoints, ofWeights, ofBand := engines()[0], engines()[1], engines()[2]
		coeffs, onGrid := make([]T, wide.Size()), make([]T, grid.Size())
		atPoints.ToCoefficients(coeffs, weights, 1, projection)
		ofWeights.ToFields(onGrid, coeffs, 1, engine.Weighting{Quadrature: true, HigherOrders: 1})
		return normalMatrix[T]{ofBand, onGrid}
	}
}
