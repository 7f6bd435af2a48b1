package machine

import (
	"slices"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/fused"
	"github.com/sphaera/sphaera/internal/kernel"
)

// withFoldedSums hands a lone sum of two arrays to the op that makes the later of them, where that op can add. The sum then costs no pass of its own.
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
	var kept []*step
	replaced := map[*array]*array{}
	for _, s := range steps {
		if s.isLoneSum() {
			addend, term := s.inputs[0], s.inputs[1]
			if madeAt[addend.array] > madeAt[term.array] {
				addend, term = term, addend
			}
			at := madeAt[term.array]
			if readers[term.array] == 1 && madeAt[addend.array] < at && kept[at-1].canTakeOver(s, term) {
				kept[at-1].takeOver(s, addend)
				madeAt[s.outputs[0].array], replaced[term.array] = at, s.outputs[0].array
				continue
			}
		}
		kept = append(kept, s)
		for _, p := range s.outputs {
			madeAt[p.array] = len(kept)
		}
	}
	// An op's gradient is still handed that op's result for its length, and the term no longer has any memory.
	for _, s := range kept {
		for i, p := range s.inputs {
			if sum := replaced[p.array]; sum != nil {
				s.inputs[i].array = sum
			}
		}
	}
	return kept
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
	own, other := expr.OpOf(s.nodes[0]), expr.OpOf(sum.nodes[0])
	return own.LendAddend != nil && !s.adds && s.outputs[0].array == term.array && own.Block == other.Block && own.Derived == other.Derived
}

// takeOver makes the addend the step's last input, and the sum its first output.
func (s *step) takeOver(sum *step, addend place) {
	lend, newCompute := expr.OpOf(s.nodes[0]).LendAddend, s.newCompute
	s.inputs, s.outputs[0], s.adds = append(s.inputs, addend), sum.outputs[0], true
	s.newCompute = func() compute {
		run := newCompute()
		return func(outputs, inputs []expr.Buffer) error {
			last := len(inputs) - 1
			lend(inputs[last])
			defer lend(expr.Buffer{}) // other machines may run the same op without the sum
			return run(outputs, inputs[:last])
		}
	}
}
