package ir

// This file has the kinds by which a step that sees only a part of a batch acts as it would on the whole.

// A Setting is a scalar that is zero, unless whoever runs the program binds it as an input.
type Setting struct{ gradientFree }

// A Divisor is what a weighted mean divides by. It takes the sum of the weights, and a [Setting] that stands in
// for that unless it is zero. The parts of a batch need that, if their losses are to add up to that of the whole.
type Divisor struct{ gradientFree }

// Divide returns what to divide a weighted sum by: the total of its weights, or 1 if that is zero.
func Divide(total Term) Term { return New(Divisor{}, nil, total, total.sibling(Setting{}, nil)) }

func (Divisor) decompose(in []Term, _ []int) Term {
	total, fixed := in[0].Detach(), in[1]
	return Where(fixed, fixed, Where(total, total, total.Number(1)))
}

// A Pool op replaces sums over this part of a batch by those over the whole. It is its own adjoint.
type Pool struct {
	allInputs
	// Exchange does that in place, with the other parts. It is nil if there are none.
	Exchange func(sums []float64)
}

func (k Pool) derive(_ int, p *Pass) Term { return New(k, p.Upstream.Shape(), p.Upstream) }

// An Assign op equals its first input. It gives its second, a leaf of the graph, the values of its third.
type Assign struct{ firstInput }

func (Assign) derive(_ int, p *Pass) Term { return p.Upstream }

// Assigning returns x, and makes any program that needs it change a leaf. Ops that are added later read the new values.
func (x Term) Assigning(leaf, values Term) Term {
	return New(Assign{}, x.Shape(), x, leaf, values.Shaped(leaf.Shape()))
}
