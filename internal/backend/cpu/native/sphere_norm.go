package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func sphereNorm[T sphere.Float](norm ir.SphereNorm, shape []int) definition[T] {
	band := ir.BandOf(shape)
	n := &sphereNormalizer[T]{degreeRows: newDegreeRows[T](band, shape[0]), channels: shape[1], epsilon: norm.Epsilon}
	n.Sides, n.keep = n.sides(n.channels, n.channels), newSpectrum[T](band).keep
	n.shares = ir.Entries(band, T(n.share()), T(2*n.share()))
	return definition[T]{
		sides: n.Sides, forward: n.forward, joint: n.backward,
		saved: []saved[T]{{&n.inverses, n.batch}},
	}
}

type sphereNormalizer[T sphere.Float] struct {
	degreeRows[T]
	*layout.Sides
	channels int
	epsilon  float64
	// inverses has one over each sample's root mean square.
	inverses []T
	// keep is that of a spectrum, and shares has each entry's share in the mean square.
	keep, shares []T
}

// share is that of an entry at m = 0. Those above count twice.
func (n *sphereNormalizer[T]) share() float64 { return 1 / (4 * math.Pi * float64(n.channels)) }

func (n *sphereNormalizer[T]) forward(dst []T, in [][]T) error {
	if n.Input.ChannelsLast || n.Result.ChannelsLast {
		n.forwardByDegree(dst, in)
		return nil
	}
	k, size := n.kernels, n.Size()
	parallel.Each(n.batch, n.channels*size, func(b int) {
		w := workspace[T]{kernels: k}
		defer w.release()
		weighted, square := w.values(size), n.epsilon
		for i := b * n.channels; i < (b+1)*n.channels; i++ {
			k.MulKept(row(dst, i, size), row(in[0], i, size), n.keep)
			k.MulKept(weighted, row(dst, i, size), n.shares)
			square += float64(k.Dot(weighted, row(dst, i, size)))
		}
		n.inverses[b] = T(1 / math.Sqrt(square))
		for c, gain := range in[1] {
			k.Affine(row(dst, b*n.channels+c, size), row(dst, b*n.channels+c, size), gain*n.inverses[b], 0)
		}
	})
	return nil
}

func (n *sphereNormalizer[T]) backward(dst [][]T, p pass[T]) {
	if n.Input.ChannelsLast || n.Result.ChannelsLast {
		n.backwardByDegree(dst, p)
		return
	}
	k, size := n.kernels, n.Size()
	accumulate(k, dst[1], n.batch, n.channels*size, func(gains []T, b int) {
		w := workspace[T]{kernels: k}
		defer w.release()
		term, along, inverse := w.values(size), T(0), n.inverses[b]
		for c, gain := range p.Inputs[1] {
			dx := row(dst[0], b*n.channels+c, size)
			k.MulKept(dx, row(p.Upstream, b*n.channels+c, size), n.keep)
			k.MulKept(term, row(p.Inputs[0], b*n.channels+c, size), n.keep)
			slope := k.Dot(dx, term) * inverse
			gains[c], along = gains[c]+slope, along+gain*slope
			k.Affine(dx, dx, gain*inverse, 0)
		}
		for i := b * n.channels; i < (b+1)*n.channels; i++ {
			k.MulKept(term, row(p.Inputs[0], i, size), n.shares)
			k.AddScaled(row(dst[0], i, size), row(dst[0], i, size), term, -along*inverse*inverse)
		}
	})
}
