package ops

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Transpose reorders x's axes: axis i of the result is axis axes[i] of x.
func Transpose(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return unary("Transpose", x, func(x term) term {
		order := make([]int, len(axes))
		for i, axis := range axes {
			order[i] = x.Axis(axis)
		}
		if x.Dims() == 0 || len(order) != x.Dims() || slices.Contains(inverseOrder(order), -1) {
			expr.Failf("needs each axis of %v once, got %v", x.Shape(), axes)
		}
		return transposed(x, order)
	})
}

func inverseOrder(order []int) []int {
	inverse := make([]int, len(order))
	for axis := range inverse {
		inverse[axis] = slices.Index(order, axis)
	}
	return inverse
}

// A walk is an axis of the result, with the distance between its places in the source and in the result.
type walk struct{ length, from, to int }

func transposed(x term, order []int) term {
	source, shape := x.Shape(), make([]int, len(order))
	// Axes that stay neighbours move as one, and those of length 1 do not move at all.
	var walks []walk
	for i, axis := range order {
		shape[i] = source[axis]
		next := walk{length: source[axis], from: product(source[axis+1:])}
		if last := len(walks) - 1; last >= 0 && walks[last].from == next.from*next.length {
			walks[last] = walk{length: walks[last].length * next.length, from: next.from}
		} else if next.length > 1 {
			walks = append(walks, next)
		}
	}
	if len(walks) < 2 {
		return x.Shaped(shape)
	}
	for i, stride := len(walks)-1, 1; i >= 0; i-- {
		walks[i].to, stride = stride, stride*walks[i].length
	}
	return expr.New(expr.Op{
		Shape: shape, Compute: expr.ByDtype(x.Dtype(), permute[float32], permute[float64])(walks), Differentiable: expr.All(1),
		Along:  [][]int{inverseOrder(order)},
		Derive: func(_ int, p *expr.Pass) term { return transposed(p.Upstream, inverseOrder(order)) },
	}, x)
}

// permute moves one matrix after another. Its columns are the result's last axis. Its rows are the
// source's last axis, so that it is a plain transposition, or else any other, so that it is a plain copy.
func permute[T sphere.Float](walks []walk) expr.Compute {
	const bandRows = 64
	k, last := kernel.Active[T](), len(walks)-1
	rowAxis := min(slices.IndexFunc(walks, func(w walk) bool { return w.from == 1 }), last-1)
	rows, cols := walks[rowAxis], walks[last]
	outer := slices.Delete(slices.Clone(walks[:last]), rowAxis, rowAxis+1)
	bands := ceilDiv(rows.length, bandRows)
	return expr.Typed(func(dst []T, in [][]T) error {
		matrices := len(dst) / (rows.length * cols.length)
		parallel.Each(matrices*bands, min(rows.length, bandRows)*cols.length, func(task int) {
			first, matrix := task%bands*bandRows, task/bands
			from, to, count := first*rows.from, first*rows.to, min(bandRows, rows.length-first)
			for _, w := range slices.Backward(outer) {
				place := matrix % w.length
				from, to, matrix = from+place*w.from, to+place*w.to, matrix/w.length
			}
			if cols.from == 1 {
				k.CopyRows(dst[to:], rows.to, in[0][from:], rows.from, count, cols.length)
			} else {
				k.Transpose(dst[to:], rows.to, in[0][from:], cols.from, cols.length, count)
			}
		})
		return nil
	})
}
