package stablehlo

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/permute"
)

// A side is one factor of a product, without the leading axes along which it would be repeated.
type side struct {
	tensor
	// shared are its leading axes that the other factor has too.
	// free has the result's axis for each of its own but those and the inner one.
	shared, free []int
	inner        int
}

// repeatedIfSmall gives the first factor the leading axes of the second, if it is then no larger than that.
// Otherwise XLA would put the first one's rows before those axes, and the whole result would have to be moved.
func (w *writer) repeatedIfSmall(first, second tensor, result []int) tensor {
	batch, rows, columns := result[:len(result)-2], result[len(result)-2], result[len(result)-1]
	if rows > columns || !slices.Equal(second.shape[:len(second.shape)-2], batch) {
		return first
	}
	return w.broadcast(first, slices.Concat(batch, first.shape[len(first.shape)-2:]))
}

// product repeats no large factor: an axis that only one factor has is free, like its rows or columns.
func (w *writer) product(kind ir.MatMul, in []tensor, shape []int) tensor {
	rank := len(shape)
	in = []tensor{w.repeatedIfSmall(in[0], in[1], shape), in[1]}
	padded := func(x tensor) []int { return slices.Concat(slices.Repeat([]int{1}, rank-len(x.shape)), x.shape) }
	var sides [2]side
	var batch []int
	for i := range sides {
		s, own, other := &sides[i], padded(in[i]), padded(in[1-i])
		var kept []int
		for axis, length := range own[:rank-2] {
			switch {
			case length == other[axis]:
				s.shared, kept = append(s.shared, len(kept)), append(kept, length)
				if i == 0 {
					batch = append(batch, axis)
				}
			case length > 1:
				s.free, kept = append(s.free, axis), append(kept, length)
			}
		}
		s.free, s.inner = append(s.free, rank-2+i), len(kept)
		if kind.Turned[i] == (i == 1) {
			s.inner++
		}
		s.tensor = w.reshape(in[i], append(kept, own[rank-2:]...)...)
		if w.BFloat16 && !kind.Exact {
			s.tensor = w.convert(s.tensor, "bf16")
		}
	}
	axes := slices.Concat(batch, sides[0].free, sides[1].free)
	given := make([]int, rank)
	for i, axis := range axes {
		given[i] = shape[axis]
	}
	// At the default precision, a card would round float32 factors to three digits.
	attributes := fmt.Sprintf(
		"dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [%s], rhs_batching_dimensions = [%s], "+
			"lhs_contracting_dimensions = [%d], rhs_contracting_dimensions = [%d]>, "+
			"precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]",
		list(sides[0].shared), list(sides[1].shared), sides[0].inner, sides[1].inner)
	return w.transpose(w.op("dot_general", w.float, given, attributes, sides[0].tensor, sides[1].tensor),
		permute.Inverse(axes, rank))
}
