package native

import (
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A walk is an axis of the result, with the distance between its places in the source and in the result.
type walk struct{ length, from, to int }

func walksOf(source, order []int) (walks []walk) {
	// Axes that stay neighbours move as one, and those of length 1 do not move at all.
	for _, axis := range order {
		next := walk{length: source[axis], from: product(source[axis+1:])}
		if last := len(walks) - 1; last >= 0 && walks[last].from == next.from*next.length {
			walks[last] = walk{length: walks[last].length * next.length, from: next.from}
		} else if next.length > 1 {
			walks = append(walks, next)
		}
	}
	for i, stride := len(walks)-1, 1; i >= 0; i-- {
		walks[i].to, stride = stride, stride*walks[i].length
	}
	return walks
}

// transpose moves one matrix after another. Its columns are the result's last axis. Its rows are the
// source's last axis, so that it is a plain transposition, or else any other, so that it is a plain copy.
func transpose[T sphere.Float](t ir.Transpose, source []int) definition[T] {
	const bandRows = 64
	walks := walksOf(source, t.Order)
	k, last := kernel.Active[T](), len(walks)-1
	rowAxis := min(slices.IndexFunc(walks, func(w walk) bool { return w.from == 1 }), last-1)
	rows, cols := walks[rowAxis], walks[last]
	outer := slices.Delete(slices.Clone(walks[:last]), rowAxis, rowAxis+1)
	bands := ceilDiv(rows.length, bandRows)
	return infallible(func(dst []T, in [][]T) {
		matrices := len(dst) / (rows.length * cols.length)
		parallel.Each(matrices*bands, min(rows.length, bandRows)*cols.length, func(task int) {
			first, matrix := task%bands*bandRows, task/bands
			from, to, count := first*rows.from, first*rows.to, min(bandRows, rows.length-first)
			for _, w := range slices.Backward(outer) {
				place := matrix % w.length
				from, to, matrix = from+place*w.from, to+place*w.to, matrix/w.length
			}
			if cols.from == 1 {
				k.CopyRows(dst[to:], rows.to, in[0][from:], rows.from, count, cols.length)
			} else {
				k.Transpose(dst[to:], rows.to, in[0][from:], cols.from, cols.length, count)
			}
		})
	})
}
