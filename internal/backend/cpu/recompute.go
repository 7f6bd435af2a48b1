package cpu

import (
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
)

// withRecomputation makes the gradients read fresh copies of the blocks' inner values, so that the first ones can be
// dropped at once. A value is inner if only its own block and gradients read it. Its step is repeated just before the
// first gradient that needs it.
func withRecomputation(steps []*step) []*step {
	r := recomputer{makers: map[*array]*step{}, copies: map[*array]*array{}}
	for _, s := range steps {
		block, derived := s.block()
		for _, p := range s.inputs {
			if maker := r.makers[p.array]; maker != nil && !derived {
				if own, _ := maker.block(); own != block {
					delete(r.makers, p.array)
				}
			}
		}
		for _, p := range s.outputs {
			if block != 0 && !derived && !p.lasts && ir.Repeatable(s.nodes[0].Kind) {
				r.makers[p.array] = s
			}
		}
	}
	for _, s := range steps {
		if _, derived := s.block(); derived {
			r.readCopies(s)
		}
		r.steps = append(r.steps, s)
	}
	return r.steps
}

// block returns that of the step's nodes, and whether any of them belongs to a gradient.
func (s *step) block() (block int, derived bool) {
	for _, node := range s.nodes {
		block, derived = node.Block, derived || node.Derived
	}
	return block, derived
}

type recomputer struct {
	steps []*step
	// makers has the step of each inner value, and copies the array that its repeat has filled.
	makers map[*array]*step
	copies map[*array]*array
}

func (r *recomputer) readCopies(s *step) {
	for i, p := range s.inputs {
		if maker := r.makers[p.array]; maker != nil && !p.unread {
			if r.copies[p.array] == nil {
				r.repeat(maker)
			}
			s.inputs[i].array = r.copies[p.array]
		}
	}
}

func (r *recomputer) repeat(s *step) {
	again := &step{nodes: s.nodes, inputs: slices.Clone(s.inputs), newCompute: s.newCompute}
	r.readCopies(again)
	for _, p := range s.outputs {
		r.copies[p.array] = &array{dtype: p.dtype, count: p.count, isSaved: p.isSaved}
		again.outputs = append(again.outputs, whole(r.copies[p.array]))
	}
	r.steps = append(r.steps, again)
}
