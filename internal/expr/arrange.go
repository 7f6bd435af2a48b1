package expr

import (
	"cmp"
	"slices"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/peek"
)

// A Segment is a run of places along an axis of one input, and where they go in the result.
type Segment struct{ Input, From, To, Length int }

type arrangement struct {
	axis     int
	segments []Segment
}

// Arrange returns zeros of the given shape, to which the segments are added. The inputs have that shape too,
// but for the axis. Slices, concatenations, rolls and pads are all of this kind, and so are their gradients.
func Arrange(shape []int, axis int, segments []Segment, inputs ...Term) Term {
	op := Op{Name: "Arrange", Shape: shape, Differentiable: All(len(inputs)), segments: &arrangement{axis, segments}}
	backward := make([][]Segment, len(inputs))
	for _, s := range segments {
		backward[s.Input] = append(backward[s.Input], Segment{From: s.To, To: s.From, Length: s.Length})
	}
	op.Derive = func(i int, p *Pass) Term { return Arrange(p.Inputs[i].Shape(), axis, backward[i], p.Upstream) }

	if len(segments) == 1 && len(inputs) == 1 && segments[0].Length == shape[axis] && size(shape[:axis]) == 1 {
		op.View, op.Offset = true, segments[0].From*size(shape[axis+1:])
		return New(op, inputs...)
	}
	lengths := make([]int, len(inputs))
	for i, input := range inputs {
		lengths[i] = input.Dim(axis)
	}
	op.Compute = ByDtype(inputs[0].Dtype(), arrange[float32], arrange[float64])(slices.Clone(shape), axis, lengths, moves(segments, shape[axis]))
	return New(op, inputs...)
}

// Slice keeps the places from up to, but not including, to along an axis.
func (x Term) Slice(axis, from, to int) Term {
	shape := x.Shape()
	shape[axis] = to - from
	return Arrange(shape, axis, []Segment{{From: from, Length: to - from}}, x)
}

// Pick returns the given places along an axis of x. A negative place gives zeros.
func (x Term) Pick(axis int, places []int) Term {
	var segments []Segment
	for to, from := range places {
		if from < 0 {
			continue
		}
		if last := len(segments) - 1; last >= 0 && segments[last].From+segments[last].Length == from && segments[last].To+segments[last].Length == to {
			segments[last].Length++
		} else {
			segments = append(segments, Segment{From: from, To: to, Length: 1})
		}
	}
	shape := x.Shape()
	shape[axis] = len(places)
	return Arrange(shape, axis, segments, x)
}

// Concat joins terms whose shapes differ along the axis alone.
func Concat(axis int, parts ...Term) Term {
	shape, segments := parts[0].Shape(), make([]Segment, len(parts))
	shape[axis] = 0
	for i, part := range parts {
		segments[i] = Segment{Input: i, To: shape[axis], Length: part.Dim(axis)}
		shape[axis] += part.Dim(axis)
	}
	return Arrange(shape, axis, segments, parts...)
}

type action int

const (
	copied action = iota
	added
	cleared
)

type move struct {
	Segment
	action action
}

// moves writes each place once where it can: by a copy from the first segment that covers it, or else by a clear.
func moves(segments []Segment, length int) (all []move) {
	done := 0
	for _, s := range slices.SortedStableFunc(slices.Values(segments), func(a, b Segment) int { return cmp.Compare(a.To, b.To) }) {
		if s.To > done {
			all, done = append(all, move{Segment{To: done, Length: s.To - done}, cleared}), s.To
		}
		overlap := min(done-s.To, s.Length)
		if overlap > 0 {
			all = append(all, move{Segment{s.Input, s.From, s.To, overlap}, added})
		}
		if overlap < s.Length {
			all, done = append(all, move{Segment{s.Input, s.From + overlap, done, s.Length - overlap}, copied}), s.To+s.Length
		}
	}
	if done < length {
		all = append(all, move{Segment{To: done, Length: length - done}, cleared})
	}
	return all
}

func arrange[T kernel.Float](shape []int, axis int, lengths []int, moves []move) Compute {
	k, rows, inner := kernel.Active[T](), size(shape[:axis]), size(shape[axis+1:])
	rowSize := shape[axis] * inner
	// A few long rows are shared among the cores in pieces, unless each piece would have to pass over many moves.
	const longPiece, fewMoves = 1 << 16, 256
	piece := rowSize
	if len(moves) <= fewMoves {
		piece = min(rowSize, longPiece)
	}
	pieces := (rowSize + piece - 1) / piece
	return Typed(func(dst []T, in [][]T) error {
		parallel.Each(rows*pieces, piece, func(task int) {
			row, first := task/pieces, task%pieces*piece
			for _, m := range moves {
				from, to := max(m.To*inner, first), min((m.To+m.Length)*inner, first+piece)
				if from >= to {
					continue
				}
				part := dst[row*rowSize:][from:to]
				if m.action == cleared {
					clear(part)
					continue
				}
				src := in[m.Input][(row*lengths[m.Input]+m.From-m.To)*inner+from:]
				if m.action == copied {
					copy(part, src)
				} else {
					k.AddScaled(part, part, src, 1)
				}
			}
		})
		return nil
	})
}

// arrangementOf returns how a gradient is spread over a larger array of zeros, or nil if it is not.
func arrangementOf(x Term) *arrangement {
	if op := OpOf(x.Node); op != nil && !op.View {
		return op.segments
	}
	return nil
}

// joinArrangements returns fewer terms with the same sum: one for all that are arranged along each axis.
func joinArrangements(terms []Term) (joined []Term) {
	byAxis := make([][]Term, len(terms[0].Shape()))
	for _, term := range terms {
		if a := arrangementOf(term); a != nil {
			byAxis[a.axis] = append(byAxis[a.axis], term)
		} else {
			joined = append(joined, term)
		}
	}
	for axis, alike := range byAxis {
		if len(alike) < 2 {
			joined = append(joined, alike...)
			continue
		}
		var segments []Segment
		var inputs []Term
		for _, term := range alike {
			for _, s := range arrangementOf(term).segments {
				s.Input += len(inputs)
				segments = append(segments, s)
			}
			inputs = append(inputs, Terms(peek.Inputs(term.Node)...)...)
		}
		sum, first := Arrange(terms[0].Shape(), axis, segments, inputs...), OpOf(alike[0].Node)
		op := OpOf(sum.Node)
		op.Name, op.Scope, op.Placed = first.Name, first.Scope, first.Placed
		joined = append(joined, sum)
	}
	return joined
}
