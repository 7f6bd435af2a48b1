package ops

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/internal/value"
)

// Reshape gives x another shape of the same size. One axis may be −1, and is then worked out. Unlike
// Gorgonia's, it lets no later op write to x: on a TapeMachine it copies, and in package graph it is free.
func Reshape(x *gorgonia.Node, shape ...int) (*gorgonia.Node, error) {
	return unary("Reshape", x, func(x term) term {
		filled := slices.Clone(shape)
		if free := slices.Index(filled, -1); free >= 0 {
			filled[free] = 1
			if rest, err := value.Size(filled); err == nil {
				filled[free] = x.Size() / rest
			}
		}
		if size, err := value.Size(filled); err != nil || size != x.Size() {
			ir.Failf("cannot turn %v into %v", x.Shape(), tensor.Shape(shape))
		}
		return x.Reshape(filled...)
	})
}

// Transpose reorders x's axes: axis i of the result is axis axes[i] of x.
func Transpose(x *gorgonia.Node, axes ...int) (*gorgonia.Node, error) {
	return unary("Transpose", x, func(x term) term {
		order := make([]int, len(axes))
		for i, axis := range axes {
			order[i] = x.Axis(axis)
		}
		if x.Dims() == 0 || len(order) != x.Dims() ||
			slices.Contains(permute.Inverse(order, x.Dims()), permute.Absent) {
			ir.Failf("needs each axis of %v once, got %v", x.Shape(), axes)
		}
		return x.Transposed(order...)
	})
}

// Unsqueeze inserts an axis of length 1, at the given place in the result.
func Unsqueeze(x *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	return unary("Unsqueeze", x, func(x term) term { return unsqueezed(x, axis) })
}

func unsqueezed(x term, axis int) term {
	rank := x.Dims() + 1
	if axis < -rank || axis >= rank {
		ir.Failf("needs a new axis from %d to %d for %v, got %d", -rank, rank-1, x.Shape(), axis)
	}
	return x.Reshape(slices.Insert(x.Shape(), (axis+rank)%rank, 1)...)
}

// BroadcastTo repeats x to fill a shape, by NumPy's rules. Elementwise ops do that by themselves.
func BroadcastTo(x *gorgonia.Node, shape ...int) (*gorgonia.Node, error) {
	return unary("BroadcastTo", x, func(x term) term {
		if _, err := value.Size(shape); err != nil {
			ir.Failf("needs a valid shape: %w", err)
		}
		return x.BroadcastTo(shape)
	})
}

// Slice keeps the places from up to, but not including, to along one axis. The axis stays, even with a length of 1.
func Slice(x *gorgonia.Node, axis, from, to int) (*gorgonia.Node, error) {
	return unary("Slice", x, func(x term) term {
		if from < 0 || from >= to || to > x.Dim(axis) {
			ir.Failf("cannot take %d to %d along axis %d of %v", from, to, axis, x.Shape())
		}
		return x.Slice(x.Axis(axis), from, to)
	})
}

// Split cuts x along an axis into parts of the given lengths, which must add up to the axis's.
func Split(x *gorgonia.Node, axis int, lengths ...int) (parts gorgonia.Nodes, err error) {
	_, err = unary("Split", x, func(x term) term {
		from := 0
		for _, length := range lengths {
			if length < 1 || length > x.Dim(axis)-from {
				break
			}
			parts, from = append(parts, x.Slice(x.Axis(axis), from, from+length).Node), from+length
		}
		if len(parts) < len(lengths) || from != x.Dim(axis) {
			ir.Failf("needs positive lengths that add up to axis %d of %v, got %v", axis, x.Shape(), lengths)
		}
		return term{Node: parts[0]}
	})
	if err != nil {
		return nil, err
	}
	return parts, nil
}

// ConcatAll joins parts along an axis, in one copy. Their other axes must be equal.
func ConcatAll(axis int, parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	return formula("Concat", func(parts []term) term {
		first, along := parts[0], parts[0].Axis(axis)
		for _, part := range parts {
			if part.Dims() != first.Dims() || !slices.Equal(part.Dropped([]int{along}), first.Dropped([]int{along})) {
				ir.Failf("needs shapes that differ in axis %d at most, got %v and %v",
					axis, first.Shape(), part.Shape())
			}
		}
		return ir.Concat(along, parts...)
	}, parts...)
}

// Stack joins parts of one shape along a new axis, at the given place in the result.
func Stack(axis int, parts ...*gorgonia.Node) (*gorgonia.Node, error) {
	return formula("Stack", func(parts []term) term {
		raised := make([]term, len(parts))
		for i, part := range parts {
			if !hasShape(part.Node, parts[0].Shape()...) {
				ir.Failf("needs parts of one shape, got %v and %v", parts[0].Shape(), part.Shape())
			}
			raised[i] = unsqueezed(part, axis)
		}
		return ir.Concat(raised[0].Axis(axis), raised...)
	}, parts...)
}

// Roll moves the values along an axis by shift places towards its end. Those that leave come back at the start.
func Roll(x *gorgonia.Node, axis, shift int) (*gorgonia.Node, error) {
	return unary("Roll", x, func(x term) term {
		n := x.Dim(axis)
		moved := (shift%n + n) % n
		if moved == 0 {
			return x
		}
		return ir.Arranged(x.Shape(), x.Axis(axis), []ir.Segment{
			{To: moved, Length: n - moved}, {From: n - moved, Length: moved},
		}, x)
	})
}

// Flip reverses an axis.
func Flip(x *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	return unary("Flip", x, func(x term) term { return x.Reversed(x.Axis(axis)) })
}

// A Padding says what [Pad] puts beyond the ends of an axis. The comments show a, b, c with two places on either side.
type Padding int

// The paddings.
const (
	PadZeros   Padding = iota // 0 0 a b c 0 0
	PadWrap                   // b c a b c a b, as longitude does
	PadEdge                   // a a a b c c c
	PadReflect                // c b a b c b a
)

// Pad lengthens an axis at its start and its end.
// But for zeros and edges, it adds no more than the axis can supply once.
func Pad(x *gorgonia.Node, axis, before, after int, padding Padding) (*gorgonia.Node, error) {
	return unary("Pad", x, func(x term) term {
		n, along := x.Dim(axis), x.Axis(axis)
		const mostEdge = 1 << 20
		most, known := map[Padding]int{
			PadZeros: value.MaxSize, PadWrap: n, PadEdge: mostEdge, PadReflect: n - 1,
		}[padding]
		if !known {
			ir.Failf("has no Padding %d", padding)
		}
		if min(before, after) < 0 || max(before, after) > most {
			ir.Failf("can add 0 to %d places on either side of axis %d of %v, got %d and %d",
				most, axis, x.Shape(), before, after)
		}
		if padding == PadZeros {
			shape := x.Shape()
			shape[along] += before + after
			return ir.Arranged(shape, along, []ir.Segment{{To: before, Length: n}}, x)
		}
		places := make([]int, before+n+after)
		for i := range places {
			places[i] = padding.source(i-before, n)
		}
		return x.Pick(along, places)
	})
}

// source returns the place among n that fills a place, which may lie beyond them.
func (p Padding) source(place, n int) int {
	switch p {
	case PadWrap:
		return (place + n) % n
	case PadReflect:
		return min(max(place, -place), 2*(n-1)-place)
	}
	return min(max(place, 0), n-1)
}
