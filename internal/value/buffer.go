package value

import (
	"math"
	"slices"
	"unsafe"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A Buffer is a slice of either precision, so that one graph can hold both.
type Buffer struct {
	single []float32
	double []float64
}

// NewBuffer allocates n zeros.
func NewBuffer(dtype tensor.Dtype, n int) Buffer {
	if dtype == tensor.Float32 {
		return Buffer{single: scratch.Aligned[float32](n)}
	}
	return Buffer{double: scratch.Aligned[float64](n)}
}

// Over returns n values of a precision that lie in the given memory, from its start.
func Over(memory []float64, dtype tensor.Dtype, n int) Buffer {
	if dtype == tensor.Float32 {
		return Buffer{single: unsafe.Slice((*float32)(unsafe.Pointer(&memory[0])), 2*len(memory))[:n:n]}
	}
	return Buffer{double: memory[:n:n]}
}

// Converted returns a copy of the values in a precision.
func Converted[T kernel.Float](values []T, dtype tensor.Dtype) Buffer {
	b := NewBuffer(dtype, len(values))
	for i := range b.single {
		b.single[i] = float32(values[i])
	}
	for i := range b.double {
		b.double[i] = float64(values[i])
	}
	return b
}

// Doubles returns a copy of the values in float64.
func (b Buffer) Doubles() []float64 {
	return append(Converted(b.single, tensor.Float64).double, b.double...)
}

// slot returns the field of b that holds slices of T.
func slot[T kernel.Float](b *Buffer) *[]T {
	if unsafe.Sizeof(T(0)) == 4 {
		return (*[]T)(unsafe.Pointer(&b.single))
	}
	return (*[]T)(unsafe.Pointer(&b.double))
}

// BufferOf wraps a slice, without copying.
func BufferOf[T kernel.Float](data []T) (b Buffer) {
	*slot[T](&b) = data
	return b
}

// As returns the buffer's slice, or nil if it has the other precision.
func As[T kernel.Float](b Buffer) []T { return *slot[T](&b) }

// Read returns a value's numbers in the given precision: see [Floats].
func Read(v gorgonia.Value, dtype tensor.Dtype) (b Buffer, err error) {
	if dtype == tensor.Float32 {
		b.single, err = Floats[float32](v)
	} else {
		b.double, err = Floats[float64](v)
	}
	return b, err
}

// Value wraps the buffer for Gorgonia, without copying.
func (b Buffer) Value(shape []int) gorgonia.Value {
	if b.single != nil {
		return wrap(b.single, shape)
	}
	return wrap(b.double, shape)
}

// Start returns the address of the first value, by which an array can be known.
func (b Buffer) Start() unsafe.Pointer {
	if b.single != nil {
		return unsafe.Pointer(unsafe.SliceData(b.single))
	}
	return unsafe.Pointer(unsafe.SliceData(b.double))
}

// Dtype returns the precision.
func (b Buffer) Dtype() tensor.Dtype {
	if b.single != nil {
		return tensor.Float32
	}
	return tensor.Float64
}

// Len returns the number of values.
func (b Buffer) Len() int { return len(b.single) + len(b.double) }

// Bytes returns the values' own memory.
func (b Buffer) Bytes() []byte {
	return unsafe.Slice((*byte)(b.Start()), b.Len()*int(b.Dtype().Size()))
}

// Part returns count values from offset on.
func (b Buffer) Part(offset, count int) Buffer {
	if b.single != nil {
		return Buffer{single: b.single[offset : offset+count : offset+count]}
	}
	return Buffer{double: b.double[offset : offset+count : offset+count]}
}

// CopyFrom copies from a buffer of the same precision.
func (b Buffer) CopyFrom(src Buffer) {
	copy(b.single, src.single)
	copy(b.double, src.double)
}

// Finite reports whether the buffer holds no NaN and no infinity.
func (b Buffer) Finite() bool { return finite(b.single) && finite(b.double) }

func finite[T kernel.Float](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !(math.Abs(float64(v)) < math.Inf(1)) })
}

// A Compute function fills all of dst, and changes nothing that it reads.
type Compute func(dst Buffer, inputs []Buffer) error

// Typed makes a Compute function from one on slices.
func Typed[T kernel.Float](compute func(dst []T, inputs [][]T) error) Compute {
	return func(dst Buffer, inputs []Buffer) error { return compute(As[T](dst), AllAs[T](inputs)) }
}

// AllAs is [As] for each of the buffers.
func AllAs[T kernel.Float](buffers []Buffer) [][]T {
	all := make([][]T, len(buffers))
	for i, b := range buffers {
		all[i] = As[T](b)
	}
	return all
}

// ByDtype picks the instance of a generic function that suits a dtype.
func ByDtype[F any](dtype tensor.Dtype, single, double F) F {
	if dtype == tensor.Float32 {
		return single
	}
	return double
}
