package native

import (
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func channelMix[T sphere.Float](shapes [][]int) definition[T] {
	m := newChannelMixer(kernel.Active[T]().Own(), shapes[0], shapes[1][0])
	return definition[T]{
		products: m.Set, sides: m.Sides, forward: m.forward,
		gradients: []gradientFunc[T]{m.inputGradient, m.weightGradient, m.biasGradient},
	}
}

type channelMixer[T sphere.Float] struct {
	*kernel.Set[T]
	*layout.Sides
	batch, in, out, places int
}

// newChannelMixer takes the shape of the input.
func newChannelMixer[T sphere.Float](kernels *kernel.Set[T], shape []int, out int) channelMixer[T] {
	batch, in, places := shape[0], shape[1], product(shape[2:])
	return channelMixer[T]{
		kernels, layout.Offer(fieldsLayout(batch, in, places), fieldsLayout(batch, out, places)), batch, in,
		out, places,
	}
}

// A slab is some of the places of one sample, in all its channels.
const slabPlaces = 512

func (m channelMixer[T]) slabsPerSample() int { return (m.places + slabPlaces - 1) / slabPlaces }
func (m channelMixer[T]) slabs() int          { return m.batch * m.slabsPerSample() }

// slab returns one as (places, channels).
func (m channelMixer[T]) slab(values []T, side *layout.Side, i int) linalg.Matrix[T] {
	return pointsOf(values, side, i/m.slabsPerSample()).RowRange(i%m.slabsPerSample()*slabPlaces, slabPlaces)
}

// mix sets a slab to another times a matrix, plus a bias that may be nil.
func (m channelMixer[T]) mix(dst, src, matrix linalg.Matrix[T], bias []T) {
	if !dst.Transposed() {
		linalg.Product[T]{Start: linalg.Repeated(bias, dst.Rows), A: src, B: matrix}.Serial(m.Set, dst)
		return
	}
	channels := dst.T()
	linalg.Product[T]{A: matrix.T(), B: src.T()}.Serial(m.Set, channels)
	for c, shift := range bias {
		m.Affine(channels.Row(c), channels.Row(c), 1, shift)
	}
}

func (m channelMixer[T]) forward(dst []T, in [][]T) error {
	bias := slices.Concat(in[2:]...)
	parallel.For(m.slabs(), func(i int) {
		m.mix(m.slab(dst, &m.Result, i), m.slab(in[0], &m.Input, i), linalg.Dense(in[1], m.out, m.in).T(), bias)
	})
	return nil
}

func (m channelMixer[T]) inputGradient(dst []T, p pass[T]) {
	parallel.For(m.slabs(), func(i int) {
		m.mix(m.slab(dst, &m.Input, i), m.slab(p.Upstream, &m.Result, i), linalg.Dense(p.Inputs[1], m.out, m.in), nil)
	})
}

func (m channelMixer[T]) weightGradient(dst []T, p pass[T]) {
	accumulate(m.Set, dst, m.slabs(), m.out*min(m.places, slabPlaces), func(values []T, i int) {
		sum := linalg.Dense(values, m.out, m.in)
		linalg.Product[T]{
			Start: sum,
			A:     m.slab(p.Upstream, &m.Result, i).T(),
			B:     m.slab(p.Inputs[0], &m.Input, i),
		}.Serial(m.Set, sum)
	})
}

func (m channelMixer[T]) biasGradient(dst []T, p pass[T]) {
	ones := slices.Repeat([]T{1}, m.out)
	accumulate(m.Set, dst, m.slabs(), m.out*min(m.places, slabPlaces), func(sum []T, i int) {
		upstream := m.slab(p.Upstream, &m.Result, i)
		if !upstream.Transposed() {
			m.DotColumns(sum, upstream.Data, upstream.Stride, ones, 0, upstream.Rows)
			return
		}
		for c := range sum {
			sum[c] += m.Sum(upstream.T().Row(c))
		}
	})
}
