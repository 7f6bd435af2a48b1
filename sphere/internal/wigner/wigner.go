// Package wigner turns the coefficients of one degree by a right angle about the y axis.
// With turns about z, that makes any rotation.
package wigner

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A QuarterTurn applies Wigner's matrix Δ = d^l(π/2) of one degree, without storing it.
// Each row k follows from its last entry:
//
//	Δ_kl = 2^−l·√binomial(2l, l+k),   c_m·Δ_k,m−1 = −2k·Δ_km − c_(m+1)·Δ_k,m+1,   c_m = √((l+m)(l−m+1)).
//
// Towards m = 0 the entries grow and then oscillate, so the recurrence is stable. Scaled, it has the form of
// Legendre's, with k in the place of cos θ, and so it runs on the same kernel. Since Δ_k,−m = (−1)^(l+k)·Δ_km, and
// the field is real, a result's real part comes from the real parts at even l + k + m, and its imaginary part from
// the imaginary parts at odd.
type QuarterTurn struct {
	kernels *kernel.Set[float64]
	chunk   int
	// Step i is at m = l − i, where Δ_km = scales[i]·p[i].
	steps, scales []float64
	// rows has 0, 1, 2 and so on. Each chunk of those starts from its seeds, at its step in starts.
	rows, seeds []float64
	starts      []int
	terms, sums []float64
}

// NewQuarterTurn serves the degrees below lmax.
func NewQuarterTurn(lmax int) *QuarterTurn {
	k := kernel.Active[float64]()
	q := &QuarterTurn{kernels: k, chunk: k.ChunkVectors * k.Lanes}
	chunks := (lmax + q.chunk - 1) / q.chunk
	q.steps = make([]float64, lmax+1)
	q.scales = make([]float64, lmax+2)
	q.terms = make([]float64, 2*lmax+2)
	q.rows = make([]float64, chunks*q.chunk)
	q.seeds = make([]float64, 2*chunks*q.chunk)
	q.starts = make([]int, chunks)
	q.sums = make([]float64, 4*q.chunk)
	for k := range q.rows {
		q.rows[k] = float64(k)
	}
	return q
}

// Prepare works out the recurrence and its seeds for degree l.
func (q *QuarterTurn) Prepare(l int) {
	q.steps = q.steps[:(l+2)&^1]
	clear(q.steps)
	q.scales[0], q.scales[1] = 1, 1
	above := 0.0
	for i := range l {
		c := math.Sqrt(float64((2*l - i) * (i + 1)))
		if i > 0 {
			q.scales[i+1] = q.scales[i-1] * above / c
		}
		q.steps[i], above = -2*q.scales[i]/(c*q.scales[i+1]), c
	}

	square := 1.0
	for j := 1; j <= l; j++ {
		square *= float64(2*j-1) / float64(2*j)
	}
	last, exponent := math.Sqrt(square), 0
	for c := 0; c*q.chunk <= l; c++ {
		previous, current := q.seedsOf(c)
		clear(previous)
		clear(current)
		for k := c * q.chunk; k < min((c+1)*q.chunk, l+1); k++ {
			current[k-c*q.chunk] = last
			last *= math.Sqrt(float64(l-k) / float64(l+k+1))
		}
		q.starts[c] = q.skipTiny(c, exponent)
		var carry int
		last, carry = math.Frexp(last)
		exponent += carry
	}
}

func (q *QuarterTurn) bothSeedsOf(chunk int) []float64 { return q.seeds[2*chunk*q.chunk:][:2*q.chunk] }

func (q *QuarterTurn) seedsOf(chunk int) (previous, current []float64) {
	both := q.bothSeedsOf(chunk)
	return both[:q.chunk], both[q.chunk:]
}

// skipTiny runs the recurrence on a chunk's seeds, which lack a power of two, until they can be given it without
// underflow. It returns the step that it reached.
func (q *QuarterTurn) skipTiny(chunk, exponent int) (step int) {
	const least, shift, huge = -700, 128, 0x1p128
	previous, current := q.seedsOf(chunk)
	for ; exponent < least && step < len(q.steps); step += 2 {
		for i, k := range q.rows[chunk*q.chunk:][:q.chunk] {
			previous[i] = q.steps[step]*k*current[i] - previous[i]
			current[i] = q.steps[step+1]*k*previous[i] - current[i]
		}
		if math.Abs(current[0]) > huge {
			floats.Scale(1/huge, q.bothSeedsOf(chunk))
			exponent += shift
		}
	}
	floats.Scale(math.Ldexp(1, exponent), q.bothSeedsOf(chunk))
	return step
}

// Apply turns the orders 0 to l of the prepared degree, in place.
func (q *QuarterTurn) Apply(degree []complex128) {
	l, lanes := len(degree)-1, q.kernels.Lanes
	terms := q.terms[:2*len(q.steps)]
	clear(terms[2*l:])
	for i := range l { // each of these orders stands for its negative too
		terms[2*i] = 2 * q.scales[i] * real(degree[l-i])
		terms[2*i+1] = 2 * q.scales[i] * imag(degree[l-i])
	}
	terms[2*l] = q.scales[l] * real(degree[0])
	for c := 0; c*q.chunk <= l; c++ {
		start := q.starts[c]
		q.kernels.SumDegrees(terms[2*start:], q.sums, 4*lanes, q.rows[c*q.chunk:], q.bothSeedsOf(c), q.steps[start:])
		for k, vector := c*q.chunk, 0; k < min((c+1)*q.chunk, l+1); vector++ {
			evenRe, evenIm, oddRe, oddIm := kernel.VectorsOf(q.sums[4*lanes*vector:], lanes)
			for lane := 0; lane < lanes && k <= l; lane, k = lane+1, k+1 {
				if k%2 == 0 {
					degree[k] = complex(evenRe[lane], oddIm[lane])
				} else {
					degree[k] = complex(oddRe[lane], evenIm[lane])
				}
			}
		}
	}
}
