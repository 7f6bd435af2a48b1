package ir

import (
	"slices"
)

// ReducedShape returns x's shape with length 1 on the given axes, or on all if none is given.
func (x Term) ReducedShape(axes []int) []int {
	shape, seen := x.Shape(), map[int]bool{}
	if len(axes) == 0 {
		return slices.Repeat([]int{1}, len(shape))
	}
	for _, axis := range axes {
		if seen[x.Axis(axis)] {
			Failf("needs different axes of %v, got %v", x.Shape(), axes)
		}
		shape[x.Axis(axis)], seen[x.Axis(axis)] = 1, true
	}
	return shape
}

// Dropped is [Term.ReducedShape] without those axes.
func (x Term) Dropped(axes []int) (shape []int) {
	for i, n := range x.ReducedShape(axes) {
		if len(axes) > 0 && !slices.ContainsFunc(axes, func(axis int) bool { return x.Axis(axis) == i }) {
			shape = append(shape, n)
		}
	}
	return shape
}

// A Reduce op combines the values that broadcasting its shape to its input's would have repeated.
type Reduce struct {
	allInputs
	// Largest takes the largest value, or a NaN if there is one, in place of the sum.
	Largest bool
}

func (r Reduce) of(x Term, shape []int) Term {
	if x.Size() == size(shape) {
		return x.Shaped(shape)
	}
	return New(r, shape, x)
}

// derive shares the gradient equally among largest values that tie.
func (r Reduce) derive(_ int, p *Pass) Term {
	if !r.Largest {
		return p.Upstream.BroadcastTo(p.Inputs[0].Shape())
	}
	wins := p.Inputs[0].Equal(p.Output)
	return p.Upstream.Div(wins.SumTo(p.Output.Shape())).Mul(wins)
}

// SumTo adds x up to a shape that broadcasts to x's.
func (x Term) SumTo(shape []int) Term { return Reduce{}.of(x, shape) }

// SumOver adds x up along some axes, and drops them.
func (x Term) SumOver(axes ...int) Term { return x.SumTo(x.ReducedShape(axes)).Shaped(x.Dropped(axes)) }

// MeanTo is SumTo over the number of values in each sum.
func (x Term) MeanTo(shape []int) Term {
	return x.SumTo(shape).Div(x.Number(float64(x.Size() / size(shape))))
}

// MaxTo is SumTo for the largest value.
func (x Term) MaxTo(shape []int) Term { return Reduce{Largest: true}.of(x, shape) }

// Lowered returns x less its largest value in each group, and that value. Then exp cannot overflow.
// An infinite largest value counts as zero, so that a group of −∞ has a logarithm of −∞ and not NaN.
func (x Term) Lowered(shape []int) (lowered, largest Term) {
	largest = x.Detach().MaxTo(shape)
	largest = largest.Keep(largest.IsFinite())
	return x.Sub(largest), largest
}

// LogSoftmaxTo returns x − log Σ eˣ, with sums as in SumTo.
func (x Term) LogSoftmaxTo(shape []int) Term {
	lowered, _ := x.Lowered(shape)
	return lowered.Sub(lowered.Exp().SumTo(shape).Log())
}

// SoftmaxTo returns eˣ / Σ eˣ, with sums as in SumTo.
func (x Term) SoftmaxTo(shape []int) Term {
	lowered, _ := x.Lowered(shape)
	powers := lowered.Exp()
	return powers.Div(powers.SumTo(shape))
}
