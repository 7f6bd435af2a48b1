package native

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// A workspace lends one task memory until it is released. What it lends is not cleared.
type workspace[T sphere.Float] struct {
	kernels *kernel.Set[T]
	lent    [12]*scratch.Buffer[T]
	count   int
}

func (w *workspace[T]) values(n int) []T {
	buffer := scratch.Get[T](n)
	w.lent[w.count] = buffer
	w.count++
	return buffer.Data
}

// matrix spaces long rows so that they do not share cache sets.
func (w *workspace[T]) matrix(rows, cols int) linalg.Matrix[T] {
	stride := cols
	if cols > 2*scratch.Line[T]() {
		stride = scratch.Stride[T](cols)
	}
	return linalg.Matrix[T]{Data: w.values(rows * stride), Rows: rows, Cols: cols, Stride: stride}
}

// pack copies a matrix out of wide rows, or carries out its transposition.
func (w *workspace[T]) pack(m linalg.Matrix[T]) linalg.Matrix[T] {
	packed := w.matrix(m.Rows, m.Cols)
	linalg.Copy(w.kernels, packed, m)
	return packed
}

// multiply sets dst to a·b, or adds that to it.
func (w *workspace[T]) multiply(dst, a, b linalg.Matrix[T], add bool) {
	product := linalg.Product[T]{A: a, B: b}
	if add {
		product.Start = dst
	}
	product.Serial(w.kernels, dst)
}

func (w *workspace[T]) release() {
	for _, buffer := range w.lent[:w.count] {
		buffer.Release()
	}
}
