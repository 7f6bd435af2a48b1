package ir

import (
	"slices"

	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/permute"
)

// A Segment is a run of places along an axis of one input, and where they go in the result.
type Segment struct{ Input, From, To, Length int }

// An Arrange op is zeros, to which the segments are added. Its inputs have its own shape, but for the axis.
// Slices, concatenations, rolls, pads and gathers of fixed places are all of this kind, and so are their gradients.
type Arrange struct {
	allInputs
	Axis     int
	Segments []Segment
}

// Arranged adds an [Arrange] op.
func Arranged(shape []int, axis int, segments []Segment, inputs ...Term) Term {
	return New(Arrange{Axis: axis, Segments: segments}, shape, inputs...)
}

func (a Arrange) derive(input int, p *Pass) Term {
	var back []Segment
	for _, s := range a.Segments {
		if s.Input == input {
			back = append(back, Segment{From: s.To, To: s.From, Length: s.Length})
		}
	}
	return Arranged(p.Inputs[input].Shape(), a.Axis, back, p.Upstream)
}

// Run reports whether a result of the given shape is one run of the first input's values, and where that starts.
func (a Arrange) Run(shape []int) (offset int, ok bool) {
	if len(a.Segments) != 1 || a.Segments[0].Length != shape[a.Axis] || size(shape[:a.Axis]) != 1 {
		return 0, false
	}
	return a.Segments[0].From * size(shape[a.Axis+1:]), a.Segments[0].Input == 0
}

// Reverses reports whether the op only turns the order of an axis round, given its length in the first input.
func (a Arrange) Reverses(length int) bool {
	layers := a.Layers()
	for to, s := range layers[0] {
		if s != (Segment{From: length - 1 - to, To: to, Length: 1}) {
			return false
		}
	}
	return len(layers) == 1 && len(a.Segments) == length
}

// Layers deals the segments into sets that add up to the op, each in order and without overlaps. There is at least one.
func (a Arrange) Layers() [][]Segment {
	layers := [][]Segment{nil}
	for _, s := range slices.SortedStableFunc(slices.Values(a.Segments),
		func(a, b Segment) int { return a.To - b.To }) {
		i := slices.IndexFunc(layers, func(layer []Segment) bool {
			return len(layer) == 0 || layer[len(layer)-1].To+layer[len(layer)-1].Length <= s.To
		})
		if i < 0 {
			i, layers = len(layers), append(layers, nil)
		}
		layers[i] = append(layers[i], s)
	}
	return layers
}

// Slice keeps the places from up to, but not including, to along an axis.
func (x Term) Slice(axis, from, to int) Term {
	shape := x.Shape()
	shape[axis] = to - from
	return Arranged(shape, axis, []Segment{{From: from, Length: to - from}}, x)
}

// Fitted cuts an axis to a length, or adds zeros at its end.
func (x Term) Fitted(axis, length int) Term {
	shape := x.Shape()
	if shape[axis] == length {
		return x
	}
	shape[axis] = length
	return Arranged(shape, axis, []Segment{{Length: min(length, x.Dim(axis))}}, x)
}

// Pick returns the given places along an axis of x. A negative place gives zeros.
func (x Term) Pick(axis int, places []int) Term {
	var segments []Segment
	for to, from := range places {
		if from < 0 {
			continue
		}
		last := len(segments) - 1
		if last >= 0 && places[to-1] >= 0 && places[to-1]+1 == from {
			segments[last].Length++
		} else {
			segments = append(segments, Segment{From: from, To: to, Length: 1})
		}
	}
	shape := x.Shape()
	shape[axis] = len(places)
	return Arranged(shape, axis, segments, x)
}

// Reversed returns x from its last place to its first along an axis.
func (x Term) Reversed(axis int) Term {
	places := permute.Identity(x.Dim(axis))
	slices.Reverse(places)
	return x.Pick(axis, places)
}

// Concat joins terms whose shapes differ along the axis alone.
func Concat(axis int, parts ...Term) Term {
	shape, segments := parts[0].Shape(), make([]Segment, len(parts))
	shape[axis] = 0
	for i, part := range parts {
		segments[i] = Segment{Input: i, To: shape[axis], Length: part.Dim(axis)}
		shape[axis] += part.Dim(axis)
	}
	return Arranged(shape, axis, segments, parts...)
}

// isSpread reports whether a gradient is spread over a larger array of zeros.
func isSpread(x Term) bool {
	a, ok := KindOf[Arrange](x.Node)
	_, isRun := a.Run(x.Shape())
	return ok && !isRun
}

// joinArrangements returns fewer terms with the same sum: one for all that are arranged along each axis.
func joinArrangements(terms []Term) (joined []Term) {
	byAxis := make([][]Term, len(terms[0].Shape()))
	for _, term := range terms {
		if a, _ := KindOf[Arrange](term.Node); isSpread(term) {
			byAxis[a.Axis] = append(byAxis[a.Axis], term)
		} else {
			joined = append(joined, term)
		}
	}
	for axis, alike := range byAxis {
		if len(alike) < 2 {
			joined = append(joined, alike...)
			continue
		}
		var segments []Segment
		var inputs []Term
		for _, term := range alike {
			a, _ := KindOf[Arrange](term.Node)
			for _, s := range a.Segments {
				s.Input += len(inputs)
				segments = append(segments, s)
			}
			inputs = append(inputs, Terms(peek.Inputs(term.Node)...)...)
		}
		sum := Arranged(terms[0].Shape(), axis, segments, inputs...)
		OpOf(sum.Node).Origin = OpOf(alike[0].Node).Origin
		joined = append(joined, sum)
	}
	return joined
}
