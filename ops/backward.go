package ops

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// passInputs are the inputs of a backward node: all that a Pass holds. That keeps stock ops from overwriting it first.
func passInputs(p *expr.Pass) []expr.Term {
	return append(slices.Clone(p.Inputs), p.Output, p.Upstream)
}

func passOf[T sphere.Float](in [][]T) Pass[T] {
	n := len(in) - 2
	return Pass[T]{Inputs: in[:n], Output: in[n], Upstream: in[n+1]}
}

// backwardOp lacks only its function.
func (d *Definition[T]) backwardOp(shape ...int) expr.Op {
	return expr.Op{Shape: shape, Dtype: dtypeOf[T](), Backward: true, IgnoresResult: !d.readsOutput, Sides: d.sides}
}

// derive adds the node of one input's gradient.
func (d *Definition[T]) derive(input int, p *expr.Pass) expr.Term {
	if d.onGradient != nil {
		d.onGradient()
	}
	shape, inputs := p.Inputs[input].Shape(), passInputs(p)
	var op expr.Op
	if d.JointGradients == nil {
		op = d.backwardOp(shape...)
		op.GradientOf = input
		op.Compute = expr.Typed(func(dst []T, in [][]T) error {
			d.Gradients[input](dst, passOf(in))
			return nil
		})
	} else {
		// A node has one result. So one has all the gradients for its parts, and each is a view of that.
		if p.Shared == nil {
			p.Shared = []expr.Term{expr.New(d.jointOp(p.Inputs), inputs...)}
		}
		op = expr.Op{Shape: shape, View: true, Sole: true, Offset: expr.OpOf(p.Shared[0].Node).Parts[input].Offset}
		inputs = append(slices.Clone(p.Shared), inputs...)
	}

	first := len(inputs) - len(p.Inputs) - 2
	op.Differentiable = make([]bool, len(inputs))
	for i := range p.Inputs {
		op.Differentiable[first+i] = d.differentiable(i, len(p.Inputs))
	}
	op.Differentiable[len(inputs)-1] = true
	op.Derive = d.deriveAgain(input, first)
	return expr.New(op, inputs...)
}

// jointOp starts each part on a cache line.
func (d *Definition[T]) jointOp(inputs []expr.Term) expr.Op {
	var parts []expr.Part
	end := 0
	for _, input := range inputs[:len(inputs)-d.constants] {
		parts = append(parts, expr.Part{Offset: end, Count: input.Size()})
		end += scratch.Stride[T](input.Size())
	}
	op := d.backwardOp(end)
	op.LendAddend = d.sum.lender()
	op.Parts, op.ComputeParts = parts, func(dst, in []expr.Buffer) error {
		d.JointGradients(expr.AllAs[T](dst), passOf(expr.AllAs[T](in)))
		return nil
	}
	return op
}

// deriveAgain differentiates a backward node, whose inputs from first on are those of passInputs.
// That node equals the gradient of the formula, which is made of ops that can be differentiated.
func (d *Definition[T]) deriveAgain(input, first int) func(int, *expr.Pass) expr.Term {
	if d.Formula == nil {
		return expr.OnlyOnce(d.Name)
	}
	return expr.Through(func(all []expr.Term) expr.Term {
		inputs, upstream := all[first:len(all)-2], all[len(all)-1]
		result, err := d.Formula(expr.Nodes(inputs...)...)
		switch {
		case err != nil:
			expr.Failf("cannot pass through %s, whose Formula failed: %w", d.Name, err)
		case result == nil || !hasShape(result, d.Shape...):
			expr.Failf("cannot pass through %s, whose Formula does not give the shape %v", d.Name, tensor.Shape(d.Shape))
		}
		return expr.Gradients(expr.Term{Node: result}, upstream, inputs[input])[0].OrZeros(inputs[input])
	})
}
