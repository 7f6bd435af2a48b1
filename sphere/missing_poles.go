package sphere

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// Two grids are the equiangular one from pole to pole, in n steps, less some of its poles. Along a meridian, a field
// in their band lacks the highest frequency for each pole that is missing, and that gives the pole's values.
//
// Frequency n is zero if the ring values sum to zero with alternating signs, the poles counting half. That gives
// the south pole of a Driscoll–Healy grid. Frequency n−1 is zero if the same holds for the values times cos θ.
// The two together give both poles of an interior grid.

// A missingPole is a ring of the whole grid, and the factor that each of the other rings has in its values.
type missingPole struct {
	ring   int
	shares []float64
}

// A completion says how a grid becomes the one with both poles.
type completion struct {
	whole Grid
	// first is the ring of the whole grid at which the grid's own begin.
	first int
	poles []missingPole
}

func (g Grid) lacksPoles() bool {
	return g.kind == KindDriscollHealy || g.kind == KindEquiangularInterior
}

// completion is for a grid that lacksPoles.
func (g Grid) completion() completion {
	alternating := func(stepsFromPole int) float64 { return float64(stepsFromPole%2*2 - 1) }
	north, south := make([]float64, g.nlat), make([]float64, g.nlat)
	if g.kind == KindDriscollHealy {
		for j := range south {
			south[j] = 2 * alternating(g.nlat-j)
		}
		south[0] /= 2
		return completion{EquiangularPoles(g.nlat+1, g.nlon), 0, []missingPole{{g.nlat, south}}}
	}
	steps := g.nlat + 1
	for j := range north {
		north[j] = alternating(j+1) * (1 + math.Cos(math.Pi*float64(j+1)/float64(steps)))
	}
	copy(south, north)
	slices.Reverse(south)
	return completion{EquiangularPoles(steps+1, g.nlon), 1, []missingPole{{0, north}, {steps, south}}}
}

// rings hands the weight of each missing pole on to the rings that give its values.
func (c completion) rings() []Ring {
	whole := equiangularRings(c.whole.nlat-1, 0)
	own := whole[c.first:][:len(whole)-len(c.poles)]
	for j := range own {
		for _, pole := range c.poles {
			own[j].Weight += whole[pole.ring].Weight * pole.shares[j]
		}
		own[j].Weight = max(0, own[j].Weight)
	}
	return own
}

// completed is the engine of a grid that lacks poles, on that of the grid with both.
type completed[T Float] struct {
	completion
	inner      engine.Engine[T]
	kernels    *kernel.Set[T]
	grid       Grid
	band       Band
	components int
}

func (e completed[T]) ToCoefficients(coeffs, fields []T, count int, w engine.Weighting) {
	size := e.components * e.grid.Size()
	inChunks(count, e.components*e.whole.Size(), func(first, count int, wholes []T) {
		e.eachField(fields[first*size:], wholes, count, func(field, whole []T) {
			copy(whole[e.first*e.grid.nlon:], field)
			for _, pole := range e.poles {
				clear(item(whole, pole.ring, e.grid.nlon))
			}
			if w.Quadrature {
				e.eachShare(field, whole, func(ring, pole []T, share T) {
					e.kernels.AddScaled(pole, pole, ring, share)
				})
			}
		})
		e.inner.ToCoefficients(coeffs[first*e.components*e.band.Size():], wholes, count, w)
	})
}

func (e completed[T]) ToFields(fields, coeffs []T, count int, w engine.Weighting) {
	size := e.components * e.grid.Size()
	inChunks(count, e.components*e.whole.Size(), func(first, count int, wholes []T) {
		e.inner.ToFields(wholes, coeffs[first*e.components*e.band.Size():], count, w)
		e.eachField(fields[first*size:], wholes, count, func(field, whole []T) {
			copy(field, whole[e.first*e.grid.nlon:])
			if w.Quadrature {
				e.eachShare(field, whole, func(ring, pole []T, share T) {
					e.kernels.AddScaled(ring, ring, pole, share)
				})
			}
		})
	})
}

func (e completed[T]) eachField(fields, wholes []T, count int, visit func(field, whole []T)) {
	parallel.Each(e.components*count, e.grid.Size(), func(i int) {
		visit(item(fields, i, e.grid.Size()), item(wholes, i, e.whole.Size()))
	})
}

func (e completed[T]) eachShare(field, whole []T, visit func(ring, pole []T, share T)) {
	for _, pole := range e.poles {
		for j, share := range pole.shares {
			visit(item(field, j, e.grid.nlon), item(whole, pole.ring, e.grid.nlon), T(share))
		}
	}
}
