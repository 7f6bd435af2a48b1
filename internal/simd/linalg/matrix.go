// Package linalg multiplies matrices of any size on the vector kernels.
package linalg

import "github.com/sphaera/sphaera/internal/simd/kernel"

// A Matrix is a view of a slice, in which either the rows or the columns are contiguous.
type Matrix[T kernel.Float] struct {
	Data       []T
	Rows, Cols int
	// Stride is the distance between rows, or between columns if the view is transposed.
	Stride     int
	transposed bool
}

// Dense views data as rows×cols, row by row.
func Dense[T kernel.Float](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{Data: data, Rows: rows, Cols: cols, Stride: cols}
}

// T returns the transpose, without copying.
func (m Matrix[T]) T() Matrix[T] { return Matrix[T]{m.Data, m.Cols, m.Rows, m.Stride, !m.transposed} }

// Transposed reports whether it is the columns that are contiguous.
func (m Matrix[T]) Transposed() bool { return m.transposed }

// Block returns the view that starts at (row, col). It stops short at the matrix's edges.
func (m Matrix[T]) Block(row, col, rows, cols int) Matrix[T] {
	rowStep, colStep := m.steps()
	return Matrix[T]{
		m.Data[row*rowStep+col*colStep:], min(rows, m.Rows-row), min(cols, m.Cols-col), m.Stride, m.transposed,
	}
}

// Row returns row i of a view that is not transposed.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.Stride:][:m.Cols] }

func (m Matrix[T]) steps() (row, col int) {
	if m.transposed {
		return 1, m.Stride
	}
	return m.Stride, 1
}

// Copy sets dst, which must not be transposed, to src.
func Copy[T kernel.Float](k *kernel.Set[T], dst, src Matrix[T]) {
	if src.transposed {
		k.Transpose(dst.Data, dst.Stride, src.Data, src.Stride, src.Cols, src.Rows)
	} else {
		k.CopyRows(dst.Data, dst.Stride, src.Data, src.Stride, src.Rows, src.Cols)
	}
}

// Repeated views one row as a matrix of that many equal rows.
func Repeated[T kernel.Float](row []T, rows int) Matrix[T] {
	return Matrix[T]{Data: row, Rows: rows, Cols: len(row)}
}

// RowRange returns count rows from first on, or as many as there are.
func (m Matrix[T]) RowRange(first, count int) Matrix[T] { return m.Block(first, 0, count, m.Cols) }

// ColRange is RowRange for columns.
func (m Matrix[T]) ColRange(first, count int) Matrix[T] { return m.Block(0, first, m.Rows, count) }
