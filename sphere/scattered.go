package sphere

import (
	"math"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
)

// reach is the number of samples on each side of a point that interpolation uses. Its error is exp(−π·reach/2).
const reach = 22

// scattered is the engine for any points. It synthesises on a grid twice as fine as the band needs. Continued
// over the poles, the field is periodic in both angles, and a windowed sinc recovers it. It has no quadrature.
type scattered[T Float] struct {
	fine    engine[T]
	kernels *kernel.Set[T]
	grid    Grid
	band    Band
	points  []Point
	// stencils has those of all the points, or none if they are to be worked out on each use.
	stencils []stencil[T]
}

// A stencil is the weights of the samples round a point, from ring top and column left on.
type stencil[T Float] struct {
	top, left   int
	down, along [2 * reach]T
}

func newScattered[T Float](points []Point, band Band, keep bool) *scattered[T] {
	const mostKept = 1 << 19
	grid := EquiangularCentres(2*max(band.LMax, reach), 4*max(band.MMax, reach))
	e := &scattered[T]{fine: newEngine[T](grid, band, harmonics{}, whereTablesPay), kernels: kernel.Active[T](), grid: grid, band: band, points: points}
	if keep && len(points) <= mostKept {
		stencils := make([]stencil[T], len(points))
		parallel.Each(len(points), 64*reach, func(p int) { e.stencilOf(p, &stencils[p]) })
		e.stencils = stencils
	}
	return e
}

func (e *scattered[T]) ringOf(p int) float64 {
	return e.points[p].Colatitude/math.Pi*float64(e.grid.nlat) - 0.5
}

// stencilOf returns the stored one, or else fills in spare.
func (e *scattered[T]) stencilOf(p int, spare *stencil[T]) *stencil[T] {
	if e.stencils != nil {
		return &e.stencils[p]
	}
	spare.top = windowedSinc(spare.down[:], e.ringOf(p))
	spare.left = windowedSinc(spare.along[:], math.Remainder(e.points[p].Longitude, 2*math.Pi)/(2*math.Pi)*float64(e.grid.nlon))
	return spare
}

func (e *scattered[T]) toFields(values, coeffs []T, count int, w weighting) {
	k, grid := e.kernels, e.grid
	inChunks(count, grid.Size(), func(first, count int, fields []T) {
		e.fine.toFields(fields, coeffs[first*e.band.Size():], count, w)
		parallel.Ranges(len(e.points), 4*reach*reach*count, func(from, to int) {
			var spare stencil[T]
			for p := from; p < to; p++ {
				s := e.stencilOf(p, &spare)
				for i := range count {
					var sum T
					for j, weight := range s.down {
						ring, start := grid.overThePoles(s.top+j, s.left)
						samples, before := item(fields, i*grid.nlat+ring, grid.nlon), min(2*reach, grid.nlon-start)
						sum += weight * k.Dot(s.along[:before], samples[start:])
						if before < 2*reach {
							sum += weight * k.Dot(s.along[before:], samples)
						}
					}
					values[(first+i)*len(e.points)+p] = sum
				}
			}
		})
	})
}

// toCoefficients spreads the values over the fine grid. Each task owns some rings, so the sums have one order on any number of cores.
func (e *scattered[T]) toCoefficients(coeffs, values []T, count int, w weighting) {
	k, grid := e.kernels, e.grid
	inChunks(count, grid.Size(), func(first, count int, fields []T) {
		clear(fields)
		parallel.Ranges(grid.nlat, len(e.points)*4*reach*reach*count/grid.nlat, func(from, to int) {
			var spare stencil[T]
			for p := range e.points {
				if middle := e.ringOf(p); middle < float64(from-reach-1) || middle > float64(to+reach) {
					continue
				}
				s := e.stencilOf(p, &spare)
				for j, weight := range s.down {
					ring, start := grid.overThePoles(s.top+j, s.left)
					for i := 0; i < count && ring >= from && ring < to; i++ {
						samples, before := item(fields, i*grid.nlat+ring, grid.nlon), min(2*reach, grid.nlon-start)
						share := weight * values[(first+i)*len(e.points)+p]
						k.AddScaled(samples[start:][:before], samples[start:], s.along[:before], share)
						if before < 2*reach {
							k.AddScaled(samples[:2*reach-before], samples, s.along[before:], share)
						}
					}
				}
			}
		})
		e.fine.toCoefficients(coeffs[first*e.band.Size():], fields, count, w)
	})
}

// overThePoles brings a ring and a column that lie past a grid of cell centres back onto it.
func (g Grid) overThePoles(ring, column int) (int, int) {
	if ring < 0 || ring >= g.nlat {
		ring, column = (2*g.nlat-1-ring)%(2*g.nlat), column+g.nlon/2
	}
	return ring, (column + 2*g.nlon) % g.nlon
}

// windowedSinc fills in the weights of the samples round position x, and returns the first one's index.
func windowedSinc[T Float](weights []T, x float64) int {
	const shape = math.Pi * reach / 2
	first := int(math.Floor(x)) - reach + 1
	nearest := math.Round(x)
	sine := math.Sin(math.Pi * (x - nearest))
	for i := range weights {
		distance := x - float64(first+i)
		if distance == 0 {
			weights[i] = 1
			continue
		}
		sign := float64(1 - (first+i-int(nearest))&1*2)
		window := math.Sinh(shape*math.Sqrt(max(0, 1-distance*distance/(reach*reach)))) / math.Sinh(shape)
		weights[i] = T(sign * sine / (math.Pi * distance) * window)
	}
	return first
}
