package onnx

import (
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
)

// arrange adds up layers of segments. A layer of a few is slices side by side, and one of many is a gather.
func (g *graph) arrange(a ir.Arrange, v *ir.Value) (sum string) {
	const fewSegments = 16
	for i, segments := range a.Layers() {
		var layer string
		if len(segments) <= fewSegments {
			layer = g.sideBySide(a.Axis, segments, v)
		} else {
			layer = g.picked(a.Axis, segments, v)
		}
		if i > 0 {
			layer = g.node("Add", sum, layer)
		}
		sum = layer
	}
	return sum
}

func (g *graph) concat(axis int, parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	return g.nodeWith("Concat", parts, intAttribute("axis", axis))
}

func (g *graph) sideBySide(axis int, segments []ir.Segment, v *ir.Value) string {
	var parts []string
	done := 0
	zerosUpTo := func(place int) {
		if place > done {
			parts = append(parts, g.zeros(v.Shape, axis, place-done))
		}
	}
	for _, s := range segments {
		zerosUpTo(s.To)
		part := g.names[v.Inputs[s.Input]]
		if s.Length < v.Inputs[s.Input].Shape[axis] {
			part = g.node("Slice", part, g.ints(s.From), g.ints(s.From+s.Length), g.ints(axis))
		}
		parts, done = append(parts, part), s.To+s.Length
	}
	zerosUpTo(v.Shape[axis])
	return g.concat(axis, parts)
}

// picked gathers from the inputs that the segments read, laid end to end after one place of zeros.
func (g *graph) picked(axis int, segments []ir.Segment, v *ir.Value) string {
	sources, starts, end := []string{g.zeros(v.Shape, axis, 1)}, map[int]int{}, 1
	places := slices.Repeat([]int32{0}, v.Shape[axis])
	for _, s := range segments {
		if input := v.Inputs[s.Input]; starts[s.Input] == 0 {
			sources, starts[s.Input] = append(sources, g.names[input]), end
			end += input.Shape[axis]
		}
		for i := range s.Length {
			places[s.To+i] = int32(starts[s.Input] + s.From + i)
		}
	}
	indices := store(g, int32Type, places, len(places))
	return g.nodeWith("Gather", []string{g.concat(axis, sources), indices}, intAttribute("axis", axis))
}
