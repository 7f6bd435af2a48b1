package engine

import (
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// spinSums is the Legendre step at any spin above 0. For order m, write P_l for P_lms and σ for (−1)^(l+m+s).
// The function of spin −s is σ·P_l on the mirror ring, so
//
//	(Q + iU)_m on a ring     = −Σ_l   (E + iB)·P_l(ring),
//	(Q − iU)_m on its mirror = −Σ_l σ·(E − iB)·P_l(ring).
//
// One run of the recurrence on each hemisphere therefore gives both maps on both. The northern run
// fills the first working array and the southern one the second, and they are then mixed in place.
type spinSums struct {
	*recurrences
	spin, lmax int
}

func newSpinSums(kernels *kernel.Set[float64], pairs []RingPair, band Band, spin int) spinSums {
	s := spinSums{
		newRecurrences(kernels, pairs, 2, band.MMax, func(cos float64) (_, _ float64) { return cos, 1 }), spin,
		band.LMax,
	}
	parallel.For(band.MMax, func(m int) { s.set(m, legendre.NewOrder(m, spin, band.LMax)) })
	return s
}

// mixing is the factor that mixRings leaves out.
const mixing = 0.25

// degreesOf returns the two sets from the order's first degree on, with as many entries as it has steps.
func (s spinSums) degreesOf(sets [][]complex128, m int) (first, second []complex128) {
	from, count := min(max(m, s.spin), s.lmax), len(s.orders[m].scales)
	return sets[0][from:][:count], sets[1][from:][:count]
}

func (s spinSums) toArrays(arrays []workingArray, m int, sets [][]complex128, work []float64) {
	plus, minus := s.degreesOf(sets, m)
	toHelicities(plus, minus)
	for i, scale := range s.orders[m].scales {
		setTerm(work, i, scaled(plus[i], mixing*scale), scaled(minus[i], mixing*scale*s.firstSigma(m)))
	}
	for hemisphere, array := range arrays {
		s.toRings(run{m, hemisphere, array, m}, work)
	}
	for group := range s.chunks() * s.kernels.ChunkVectors {
		mixRings(arrays[0].from(group, m), arrays[1].from(group, m), s.kernels.Lanes)
	}
}

func (s spinSums) toSets(sets [][]complex128, m int, arrays []workingArray, work []float64) {
	for group := range s.chunks() * s.kernels.ChunkVectors {
		unmixRings(arrays[0].from(group, m), arrays[1].from(group, m), s.kernels.Lanes)
	}
	plus, minus := s.degreesOf(sets, m)
	packets := work[:len(plus)*termSize*s.kernels.Lanes]
	clear(packets)
	for hemisphere, array := range arrays {
		s.toTerms(packets, run{m, hemisphere, array, m})
	}
	terms := s.sumLanes(packets, work[len(packets):])
	for i, scale := range s.orders[m].scales {
		first, second := termAt(terms, i)
		plus[i], minus[i] = scaled(first, scale), scaled(second, scale*s.firstSigma(m))
	}
	fromHelicities(plus, minus, mixing)
}

// firstSigma is σ at the order's first degree.
func (s spinSums) firstSigma(m int) float64 { return alternate(min(m, s.spin)) }

// toHelicities turns entry k of E and B into E + iB and (−1)^k·(E − iB).
func toHelicities(first, second []complex128) {
	sign := 1.0
	for k, e := range first {
		iB := complex(-imag(second[k]), real(second[k]))
		first[k], second[k], sign = e+iB, scaled(e-iB, sign), -sign
	}
}

// fromHelicities is the transpose of toHelicities, which is twice its inverse, times a factor.
func fromHelicities(first, second []complex128, factor float64) {
	signed := factor
	for k := range first {
		plus, minus := scaled(first[k], factor), scaled(second[k], signed)
		first[k] = plus + minus
		second[k] = complex(imag(plus-minus), real(minus-plus))
		signed = -signed
	}
}

// mixRings turns a = (Q + iU north, Q − iU south) and b = (Q + iU south, Q − iU north) into four times the even and
// odd parts of Q, and of U.
func mixRings(a, b []float64, lanes int) {
	a0Re, a0Im, a1Re, a1Im := kernel.VectorsOf(a, lanes)
	b0Re, b0Im, b1Re, b1Im := kernel.VectorsOf(b, lanes)
	for i := range a0Re {
		qNorth := complex(a0Re[i]+b1Re[i], a0Im[i]+b1Im[i])
		qSouth := complex(b0Re[i]+a1Re[i], b0Im[i]+a1Im[i])
		uNorth := complex(a0Im[i]-b1Im[i], b1Re[i]-a0Re[i])
		uSouth := complex(b0Im[i]-a1Im[i], a1Re[i]-b0Re[i])
		a0Re[i] = real(qNorth + qSouth)
		a0Im[i] = imag(qNorth + qSouth)
		a1Re[i] = real(qNorth - qSouth)
		a1Im[i] = imag(qNorth - qSouth)
		b0Re[i] = real(uNorth + uSouth)
		b0Im[i] = imag(uNorth + uSouth)
		b1Re[i] = real(uNorth - uSouth)
		b1Im[i] = imag(uNorth - uSouth)
	}
}

// unmixRings is the transpose of mixRings.
func unmixRings(a, b []float64, lanes int) {
	a0Re, a0Im, a1Re, a1Im := kernel.VectorsOf(a, lanes)
	b0Re, b0Im, b1Re, b1Im := kernel.VectorsOf(b, lanes)
	for i := range a0Re {
		qNorth := complex(a0Re[i]+a1Re[i], a0Im[i]+a1Im[i])
		qSouth := complex(a0Re[i]-a1Re[i], a0Im[i]-a1Im[i])
		iuNorth := complex(-b0Im[i]-b1Im[i], b0Re[i]+b1Re[i])
		iuSouth := complex(b1Im[i]-b0Im[i], b0Re[i]-b1Re[i])
		a0Re[i] = real(qNorth + iuNorth)
		a0Im[i] = imag(qNorth + iuNorth)
		a1Re[i] = real(qSouth - iuSouth)
		a1Im[i] = imag(qSouth - iuSouth)
		b0Re[i] = real(qSouth + iuSouth)
		b0Im[i] = imag(qSouth + iuSouth)
		b1Re[i] = real(qNorth - iuNorth)
		b1Im[i] = imag(qNorth - iuNorth)
	}
}
