package cpu

import (
	"slices"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
)

const wordBytes = 8

// words is an array's room in the arena. It is whole cache lines, and for a large one a few more, since
// arrays that all began at the same place in a page would compete for the same cache sets.
func (a *array) words() int {
	const line, large, stagger = 64, 1 << 15, 33
	bytes := a.count * int(a.dtype.Size())
	lines := (bytes + line - 1) / line
	if bytes >= large {
		lines += stagger
	}
	return lines * line / wordBytes
}

// layOut gives an offset to each array that does not last, and returns the size of the arena.
// Arrays share memory only if they are never alive at once.
func layOut(steps []*step) (words int) {
	lastUse := map[*array]*step{}
	for _, s := range steps {
		for _, p := range slices.Concat(s.outputs, s.inputs) {
			if !p.lasts && !p.unread {
				lastUse[p.array] = s
			}
		}
	}
	var room freeList
	for _, s := range steps {
		spent := slices.IndexFunc(s.inputs, func(p place) bool {
			return lastUse[p.array] == s && s.canOverwrite(p.array)
		})
		if spent >= 0 {
			s.outputs[0].offset = s.inputs[spent].offset
			delete(lastUse, s.inputs[spent].array)
		} else {
			room.house(s.outputs)
		}
		for _, p := range slices.Concat(s.outputs, s.inputs) {
			if lastUse[p.array] == s {
				delete(lastUse, p.array)
				room.free(gap{p.offset, p.offset + p.words()})
				s.freed = append(s.freed, p.array)
			}
		}
	}
	return room.end
}

// canOverwrite reports whether the step is one function of each element, whose result fits in the place of an input.
// That saves a third of its traffic.
func (s *step) canOverwrite(input *array) bool {
	if len(s.nodes) != 1 || len(s.outputs) != 1 || s.outputs[0].lasts || s.outputs[0].count != input.count {
		return false
	}
	return s.program != nil && s.program.Instructions[0].Kind == fused.Map &&
		!slices.ContainsFunc(s.inputs, func(p place) bool { return p.array == input && p.length != input.count })
}

type gap struct{ from, to int }

// A freeList has the gaps below its end, in order. No two of them touch.
type freeList struct {
	gaps []gap
	end  int
}

// take uses the smallest gap that will do. If there is none, the arena grows.
func (f *freeList) take(words int) (offset int) {
	best := -1
	for i, g := range f.gaps {
		if room := g.to - g.from; room >= words && (best < 0 || room < f.gaps[best].to-f.gaps[best].from) {
			best = i
		}
	}
	if best < 0 {
		f.free(gap{f.end, f.end})
		best = len(f.gaps) - 1
		f.end = f.gaps[best].from + words
		f.gaps[best].to = f.end
	}
	offset = f.gaps[best].from
	f.gaps[best].from += words
	if f.gaps[best].from == f.gaps[best].to {
		f.gaps = slices.Delete(f.gaps, best, best+1)
	}
	return offset
}

func (f *freeList) free(g gap) {
	first, _ := slices.BinarySearchFunc(f.gaps, g.from, func(other gap, from int) int { return other.to - from })
	end := first
	for ; end < len(f.gaps) && f.gaps[end].from <= g.to; end++ {
		g = gap{min(g.from, f.gaps[end].from), max(g.to, f.gaps[end].to)}
	}
	f.gaps = slices.Replace(f.gaps, first, end, g)
}

func (f *freeList) house(outputs []place) {
	for _, p := range outputs {
		if !p.lasts {
			p.offset = f.take(p.words())
		}
	}
}
