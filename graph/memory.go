package graph

import (
	"cmp"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// Recompute calls build, and marks what that adds to the graph as a block whose inner values are not kept
// for the backward pass. That computes them again from the block's inputs, which takes about a third more
// time and changes no result:
//
//	for range steps {
//		s.Recompute(func() { x = step(s.Shared(), x) })
//	}
//
// Batch normalisation and ops of your own are never repeated, so their results are kept.
func (s *Scope) Recompute(build func()) {
	if build == nil {
		s.Failf("Recompute needs a function")
	}
	eachNew := ir.Mark(s.graph)
	build()
	s.blocks++
	eachNew(func(op *ir.Op) { op.Block = cmp.Or(op.Block, s.blocks) })
}

// Memory returns the bytes that the step of [Model.CompileNamedLoss] would need, and how many of those are the
// parameters'. Most of the rest is shared among the model's steps, as long as they do not run at once. It builds the
// graph without any values, so it is quick for a model of any size. Ops borrow some more while they run.
func (m *Model[T]) Memory(mode Mode, loss NamedLoss, inputs, targets Shapes) (step, parameters int64, err error) {
	if !m.made() {
		return 0, 0, errNoModel
	}
	sketch := &Model[T]{parameters: &Parameters[T]{sketch: true}, forward: m.forward}
	b := newBuild(sketch.parameters, mode)
	outputs, err := b.run(sketch.withLoss(loss, inputs, targets))
	var roots gorgonia.Nodes
	if err == nil && b.training() {
		_, roots, err = b.trainedGradients(outputs[0].node)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("graph: %w", err)
	}
	for _, p := range b.own {
		parameters += int64(p.node.Shape().TotalSize()) * int64(p.node.Dtype().Size())
	}
	step, err = cpu.Backend{}.Bytes(b.options(), append(roots, outputs[0].node)...)
	return step, parameters, err
}

// memory returns zeros for a parameter or an input, and nothing in a sketch.
func (p *Parameters[T]) memory(size int) []T {
	if p != nil && p.sketch {
		return nil
	}
	return scratch.Aligned[T](size)
}
