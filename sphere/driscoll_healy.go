package sphere

import (
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
)

// A Driscoll–Healy grid is an equiangular one that lacks its south pole. A field
// in the band has nothing at the highest frequency along a meridian, so its ring
// values sum to zero with alternating signs, and that gives the missing ring.

// southPoleShare returns the factor of ring j in the south pole's value.
func southPoleShare(j, nlat int) float64 {
	return float64(min(j+1, 2) * ((nlat-j)%2*2 - 1))
}

func withoutSouthPole(rings []Ring) []Ring {
	nlat := len(rings) - 1
	for j := range nlat {
		rings[j].Weight = max(0, rings[j].Weight+rings[nlat].Weight*southPoleShare(j, nlat))
	}
	return rings[:nlat]
}

// withSouthPole is the engine of a Driscoll–Healy grid, on that of the grid with both poles.
type withSouthPole[T Float] struct {
	poles      engine[T]
	kernels    *kernel.Set[T]
	grid       Grid
	band       Band
	components int
}

func (e withSouthPole[T]) toCoefficients(coeffs, fields []T, count int, w weighting) {
	size := e.components * e.grid.Size()
	inChunks(count, size+e.components*e.grid.nlon, func(first, count int, whole []T) {
		e.eachField(fields[first*size:], whole, e.components*count, func(field, rings, pole []T) {
			copy(rings, field)
			clear(pole)
			if w.quadrature {
				e.eachRing(rings, func(ring []T, share T) { e.kernels.AddScaled(pole, pole, ring, share) })
			}
		})
		e.poles.toCoefficients(coeffs[first*e.components*e.band.Size():], whole, count, w)
	})
}

func (e withSouthPole[T]) toFields(fields, coeffs []T, count int, w weighting) {
	size := e.components * e.grid.Size()
	inChunks(count, size+e.components*e.grid.nlon, func(first, count int, whole []T) {
		e.poles.toFields(whole, coeffs[first*e.components*e.band.Size():], count, w)
		e.eachField(fields[first*size:], whole, e.components*count, func(field, rings, pole []T) {
			copy(field, rings)
			if w.quadrature {
				e.eachRing(field, func(ring []T, share T) { e.kernels.AddScaled(ring, ring, pole, share) })
			}
		})
	})
}

func (e withSouthPole[T]) eachField(fields, whole []T, count int, visit func(field, rings, pole []T)) {
	size := e.grid.Size()
	parallel.Each(count, size, func(i int) {
		extended := item(whole, i, size+e.grid.nlon)
		visit(item(fields, i, size), extended[:size], extended[size:])
	})
}

func (e withSouthPole[T]) eachRing(field []T, visit func(ring []T, share T)) {
	for j := range e.grid.nlat {
		visit(item(field, j, e.grid.nlon), T(southPoleShare(j, e.grid.nlat)))
	}
}
