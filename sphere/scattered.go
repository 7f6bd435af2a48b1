package sphere

import (
	"math"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/simd/fft"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere/internal/gridding"
)

// scattered is the engine for any points: a non-uniform FFT on the doubled sphere. It has no quadrature.
//
// Continued over the poles, a field is a Fourier series in both angles.
// A narrow window that averages its samples round a point damps each frequency by a known factor.
// So the series is first divided by those factors, and sampled twice as finely as it needs.
// In longitude that is a gain on each order. In colatitude it takes an FFT round each great circle through the poles.
type scattered[T Float] struct {
	kernels *kernel.Set[T]
	band    Band
	// coarse synthesises on the grid, which is already fine in longitude.
	coarse engine.Engine[T]
	grid   Grid
	// A circle has twice the grid's rings, and then twice as many again.
	coarseCircle, fineCircle *fft.Plan[T]
	// orderGains has a factor for each entry of a degree, and circleGains one for each frequency round a circle.
	orderGains, circleGains []T

	// The fine samples have margins, so that no window goes over an edge.
	// Row margin is the north pole, and column margin is longitude 0.
	*gridding.Points[T]
	margin int
}

func newScattered[T Float](points []Point, band Band) *scattered[T] {
	const leastDegrees = 8
	k, window := kernel.Active[T](), gridding.NewWindow[T]()
	rings := fft.QuickLength(max(band.LMax, leastDegrees))
	columns := 4 * fft.QuickLength(max(band.MMax, leastDegrees))
	e := &scattered[T]{
		kernels: k, band: band, grid: EquiangularCentres(rings, columns), margin: window.Width / 2,
		coarseCircle: fft.NewPlan(k, 2*rings), fineCircle: fft.NewPlan(k, 4*rings),
	}
	e.coarse = newEngine[T](e.grid, band, engine.Harmonics{}, engine.WhereTablesPay)
	for m := range band.MMax {
		gain := T(1 / window.Response(float64(m)/float64(columns)))
		e.orderGains = append(e.orderGains, gain, gain)
	}
	for frequency := range band.LMax {
		e.circleGains = append(e.circleGains,
			T(1/window.Response(float64(frequency)/float64(4*rings))/float64(2*rings)))
	}
	e.Points = gridding.NewPoints(window, 2*rings+1, columns+1, len(points), func(i int) (row, column float64) {
		turns := points[i].Longitude / (2 * math.Pi)
		return points[i].Colatitude / math.Pi * float64(2*rings), (turns - math.Floor(turns)) * float64(columns)
	})
	return e
}

// inChunks lends the coefficients, the coarse fields and the fine samples of each part of a batch.
func (e *scattered[T]) inChunks(count int, visit func(first, count int, coeffs, coarse, fine []T)) {
	inChunks(count, e.SamplesSize()+e.grid.Size()+e.band.Size(), func(first, count int, work []T) {
		fine, work := work[:count*e.SamplesSize()], work[count*e.SamplesSize():]
		visit(first, count, work[count*e.grid.Size():], work[:count*e.grid.Size()], fine)
	})
}

func (e *scattered[T]) ToFields(values, coeffs []T, count int, w engine.Weighting) {
	e.inChunks(count, func(first, count int, gained, coarse, fine []T) {
		e.applyOrderGains(gained, coeffs[first*e.band.Size():])
		e.coarse.ToFields(coarse, gained, count, w)
		e.eachCircles(coarse, fine, circles[T].refine)
		e.eachFineRow(fine, func(row []T) {
			copy(row[:e.margin], row[e.grid.nlon:])
			copy(row[e.margin+e.grid.nlon:], row[e.margin:])
		})
		e.Gather(values[first*e.Len():][:count*e.Len()], fine)
	})
}

func (e *scattered[T]) ToCoefficients(coeffs, values []T, count int, w engine.Weighting) {
	e.inChunks(count, func(first, count int, gained, coarse, fine []T) {
		e.Spread(fine, values[first*e.Len():][:count*e.Len()])
		e.eachFineRow(fine, func(row []T) {
			west, east := row[:e.margin], row[e.margin+e.grid.nlon:]
			e.add(row[e.grid.nlon:][:len(west)], west)
			e.add(row[e.margin:][:len(east)], east)
		})
		e.eachCircles(coarse, fine, circles[T].adjointRefine)
		e.coarse.ToCoefficients(gained, coarse, count, w)
		e.applyOrderGains(coeffs[first*e.band.Size():][:len(gained)], gained)
	})
}

func (e *scattered[T]) add(dst, values []T) { e.kernels.AddScaled(dst, dst, values, 1) }

func (e *scattered[T]) applyOrderGains(dst, coeffs []T) {
	row := len(e.orderGains)
	e.kernels.ScaleColumns(dst, row, coeffs, row, len(dst)/row, e.orderGains)
}

func (e *scattered[T]) eachFineRow(fine []T, visit func(row []T)) {
	parallel.Each(len(fine)/e.Stride, 4*e.margin, func(i int) { visit(fine[i*e.Stride:][:e.Columns]) })
}
