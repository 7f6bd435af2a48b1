package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/layout"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// SphereNorm divides each sample of coefficients (batch, channels, LMax, MMax, 2) by its
// root mean square over the sphere and the channels, and multiplies by gain (channels).
// It commutes with every rotation. It adds 1e-5 to the mean square.
func SphereNorm(x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, sphereNorm[float32], sphereNorm[float64])(x, gain)
}

func sphereNorm[T sphere.Float](x, gain *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "SphereNorm"
	if err := checkNodes(op, x, gain); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	if !ok || !hasShape(gain, x.Shape()[1]) {
		return nil, shapeError(op, "coefficients (batch, channels, LMax, MMax, 2) and a gain (channels)", x, gain)
	}
	n := &sphereNormalizer[T]{degreeRows: newDegreeRows[T](band, x.Shape()[0]), channels: x.Shape()[1]}
	entries := newSpectrum[T](band)
	n.Sides, n.keep, n.shares = n.sides(n.channels, n.channels), entries.keep, entries.areaShares(1/float64(n.channels))
	return define(Definition[T]{
		Name: op, Shape: x.Shape(), sides: n.Sides, Forward: n.forward, JointGradients: n.backward, kept: []kept[T]{{&n.inverses, n.batch}},
		Formula: asFormula(func(in []term) term {
			x, shares := withoutIgnored(in[0], band), newSpectrum[float64](band).areaShares(1/float64(n.channels))
			squares := x.Square().Mul(x.Table(shares, band.LMax, band.MMax, 2)).SumTo([]int{n.batch, 1, 1, 1, 1})
			return x.Mul(squares.Shift(varianceFloor).Power(-0.5)).Mul(alongAxis(in[1], 1, x.Dims()))
		}),
	}, x, gain)
}

type sphereNormalizer[T sphere.Float] struct {
	degreeRows[T]
	*layout.Sides
	channels int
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
		weighted, square := w.values(size), varianceFloor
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

func (n *sphereNormalizer[T]) backward(dst [][]T, p Pass[T]) {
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
