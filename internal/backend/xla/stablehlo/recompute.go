package stablehlo

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
)

// The gradients of a block read fresh copies of its inner values, so that the first ones can be dropped at once. But
// XLA would merge a copy with its original, and would run blocks that do not depend on each other in the memory of
// them all. On the CPU it drops its own barriers too early to prevent either. So a block's inputs pass through a
// choice that seems to depend on all that has been computed before it.

type recomputation struct {
	// inner has the values that only their own block and gradients read, and copies their copies.
	inner  map[*ir.Value]bool
	copies map[*ir.Value]tensor
	// readers counts those that have yet to be written. recent has the values since the last gate, but for inner ones.
	readers map[*ir.Value]int
	recent  []*ir.Value
	gates   map[visit]*gate
}

// A visit is the first computation of a block, or its repeat.
type visit struct {
	block  int
	repeat bool
}

// A gate holds a visit's inputs back. never is false, which XLA cannot know.
type gate struct {
	never tensor
	held  map[*ir.Value]tensor
}

func recomputationOf(p *ir.Program) recomputation {
	r := recomputation{
		inner:   map[*ir.Value]bool{},
		copies:  map[*ir.Value]tensor{},
		readers: map[*ir.Value]int{},
		gates:   map[visit]*gate{},
	}
	for _, v := range p.Values {
		_, isCheck := v.Kind.(ir.Check)
		r.inner[v] = v.Block != 0 && !v.Derived && len(v.Inputs) > 0 && !isCheck
		for _, input := range v.Inputs {
			r.readers[input]++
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
		switch {
		case v.Derived && w.inner[input]:
			in[i] = w.copyOf(input)
		case !v.Derived && v.Block != 0 && input.Block != v.Block:
			in[i] = w.heldBack(input, visit{block: v.Block})
		default:
			in[i] = w.values[input]
		}
	}
	for _, input := range v.Inputs {
		w.readers[input]--
	}
	if len(v.Inputs) > 0 && !w.inner[v] && (v.Derived || v.Block != 0) {
		w.recent = append(w.recent, v)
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
			in[i] = w.heldBack(input, visit{v.Block, true})
		}
	}
	w.copies[v] = w.emit(v, in)
	return w.copies[v]
}

func (w *writer) heldBack(input *ir.Value, until visit) tensor {
	if w.gates[until] == nil {
		w.gates[until] = w.newGate()
	}
	g, x := w.gates[until], w.values[input]
	if _, fixed := input.Kind.(ir.Constant); fixed || g.held == nil {
		return x
	}
	if _, ok := g.held[input]; !ok {
		w.float = x.element
		g.held[input] = w.choose(g.never, w.Zeros(x.shape), x)
	}
	return g.held[input]
}

// newGate looks at the first number of each recent value that is still to be read. With none, it holds nothing back.
func (w *writer) newGate() *gate {
	g := &gate{}
	for _, v := range w.recent {
		if w.readers[v] == 0 {
			continue
		}
		w.float = w.values[v].element
		never := w.reshape(w.compare("LT", w.Slice(w.flat(w.values[v]), 0, 0, 1), w.filled(math.Inf(-1), []int{1})))
		if g.held != nil {
			never = w.alike("or", never, g.never)
		}
		g.never, g.held = never, map[*ir.Value]tensor{}
	}
	w.recent = nil
	return g
}
