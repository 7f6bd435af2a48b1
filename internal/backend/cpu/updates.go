package cpu

import (
	"slices"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/ir"
)

// placeUpdates lets a chain write a leaf's new values straight over the old ones, where nothing needs those any more.
// So an optimiser passes once over each of its arrays. The other updates are copies, after all else.
func (m *Machine) placeUpdates(updates []ir.Update) {
	sources := make([]place, len(updates))
	uses := map[*array]int{}
	for i, u := range updates {
		sources[i] = m.placeOf(u.Value)
		if sources[i].isLeaf { // which another update may change first
			sources[i] = m.copied(sources[i], &array{dtype: sources[i].dtype, count: sources[i].length})
		}
		uses[sources[i].array]++
	}
	madeAt, lastRead := map[*array]int{}, map[*array]int{}
	for i, s := range m.steps {
		for _, p := range s.inputs {
			lastRead[p.array] = i
		}
		for _, p := range s.outputs {
			madeAt[p.array] = i
		}
	}
	for i, u := range updates {
		source, leaf := sources[i], m.arrays[u.Target]
		at := madeAt[source.array]
		isFree := !source.lasts && source.length == source.count && uses[source.array] == 1
		if !isFree || max(lastRead[leaf], lastRead[source.array]) > at || !m.steps[at].writeOver(leaf, source.array) {
			m.copied(source, leaf)
		}
	}
}

// writeOver makes a leaf the step's output in place of an array, if the step has read each of the leaf's values by the
// time that it writes there.
func (s *step) writeOver(leaf, output *array) bool {
	if s.program == nil {
		return false
	}
	which := slices.IndexFunc(s.outputs, func(p place) bool { return p.array == output })
	for i, instruction := range s.program.Instructions {
		if instruction.Kind != fused.Map || size(instruction.Shape) != leaf.count {
			return false
		}
		isLater := len(s.inputs)+i > s.program.Outputs[which]
		for _, operand := range instruction.Operands {
			if operand < len(s.inputs) && s.inputs[operand].array == leaf &&
				(isLater || s.inputs[operand].length != leaf.count) {
				return false
			}
		}
	}
	s.outputs[which] = whole(leaf)
	return true
}
