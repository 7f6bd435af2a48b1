package stock

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
)

// load reads a leaf that the user made, on each run, since gorgonia.Let may have given it another value.
func (t *Translator) load(leaf *gorgonia.Node) term {
	if requests(leaf) > 1 {
		ir.Failf("was made twice, and Gorgonia merged the two: give each a name, or use Scope.Constant")
	}
	dtype := t.floatType(leaf)
	kind := ir.Custom{
		Forward: func(dst value.Buffer, _ []value.Buffer) error { return fill(dst, leaf.Value(), dtype) },
		// Another back end gets the value that it has when the step is compiled.
		Formula: func([]term) term { return ir.TableIn(t.graph, dtype, valuesOf(leaf), leaf.Shape()...) },
	}
	return ir.NewIn(t.graph, ir.Op{Kind: kind, Shape: leaf.Shape(), Dtype: dtype})
}

func fill(dst value.Buffer, v gorgonia.Value, dtype tensor.Dtype) error {
	src, err := value.Read(v, dtype)
	if err == nil && src.Len() != dst.Len() {
		return fmt.Errorf("it has the shape %v, where %d values were declared", v.Shape(), dst.Len())
	}
	dst.CopyFrom(src)
	return err
}

// foreign runs an op's own Do, on copies of its inputs, so that it cannot harm the rest of the graph.
// That is how a gorgonia.Op of the user's own runs.
func (t *Translator) foreign(node *gorgonia.Node, inputs []term) term {
	given, dtype := slices.Clone(peek.Inputs(node)), t.floatType(node)
	var op ir.Custom
	op.Forward = func(dst value.Buffer, in []value.Buffer) error {
		values := make([]gorgonia.Value, len(in))
		for i, buffer := range in {
			values[i] = privateCopy(buffer, given[i], inputs[i].Dtype())
		}
		result, err := node.Op().Do(values...)
		if err != nil {
			return err
		}
		return fill(dst, result, dtype)
	}

	own, hasGradients := node.Op().(gorgonia.SDOp)
	if hasGradients && len(inputs) > 0 {
		op.Differentiable = own.DiffWRT(len(inputs))
		op.Derive = t.deriveForeign(own, given)
	}
	all := slices.Repeat([]bool{true}, len(inputs))
	switch {
	case t.deriving && !slices.Contains(op.Differentiable, true):
		op.Differentiable = all
		op.Derive = refusal("the gradient of %s, which has no second derivative: use ops.Apply, with a Formula",
			nameOf(node))
	case !hasGradients:
		op.Differentiable = all
		op.Derive = refusal("%s, which is not a gorgonia.SDOp: use ops.Apply", nameOf(node))
	}
	return ir.NewIn(t.graph, ir.Op{Kind: op, Shape: node.Shape(), Dtype: dtype}, inputs...)
}

func refusal(format, op string) func(int, *ir.Pass) term {
	return func(int, *ir.Pass) term {
		ir.Failf("cannot pass through "+format, op)
		return term{}
	}
}

// privateCopy returns the value that an op expects for one of its inputs.
func privateCopy(buffer value.Buffer, input *gorgonia.Node, dtype tensor.Dtype) gorgonia.Value {
	if input.Dtype() != tensor.Int {
		copied := value.NewBuffer(dtype, buffer.Len())
		copied.CopyFrom(buffer)
		return copied.Value(input.Shape())
	}
	var whole []int
	for _, v := range value.As[float32](buffer) {
		whole = append(whole, int(v))
	}
	for _, v := range value.As[float64](buffer) {
		whole = append(whole, int(v))
	}
	if input.IsScalar() {
		return gorgonia.NewI(whole[0])
	}
	return tensor.New(tensor.WithShape(input.Shape()...), tensor.WithBacking(whole))
}

func (t *Translator) deriveForeign(op gorgonia.SDOp, given gorgonia.Nodes) func(int, *ir.Pass) term {
	return func(input int, p *ir.Pass) term {
		if p.Shared == nil {
			inputs := ir.Nodes(p.Inputs...)
			for i, original := range given {
				if original.Dtype() == tensor.Int {
					inputs[i] = original
				}
			}
			gradients, err := op.SymDiff(inputs, p.Output.Node, p.Upstream.Node)
			if err != nil {
				ir.Failf("cannot pass through %v: %w", op, err)
			}
			p.Shared = ir.Terms(gradients...)
		}
		if input >= len(p.Shared) || p.Shared[input].Node == nil {
			ir.Failf("cannot pass through %v, which gives no gradient for its input %d", op, input)
		}
		t.deriving = true
		defer func() { t.deriving = false }()
		gradient, err := t.translate(p.Shared[input].Node)
		if err != nil {
			ir.Failf("cannot pass through %v: %w", op, err)
		}
		return gradient.Shaped(p.Inputs[input].Shape())
	}
}

// The stock ops below have no counterpart among ours.
// They run as they are, in the cases that the tests show to be right.

func (u use) asItIs() term { return u.foreign(u.node, u.in) }

func (u use) gradientAsItIs() term {
	if !u.deriving {
		ir.Failf("comes from gorgonia.Grad%s", useGradient)
	}
	return u.asItIs()
}

// sparsemax is right on the rows of a matrix.
func (u use) sparsemax() term {
	x, axis := u.in[0], field[int](u.node, "axis")
	if x.Dims() == 0 || x.Axis(axis) != x.Dims()-1 {
		ir.Failf("is right on the last axis alone: use Node.Transpose first")
	}
	rows := ir.Must(gorgonia.Sparsemax(x.Reshape(x.Size()/x.Dim(-1), x.Dim(-1)).Node))
	return u.foreign(rows.Node, ir.Terms(peek.Inputs(rows.Node)...)).Reshape(x.Shape()...)
}

// ctc has a right value.
// Its gradient is right for the sum alone, and only once it has passed back through a log-softmax.
func (u use) ctc() term {
	// Beyond a sequence's length the stock gradient is NaN, where it should be zero.
	scores, steps := u.in[0], make([]float64, u.in[0].Dim(0))
	for i := range steps {
		steps[i] = float64(i)
	}
	within := scores.Table(steps, len(steps), 1, 1).Less(u.in[2].Reshape(u.in[2].Size(), 1))
	loss := u.foreign(u.node, append([]term{scores.Keep(within)}, u.in[1:]...))
	source := peek.Inputs(u.node)[0]
	if op := ir.OpOf(source); op != nil && op.Name != "LogSoftmax" || op == nil && !isLog(source) ||
		field[gorgonia.Reduction](u.node, "reduction") != gorgonia.ReductionSum {
		kind, _ := ir.KindOf[ir.Custom](loss.Node)
		kind.Derive = refusal("%s: its gradient is right only with ReductionSum, "+
			"on the result of Node.Over(-1).LogSoftmax()", nameOf(u.node))
		ir.OpOf(loss.Node).Kind = kind
	}
	return loss
}
