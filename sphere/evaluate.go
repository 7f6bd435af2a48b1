package sphere

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/parallel"
)

// A Point is a place on the sphere, in radians. Its colatitude runs from 0 at the north pole to π.
type Point struct{ Colatitude, Longitude float64 }

// LatLon returns the point at a latitude and longitude in degrees.
func LatLon(latitude, longitude float64) Point {
	return Point{(90 - latitude) / 180 * math.Pi, longitude / 180 * math.Pi}
}

// Evaluate returns each field's values at any points, exact to rounding, as
// (fields, points). It takes a batch and a destination as a [Plan] does. Many
// points cost one synthesis and a few microseconds each. It is an error if there
// are none, or if one is not on the sphere.
func Evaluate[T Float](dst, coeffs []T, band Band, points []Point) ([]T, error) {
	if len(points) == 0 {
		return nil, fmt.Errorf("sphere: Evaluate needs a point")
	}
	for i, p := range points {
		if !(p.Colatitude >= 0 && p.Colatitude <= math.Pi) || math.IsNaN(p.Longitude-p.Longitude) {
			return nil, fmt.Errorf("sphere: Evaluate needs colatitudes from 0 to π and finite longitudes, but point %d is %+v", i, p)
		}
	}
	dst, _, err := coefficientBatch("Evaluate", dst, len(points), coeffs, band)
	if err != nil {
		return nil, err
	}
	if len(points) <= 8+band.LMax/16 {
		sumAtPoints(dst, coeffs, band, points)
	} else {
		interpolateAtPoints(dst, coeffs, band, points)
	}
	return dst, nil
}

// sumAtPoints takes O(L²) for each point.
func sumAtPoints[T Float](dst, coeffs []T, band Band, points []Point) {
	sums := make([]float64, len(dst))
	for m := range band.MMax {
		order := legendre.NewOrder(m, band.LMax)
		parallel.Ranges(len(points), len(coeffs)/band.MMax, func(from, to int) {
			functions := make([]float64, len(order.Steps))
			for p := from; p < to; p++ {
				sin, cos := math.Sincos(points[p].Colatitude)
				order.Evaluate(functions, cos, math.Abs(sin))
				sin, cos = math.Sincos(float64(m) * math.Remainder(points[p].Longitude, 2*math.Pi))
				for i := range len(coeffs) / band.Size() {
					var re, im float64
					for k, f := range functions[:band.LMax-m] {
						at := i*band.Size() + band.Index(m+k, m)
						re, im = re+f*float64(coeffs[at]), im+f*float64(coeffs[at+1])
					}
					if m > 0 {
						re = 2 * (re*cos - im*sin)
					}
					sums[i*len(points)+p] += re
				}
			}
		})
	}
	convert(dst, sums)
}

// reach is the number of samples on each side of a point that interpolation uses. Its error is exp(−π·reach/2).
const reach = 22

// interpolateAtPoints synthesises on a grid twice as fine as the band needs. Continued
// over the poles, the field is periodic in both angles, and a windowed sinc recovers it.
func interpolateAtPoints[T Float](dst, coeffs []T, band Band, points []Point) {
	grid := EquiangularCentres(2*max(band.LMax, reach), 4*max(band.MMax, reach))
	k, engine := kernel.Active[T](), newEngine[T](grid, band, whereTablesPay)
	inChunks(len(coeffs)/band.Size(), grid.Size(), func(first, count int, fields []T) {
		engine.toFields(fields, coeffs[first*band.Size():], count, synthesis)
		parallel.Ranges(len(points), 4*reach*reach*count, func(from, to int) {
			down, along := make([]T, 2*reach), make([]T, 2*reach)
			for p := from; p < to; p++ {
				top := windowedSinc(down, points[p].Colatitude/math.Pi*float64(grid.nlat)-0.5)
				left := windowedSinc(along, math.Remainder(points[p].Longitude, 2*math.Pi)/(2*math.Pi)*float64(grid.nlon))
				for i := range count {
					var sum T
					for j, weight := range down {
						ring, start := grid.overThePoles(top+j, left)
						values := item(fields, i*grid.nlat+ring, grid.nlon)
						before := min(len(along), grid.nlon-start)
						sum += weight * (k.Dot(along[:before], values[start:]) + k.Dot(along[before:], values))
					}
					dst[(first+i)*len(points)+p] = sum
				}
			}
		})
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
