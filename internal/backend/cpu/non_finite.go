package cpu

import (
	"errors"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

var errFound = errors.New("found")

// FirstNonFinite runs the machine as far as the first op whose result holds a NaN or an infinity, and
// returns that, or nil. If one of that op's inputs is a leaf that already did, it returns that too.
func (m *Machine) FirstNonFinite() (op, leaf *ir.Value) {
	// An op that fails has no result to judge.
	_ = m.eachStep(func(s *step, arena []float64) error {
		err := s.run(arena)
		if err != nil || s.nodes == nil || !slices.ContainsFunc(s.outputs, func(p place) bool {
			return !p.isSaved && !p.in(arena).Finite()
		}) {
			return err
		}
		op = s.culprit(arena)
		return errFound
	})
	if op == nil {
		return nil, nil
	}
	for _, input := range op.Inputs {
		if from := owner(input); m.arrays[from] != nil && m.arrays[from].isLeaf && !m.placeOf(input).in(nil).Finite() {
			leaf = from
		}
	}
	return op, leaf
}

// culprit runs a chain again, one op at a time, to see the values that it does not store.
func (s *step) culprit(arena []float64) *ir.Value {
	if len(s.nodes) == 1 {
		return s.nodes[0]
	}
	values := map[*ir.Value]value.Buffer{}
	for i, input := range outsideInputs(s.nodes) {
		// Coefficients whose channels are last have fewer values than their shape.
		values[input] = value.NewBuffer(input.Dtype, size(input.Shape))
		values[input].CopyFrom(s.inputs[i].in(arena))
	}
	for _, node := range s.nodes {
		var inputs []value.Buffer
		alone := []*ir.Value{node}
		operands := outsideInputs(alone)
		for _, input := range operands {
			buffer, known := values[input]
			if !known {
				buffer = values[owner(input)]
			}
			inputs = append(inputs, buffer)
		}
		program := programOf(alone, operands)
		program.Outputs = []int{len(operands)}
		values[node] = value.NewBuffer(node.Dtype, node.Size())
		if fuse(node.Dtype, program)([]value.Buffer{values[node]}, inputs) != nil || !values[node].Finite() {
			return node
		}
	}
	return s.nodes[0]
}
