package backend

import (
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
)

// A Mover writes the ops that a format has for moving values along an axis. V is its name for a value.
type Mover[V any] interface {
	Zeros(shape []int) V
	Slice(x V, axis, from, to int) V
	Concat(axis int, parts []V) V
	Pick(x V, axis int, places []int32) V
	Add(x, y V) V
}

// Arrange writes an [ir.Arrange] op as a sum of layers of its segments. A layer of a few is slices side by side, and
// one of many is a gather.
func Arrange[V any](m Mover[V], v *ir.Value, in []V) (sum V) {
	const fewSegments = 16
	kind := v.Kind.(ir.Arrange)
	a := arranger[V]{m, v, in, kind.Axis}
	for i, segments := range kind.Layers() {
		var layer V
		if len(segments) <= fewSegments {
			layer = a.sideBySide(segments)
		} else {
			layer = a.picked(segments)
		}
		if i > 0 {
			layer = m.Add(sum, layer)
		}
		sum = layer
	}
	return sum
}

type arranger[V any] struct {
	Mover[V]
	op   *ir.Value
	in   []V
	axis int
}

func (a arranger[V]) zeros(length int) V {
	return a.Zeros(slices.Replace(slices.Clone(a.op.Shape), a.axis, a.axis+1, length))
}

func (a arranger[V]) sideBySide(segments []ir.Segment) V {
	var parts []V
	done := 0
	zerosUpTo := func(place int) {
		if place > done {
			parts = append(parts, a.zeros(place-done))
		}
	}
	for _, s := range segments {
		zerosUpTo(s.To)
		part := a.in[s.Input]
		if s.Length < a.op.Inputs[s.Input].Shape[a.axis] {
			part = a.Slice(part, a.axis, s.From, s.From+s.Length)
		}
		parts, done = append(parts, part), s.To+s.Length
	}
	zerosUpTo(a.op.Shape[a.axis])
	if len(parts) == 1 {
		return parts[0]
	}
	return a.Concat(a.axis, parts)
}

// picked gathers from the inputs that the segments read, laid end to end after one place of zeros.
func (a arranger[V]) picked(segments []ir.Segment) V {
	sources, starts, end := []V{a.zeros(1)}, map[int]int{}, 1
	places := make([]int32, a.op.Shape[a.axis])
	for _, s := range segments {
		if starts[s.Input] == 0 {
			sources, starts[s.Input] = append(sources, a.in[s.Input]), end
			end += a.op.Inputs[s.Input].Shape[a.axis]
		}
		for i := range s.Length {
			places[s.To+i] = int32(starts[s.Input] + s.From + i)
		}
	}
	return a.Pick(a.Concat(a.axis, sources), a.axis, places)
}
