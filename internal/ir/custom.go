package ir

import "github.com/sphaera/sphaera/internal/value"

// A Custom op is a user's own. It is the one kind that is code and not data. Its functions run on the CPU, and
// other back ends take its Formula.
type Custom struct {
	Forward value.Compute
	// Differentiable lists the inputs that have a gradient. It may be shorter than the inputs.
	Differentiable []bool
	// One of these three gives the gradients. The first two take the inputs of a [Gradient] op.
	Gradients []value.Compute
	Joint     func(dst, in []value.Buffer) error
	Derive    func(input int, p *Pass) Term
	// Formula may be nil.
	Formula func(in []Term) Term
	// Pointwise says that it is a plain function of each element. Nothing is known of any other but its shape.
	Pointwise bool
}

func (c Custom) takesGradient(input int) bool {
	return input < len(c.Differentiable) && c.Differentiable[input]
}

func (c Custom) derive(input int, p *Pass) Term {
	if c.Derive != nil {
		return c.Derive(input, p)
	}
	return gradientOp(input, p)
}

func (c Custom) decompose(in []Term, _ []int) Term {
	if c.Formula == nil {
		return Term{}
	}
	return c.Formula(in)
}

func (c Custom) trace(a inputAxis) int {
	if c.Pointwise {
		return a.axis
	}
	return unstated
}
