package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// Reshape gives x another shape of the same size. One axis may be −1, and is
// then worked out. Unlike Gorgonia's it copies, so no later op can write to x.
func Reshape(x *gorgonia.Node, shape ...int) (*gorgonia.Node, error) {
	return byDtype(x, reshape[float32], reshape[float64])(x, shape)
}

func reshape[T sphere.Float](x *gorgonia.Node, asked []int) (*gorgonia.Node, error) {
	const op = "Reshape"
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	shape := slices.Clone(asked)
	if free := slices.Index(shape, -1); free >= 0 {
		shape[free] = 1
		if rest, err := value.Size(shape); err == nil {
			shape[free] = product(x.Shape()) / rest
		}
	}
	if size, err := value.Size(shape); err != nil || size != product(x.Shape()) {
		return nil, fmt.Errorf("%s cannot turn %v into %v", op, x.Shape(), tensor.Shape(asked))
	}
	return linearMap(op, x, shape, copyAll[T], copyAll[T])
}

// Slice keeps the places from up to, but not including, to along one axis. The axis stays, even with a length of 1.
func Slice(x *gorgonia.Node, axis, from, to int) (*gorgonia.Node, error) {
	return byDtype(x, slice[float32], slice[float64])(x, axis, from, to)
}

func slice[T sphere.Float](x *gorgonia.Node, axis, from, to int) (*gorgonia.Node, error) {
	const op = "Slice"
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	if axis < 0 || axis >= x.Dims() || from < 0 || from >= to || to > x.Shape()[axis] {
		return nil, fmt.Errorf("%s cannot take %d to %d along axis %d of %v", op, from, to, axis, x.Shape())
	}
	shape, inner := x.Shape().Clone(), product(x.Shape()[axis+1:])
	whole, part, rows := shape[axis]*inner, (to-from)*inner, product(shape[:axis])
	shape[axis] = to - from
	return linearMap(op, x, shape,
		func(dst, src []T) {
			parallel.Each(rows, part, func(i int) { copy(row(dst, i, part), src[i*whole+from*inner:]) })
		},
		func(dst, src []T) {
			parallel.Each(rows, whole, func(i int) {
				clear(row(dst, i, whole))
				copy(dst[i*whole+from*inner:], row(src, i, part))
			})
		})
}

// Transpose reorders x's axes: axis i of the result is axis axes[i] of x.
func Transpose(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return byDtype(x, transpose[float32], transpose[float64])(x, axes)
}

func transpose[T sphere.Float](x *gorgonia.Node, axes []int) (*gorgonia.Node, error) {
	const op = "Transpose"
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	shape, inverse := make([]int, x.Dims()), make([]int, x.Dims())
	for axis := range inverse {
		inverse[axis] = slices.Index(axes, axis)
	}
	if x.Dims() == 0 || len(axes) != x.Dims() || slices.Contains(inverse, -1) {
		return nil, fmt.Errorf("%s needs each axis of %v once, got %v", op, x.Shape(), axes)
	}
	for i, axis := range axes {
		shape[i] = x.Shape()[axis]
	}
	return linearMap(op, x, shape, permutation[T](x.Shape(), axes), permutation[T](shape, inverse))
}

// permutation returns the function that reorders the axes of an array of the given shape.
func permutation[T sphere.Float](from, axes []int) func(dst, src []T) {
	last := len(axes) - 1
	lengths, strides := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		lengths[i], strides[i] = from[axis], product(from[axis+1:])
	}
	return func(dst, src []T) {
		parallel.Each(len(dst)/lengths[last], lengths[last], func(i int) {
			start := 0
			for axis, rest := last-1, i; axis >= 0; axis, rest = axis-1, rest/lengths[axis] {
				start += rest % lengths[axis] * strides[axis]
			}
			line := row(dst, i, lengths[last])
			for j := range line {
				line[j] = src[start+j*strides[last]]
			}
		})
	}
}
