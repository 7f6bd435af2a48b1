package sphere

import "unsafe"

// Pairs64 views complex values as real and imaginary parts, without copying.
func Pairs64(values []complex64) []float32 { return view[float32](values, 2*len(values)) }

// Pairs128 views complex values as real and imaginary parts, without copying.
func Pairs128(values []complex128) []float64 { return view[float64](values, 2*len(values)) }

// Complex64 is the inverse of [Pairs64]. A last value without a partner is left out.
func Complex64(pairs []float32) []complex64 { return view[complex64](pairs, len(pairs)/2) }

// Complex128 is the inverse of [Pairs128]. A last value without a partner is left out.
func Complex128(pairs []float64) []complex128 { return view[complex128](pairs, len(pairs)/2) }

type number interface {
	Float | complex64 | complex128
}

func view[To, From number](values []From, n int) []To {
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&values[0])), n)
}

func pairAt[T Float](pairs []T, at int) complex128 {
	return complex(float64(pairs[at]), float64(pairs[at+1]))
}

// setEntry stores a coefficient of order m, which is real at m = 0.
func setEntry[T Float](pair []T, m int, first, second T) {
	if m == 0 {
		second = 0
	}
	pair[0], pair[1] = first, second
}
