package stablehlo

import (
	"fmt"

	"github.com/sphaera/sphaera/internal/ir"
)

// The gradients of a block read fresh copies of its inner values, so that the first ones can be dropped at once. XLA
// would merge a copy with its original. So a copy's inputs pass through a barrier, together with the gradient that
// was written last, which also keeps the copy from being computed early.

type recomputation struct {
	// inner has the values that only their own block and gradients read.
	inner map[*ir.Value]bool
	// copies has the copy of each inner value, and held each block's inputs from behind the barrier.
	copies map[*ir.Value]tensor
	held   map[heldInput]tensor
	latest *ir.Value
}

type heldInput struct {
	block int
	value *ir.Value
}

func recomputationOf(p *ir.Program) recomputation {
	r := recomputation{inner: map[*ir.Value]bool{}, copies: map[*ir.Value]tensor{}, held: map[heldInput]tensor{}}
	for _, v := range p.Values {
		_, isCheck := v.Kind.(ir.Check)
		r.inner[v] = v.Block != 0 && !v.Derived && len(v.Inputs) > 0 && !isCheck
		for _, input := range v.Inputs {
			if !v.Derived && input.Block != v.Block {
				r.inner[input] = false
			}
		}
	}
	return r
}

// inputsOf returns what an op reads.
func (w *writer) inputsOf(v *ir.Value) []tensor {
	in := make([]tensor, len(v.Inputs))
	for i, input := range v.Inputs {
		in[i] = w.values[input]
		if v.Derived && w.inner[input] && w.latest != nil {
			in[i] = w.copyOf(input)
		}
	}
	if v.Derived && len(v.Inputs) > 0 {
		w.latest = v
	}
	return in
}

func (w *writer) copyOf(v *ir.Value) tensor {
	if copied, ok := w.copies[v]; ok {
		return copied
	}
	in := make([]tensor, len(v.Inputs))
	for i, input := range v.Inputs {
		if w.inner[input] {
			in[i] = w.copyOf(input)
		} else {
			in[i] = w.behindBarrier(heldInput{v.Block, input})
		}
	}
	w.copies[v] = w.emit(v, in)
	return w.copies[v]
}

func (w *writer) behindBarrier(input heldInput) tensor {
	x := w.values[input.value]
	if _, fixed := input.value.Kind.(ir.Constant); fixed {
		return x
	}
	if _, ok := w.held[input]; !ok {
		both := w.newTensor(x.element, x.shape)
		names, kinds := namesAndKinds([]tensor{x, w.values[w.latest]})
		fmt.Fprintf(&w.body, "    %s:2 = \"stablehlo.optimization_barrier\"(%s) : (%s) -> (%[3]s)\n", both.name, names, kinds)
		w.held[input] = tensor{both.name + "#0", x.element, x.shape}
	}
	return w.held[input]
}
