package fft

import (
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// longestDirect is about where a directPass, whose work for each point grows with its radix, comes to cost as
// much as Bluestein's method.
const longestDirect = 53

// A directPass is the last pass of a transform, for an odd radix r that has no kernel.
// It is one product with a real matrix:
//
//	X[j] = x[0] + Σ_k cos(2πjk/r)·(x[k] + x[r−k]) + sin(2πjk/r)·(x[k] − x[r−k])/i,   for 0 < k < r/2.
type directPass[T kernel.Float] struct {
	kernels *kernel.Set[T]
	// Each x[k] is a row of so many floats.
	radix, width  int
	matrix, overI []T
}

func newDirectPass[T kernel.Float](kernels *kernel.Set[T], radix, span int) *directPass[T] {
	half := radix / 2
	d := &directPass[T]{
		kernels, radix, span * kernels.PacketSize(), make([]T, radix*radix), slices.Repeat([]T{0, -1}, half*span),
	}
	for j := range radix {
		row := d.matrix[j*radix:]
		row[0] = 1
		for k := 1; k <= half; k++ {
			factor := turn(j*k%radix, radix)
			row[k], row[half+k] = T(real(factor)), T(imag(factor))
		}
	}
	return d
}

// run works in place.
func (d *directPass[T]) run(packets, spare []T) {
	half := d.radix / 2
	row := func(values []T, k int) []T { return values[k*d.width:][:d.width] }
	copy(row(spare, 0), packets)
	for k := 1; k <= half; k++ {
		d.kernels.AddScaled(row(spare, k), row(packets, k), row(packets, d.radix-k), 1)
		d.kernels.AddScaled(row(spare, half+k), row(packets, k), row(packets, d.radix-k), -1)
	}
	d.kernels.Twist(spare[(half+1)*d.width:], d.overI)
	d.kernels.Product(d.radix, d.width, d.radix, d.matrix, d.radix, 1, spare, d.width, packets, d.width, nil, 0)
}
