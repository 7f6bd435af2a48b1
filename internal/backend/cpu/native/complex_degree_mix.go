package native

import (
	"iter"

	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// complexFilters take an order's two rows as one, with the real parts of all channels before the imaginary ones.
// A filter a + ib is then the real matrix
//
//	 aᵀ  bᵀ
//	−bᵀ  aᵀ
type complexFilters[T sphere.Float] struct{ in, out int }

func byOrder[T sphere.Float](rows linalg.Matrix[T]) linalg.Matrix[T] {
	return linalg.Dense(rows.Data, rows.Rows/2, 2*rows.Cols)
}

// halves lends the memory of such a matrix, and returns it whole and as its two runs of rows.
// The upper one is a degree of the filter, transposed.
func (f complexFilters[T]) halves(t *degreeTask[T]) (whole, upper, lower linalg.Matrix[T]) {
	whole = linalg.Dense(t.values(4*f.in*f.out), 2*f.in, 2*f.out)
	return whole, whole.RowRange(0, f.in), whole.RowRange(f.in, f.in)
}

// timesI sets the rows of dst, which each have real parts and then imaginary ones, to those of src times i.
func (f complexFilters[T]) timesI(t *degreeTask[T], dst, src linalg.Matrix[T]) {
	minusOnes := t.values(f.out)
	fill(minusOnes, -1)
	linalg.Copy(t.kernels, dst.ColRange(f.out, f.out), src.ColRange(0, f.out))
	t.kernels.ScaleColumns(dst.Data, dst.Stride, src.Data[f.out:], src.Stride, f.in, minusOnes)
}

func (f complexFilters[T]) Matrix(t *degreeTask[T], filter []T) linalg.Matrix[T] {
	whole, upper, lower := f.halves(t)
	linalg.Copy(t.kernels, linalg.Dense(upper.Data, 2*f.in, f.out), filterAt(filter, t.longest.l, f.out, 2*f.in).T())
	f.timesI(t, lower, upper)
	return whole
}

func (complexFilters[T]) Multiply(t *degreeTask[T], dst, rows, matrix linalg.Matrix[T], run degreeRun) {
	t.multiply(byOrder(dst), byOrder(rows), matrix, false)
	for i := range run.samples {
		clear(dst.Row(i*run.entries + 1)) // a real field has no imaginary part at m = 0
	}
}

func (f complexFilters[T]) Gradient(t *degreeTask[T], dst []T, runs iter.Seq2[linalg.Matrix[T], linalg.Matrix[T]]) {
	whole, upper, lower := f.halves(t)
	started := false
	for input, upstream := range runs {
		t.multiply(whole, byOrder(input).T(), byOrder(upstream), started)
		started = true
	}
	// The lower rows were the upper ones times i, so their gradient comes back divided by i.
	size := 2 * f.in * f.out
	turned := linalg.Dense(t.values(size), f.in, 2*f.out)
	f.timesI(t, turned, lower)
	t.kernels.AddScaled(upper.Data[:size], upper.Data, turned.Data, -1)
	linalg.Copy(t.kernels, filterAt(dst, t.longest.l, f.out, 2*f.in), linalg.Dense(upper.Data, 2*f.in, f.out).T())
}
