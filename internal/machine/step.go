package machine

import (
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/layout"
	"github.com/sphaera/sphaera/internal/peek"
)

// A step computes one node, or a fused chain of them. One that only copies a result has no node.
type step struct {
	nodes           gorgonia.Nodes
	inputs, outputs []place
	// newCompute is called once the step is sure to be run.
	newCompute func() compute
	compute    compute
	buffers    []expr.Buffer
	// freed has the arrays that no later step reads.
	freed []*array
	// program is set on a chain.
	program *fused.Program
	// sides are set on an op that can have channels last. The two flags say where it does.
	sides                 *layout.Sides
	inputLast, resultLast bool
	// adds says that a sum has been folded into the op.
	adds bool
}

type compute func(outputs, inputs []expr.Buffer) error

func (m *Machine) newStep(group gorgonia.Nodes, stored map[*gorgonia.Node]bool) *step {
	if expr.OpOf(group[0]).Fusable == nil {
		return m.loneStep(group[0])
	}
	s, inputs := &step{nodes: group}, outsideInputs(group)
	for _, input := range inputs {
		s.inputs = append(s.inputs, m.placeOf(input))
	}
	program := programOf(group, inputs)
	for i, node := range group {
		if stored[node] {
			s.outputs, program.Outputs = append(s.outputs, whole(m.arraysFor(node)[0])), append(program.Outputs, len(inputs)+i)
		}
	}
	s.program = &program
	s.newCompute = sync.OnceValue(func() compute {
		run := expr.Fuse(expr.OpOf(group[0]).Dtype, program)
		return func(outputs, inputs []expr.Buffer) error {
			run(outputs, inputs)
			return nil
		}
	})
	return s
}

// loneStep makes what an op keeps its last output, and the last input of its gradients.
func (m *Machine) loneStep(node *gorgonia.Node) *step {
	s, op, inputs := &step{nodes: gorgonia.Nodes{node}}, expr.OpOf(node), peek.Inputs(node)
	for _, input := range inputs {
		s.inputs = append(s.inputs, m.placeOf(input))
	}
	for _, a := range m.arraysFor(node) {
		s.outputs = append(s.outputs, whole(a))
	}
	run := op.ComputeParts
	if run == nil {
		run = func(outputs, inputs []expr.Buffer) error { return op.Compute(outputs[0], inputs) }
	}
	kept, plain := op.Kept, run
	if op.Backward {
		result := s.upstreamIndex() - 1
		s.inputs[result].unread, kept = op.IgnoresResult, expr.OpOf(inputs[result]).Kept
		if kept != nil {
			s.inputs = append(s.inputs, whole(m.kept[inputs[result]]))
		}
	} else if kept != nil {
		m.kept[node] = &array{dtype: op.Dtype, count: kept.Size, isKept: true}
		s.outputs = append(s.outputs, whole(m.kept[node]))
	}
	if kept != nil {
		run = func(outputs, inputs []expr.Buffer) error {
			defer kept.Lend(expr.Buffer{}) // an idle op must not hold on to the arena
			if op.Backward {
				kept.Lend(inputs[len(inputs)-1])
				return plain(outputs, inputs[:len(inputs)-1])
			}
			kept.Lend(outputs[len(outputs)-1])
			return plain(outputs[:len(outputs)-1], inputs)
		}
	}
	s.sides = op.Sides
	s.newCompute = func() compute { return s.inLayouts(run) }
	return s
}

// upstreamIndex finds the upstream gradient among the inputs of a hand-written gradient. The forward op's result is just before it.
func (s *step) upstreamIndex() int { return len(peek.Inputs(s.nodes[0])) - 1 }

// outsideInputs lists, once each, the nodes that a chain reads and does not compute.
func outsideInputs(group gorgonia.Nodes) (inputs gorgonia.Nodes) {
	inside, listed := map[*gorgonia.Node]bool{}, map[*gorgonia.Node]bool{}
	for _, node := range group {
		inside[node] = true
		for _, input := range peek.Inputs(node) {
			if !inside[owner(input)] && !listed[input] {
				inputs, listed[input] = append(inputs, input), true
			}
		}
	}
	return inputs
}

func programOf(group, inputs gorgonia.Nodes) (program fused.Program) {
	numbers := map[*gorgonia.Node]int{}
	for i, input := range inputs {
		program.Inputs, numbers[input] = append(program.Inputs, input.Shape()), i
	}
	for i, node := range group {
		instruction := *expr.OpOf(node).Fusable
		for _, input := range peek.Inputs(node) {
			number, known := numbers[input]
			if !known {
				number = numbers[owner(input)]
			}
			instruction.Operands = append(instruction.Operands, number)
		}
		program.Instructions, numbers[node] = append(program.Instructions, instruction), len(inputs)+i
	}
	return program
}
