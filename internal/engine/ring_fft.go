package engine

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/fft"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// ringFFTs take rings to their spectrum, which has the frequencies −m to m of
// every order, and back. Rings that are all alike, long enough and start at longitude 0 have
// their Fourier transform as their spectrum. On others the frequencies may alias, and
// the spectrum is an array of its own at the end of the working memory.
type ringFFTs[T kernel.Float] struct {
	kernels *kernel.Set[T]
	ofPair  []*ringFFT[T] // pairs of one length and start share theirs
	orders  int
	aliased bool
	fftSize int
}

type ringFFT[T kernel.Float] struct {
	*fft.Plan[T]
	points int
	phases []T // nil unless the ring starts half a step east of longitude 0
}

func newRingFFTs[T kernel.Float](kernels *kernel.Set[T], pairs []RingPair, orders int) ringFFTs[T] {
	type shape struct {
		points    int
		longitude float64
	}
	f := ringFFTs[T]{kernels: kernels, orders: orders}
	known := map[shape]*ringFFT[T]{}
	var distinct []shape
	for _, pair := range pairs {
		s := shape{pair.Points, pair.Longitude}
		if known[s] == nil {
			known[s], distinct = &ringFFT[T]{points: s.points}, append(distinct, s)
		}
		f.ofPair = append(f.ofPair, known[s])
		f.aliased = f.aliased || s.longitude != 0 || s.points < 2*orders-1 || len(distinct) > 1
	}
	parallel.For(len(distinct), func(i int) {
		s := distinct[i]
		r := known[s]
		r.Plan = fft.NewPlan(kernels, s.points)
		for k := 0; k < s.points && s.longitude != 0; k++ {
			sin, cos := math.Sincos(-float64(k) * s.longitude)
			r.phases = append(r.phases, T(cos), T(sin))
		}
	})
	for _, r := range known {
		f.fftSize = max(f.fftSize, r.WorkSize())
	}
	return f
}

// workSize returns the number of floats that the methods work in.
func (f *ringFFTs[T]) workSize() int {
	if f.aliased {
		return f.fftSize + (2*f.orders-1)*f.kernels.PacketSize()
	}
	return f.fftSize
}

// spectrum returns the part of work that toRing reads.
func (f *ringFFTs[T]) spectrum(work []T) []T {
	if f.aliased {
		return work[f.fftSize:f.workSize()]
	}
	return f.ofPair[0].Input(work)
}

// toSpectrum transforms r.Input(work). Unless it is the first, it adds to what the last call returned.
func (f *ringFFTs[T]) toSpectrum(r *ringFFT[T], work []T, first bool) []T {
	transformed := r.Forward(work)
	if !f.aliased {
		return transformed
	}
	spectrum := f.spectrum(work)
	if first {
		clear(spectrum)
	}
	f.kernels.Twist(transformed, r.phases)
	f.eachAlias(r, spectrum, transformed, func(inSpectrum, inRing []T, sign T) {
		f.kernels.AddScaled(inSpectrum, inSpectrum, inRing, sign)
	})
	return spectrum
}

// toRing is the transpose of toSpectrum. It returns the part of work that holds the ring.
func (f *ringFFTs[T]) toRing(r *ringFFT[T], work []T) []T {
	if f.aliased {
		input := r.Input(work)
		clear(input)
		f.eachAlias(r, f.spectrum(work), input, func(inSpectrum, inRing []T, sign T) {
			f.kernels.AddScaled(inRing, inRing, inSpectrum, sign)
		})
		f.kernels.Twist(input, r.phases)
	}
	return r.Forward(work)
}

// eachAlias pairs runs of the spectrum's frequencies with those of the ring that
// they alias to. On a ring that starts half a step east, each wrap flips the sign.
func (f *ringFFTs[T]) eachAlias(r *ringFFT[T], spectrum, ring []T, visit func(inSpectrum, inRing []T, sign T)) {
	packet, frequencies := f.kernels.PacketSize(), 2*f.orders-1
	for wrap := -(f.orders + r.points - 2) / r.points; wrap*r.points < f.orders; wrap++ {
		from, to := max(wrap*r.points, 1-f.orders), min((wrap+1)*r.points, f.orders)
		sign := T(1)
		if r.phases != nil && wrap%2 != 0 {
			sign = -1
		}
		size := (to - from) * packet
		visit(spectrum[(from+frequencies)%frequencies*packet:][:size], ring[(from-wrap*r.points)*packet:][:size], sign)
	}
}
