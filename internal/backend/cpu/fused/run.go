package fused

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// Run computes the program's outputs from its inputs.
// They must not overlap, but that a lone Map may overwrite an operand of its own size.
func (p *Plan[T]) Run(outputs, inputs [][]T) {
	shares := scratch.Get[T](len(p.workers) * p.sharedRoom)
	defer shares.Release()
	parallel.For(len(p.workers), func(i int) {
		room := scratch.Get[T](p.room)
		defer room.Release()
		w := &p.workers[i]
		w.outputs = outputs
		w.inputs = inputs
		w.memory = room.Data
		w.share = shares.Data[i*p.sharedRoom:][:p.sharedRoom]
		w.runBlocks(i*p.blocks/len(p.workers), (i+1)*p.blocks/len(p.workers))
		w.outputs, w.inputs, w.memory, w.share = nil, nil, nil, nil
	})
	for _, i := range p.shared {
		v := p.values[i]
		result := outputs[v.output]
		parallel.Ranges(len(result), len(p.workers), func(from, to int) {
			part := result[from:to]
			copy(part, shares.Data[v.at+from:])
			for worker := 1; worker < len(p.workers); worker++ {
				p.kernels.Apply(v.Kind.combiner(), part, part, shares.Data[worker*p.sharedRoom+v.at+from:][:len(part)])
			}
		})
	}
}

func (k Kind) combiner() kernel.Function {
	if k == Max {
		return kernel.Maximum
	}
	return kernel.Add
}

// neutral is the reduction of no values.
func (k Kind) neutral() float64 {
	if k == Max {
		return math.Inf(-1)
	}
	return 0
}

// A worker runs some of a plan's blocks.
type worker[T kernel.Float] struct {
	*Plan[T]
	outputs, inputs [][]T
	memory, share   []T

	// corner is the first place of the present strip, and span the length of the present block along its cut.
	corner []int
	span   int
	// For each layout, where the present block starts and what belongs to the present strip.
	blockOffsets []int
	pieces       []piece
}

type piece struct{ offset, count int }

func (w *worker[T]) runBlocks(from, to int) {
	for _, i := range w.shared {
		v, count := w.values[i], size(w.layoutOf(i).shape)
		Fill(w.share[v.at:][:count], T(v.Kind.neutral()))
		clear(w.share[v.lostAt:][:count])
	}
	for block := from; block < to; block++ {
		w.enterBlock(block)
		for s := range w.stages {
			w.startReductions(&w.stages[s])
			w.eachStrip(&w.stages[s], w.block.axis)
		}
	}
}

func (w *worker[T]) enterBlock(block int) {
	axis := w.block.axis
	along := ceilDiv(w.domain[axis], w.block.length)
	w.corner[axis] = block % along * w.block.length
	w.span = min(w.block.length, w.domain[axis]-w.corner[axis])
	for rest, before := block/along, axis-1; before >= 0; before-- {
		w.corner[before] = rest % w.domain[before]
		rest /= w.domain[before]
	}
	for i, l := range w.layouts {
		w.blockOffsets[i] = l.offset(w.corner)
	}
}

func (w *worker[T]) startReductions(s *stage) {
	for _, i := range s.values {
		if v := &w.values[i]; v.gathers && v.home != inShare {
			whole := piece{w.blockOffsets[v.layout], w.layouts[v.layout].count(cut{w.block.axis, w.span})}
			Fill(w.part(v, whole), T(v.Kind.neutral()))
			clear(w.memory[v.lostAt:][:whole.count])
		}
	}
}

// eachStrip moves the corner along one axis of the block, and along the later ones up to the strips' own.
func (w *worker[T]) eachStrip(s *stage, axis int) {
	first := w.corner[axis]
	end := w.layouts[s.layout].shape[axis]
	if axis == w.block.axis {
		end = first + w.span
	}
	for w.corner[axis] < end {
		if axis < s.strip.axis {
			w.eachStrip(s, axis+1)
			w.corner[axis]++
		} else {
			w.runStrip(s, cut{axis, min(s.strip.length, end-w.corner[axis])})
			w.corner[axis] += s.strip.length
		}
	}
	w.corner[axis] = first
}

// part returns the memory of a piece of a value.
func (w *worker[T]) part(v *value, p piece) []T {
	switch v.home {
	case inInput:
		return w.inputs[v.at][p.offset:][:p.count]
	case inOutput:
		return w.outputs[v.at][p.offset:][:p.count]
	case inStrip:
		return w.memory[v.at:][:p.count]
	case inBlock:
		return w.memory[v.at+p.offset-w.blockOffsets[v.layout]:][:p.count]
	}
	return w.share[v.at+p.offset:][:p.count]
}

func (w *worker[T]) stripOf(v *value) []T { return w.part(v, w.pieces[v.layout]) }

func (w *worker[T]) spare(i, count int) []T { return w.memory[i*w.strip:][:count] }

func (w *worker[T]) runStrip(s *stage, box cut) {
	for i, l := range w.layouts {
		w.pieces[i] = piece{l.offset(w.corner), l.count(box)}
	}
	loop := w.layouts[s.layout]
	for _, i := range s.values {
		v := &w.values[i]
		dst, first := w.stripOf(v), &w.values[v.Operands[0]]
		switch {
		case v.Kind != Map:
			w.reduce(v, dst, w.stripOf(first), loop, box)
		case v.Function == kernel.Copy:
			broadcast(dst, w.stripOf(first), loop, w.layouts[first.layout], box)
		case len(v.Operands) == 1:
			w.kernels.Apply(v.Function, dst, w.stripOf(first), nil)
		default:
			w.kernels.Apply(v.Function, dst, w.operand(v, 0, len(dst), box), w.operand(v, 1, len(dst), box))
		}
	}
}

// operand returns a strip of one of a value's operands, as the kernels take it: at full length, or as a lone value.
func (w *worker[T]) operand(v *value, which, count int, box cut) []T {
	operand := &w.values[v.Operands[which]]
	strip := w.stripOf(operand)
	if len(strip) == count || len(strip) == 1 {
		return strip
	}
	full := w.spare(which, count)
	broadcast(full, strip, w.layouts[v.layout], w.layouts[operand.layout], box)
	return full
}

func (w *worker[T]) reduce(v *value, dst, src []T, loop *layout, box cut) {
	r := reducer[T]{w.kernels, v.Kind, w.layouts[v.layout], loop}
	if !v.gathers {
		r.reduce(dst, src, box, true)
		return
	}
	term := src
	if len(dst) < len(src) {
		term = w.spare(0, len(dst))
		r.reduce(term, src, box, true)
	}
	switch offset := w.pieces[v.layout].offset; {
	case v.Kind == Max:
		w.kernels.Apply(kernel.Maximum, dst, dst, term)
	case v.home == inShare:
		w.kernels.AddCompensated(dst, w.share[v.lostAt+offset:], term)
	default:
		w.kernels.AddCompensated(dst, w.memory[v.lostAt+offset-w.blockOffsets[v.layout]:], term)
	}
}
