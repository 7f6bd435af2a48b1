package kernel

// Product sets the m×n matrix c to start + a·b, where a is m×k. Each matrix
// comes with the distance between its rows, and a also with that between its
// columns. A nil start is zero, start may be c itself, and a startRow of 0 adds
// one row to every row. It is meant for operands that fit in cache.
func (s *Set[T]) Product(
	m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int,
) {
	if m > 0 && n > 0 {
		needProduct(m, n, k, a, aRow, aCol, b, bRow, c, cRow, start, startRow)
		s.product(m, n, k, a, aRow, aCol, b, bRow, c, cRow, start, startRow)
	}
}

func needProduct[T Float](
	m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int,
) {
	if k <= 0 || aCol < 0 {
		panic("kernel: product without an inner dimension")
	}
	needRows(a, aRow, m, (k-1)*aCol+1)
	needRows(b, bRow, k, n)
	needRows(c, cRow, m, n)
	if start != nil {
		needRows(start, startRow, m, n)
	}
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

// AddRows is CopyRows that adds a matrix on the way. That one lies as dst does.
func (s *Set[T]) AddRows(dst, addend []T, dstRow int, src []T, srcRow, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	needRows(dst, dstRow, rows, cols)
	needRows(addend, dstRow, rows, cols)
	needRows(src, srcRow, rows, cols)
	s.addRows(dst, addend, dstRow, src, srcRow, rows, cols)
}

// Prefetch starts to bring a matrix into the cache, for rows that lie too far apart for the processor to
// foresee. It reads no value, so the matrix may reach past the end of src.
func (s *Set[T]) Prefetch(src []T, srcRow, rows, cols int) {
	if rows > 0 {
		s.prefetch(src, srcRow, rows, cols)
	}
}

// Transpose writes the transpose of the rows×cols matrix src to dst. They must not overlap.
func (s *Set[T]) Transpose(dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	needRows(dst, dstRow, cols, rows)
	needRows(src, srcRow, rows, cols)
	if rows < s.Lanes || cols < s.Lanes {
		s.transposeNarrow(dst, dstRow, src, srcRow, rows, cols)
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

// TransposeUpwards is Transpose for a vector's worth of rows, taken from the last to the first.
func (s *Set[T]) TransposeUpwards(dst []T, dstRow int, src []T, srcRow, cols int) {
	needRows(dst, dstRow, cols, s.Lanes)
	needRows(src, srcRow, s.Lanes, cols)
	done := 0
	if !s.plain { // only assembly can step back from the start of a slice
		done = cols - cols%s.Lanes
		s.transpose(dst, dstRow, src[(s.Lanes-1)*srcRow:], -srcRow, s.Lanes, done)
	}
	for i := 0; i < s.Lanes && done < cols; i++ {
		plainTranspose(dst[done*dstRow+i:], dstRow, src[(s.Lanes-1-i)*srcRow+done:], 0, 1, cols-done)
	}
}

func (s *Set[T]) transposeNarrow(dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	const fewValues = 2 // for each lane
	switch {
	case rows == 1 && dstRow == 1 || cols == 1 && srcRow == 1:
		copy(dst[:rows*cols], src)
	case min(rows, s.Lanes)*min(cols, s.Lanes) <= fewValues*s.Lanes:
		plainTranspose(dst, dstRow, src, srcRow, rows, cols)
	default:
		for i := 0; i < rows; i += s.Lanes {
			for j := 0; j < cols; j += s.Lanes {
				s.transposeEdge(dst[j*dstRow+i:], dstRow, src[i*srcRow+j:], srcRow, min(s.Lanes, rows-i),
					min(s.Lanes, cols-j))
			}
		}
	}
}

// ScaleColumns multiplies each column of x by its factor. dst may be x.
func (s *Set[T]) ScaleColumns(dst []T, dstRow int, x []T, xRow, rows int, factors []T) {
	if rows > 0 {
		needRows(dst, dstRow, rows, len(factors))
		needRows(x, xRow, rows, len(factors))
		s.scaleColumns(dst, dstRow, x, xRow, rows, factors)
	}
}

// DotColumns adds the sum of x·y down each column to sums.
func (s *Set[T]) DotColumns(sums, x []T, xRow int, y []T, yRow, rows int) {
	if rows > 0 {
		needRows(x, xRow, rows, len(sums))
		needRows(y, yRow, rows, len(sums))
		s.dotColumns(sums, x, xRow, y, yRow, rows)
	}
}

// A Combination has a value for each column in each of its slices.
type Combination[T Float] struct{ Centres, OfX, OfY, Shifts []T }

// CombineColumns sets dst to (x − Centres)·OfX + y·OfY + Shifts.
// The three matrices have no gaps between their rows, and dst may be one of the others.
func (s *Set[T]) CombineColumns(dst, x, y []T, rows int, c *Combination[T]) {
	if cols := len(c.Centres); rows > 0 {
		for _, matrix := range [...][]T{dst, x, y} {
			need(matrix, rows*cols)
		}
		for _, row := range [...][]T{c.OfX, c.OfY, c.Shifts} {
			need(row, cols)
		}
		s.combineColumns(dst, x, y, rows, c.Centres, c.OfX, c.OfY, c.Shifts)
	}
}

// SumShifted sets dst to the sum of each weight times the values of src from its offset on.
// It is a row of a sparse product.
func (s *Set[T]) SumShifted(dst, src []T, offsets []int, weights []T) {
	for _, offset := range offsets[:len(weights)] {
		need(src[offset:], len(dst))
	}
	if len(weights) == 0 {
		clear(dst)
		return
	}
	s.sumShifted(dst, src, offsets, weights)
}

// PeakChains is the number of vectors that Peak works on.
const PeakChains = 12

// Peak adds x·x to every lane of PeakChains vectors in each round, and returns their sum.
// It shows what the processor can do at best.
func (s *Set[T]) Peak(rounds int, x T) T { return s.peak(max(rounds, 1), x) }
