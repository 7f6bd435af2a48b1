package ir

import (
	"slices"

	"gorgonia.org/tensor"
)

// A Lookup maps values (Outer, Length, Inner) to (Outer, Picks, Inner). Its indices are whole numbers. They have the
// latter shape, or are (Picks) if Shared.
type Lookup struct {
	firstInput
	Outer, Length, Picks, Inner int
	Shared                      bool
}

type (
	// A Gather op takes values and indices, and picks.
	Gather struct{ Lookup }
	// A Scatter op is its adjoint: it adds each picked value to its place.
	Scatter struct{ Lookup }
)

// Gathered picks along an axis of x, with indices of their own for each place on the other axes.
func (x Term) Gathered(axis int, indices Term) Term {
	return New(Gather{x.lookup(axis, indices.Dim(axis), false)}, indices.Shape(), x, indices)
}

// Taken picks the same places for all of the other axes. The shape of the indices stands in place of that axis.
func (x Term) Taken(axis int, indices Term) Term {
	shape := slices.Replace(x.Shape(), axis, axis+1, indices.Shape()...)
	return New(Gather{x.lookup(axis, indices.Size(), true)}, shape, x, indices)
}

func (x Term) lookup(axis, picks int, shared bool) Lookup {
	const exactInFloat32 = 1 << 24
	shape := x.Shape()
	if x.Dtype() == tensor.Float32 && shape[axis] > exactInFloat32 {
		Failf("can index up to %d places in float32, got %v", exactInFloat32, shape)
	}
	return Lookup{
		Outer:  size(shape[:axis]),
		Length: shape[axis],
		Picks:  picks,
		Inner:  size(shape[axis+1:]),
		Shared: shared,
	}
}

func (g Gather) derive(_ int, p *Pass) Term {
	return New(Scatter(g), p.Inputs[0].Shape(), p.Upstream, p.Inputs[1])
}

func (s Scatter) derive(_ int, p *Pass) Term {
	return New(Gather(s), p.Inputs[0].Shape(), p.Upstream, p.Inputs[1])
}

// trace marks the first axes that do not stay: that of the values if it is looked up, and else that of
// a shared list of indices.
func (l Lookup) trace(a inputAxis) int {
	if l.Outer == 1 && a.input == 0 || l.Outer > 1 && l.Shared && a.input == 1 {
		return untraced
	}
	return unstated
}
