package ops

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
)

// Scalar returns a plain number as a node, in the graph and the precision of another. It broadcasts to any shape.
func Scalar(like *gorgonia.Node, v float64) (*gorgonia.Node, error) {
	return unary("Scalar", like, func(x term) term { return x.Number(v) })
}

// Add returns x + y. Neither is overwritten.
//
// Like all elementwise ops of several inputs, it broadcasts them as NumPy does: their shapes
// line up at the last axis, and an axis that is missing or has length 1 is repeated.
func Add(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Add", x, y, term.Add) }

// Sub returns x − y.
func Sub(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Sub", x, y, term.Sub) }

// Mul returns x·y, element by element. [MatMul] is the matrix product.
func Mul(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Mul", x, y, term.Mul) }

// Div returns x/y.
func Div(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Div", x, y, term.Div) }

// Pow returns xʸ. For a fixed exponent, [PowScalar] is faster.
func Pow(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Pow", x, y, term.Pow) }

// Minimum returns the smaller of x and y. Where they tie, each gets half the gradient.
func Minimum(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("Minimum", x, y, term.Minimum)
}

// Maximum returns the larger of x and y. Where they tie, each gets half the gradient.
func Maximum(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("Maximum", x, y, term.Maximum)
}

// Scale returns x times a number.
func Scale(x *gorgonia.Node, factor float64) (*gorgonia.Node, error) {
	return unary("Scale", x, func(x term) term { return x.Scale(factor) })
}

// AddScalar returns x plus a number.
func AddScalar(x *gorgonia.Node, v float64) (*gorgonia.Node, error) {
	return unary("AddScalar", x, func(x term) term { return x.Shift(v) })
}

// PowScalar returns x to a fixed power.
func PowScalar(x *gorgonia.Node, exponent float64) (*gorgonia.Node, error) {
	return unary("PowScalar", x, func(x term) term { return x.Power(exponent) })
}

// Less is 1 where x < y, and 0 elsewhere. All comparisons are gradient-free, and only [NotEqual] holds for a NaN.
func Less(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Less", x, y, term.Less) }

// LessEqual is 1 where x ≤ y, and 0 elsewhere.
func LessEqual(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("LessEqual", x, y, term.LessEqual)
}

// Greater is 1 where x > y, and 0 elsewhere.
func Greater(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("Greater", x, y, func(x, y term) term { return y.Less(x) })
}

// GreaterEqual is 1 where x ≥ y, and 0 elsewhere.
func GreaterEqual(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("GreaterEqual", x, y, func(x, y term) term { return y.LessEqual(x) })
}

// Equal is 1 where x = y, and 0 elsewhere.
func Equal(x, y *gorgonia.Node) (*gorgonia.Node, error) { return binary("Equal", x, y, term.Equal) }

// NotEqual is 1 where x ≠ y, and 0 elsewhere. So NotEqual(x, x) finds the NaNs.
func NotEqual(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return binary("NotEqual", x, y, term.NotEqual)
}

// Where takes a where the condition is not zero, and b elsewhere. A NaN on the side
// that is not taken does not reach the result. The condition gets no gradient.
func Where(condition, a, b *gorgonia.Node) (*gorgonia.Node, error) {
	return formula("Where", func(in []term) term { return ir.Where(in[0], in[1], in[2]) }, condition, a, b)
}

// Detach returns x, and lets no gradient through.
func Detach(x *gorgonia.Node) (*gorgonia.Node, error) { return unary("Detach", x, term.Detach) }

// Gradient returns the gradient of a scalar cost with respect to x, which may be any node that it depends on.
//
// Unlike [gorgonia.Grad] it may be called many times on one graph, and its result can be differentiated in turn.
// It is an error if a stock op lies between the two, or the gradient of an op of your own that has no Formula.
func Gradient(cost, x *gorgonia.Node) (_ *gorgonia.Node, err error) {
	const op = "Gradient"
	if err := checkNodes(op, cost, x); err != nil {
		return nil, err
	}
	if cost.Dims() != 0 || cost.Dtype() != byDtype(cost, tensor.Float32, tensor.Float64) {
		return nil, fmt.Errorf("%s needs a cost that is one float, got %v of shape %v: take its Sum first",
			op, cost.Dtype(), cost.Shape())
	}
	defer ir.Catch(op, &err)
	terms := ir.Terms(cost, x)
	gradient := ir.Gradients(terms[0], terms[0].Number(1), terms[1])[0]
	if gradient.Node == nil {
		return nil, ErrNoGradient
	}
	return gradient.Node, nil
}

// ErrNoGradient is the error of [Gradient] for a node that the cost does not depend on, or only
// through gradient-free ops.
var ErrNoGradient = errors.New("no gradient reaches that node from the cost")
