package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Concat joins x and y along an axis. Their other axes must be equal.
func Concat(x, y *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	return byDtype(x, concat[float32], concat[float64])(x, y, axis)
}

func concat[T sphere.Float](x, y *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	const op = "Concat"
	if err := checkNodes(op, x, y); err != nil {
		return nil, err
	}
	needs := fmt.Sprintf("two shapes that differ in axis %d at most", axis)
	if axis < 0 || axis >= min(x.Dims(), y.Dims()) {
		return nil, shapeError(op, needs, x, y)
	}
	shape := x.Shape().Clone()
	if shape[axis] = y.Shape()[axis]; !hasShape(y, shape...) {
		return nil, shapeError(op, needs, x, y)
	}
	shape[axis] += x.Shape()[axis]
	rows, first, whole := product(shape[:axis]), product(x.Shape()[axis:]), product(shape[axis:])
	part := func(from, size int) GradientFunc[T] {
		return func(dst []T, p Pass[T]) {
			parallel.Each(rows, size, func(i int) { copy(row(dst, i, size), p.Upstream[i*whole+from:]) })
		}
	}
	return Apply(Definition[T]{
		Name: op, Shape: shape,
		Forward: func(dst []T, in [][]T) error {
			parallel.Each(rows, whole, func(i int) {
				copy(dst[i*whole:], row(in[0], i, first))
				copy(dst[i*whole+first:], row(in[1], i, whole-first))
			})
			return nil
		},
		Gradients: []GradientFunc[T]{part(0, first), part(first, whole-first)},
	}, x, y)
}
