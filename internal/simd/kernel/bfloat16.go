package kernel

// A pair is two bfloat16 numbers in the room of one float32. Matrices of pairs are moved
// and transposed like any others, and their product takes two steps of the inner dimension at once.

// HasBFloat16 reports whether the set has the methods for pairs.
func (s *Set[T]) HasBFloat16() bool { return s.productOfPairs != nil }

// Own returns a copy of the set, for one op that may be told to use bfloat16.
func (s *Set[T]) Own() *Set[T] { return new(*s) }

// UseBFloat16 asks package linalg to round the factors of the products that it takes with this set, if the set can.
func (s *Set[T]) UseBFloat16() { s.usesBFloat16 = s.HasBFloat16() }

// UsesBFloat16 reports whether it will.
func (s *Set[T]) UsesBFloat16() bool { return s.usesBFloat16 }

// Pairs returns the number of pairs that hold n values. An odd one out is paired with zero.
func Pairs(n int) int { return (n + 1) / 2 }

// ProductOfPairs is [Set.Product] for an a from PairColumns and a b from PairRows, where k counts pairs.
// The sums are float32.
func (s *Set[T]) ProductOfPairs(
	m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int,
) {
	if m > 0 && n > 0 {
		needProduct(m, n, k, a, aRow, aCol, b, bRow, c, cRow, start, startRow)
		s.productOfPairs(m, n, k, a, aRow, aCol, b, bRow, c, cRow, start, startRow)
	}
}

// PairColumns rounds the rows×cols matrix src to the nearest bfloat16 numbers, and joins its neighbouring columns.
func (s *Set[T]) PairColumns(dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	if rows > 0 && cols > 0 {
		needRows(dst, dstRow, rows, Pairs(cols))
		needRows(src, srcRow, rows, cols)
		s.pairColumns(dst, dstRow, src, srcRow, rows, cols)
	}
}

// PairRows is PairColumns for neighbouring rows.
func (s *Set[T]) PairRows(dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	needRows(dst, dstRow, Pairs(rows), cols)
	needRows(src, srcRow, rows, cols)
	if rows > 1 {
		s.pairRows(dst, dstRow, src, src[srcRow:], 2*srcRow, rows/2, cols)
	}
	if rows%2 == 1 {
		last := dst[rows/2*dstRow:][:cols]
		clear(last)
		s.pairRows(last, 0, src[(rows-1)*srcRow:], last, 0, 1, cols)
	}
}
