package engine

import (
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// mostLowered is the highest spin that is lowered. The rotations' time and memory grow with the spin.
const mostLowered = 2

// loweredSums is the Legendre step at low spins. It rotates the coefficients of order m into those of two scalar fields
// of order |m − s|, by [legendre.Lowerings]. Two scalar sums take half the arithmetic of [spinSums].
type loweredSums struct {
	scalar     scalarSums
	spin, lmax int
	chains     [][][]legendre.Givens // for each order
}

func newLoweredSums(kernels *kernel.Set[float64], pairs []RingPair, band Band, spin int) loweredSums {
	s := loweredSums{
		newScalarSums(kernels, pairs, max(band.MMax, spin+1), band.LMax), spin, band.LMax,
		make([][][]legendre.Givens, band.MMax),
	}
	parallel.For(band.MMax, func(m int) { s.chains[m] = legendre.Lowerings(m, spin, band.LMax) })
	return s
}

func (s loweredSums) scalarOrder(m int) int { return max(m-s.spin, s.spin-m) }

// factor has the lowerings' sign, and undoes the doubling by toHelicities and fromHelicities.
func (s loweredSums) factor() float64 { return alternate(s.spin) / 2 }

func (s loweredSums) toArrays(arrays []workingArray, m int, sets [][]complex128, work []float64) {
	order := s.scalarOrder(m)
	plus, minus := sets[0][min(order, s.lmax):s.lmax], sets[1][min(order, s.lmax):s.lmax]
	toHelicities(plus, minus)
	for _, chain := range s.chains[m] {
		first := len(plus) - len(chain)
		var carriedPlus, carriedMinus complex128
		for n := len(chain) - 1; n >= 0; n-- {
			carriedPlus, plus[first+n] = turn(plus[first+n], carriedPlus, chain[n].Cos, chain[n].Sin)
			carriedMinus, minus[first+n] = turn(minus[first+n], carriedMinus, chain[n].Cos, chain[n].Sin)
		}
		plus[first-1], minus[first-1] = carriedPlus, carriedMinus
	}
	fromHelicities(plus, minus, s.factor())
	for c, array := range arrays {
		s.scalar.toArray(run{order: order, array: array, m: m}, sets[c], work)
	}
}

func (s loweredSums) toSets(sets [][]complex128, m int, arrays []workingArray, work []float64) {
	order := s.scalarOrder(m)
	for c, array := range arrays {
		s.scalar.toSet(sets[c], run{order: order, array: array, m: m}, work)
	}
	plus, minus := sets[0][min(order, s.lmax):s.lmax], sets[1][min(order, s.lmax):s.lmax]
	toHelicities(plus, minus)
	for i := len(s.chains[m]) - 1; i >= 0; i-- {
		first := len(plus) - len(s.chains[m][i])
		carriedPlus, carriedMinus := plus[first-1], minus[first-1]
		for n, g := range s.chains[m][i] {
			plus[first+n], carriedPlus = turn(carriedPlus, plus[first+n], g.Cos, -g.Sin)
			minus[first+n], carriedMinus = turn(carriedMinus, minus[first+n], g.Cos, -g.Sin)
		}
	}
	fromHelicities(plus, minus, s.factor())
}

func turn(a, b complex128, cos, sin float64) (_, _ complex128) {
	return scaled(a, cos) + scaled(b, sin), scaled(b, cos) - scaled(a, sin)
}
