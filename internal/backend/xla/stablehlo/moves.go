package stablehlo

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/permute"
)

// This file has the ops that only move values. Its exported methods make a writer a [backend.Mover].

func (w *writer) reshape(x tensor, shape ...int) tensor {
	if slices.Equal(x.shape, shape) {
		return x
	}
	return w.op("reshape", x.element, shape, "", x)
}

func (w *writer) flat(x tensor) tensor { return w.reshape(x, x.size()) }

func (w *writer) convert(x tensor, element string) tensor {
	return w.op("convert", element, x.shape, "", x)
}

func (w *writer) broadcast(x tensor, shape []int) tensor {
	if slices.Equal(x.shape, shape) {
		return x
	}
	axes := permute.Identity(len(shape))[len(shape)-len(x.shape):]
	return w.op("broadcast_in_dim", x.element, shape, array("broadcast_dimensions", axes...), x)
}

func (w *writer) transpose(x tensor, order []int) tensor {
	shape := make([]int, len(order))
	for i, axis := range order {
		shape[i] = x.shape[axis]
	}
	return w.op("transpose", x.element, shape, array("permutation", order...), x)
}

func (w *writer) iota(element string, shape []int, axis int) tensor {
	return w.op("iota", element, shape, fmt.Sprintf("iota_dimension = %d : i64", axis))
}

func withLength(shape []int, axis, length int) []int {
	return slices.Replace(slices.Clone(shape), axis, axis+1, length)
}

func (w *writer) Zeros(shape []int) tensor { return w.filled(0, shape) }
func (w *writer) Add(x, y tensor) tensor   { return w.alike("add", x, y) }

func (w *writer) Slice(x tensor, axis, from, to int) tensor {
	starts := withLength(make([]int, len(x.shape)), axis, from)
	strides := slices.Repeat([]int{1}, len(x.shape))
	limits := withLength(x.shape, axis, to)
	attributes := array("start_indices", starts...) + ", " + array("limit_indices", limits...) + ", " + array("strides",
		strides...)
	return w.op("slice", x.element, withLength(x.shape, axis, to-from), attributes, x)
}

func (w *writer) Concat(axis int, parts []tensor) tensor {
	length := 0
	for _, part := range parts {
		length += part.shape[axis]
	}
	return w.op("concatenate", parts[0].element, withLength(parts[0].shape, axis, length),
		fmt.Sprintf("dimension = %d : i64", axis), parts...)
}

func (w *writer) Pick(x tensor, axis int, places []int32) tensor {
	if w.Standalone {
		return w.take(x, axis, literalOf(w, "i32", places, len(places)))
	}
	return w.take(x, axis, w.table("i32", len(places), Table{Places: places}))
}

// otherAxes lists all but one.
func otherAxes(rank, axis int) string {
	return list(slices.Delete(permute.Identity(rank), axis, axis+1))
}

// take picks a vector of places along an axis.
func (w *writer) take(x tensor, axis int, places tensor) tensor {
	numbers := fmt.Sprintf("dimension_numbers = #stablehlo.gather<offset_dims = [%s], collapsed_slice_dims = [%d], "+
		"start_index_map = [%[2]d], index_vector_dim = 1>, ", otherAxes(len(x.shape), axis), axis)
	sizes := array("slice_sizes", withLength(x.shape, axis, 1)...)
	return w.op("gather", x.element, withLength(x.shape, axis, places.size()), numbers+sizes, x, places)
}

// lookup returns a lookup as one along an axis by a vector of places.
// If each value has a place of its own, all is one axis.
func (w *writer) lookup(l ir.Lookup, v *ir.Value, indices tensor) (whole, picked []int, axis int, places tensor) {
	if _, fixed := v.Inputs[1].Kind.(ir.Constant); !fixed {
		w.check(v, indices, ir.Indices(l.Length), fmt.Sprintf("index %%[2]d is %%[1]v, "+
			"not a whole number from 0 to %d", l.Length-1))
	}
	whole = []int{l.Outer, l.Length, l.Inner}
	picked = []int{l.Outer, l.Picks, l.Inner}
	places = w.convert(indices, "i32")
	if l.Shared {
		return whole, picked, 1, w.flat(places)
	}
	times := func(x tensor, n int) tensor {
		return w.alike("multiply", x, w.broadcast(literalOf(w, "i32", []int32{int32(n)}), picked))
	}
	rows := w.Add(times(w.iota("i32", picked, 0), l.Length), w.reshape(places, picked...))
	places = w.flat(w.Add(times(rows, l.Inner), w.iota("i32", picked, 2)))
	return []int{l.Outer * l.Length * l.Inner}, places.shape, 0, places
}

func (w *writer) gather(l ir.Lookup, v *ir.Value, in []tensor) tensor {
	whole, _, axis, places := w.lookup(l, v, in[1])
	return w.reshape(w.take(w.reshape(in[0], whole...), axis, places), v.Shape...)
}

func (w *writer) scatter(l ir.Lookup, v *ir.Value, in []tensor) tensor {
	whole, picked, axis, places := w.lookup(l, v, in[1])
	numbers := fmt.Sprintf(
		"scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [%s], inserted_window_dims = [%d], "+
			"scatter_dims_to_operand_dims = [%[2]d], index_vector_dim = 1>", otherAxes(len(whole), axis), axis)
	terms := w.reshape(in[0], picked...)
	sums := w.opWith("stablehlo.scatter", combiner("add", w.float), w.float, whole, numbers, w.Zeros(whole),
		places, terms)
	return w.reshape(sums, v.Shape...)
}
