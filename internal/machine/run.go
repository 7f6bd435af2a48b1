package machine

import (
	"slices"
	"time"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/peek"
)

// Run computes the roots from the leaves' present values.
func (m *Machine) Run() error {
	for _, s := range m.steps {
		if err := s.run(); err != nil {
			return err
		}
	}
	return nil
}

// Rerun is Run for the steps that depend on the given leaves. It needs a complete run before it.
func (m *Machine) Rerun(changed ...*gorgonia.Node) error {
	stale := map[*expr.Buffer]bool{}
	for _, leaf := range changed {
		stale[m.memory[leaf]] = true
	}
	for _, s := range m.steps {
		if !slices.ContainsFunc(s.inputs, func(p place) bool { return stale[p.memory] }) {
			continue
		}
		if err := s.run(); err != nil {
			return err
		}
		for _, p := range s.outputs {
			stale[p.memory] = true
		}
	}
	return nil
}

func (s *step) run() error {
	if err := s.guarded(); err != nil {
		return &expr.OpError{Op: s.nodes[0].Op().String(), Err: err}
	}
	return nil
}

func (s *step) guarded() (err error) {
	defer expr.Recover(&err)
	s.buffers = s.buffers[:0]
	for _, places := range [][]place{s.outputs, s.inputs} {
		for _, p := range places {
			s.buffers = append(s.buffers, p.buffer())
		}
	}
	return s.compute(s.buffers[:len(s.outputs)], s.buffers[len(s.outputs):])
}

// Nodes lists all that the roots need, each after its inputs.
func (m *Machine) Nodes() gorgonia.Nodes { return m.nodes }

// Timed is Run, and reports how long each step took. A step has several nodes if they are fused.
func (m *Machine) Timed(report func(nodes gorgonia.Nodes, took time.Duration)) error {
	for _, s := range m.steps {
		start := time.Now()
		if err := s.run(); err != nil {
			return err
		}
		if s.nodes != nil {
			report(s.nodes, time.Since(start))
		}
	}
	return nil
}

// FirstNonFinite returns the earliest op of the last run whose result holds a NaN or an
// infinity, or nil. If one of that op's inputs is a leaf that already did, it returns that too.
func (m *Machine) FirstNonFinite() (op, leaf *gorgonia.Node) {
	for _, s := range m.steps {
		if s.nodes == nil || !slices.ContainsFunc(s.outputs, func(p place) bool { return !p.buffer().Finite() }) {
			continue
		}
		op = s.nodes[0]
		if len(s.nodes) > 1 {
			op = m.culprit(s.nodes)
		}
		for _, input := range peek.Inputs(op) {
			if from := owner(input); from.Op() == nil && !m.placeOf(input).buffer().Finite() {
				leaf = from
			}
		}
		return op, leaf
	}
	return nil, nil
}

// culprit runs a chain again, one op at a time, to see the values that it does not store.
func (m *Machine) culprit(chain gorgonia.Nodes) *gorgonia.Node {
	values := map[*gorgonia.Node]expr.Buffer{}
	for _, node := range chain {
		var inputs []expr.Buffer
		for _, input := range peek.Inputs(node) {
			buffer, inside := values[owner(input)]
			if !inside {
				buffer = m.placeOf(input).buffer()
			}
			inputs = append(inputs, buffer)
		}
		values[node] = expr.NewBuffer(node.Dtype(), size(node.Shape()))
		if expr.OpOf(node).Alone()(values[node], inputs) != nil || !values[node].Finite() {
			return node
		}
	}
	return chain[0]
}
