package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Softmax normalises the last axis of x.
func Softmax(x *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, softmax[float32], softmax[float64])("Softmax", "x (..., n)", x, 1)
}

// SoftmaxOver returns eˣ / Σ eˣ, with the sum over the given axes, or over all if none is given. It does not overflow.
func SoftmaxOver(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return unary("Softmax", x, func(x term) term {
		if len(axes) == 1 && x.Axis(axes[0]) == x.Dims()-1 {
			return expr.Must(Softmax(x.Node))
		}
		return x.SoftmaxTo(x.Kept(axes))
	})
}

// LogSoftmaxOver returns the logarithm of [SoftmaxOver], and keeps its digits where that is tiny.
func LogSoftmaxOver(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return unary("LogSoftmax", x, func(x term) term { return x.LogSoftmaxTo(x.Kept(axes)) })
}

// SphereSoftmax normalises each field of x (..., NLat, NLon) over all its points.
// Every point counts alike, whatever its area, so each result sums to 1. For
// HEALPix fields, which have one axis, use [Softmax].
func SphereSoftmax(x *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, softmax[float32], softmax[float64])("SphereSoftmax", "fields (..., NLat, NLon)", x, 2)
}

func softmax[T sphere.Float](op, needs string, x *gorgonia.Node, axes int) (*gorgonia.Node, error) {
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	if x.Dims() < axes {
		return nil, shapeError(op, needs, x)
	}
	k, size := kernel.Active[T](), product(x.Shape()[x.Dims()-axes:])
	return define(Definition[T]{
		Name: op, Shape: x.Shape(), along: [][]int{expr.Leading(x.Shape(), axes)}, readsOutput: true,
		Formula: asFormula(func(in []term) term { return in[0].SoftmaxTo(in[0].Kept([]int{-1, -2}[:axes])) }),
		Forward: func(dst []T, in [][]T) error {
			parallel.Each(len(dst)/size, size, func(i int) { softmaxRow(k, row(dst, i, size), row(in[0], i, size)) })
			return nil
		},
		Gradients: []GradientFunc[T]{func(dst []T, p Pass[T]) {
			parallel.Each(len(dst)/size, size, func(i int) {
				softmaxBackward(k, row(dst, i, size), row(p.Output, i, size), row(p.Upstream, i, size))
			})
		}},
	}, x)
}

// softmaxRow returns the largest of x, and the sum of exp(x − largest).
func softmaxRow[T sphere.Float](k *kernel.Set[T], dst, x []T) (largest T, sum float64) {
	largest = k.Max(x)
	sum = longSum(len(x), func(from, to int) T { return k.ExpSum(dst[from:to], x[from:to], largest, 1) })
	k.Affine(dst, dst, T(1/sum), 0)
	return largest, sum
}

func softmaxBackward[T sphere.Float](k *kernel.Set[T], dst, weights, upstream []T) {
	mean := longSum(len(dst), func(from, to int) T { return k.Dot(weights[from:to], upstream[from:to]) })
	k.MulShifted(dst, weights, upstream, T(mean), 1)
}
