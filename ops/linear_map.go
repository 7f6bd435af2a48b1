package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/layout"
	"github.com/sphaera/sphaera/sphere"
)

// A linearFunction takes one input. Its gradient is its adjoint, whose own is the function again.
type linearFunction[T sphere.Float] struct {
	// forward and adjoint are told how their own source and destination lie.
	forward, adjoint func(dst, src []T, sides *layout.Sides)
	// from and to are set if the function can take or give those layouts.
	from, to layout.Layout
	// sum is set if both directions can add to their destination.
	sum *foldedSum[T]
}

func (f linearFunction[T]) transposed() linearFunction[T] {
	return linearFunction[T]{f.adjoint, f.forward, f.to, f.from, f.sum}
}

func (f linearFunction[T]) of(x term, shape []int) term {
	sides := layout.Offer(f.from, f.to)
	return expr.New(expr.Op{
		Shape: shape, Sides: sides, LendAddend: f.sum.lender(), Differentiable: expr.All(1),
		Compute: expr.Typed(func(dst []T, in [][]T) error {
			f.forward(dst, in[0], sides)
			return nil
		}),
		Derive: func(_ int, p *expr.Pass) term { return f.transposed().of(p.Upstream, p.Inputs[0].Shape()) },
	}, x)
}

func (f linearFunction[T]) apply(op string, x *gorgonia.Node, shape []int) (*gorgonia.Node, error) {
	return unary(op, x, func(x term) term { return f.of(x, shape) })
}

// inPlainOrder returns a function that knows no other layout.
func inPlainOrder[T sphere.Float](forward, adjoint func(dst, src []T)) linearFunction[T] {
	return linearFunction[T]{
		forward: func(dst, src []T, _ *layout.Sides) { forward(dst, src) },
		adjoint: func(dst, src []T, _ *layout.Sides) { adjoint(dst, src) },
	}
}

func linearMap[T sphere.Float](op string, x *gorgonia.Node, shape []int, forward, adjoint func(dst, src []T)) (*gorgonia.Node, error) {
	return inPlainOrder(forward, adjoint).apply(op, x, shape)
}
