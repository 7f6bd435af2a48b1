// Package machine runs a graph of the library's own ops.
//
// It stands in for Gorgonia's TapeMachine, whose compiler takes quadratic time and which cannot fuse ops.
// Chains of elementwise ops and reductions become single steps, a reshape costs nothing, and no step writes to what it reads.
package machine

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/peek"
)

// A Machine computes some nodes of a graph, and nothing that they do not need.
type Machine struct {
	nodes gorgonia.Nodes
	steps []*step
	// memory is that of the leaves, the constants and the results that steps store.
	memory  map[*gorgonia.Node]*expr.Buffer
	results []place
}

// A place is a part of some memory, which may be replaced between runs.
type place struct {
	memory        *expr.Buffer
	offset, count int
}

func (p place) buffer() expr.Buffer { return p.memory.Part(p.offset, p.count) }

// A step computes one node, or a fused chain of them.
type step struct {
	nodes           gorgonia.Nodes
	inputs, outputs []place
	compute         func(outputs, inputs []expr.Buffer) error
	buffers         []expr.Buffer
}

// Compile returns the machine for the roots. Each leaf starts with the memory of its value.
//
// What only the last root needs runs last. So a loss should come after its gradients: adding it up
// then does not cut a chain that goes on from the forward pass into the backward one.
func Compile(roots ...*gorgonia.Node) (m *Machine, err error) {
	defer expr.Recover(&err)
	m = &Machine{nodes: inOrder(roots), memory: map[*gorgonia.Node]*expr.Buffer{}}
	if err := m.loadFixed(); err != nil {
		return nil, err
	}
	groups := schedule(m.nodes)
	stored := storedNodes(groups, roots)
	for _, group := range groups {
		m.steps = append(m.steps, m.newStep(group, stored))
	}
	m.placeResults(roots)
	return m, nil
}

func inOrder(roots gorgonia.Nodes) gorgonia.Nodes {
	last, early := len(roots)-1, map[*gorgonia.Node]bool{}
	nodes := expr.Ancestors(nil, roots[:last]...)
	for _, node := range nodes {
		early[node] = true
	}
	return append(nodes, expr.Ancestors(func(node *gorgonia.Node) bool { return early[node] }, roots[last])...)
}

// storedNodes marks the nodes that need memory. A chain stores only what is read outside it.
func storedNodes(groups []gorgonia.Nodes, roots gorgonia.Nodes) map[*gorgonia.Node]bool {
	stored := map[*gorgonia.Node]bool{}
	for _, root := range roots {
		stored[owner(root)] = true
	}
	for _, group := range groups {
		for _, input := range outsideInputs(group) {
			stored[owner(input)] = true
		}
	}
	return stored
}

// Bytes returns the memory that a machine for the roots would hold, with that of its leaves. It takes none of it.
func Bytes(roots ...*gorgonia.Node) (bytes int64) {
	for node := range storedNodes(schedule(inOrder(roots)), roots) {
		bytes += int64(size(node.Shape())) * int64(node.Dtype().Size())
	}
	return bytes
}

// loadFixed finds the memory of the leaves, and computes the constants.
func (m *Machine) loadFixed() error {
	for _, node := range m.nodes {
		switch op := expr.OpOf(node); {
		case node.Op() == nil:
			buffer, err := expr.Read(node.Value(), node.Dtype())
			if err != nil && node.Value() != nil {
				return fmt.Errorf("input %q: %w", node.Name(), err)
			}
			m.memory[node] = &buffer
		case op == nil:
			return fmt.Errorf("the stock op %v cannot run here", node.Op())
		case op.Constant:
			if err := op.Compute(m.allocate(node).buffer(), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Machine) allocate(node *gorgonia.Node) place {
	buffer := expr.NewBuffer(node.Dtype(), size(node.Shape()))
	m.memory[node] = &buffer
	return m.placeOf(node)
}

func (m *Machine) placeOf(node *gorgonia.Node) place {
	p := place{count: size(node.Shape())}
	for op := expr.OpOf(node); op != nil && op.View; op = expr.OpOf(node) {
		node, p.offset = peek.Inputs(node)[0], p.offset+op.Offset
	}
	p.memory = m.memory[node]
	return p
}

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

func (m *Machine) newStep(group gorgonia.Nodes, stored map[*gorgonia.Node]bool) *step {
	s, op := &step{nodes: group}, expr.OpOf(group[0])
	inputs := peek.Inputs(group[0])
	if op.Fusable == nil {
		s.outputs = []place{m.allocate(group[0])}
		s.compute = func(outputs, inputs []expr.Buffer) error { return op.Compute(outputs[0], inputs) }
	} else {
		inputs = outsideInputs(group)
		program := programOf(group, inputs)
		for i, node := range group {
			if stored[node] {
				s.outputs, program.Outputs = append(s.outputs, m.allocate(node)), append(program.Outputs, len(inputs)+i)
			}
		}
		run := expr.Fuse(op.Dtype, program)
		s.compute = func(outputs, inputs []expr.Buffer) error {
			run(outputs, inputs)
			return nil
		}
	}
	for _, input := range inputs {
		s.inputs = append(s.inputs, m.placeOf(input))
	}
	return s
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

// placeResults gives each root memory that the caller may change. Most have that already, and the others get a copy.
func (m *Machine) placeResults(roots gorgonia.Nodes) {
	taken := map[*expr.Buffer][]place{}
	for _, root := range roots {
		p, op := m.placeOf(root), expr.OpOf(owner(root))
		overlaps := slices.ContainsFunc(taken[p.memory], func(other place) bool {
			return other.offset < p.offset+p.count && p.offset < other.offset+other.count
		})
		if op == nil || op.Constant || overlaps {
			memory := expr.NewBuffer(root.Dtype(), p.count)
			copied := place{memory: &memory, count: p.count}
			m.steps = append(m.steps, &step{inputs: []place{p}, outputs: []place{copied}, compute: copyResult})
			p = copied
		}
		m.results, taken[p.memory] = append(m.results, p), append(taken[p.memory], p)
	}
}

func copyResult(outputs, inputs []expr.Buffer) error {
	outputs[0].CopyFrom(inputs[0])
	return nil
}

// Result returns the memory of root i, which each run fills again.
func (m *Machine) Result(i int) expr.Buffer { return m.results[i].buffer() }

// Bind makes a leaf read other memory from now on. It does nothing if the roots do not need that leaf.
func (m *Machine) Bind(leaf *gorgonia.Node, to expr.Buffer) {
	if memory := m.memory[leaf]; memory != nil {
		*memory = to
	}
}
