package engine

import (
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// scalarSums is the Legendre step at spin 0.
// With the p_k of [legendre.Paired], and l = m + 2k, the parts of a ring pair are
//
//	even = Σ_k (ε_(l+1)·a_l + ε_(l+2)·a_(l+2))·p_k,  odd = cos θ·Σ_k a_(l+1)·p_k,
//
// so one run of the recurrence serves both parities and both rings.
type scalarSums struct {
	*recurrences
	epsilons [][]float64
}

func newScalarSums(kernels *kernel.Set[float64], pairs []RingPair, orders, lmax int) scalarSums {
	s := scalarSums{
		newRecurrences(kernels, pairs, 1, orders, func(cos float64) (_, _ float64) {
			return cos * cos, cos
		}), make([][]float64, orders),
	}
	parallel.For(orders, func(m int) {
		paired := legendre.NewPaired(m, lmax)
		s.epsilons[m] = paired.Epsilons
		s.set(m, paired.Order)
	})
	return s
}

func (s scalarSums) toArrays(arrays []workingArray, m int, sets [][]complex128, work []float64) {
	s.toArray(run{order: m, array: arrays[0], m: m}, sets[0], work)
}

func (s scalarSums) toSets(sets [][]complex128, m int, arrays []workingArray, work []float64) {
	s.toSet(sets[0], run{order: m, array: arrays[0], m: m}, work)
}

func (s scalarSums) toArray(at run, set []complex128, work []float64) {
	a, epsilons := set[at.order:], s.epsilons[at.order]
	for k, scale := range s.orders[at.order].scales {
		even := scaled(a[2*k], scale*epsilons[2*k+1]) + scaled(a[2*k+2], scale*epsilons[2*k+2])
		setTerm(work, k, even, scaled(a[2*k+1], scale))
	}
	s.toRings(at, work)
}

func (s scalarSums) toSet(set []complex128, at run, work []float64) {
	a, epsilons, scales := set[at.order:], s.epsilons[at.order], s.orders[at.order].scales
	packets := work[:len(scales)*termSize*s.kernels.Lanes]
	clear(packets)
	s.toTerms(packets, at)
	terms := s.sumLanes(packets, work[len(packets):])
	var carried complex128
	for k, scale := range scales {
		even, odd := termAt(terms, k)
		a[2*k], a[2*k+1] = carried+scaled(even, scale*epsilons[2*k+1]), scaled(odd, scale)
		carried = scaled(even, scale*epsilons[2*k+2])
	}
}

func scaled(z complex128, by float64) complex128 { return complex(by*real(z), by*imag(z)) }

func setTerm(terms []float64, k int, first, second complex128) {
	term := terms[termSize*k:][:termSize]
	term[0] = real(first)
	term[1] = imag(first)
	term[2] = real(second)
	term[3] = imag(second)
}

func termAt(terms []float64, k int) (first, second complex128) {
	term := terms[termSize*k:][:termSize]
	return complex(term[0], term[1]), complex(term[2], term[3])
}
