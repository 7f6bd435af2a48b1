package expr

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/fused"
)

// Kept returns x's shape with length 1 on the given axes, or on all if none is given.
func (x Term) Kept(axes []int) []int {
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

// Dropped is [Term.Kept] without those axes.
func (x Term) Dropped(axes []int) (shape []int) {
	for i, n := range x.Kept(axes) {
		if len(axes) > 0 && !slices.ContainsFunc(axes, func(axis int) bool { return x.Axis(axis) == i }) {
			shape = append(shape, n)
		}
	}
	return shape
}

// reduced takes a shape that broadcasts to x's.
func (x Term) reduced(kind fused.Kind, shape []int, derive func(int, *Pass) Term) Term {
	if x.Size() == size(shape) {
		return x.Shaped(shape)
	}
	shape = slices.Clone(shape)
	return New(Op{Name: "Sum", Shape: shape, Fusable: &fused.Instruction{Kind: kind, Shape: shape}, Differentiable: All(1), Derive: derive}, x)
}

// SumTo adds up the values that broadcasting the given shape to x's would have repeated.
func (x Term) SumTo(shape []int) Term {
	return x.reduced(fused.Sum, shape, func(_ int, p *Pass) Term { return p.Upstream.BroadcastTo(p.Inputs[0].Shape()) })
}

// MeanTo is SumTo over the number of values in each sum.
func (x Term) MeanTo(shape []int) Term {
	return x.SumTo(shape).Div(x.Number(float64(x.Size() / size(shape))))
}

// MaxTo is SumTo for the largest value. Values that tie share its gradient equally.
func (x Term) MaxTo(shape []int) Term {
	return x.reduced(fused.Max, shape, func(_ int, p *Pass) Term {
		wins := p.Inputs[0].Equal(p.Output)
		return p.Upstream.Div(wins.SumTo(p.Output.Shape())).Mul(wins)
	})
}

// Lowered returns x less its largest value in each group, and that value. Then exp cannot overflow.
// An infinite largest value counts as zero, so that a group of −∞ has a logarithm of −∞ and not NaN.
func (x Term) Lowered(shape []int) (lowered, largest Term) {
	largest = x.Detach().MaxTo(shape)
	largest = largest.Keep(largest.Abs().Less(x.Number(math.Inf(1))))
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
