// Package fft transforms one complex sequence in each lane of a vector.
//
// A length runs as Stockham passes for its factors 2, 3 and 5. What those leave is one matrix product if it is at most
// 53. Other lengths use Bluestein's method.
package fft

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A Plan computes X[k] = Σ x[j]·exp(−2πi·jk/n) on n packets, as package kernel
// lays them out. Any n takes O(n log n). It is safe for concurrent use.
type Plan[T kernel.Float] struct {
	kernels *kernel.Set[T]
	n       int
	length  int // of the passes: n, or that of Bluestein's convolution
	passes  []pass[T]

	// What the passes leave of n is transformed by the last one if it is short, and else by Bluestein's method.
	// Those that are not needed are nil.
	last          *directPass[T]
	chirp, filter []T
}

type pass[T kernel.Float] struct {
	radix, groups, span int
	twiddles            []T
}

// NewPlan plans a transform of n packets.
func NewPlan[T kernel.Float](kernels *kernel.Set[T], n int) *Plan[T] {
	p := &Plan[T]{kernels: kernels, n: n, length: n}
	radices, rest := factor(n)
	if rest > longestDirect {
		p.length = QuickLength(2*n - 1)
		radices, _ = factor(p.length)
		p.planConvolution()
	} else if rest > 1 {
		p.last = newDirectPass(kernels, rest, n/rest)
	}
	span := 1
	for _, radix := range radices {
		next := pass[T]{radix: radix, groups: p.length / span / radix, span: span}
		next.twiddles = make([]T, 0, 2*(radix-1)*next.groups)
		for group := range next.groups {
			for j := 1; j < radix; j++ {
				next.twiddles = appendPair(next.twiddles, turn(-j*group, radix*next.groups))
			}
		}
		p.passes = append(p.passes, next)
		span *= radix
	}
	return p
}

// QuickLength returns the first length from n on that has no prime factor above 5.
func QuickLength(n int) int {
	for ; ; n++ {
		if _, rest := factor(n); rest == 1 {
			return n
		}
	}
}

// factor splits n into the kernels' radices, and the rest.
func factor(n int) (radices []int, rest int) {
	// A pass of radix 2 goes over all the values for little gain, so an odd number of twos ends in one of radix 8.
	var last []int
	if twos := bits.TrailingZeros(uint(n)); twos%2 == 1 && twos > 1 {
		last, n = []int{8}, n/8
	}
	for _, radix := range []int{4, 3, 5, 2} {
		for ; n%radix == 0; n /= radix {
			radices = append(radices, radix)
		}
	}
	return append(radices, last...), n
}

// planConvolution prepares Bluestein's method. With c[j] = exp(πi·j²/n), the
// factor exp(−2πi·jk/n) is c[j]·c[k]·conj(c[j+k]). The sum over j is then a
// correlation, which two forward transforms compute.
func (p *Plan[T]) planConvolution() {
	filter := make([]complex128, p.length)
	p.chirp, p.filter = make([]T, 0, 2*p.n), make([]T, 0, 2*p.length)
	for j := range 2*p.n - 1 {
		square := int(int64(j) * int64(j) % int64(2*p.n))
		if j < p.n {
			p.chirp = appendPair(p.chirp, turn(square, 2*p.n))
		}
		filter[(p.length-j)%p.length] = turn(-square, 2*p.n) / complex(float64(p.length), 0)
	}
	for _, v := range fourier.NewCmplxFFT(p.length).Coefficients(filter, filter) {
		p.filter = appendPair(p.filter, v)
	}
}

// turn returns exp(2πi·k/n).
func turn(k, n int) complex128 {
	sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(n))
	return complex(cos, sin)
}

func appendPair[T kernel.Float](pairs []T, v complex128) []T {
	return append(pairs, T(real(v)), T(imag(v)))
}

// WorkSize returns the number of floats that Forward works in.
func (p *Plan[T]) WorkSize() int { return 2 * p.length * p.kernels.PacketSize() }

// Input returns the part of work that Forward reads.
func (p *Plan[T]) Input(work []T) []T { return work[:p.n*p.kernels.PacketSize()] }

// Forward transforms Input(work), and returns the part of work that holds the result.
func (p *Plan[T]) Forward(work []T) []T {
	half := p.WorkSize() / 2
	return p.forward(work[:half], work[half:2*half])
}

// Again transforms a result of Forward or of Again where it lies in work.
func (p *Plan[T]) Again(result, work []T) []T {
	half := p.WorkSize() / 2
	if &result[0] == &work[0] {
		return p.Forward(work)
	}
	return p.forward(work[half:2*half], work[:half])
}

func (p *Plan[T]) forward(packets, spare []T) []T {
	if p.chirp == nil {
		packets, spare = p.runPasses(packets, spare)
		if p.last != nil {
			p.last.run(packets, spare)
		}
		return packets
	}
	p.kernels.Twist(packets, p.chirp)
	clear(packets[p.n*p.kernels.PacketSize():])
	packets, spare = p.runPasses(packets, spare)
	p.kernels.Twist(packets, p.filter)
	packets, _ = p.runPasses(packets, spare)
	p.kernels.Twist(packets, p.chirp)
	return p.Input(packets)
}

func (p *Plan[T]) runPasses(packets, spare []T) (result, free []T) {
	for i := range p.passes {
		pass := &p.passes[i]
		p.kernels.FFTPass(pass.radix, spare, packets, pass.twiddles, pass.groups, pass.span)
		packets, spare = spare, packets
	}
	return packets, spare
}
