package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// Softmax normalises the last axis of x.
func Softmax(x *gorgonia.Node) (*gorgonia.Node, error) {
	return softmax("Softmax", "x (..., n)", x, 1)
}

// SoftmaxOver returns eˣ / Σ eˣ, with the sum over the given axes, or over all if none is given. It does not overflow.
func SoftmaxOver(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return unary("Softmax", x, func(x term) term {
		if len(axes) == 1 && x.Axis(axes[0]) == x.Dims()-1 {
			return ir.Must(Softmax(x.Node))
		}
		return x.SoftmaxTo(x.ReducedShape(axes))
	})
}

// LogSoftmaxOver returns the logarithm of [SoftmaxOver], and keeps its digits where that is tiny.
func LogSoftmaxOver(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return unary("LogSoftmax", x, func(x term) term { return x.LogSoftmaxTo(x.ReducedShape(axes)) })
}

// SphereSoftmax normalises each field of x (..., NLat, NLon) over all its points.
// Every point counts alike, whatever its area, so each result sums to 1. For
// HEALPix fields, which have one axis, use [Softmax].
func SphereSoftmax(x *gorgonia.Node) (*gorgonia.Node, error) {
	return softmax("SphereSoftmax", "fields (..., NLat, NLon)", x, 2)
}

func softmax(op, needs string, x *gorgonia.Node, axes int) (*gorgonia.Node, error) {
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	if x.Dims() < axes {
		return nil, shapeError(op, needs, x)
	}
	return single(op, ir.Softmax{Axes: axes}, x.Shape(), x)
}
