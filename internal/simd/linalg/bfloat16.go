package linalg

import "github.com/sphaera/sphaera/internal/simd/kernel"

// pairedLeft rounds a left factor into spare. The result is transposed if the factor is.
func pairedLeft[T kernel.Float](k *kernel.Set[T], spare []T, a Matrix[T]) Matrix[T] {
	pairs := kernel.Pairs(a.Cols)
	if a.transposed {
		k.PairRows(spare, a.Rows, a.Data, a.Stride, a.Cols, a.Rows)
		return Dense(spare, pairs, a.Rows).T()
	}
	paired := spaced(spare, a.Rows, pairs)
	k.PairColumns(paired.Data, paired.Stride, a.Data, a.Stride, a.Rows, a.Cols)
	return paired
}

// pairRight rounds a right factor into a panel.
func pairRight[T kernel.Float](k *kernel.Set[T], spare []T, panel, b Matrix[T]) {
	if b.transposed {
		Copy(k, panel, pairedLeft(k, spare, b.T()).T())
	} else {
		k.PairRows(panel.Data, panel.Stride, b.Data, b.Stride, b.Rows, b.Cols)
	}
}
