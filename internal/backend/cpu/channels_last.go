package cpu

import (
	"slices"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
)

// A family is arrays that must all lie in the same order: a value and its gradient, or all that an elementwise step
// touches. It has its channels last if an op offers that, and every step that touches it agrees. So no step is
// needed to convert an array.
type family struct {
	// merged is set once the family has become part of another.
	merged *family
	offer  layout.Layout
	// plain rules out any layout, and fieldsOnly that of coefficients.
	plain, fieldsOnly bool
}

func (f *family) channelsLast() bool {
	return f.offer != layout.Layout{} && !f.plain && (!f.fieldsOnly || !f.offer.IsCoefficients())
}

// absorb adds the demands of another family.
func (f *family) absorb(other family) {
	var none layout.Layout
	if f.offer == none {
		f.offer = other.offer
	}
	f.plain = f.plain || other.plain || other.offer != none && other.offer != f.offer
	f.fieldsOnly = f.fieldsOnly || other.fieldsOnly
}

type families map[*array]*family

func (all families) of(a *array) *family {
	if all[a] == nil {
		all[a] = &family{plain: a.lasts}
	}
	root := all[a]
	for root.merged != nil {
		root = root.merged
	}
	all[a] = root
	return root
}

// join makes one family of the places, which also meets the given demands.
func (all families) join(demands family, places ...place) {
	for _, p := range places {
		first, own := all.of(places[0].array), all.of(p.array)
		if own != first {
			first.absorb(*own)
			own.merged = first
		}
		first.absorb(demands)
		first.plain = first.plain || p.length != p.count
	}
}

func (all families) keepPlain(places ...place) {
	for _, p := range places {
		all.of(p.array).plain = true
	}
}

// chooseLayouts decides which arrays have their channels last, shrinks those that then need less
// memory, and tells their steps.
func chooseLayouts(steps []*step) {
	all := families{}
	for _, s := range steps {
		switch {
		case s.hasSides():
			all.addSides(s)
		case s.program != nil:
			all.addChain(s)
		default:
			all.keepPlain(slices.Concat(s.inputs, s.outputs)...)
		}
	}
	for _, s := range steps {
		for _, places := range [][]place{s.inputs, s.outputs} {
			for i, p := range places {
				if f := all.of(p.array); f.channelsLast() {
					p.count = f.offer.Size()
					places[i].length = f.offer.Size()
					p.channelsLast = true
				}
			}
		}
		if s.hasSides() {
			input, result, _ := s.placesOfSides()
			s.inputLast = all.of(input[0].array).channelsLast()
			s.resultLast = all.of(result[0].array).channelsLast()
		} else if f := all.of(s.outputs[0].array); s.program != nil && f.channelsLast() {
			flatten(s.program, f.offer.Size())
		}
	}
}

func (s *step) hasSides() bool { return s.kernel != nil && s.kernel.Sides != nil }

// placesOfSides sorts the places of a step that has sides.
func (s *step) placesOfSides() (input, result, others []place) {
	if s.nodes[0].Forward() == nil {
		return s.inputs[:1], s.outputs[:1], slices.Concat(s.inputs[1:], s.outputs[1:])
	}
	upstream := len(s.nodes[0].Inputs) - 1
	input, result = []place{s.inputs[0]}, s.inputs[upstream-1:upstream+1]
	others = slices.Concat(s.inputs[1:upstream-1], s.inputs[upstream+1:], s.outputs[1:])
	if s.gradientOf == 0 {
		return append(input, s.outputs[0]), result, others
	}
	return input, result, append(others, s.outputs[0])
}

func (all families) addSides(s *step) {
	demandsOf := func(side layout.Side) family {
		return family{offer: side.Layout, plain: side.Layout == layout.Layout{}}
	}
	input, result, others := s.placesOfSides()
	all.join(demandsOf(s.kernel.Sides.Input), input...)
	all.join(demandsOf(s.kernel.Sides.Result), result...)
	all.keepPlain(others...)
}

// addChain lets the arrays of a chain lie in any order if it treats all values alike: if it has no reduction,
// and repeats only scalars.
func (all families) addChain(s *step) {
	count, shapes := s.outputs[0].count, shapesOf(s.program)
	isScalar := func(value int) bool { return size(shapes[value]) == 1 }
	demands := family{plain: count == 1}
	for _, shape := range shapes {
		demands.plain = demands.plain || size(shape) != 1 && size(shape) != count
	}
	for _, instruction := range s.program.Instructions {
		// Coefficients have zeros that must stay zeros.
		adds := instruction.Function == kernel.Add || instruction.Function == kernel.Sub
		keepsZeros := instruction.Function == kernel.Mul || adds && !slices.ContainsFunc(instruction.Operands, isScalar)
		demands.plain = demands.plain || instruction.Kind != fused.Map
		demands.fieldsOnly = demands.fieldsOnly || !keepsZeros
	}
	var full []place
	for _, p := range slices.Concat(s.outputs, s.inputs) {
		if demands.plain || p.length == 1 {
			all.keepPlain(p)
		} else {
			full = append(full, p)
		}
	}
	all.join(demands, full...)
}

// shapesOf lists those of a program's values.
func shapesOf(program *fused.Program) [][]int {
	shapes := slices.Clone(program.Inputs)
	for _, instruction := range program.Instructions {
		shapes = append(shapes, instruction.Shape)
	}
	return shapes
}

// flatten gives one axis of that length to all values of a program but its scalars.
func flatten(program *fused.Program, length int) {
	flat := func(shape []int) []int {
		if size(shape) == 1 {
			return nil
		}
		return []int{length}
	}
	for i, shape := range program.Inputs {
		program.Inputs[i] = flat(shape)
	}
	for i, instruction := range program.Instructions {
		program.Instructions[i].Shape = flat(instruction.Shape)
	}
}
