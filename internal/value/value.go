// Package value moves numbers between slices and Gorgonia's values.
package value

import (
	"fmt"
	"unsafe"

	// Holds back the version that tensor asks for, which panics at start-up on current Go.
	_ "go4.org/unsafe/assume-no-moving-gc"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// MaxSize is the most values that one tensor may hold.
const MaxSize = 1<<31 - 1

// Size returns the number of values in a shape. It is an error if an axis is empty or there are too many.
func Size(shape []int) (int, error) {
	size := 1
	for _, n := range shape {
		if n < 1 {
			return 0, fmt.Errorf("shape %v has an axis that is not positive", tensor.Shape(shape))
		}
		if n > MaxSize/size {
			return 0, fmt.Errorf("shape %v has more than the limit of %d values", tensor.Shape(shape), MaxSize)
		}
		size *= n
	}
	return size, nil
}

// Dtype returns Gorgonia's name for T.
func Dtype[T kernel.Float]() tensor.Dtype {
	if unsafe.Sizeof(T(0)) == 4 {
		return tensor.Float32
	}
	return tensor.Float64
}

// wrap returns a value over data's own memory. An empty shape gives a scalar.
func wrap[T kernel.Float](data []T, shape []int) gorgonia.Value {
	if len(shape) > 0 {
		return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
	}
	if Dtype[T]() == tensor.Float32 {
		return (*gorgonia.F32)(unsafe.Pointer(&data[0]))
	}
	return (*gorgonia.F64)(unsafe.Pointer(&data[0]))
}

// Input adds an input node that is bound to data's own memory. With no data, the node has no value.
func Input[T kernel.Float](g *gorgonia.ExprGraph, name string, data []T, shape []int) *gorgonia.Node {
	options := []gorgonia.NodeConsOpt{gorgonia.WithName(name)}
	if data != nil {
		options = append(options, gorgonia.WithValue(wrap(data, shape)))
	}
	if len(shape) == 0 {
		return peek.Add(g, func() *gorgonia.Node { return gorgonia.NewScalar(g, Dtype[T](), options...) })
	}
	options = append(options, gorgonia.WithShape(shape...))
	return peek.Add(g, func() *gorgonia.Node { return gorgonia.NewTensor(g, Dtype[T](), len(shape), options...) })
}

// Floats returns v's numbers in row-major order. That is v's own memory, unless
// v holds ints or is a view with gaps or in another order.
func Floats[T kernel.Float](v gorgonia.Value) ([]T, error) {
	switch v := v.(type) {
	case *gorgonia.F32:
		if data, ok := any(unsafe.Slice((*float32)(v), 1)).([]T); ok {
			return data, nil
		}
	case *gorgonia.F64:
		if data, ok := any(unsafe.Slice((*float64)(v), 1)).([]T); ok {
			return data, nil
		}
	case *gorgonia.I:
		return []T{T(*v)}, nil
	case *tensor.Dense:
		return denseFloats[T](v)
	case nil:
		return nil, fmt.Errorf("no value is bound")
	}
	return nil, fmt.Errorf("need %v values, got a %T", Dtype[T](), v)
}

func denseFloats[T kernel.Float](d *tensor.Dense) ([]T, error) {
	switch d.Dtype() {
	case tensor.Int:
		return gather[T](d, d.Ints()), nil
	case Dtype[T]():
		data, ok := any(d.Float32s()).([]T)
		if !ok {
			data = any(d.Float64s()).([]T)
		}
		if d.RequiresIterator() || d.DataOrder().IsColMajor() {
			return gather[T](d, data), nil
		}
		return data, nil
	}
	return nil, fmt.Errorf("need %v values, got %v", Dtype[T](), d.Dtype())
}

func gather[T kernel.Float, From kernel.Float | int](d *tensor.Dense, data []From) []T {
	gathered := make([]T, 0, d.Size())
	places := d.Iterator()
	for i, err := places.Start(); err == nil; i, err = places.Next() {
		gathered = append(gathered, T(data[i]))
	}
	return gathered
}
