package kernel

// Product sets the m×n matrix c to start + a·b, where a is m×k. Each matrix
// comes with the distance between its rows, and a also with that between its
// columns. A nil start is zero, start may be c itself, and a startRow of 0 adds
// one row to every row. It is meant for operands that fit in cache.
func (s *Set[T]) Product(m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int) {
	if m <= 0 || n <= 0 {
		return
	}
	if k <= 0 || aCol < 0 {
		panic("kernel: product without an inner dimension")
	}
	needRows(a, aRow, m, (k-1)*aCol+1)
	needRows(b, bRow, k, n)
	needRows(c, cRow, m, n)
	if start != nil {
		needRows(start, startRow, m, n)
	}
	s.product(m, n, k, a, aRow, aCol, b, bRow, c, cRow, start, startRow)
}

// CopyRows copies a rows×cols matrix.
func (s *Set[T]) CopyRows(dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	needRows(dst, dstRow, rows, cols)
	needRows(src, srcRow, rows, cols)
	s.copyRows(dst, dstRow, src, srcRow, rows, cols)
}

// Transpose writes the transpose of the rows×cols matrix src to dst. They must not overlap.
func (s *Set[T]) Transpose(dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	needRows(dst, dstRow, cols, rows)
	needRows(src, srcRow, rows, cols)
	if rows < s.Lanes || cols < s.Lanes {
		plainTranspose(dst, dstRow, src, srcRow, rows, cols)
		return
	}
	s.transpose(dst, dstRow, src, srcRow, rows, cols)

	// The kernel does whole tiles, so a ragged edge gets tiles that overlap the others.
	lastRow, lastCol := rows-s.Lanes, cols-s.Lanes
	raggedRows, raggedCols := rows&(s.Lanes-1) != 0, cols&(s.Lanes-1) != 0
	if raggedRows {
		s.transpose(dst[lastRow:], dstRow, src[lastRow*srcRow:], srcRow, s.Lanes, cols)
	}
	if raggedCols {
		s.transpose(dst[lastCol*dstRow:], dstRow, src[lastCol:], srcRow, rows, s.Lanes)
	}
	if raggedRows && raggedCols {
		s.transpose(dst[lastCol*dstRow+lastRow:], dstRow, src[lastRow*srcRow+lastCol:], srcRow, s.Lanes, s.Lanes)
	}
}
