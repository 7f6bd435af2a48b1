package graph

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/internal/scratch"
)

// Memory returns the bytes that the step of [Model.CompileNamedLoss] would hold, and how many of those are the parameters'.
// It builds the graph without any values, so it is quick for a model of any size. Ops borrow some more while they run.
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
	return machine.Bytes(append(roots, outputs[0].node)...), parameters, nil
}

// memory returns zeros for a parameter or an input, and nothing in a sketch.
func (p *Parameters[T]) memory(size int) []T {
	if p != nil && p.sketch {
		return nil
	}
	return scratch.Aligned[T](size)
}
