package cpu

import (
	"slices"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/value"
)

// withFoldedSums hands a lone sum of two arrays to the op that makes the later of them, where that op can add.
// The sum then costs no pass of its own.
// That is the shape of a residual path, and of the sum of gradients where the path began.
func withFoldedSums(steps []*step) []*step {
	// madeAt counts steps from 1, so that a leaf comes before them all.
	madeAt, readers := map[*array]int{}, map[*array]int{}
	for _, s := range steps {
		for _, p := range s.inputs {
			if !p.unread {
				readers[p.array]++
			}
		}
	}
	var remaining []*step
	replaced := map[*array]*array{}
	for _, s := range steps {
		if s.isLoneSum() {
			addend, term := s.inputs[0], s.inputs[1]
			if madeAt[addend.array] > madeAt[term.array] {
				addend, term = term, addend
			}
			at := madeAt[term.array]
			if readers[term.array] == 1 && madeAt[addend.array] < at && remaining[at-1].canTakeOver(s, term) {
				remaining[at-1].takeOver(s, addend)
				madeAt[s.outputs[0].array], replaced[term.array] = at, s.outputs[0].array
				continue
			}
		}
		remaining = append(remaining, s)
		for _, p := range s.outputs {
			madeAt[p.array] = len(remaining)
		}
	}
	// An op's gradient is still handed that op's result for its length, and the term no longer has any memory.
	for _, s := range remaining {
		for i, p := range s.inputs {
			if sum := replaced[p.array]; sum != nil {
				s.inputs[i].array = sum
			}
		}
	}
	return remaining
}

// isLoneSum reports whether the step only adds two whole arrays whose channels are last.
func (s *step) isLoneSum() bool {
	if s.program == nil || len(s.nodes) != 1 || len(s.inputs) != 2 {
		return false
	}
	instruction := s.program.Instructions[0]
	return instruction.Kind == fused.Map && instruction.Function == kernel.Add &&
		!slices.ContainsFunc(s.inputs, func(p place) bool { return !p.channelsLast })
}

// canTakeOver needs the two steps to be in the same block, so that a recomputation repeats both or neither.
func (s *step) canTakeOver(sum *step, term place) bool {
	own, other := s.nodes[0], sum.nodes[0]
	canAdd := s.kernel != nil && s.kernel.LendAddend != nil && !s.adds
	return canAdd && s.outputs[0].array == term.array && own.Block == other.Block && own.Derived == other.Derived
}

// takeOver makes the addend the step's last input, and the sum its first output.
func (s *step) takeOver(sum *step, addend place) {
	lend, newCompute := s.kernel.LendAddend, s.newCompute
	s.inputs, s.outputs[0], s.adds = append(s.inputs, addend), sum.outputs[0], true
	s.newCompute = func() compute {
		run := newCompute()
		return func(outputs, inputs []value.Buffer) error {
			last := len(inputs) - 1
			lend(inputs[last])
			defer lend(value.Buffer{}) // the op's other steps have no sum
			return run(outputs, inputs[:last])
		}
	}
}
