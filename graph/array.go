package graph

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// An Array is numbers in row-major order. In a batch, the first axis counts the samples.
type Array[T sphere.Float] struct {
	Shape []int
	Data  []T
}

// NewArray gives data a shape, without copying. A mismatch is reported where the array is used.
func NewArray[T sphere.Float](data []T, shape ...int) Array[T] { return Array[T]{shape, data} }

// Labels returns class numbers as the array (samples) that [CrossEntropy] takes.
func Labels[T sphere.Float](classes []int) Array[T] {
	data := make([]T, len(classes))
	for i, class := range classes {
		data[i] = T(class)
	}
	return NewArray(data, len(data))
}

// Validate returns an error unless the shape's axes are positive and match the data.
func (a Array[T]) Validate() error {
	size, err := value.Size(a.Shape)
	if err == nil && size != len(a.Data) {
		return fmt.Errorf("shape %v needs %d values, got %d", tensor.Shape(a.Shape), size, len(a.Data))
	}
	return err
}

// Len returns the length of the first axis, or 0 if there is none.
func (a Array[T]) Len() int {
	if len(a.Shape) == 0 {
		return 0
	}
	return a.Shape[0]
}

// Gather copies the given samples into an array, which reuses the memory of spare if that has room. spare may be nil.
func (a Array[T]) Gather(spare []T, indices []int) (Array[T], error) {
	if err := a.validateBatch(); err != nil {
		return Array[T]{}, err
	}
	data := slices.Grow(spare[:0], len(indices)*(len(a.Data)/a.Len()))
	for _, i := range indices {
		if i < 0 || i >= a.Len() {
			return Array[T]{}, fmt.Errorf("there is no sample %d among %d", i, a.Len())
		}
		data = append(data, a.samples(i, 1).Data...)
	}
	return Array[T]{a.shapeOf(len(indices)), data}, nil
}

// Split returns the first count samples and the rest, without copying. Neither may be empty.
func (a Array[T]) Split(count int) (first, rest Array[T], err error) {
	if err := a.validateBatch(); err != nil {
		return first, rest, err
	}
	if count < 1 || count >= a.Len() {
		return first, rest, fmt.Errorf("cannot split %d samples after %d", a.Len(), count)
	}
	return a.samples(0, count), a.samples(count, a.Len()-count), nil
}

func (a Array[T]) validateBatch() error {
	if len(a.Shape) == 0 {
		return fmt.Errorf("a batch needs a first axis that counts its samples, got %d values without a shape",
			len(a.Data))
	}
	return a.Validate()
}

func (a Array[T]) samples(first, count int) Array[T] {
	size := len(a.Data) / a.Len()
	return Array[T]{a.shapeOf(count), a.Data[first*size : (first+count)*size]}
}

func (a Array[T]) shapeOf(samples int) []int { return slices.Concat([]int{samples}, a.Shape[1:]) }
