// Package kernel holds the vector kernels. A [Set] has them all for one
// instruction set and precision. The assembly comes from tools/kernelgen, and
// the plain_*.go files hold its pure-Go twins.
//
// The methods check their slices, so that a caller's mistake is a Go panic and
// never a stray write from assembly.
package kernel

// Float is a precision that the kernels support.
type Float interface{ float32 | float64 }

// A Set is the kernels of one level.
type Set[T Float] struct {
	// Lanes is the number of floats in a vector.
	Lanes int
	// PanelWidth is the number of columns that Product works on at once.
	PanelWidth int
	// ChunkVectors is the number of vectors of rings that SumDegrees and its kin take.
	ChunkVectors int
	plain        bool

	product func(
		m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int,
	)
	transpose, transposeEdge, copyRows func(dst []T, dstRow int, src []T, srcRow, rows, cols int)
	addRows                            func(dst, addend []T, dstRow int, src []T, srcRow, rows, cols int)
	prefetch                           func(src []T, srcRow, rows, cols int)

	// widen is nil but for float64 on x86.
	widen func(dst []T, raw, order []byte)

	// These are nil unless the processor has bfloat16 products.
	productOfPairs func(m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int)
	pairColumns    func(dst []T, dstRow int, src []T, srcRow, rows, cols int)
	pairRows       func(dst []T, dstRow int, even, odd []T, srcRow, rows, cols int)
	usesBFloat16   bool

	scaleColumns   func(dst []T, dstRow int, x []T, xRow, rows int, factors []T)
	dotColumns     func(sums, x []T, xRow int, y []T, yRow, rows int)
	combineColumns func(dst, x, y []T, rows int, centres, ofX, ofY, shifts []T)
	sumShifted     func(dst, src []T, offsets []int, weights []T)
	peak           func(rounds int, x T) T

	radix2, radix3, radix4, radix5, radix8 func(dst, src, twiddles []T, groups, span int)

	twist        func(packets, factors []T)
	fold, unfold func(orders []T, stride, count int, packets, scales []T)

	sumDegrees, sumShiftedDegrees, sumShiftedRings func(degrees, rings []T, stride int, cos, seeds, steps []T)

	affine       func(dst, x []T, scale, shift T)
	addScaled    func(dst, x, y []T, scale T)
	addProduct   func(dst, x, y []T)
	mulKept      func(dst, x, factors []T)
	keepOr       func(dst, keep []T, other T)
	mulShifted   func(dst, x, y []T, shift, scale T)
	sum, largest func(x []T) T
	smallest     func(x []T) T
	dot          func(x, y []T) T
	mulPairs     func(dst, x, y, keep []T, sign T)
	expSum       func(dst, x []T, shift, scale T) T
	gelu         func(dst, x []T)
	geluBackward func(dst, values, x, upstream []T)

	addCompensated func(sums, lost, x []T)
	// functions is nil for those that have no vector kernel.
	functions [functionCount]func(dst, x, y []T)
}

// need panics unless x holds n values.
func need[T Float](x []T, n int) {
	if len(x) < n {
		panic("kernel: slice too short")
	}
}

// needRows panics unless x holds rows of cols values that start stride apart.
func needRows[T Float](x []T, stride, rows, cols int) {
	if stride < 0 || len(x) < (rows-1)*stride+cols {
		panic("kernel: matrix does not fit its slice")
	}
}
