package ir

import (
	"slices"

	"github.com/sphaera/sphaera/internal/permute"
)

// A Transpose op reorders axes: axis i of the result is axis Order[i] of the input.
type Transpose struct {
	allInputs
	Order []int
}

// Transposed adds a [Transpose] op, or a reshape if only axes of length 1 move.
func (x Term) Transposed(order ...int) Term {
	source := x.Shape()
	var shape, moved []int
	for _, axis := range order {
		shape = append(shape, source[axis])
		if source[axis] > 1 {
			moved = append(moved, axis)
		}
	}
	if slices.IsSorted(moved) {
		return x.Shaped(shape)
	}
	return New(Transpose{Order: slices.Clone(order)}, shape, x)
}

func (t Transpose) derive(_ int, p *Pass) Term {
	return p.Upstream.Transposed(permute.Inverse(t.Order, len(t.Order))...)
}

func (t Transpose) trace(a inputAxis) int { return slices.Index(t.Order, a.axis) }
