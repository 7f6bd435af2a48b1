package native

import (
	"cmp"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

type action int

const (
	copied action = iota
	added
	cleared
)

type move struct {
	ir.Segment
	action action
}

// moves writes each place once where it can: by a copy from the first segment that covers it, or else by a clear.
func moves(segments []ir.Segment, length int) (all []move) {
	done := 0
	for _, s := range slices.SortedStableFunc(slices.Values(segments), func(a, b ir.Segment) int {
		return cmp.Compare(a.To, b.To)
	}) {
		if s.To > done {
			all, done = append(all, move{ir.Segment{To: done, Length: s.To - done}, cleared}), s.To
		}
		overlap := min(done-s.To, s.Length)
		if overlap > 0 {
			all = append(all, move{ir.Segment{Input: s.Input, From: s.From, To: s.To, Length: overlap}, added})
		}
		if overlap < s.Length {
			rest := ir.Segment{Input: s.Input, From: s.From + overlap, To: done, Length: s.Length - overlap}
			all, done = append(all, move{rest, copied}), s.To+s.Length
		}
	}
	if done < length {
		all = append(all, move{ir.Segment{To: done, Length: length - done}, cleared})
	}
	return all
}

func arrange[T kernel.Float](a ir.Arrange, shapes [][]int, shape []int) definition[T] {
	axis, moves := a.Axis, moves(a.Segments, shape[a.Axis])
	k := kernel.Active[T]()
	rows := product(shape[:axis])
	inner := product(shape[axis+1:])
	rowSize := shape[axis] * inner
	// A few long rows are shared among the cores in pieces, unless each piece would have to pass over many moves.
	const longPiece, fewMoves = 1 << 16, 256
	piece := rowSize
	if len(moves) <= fewMoves {
		piece = min(rowSize, longPiece)
	}
	pieces := (rowSize + piece - 1) / piece
	return infallible(func(dst []T, in [][]T) {
		parallel.Each(rows*pieces, piece, func(task int) {
			row, first := task/pieces, task%pieces*piece
			for _, m := range moves {
				from := max(m.To*inner, first)
				to := min((m.To+m.Length)*inner, first+piece)
				if from >= to {
					continue
				}
				part := dst[row*rowSize:][from:to]
				if m.action == cleared {
					clear(part)
					continue
				}
				src := in[m.Input][(row*shapes[m.Input][axis]+m.From-m.To)*inner+from:]
				if m.action == copied {
					copy(part, src)
				} else {
					k.AddScaled(part, part, src, 1)
				}
			}
		})
	})
}
