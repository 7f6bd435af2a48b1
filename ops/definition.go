package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A Definition describes one use of an op by functions on row-major slices.
// Their destination starts as zeros. They must change nothing that they read, and hold on to no slice beyond the run.
// A panic in one becomes the machine's error.
//
// With neither Gradients nor JointGradients, the op is gradient-free.
type Definition[T sphere.Float] struct {
	// Name appears in errors.
	Name string
	// Shape is the result's. An empty one makes a scalar.
	Shape []int
	// Forward computes the result.
	Forward func(dst []T, inputs [][]T) error
	// Gradients has, for each input, the function that computes its gradient.
	// Only those that the graph needs are run. An input whose entry is nil or
	// missing gets no gradient, and may hold ints, which arrive converted.
	Gradients []GradientFunc[T]
	// JointGradients takes the place of Gradients when the inputs' gradients share work.
	JointGradients func(dst [][]T, p Pass[T])
	// Formula, if set, builds the same result from the ops of this package. It gives this op a second derivative, and
	// stands for it in an export and on other back ends than the CPU. Without it, those are errors that name the op.
	Formula func(inputs ...*gorgonia.Node) (*gorgonia.Node, error)
}

// A GradientFunc sets dst to the gradient of the loss with respect to one input.
type GradientFunc[T sphere.Float] func(dst []T, p Pass[T])

// A Pass is what a backward pass may read.
type Pass[T sphere.Float] struct {
	Inputs [][]T
	Output []T
	// Upstream is the gradient of the loss with respect to Output.
	Upstream []T
}

// Apply adds the op to its inputs' graph. Each call makes a node of its own.
func Apply[T sphere.Float](d Definition[T], inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	return d.apply(ir.Custom{}, inputs)
}

func (d Definition[T]) apply(kind ir.Custom, inputs gorgonia.Nodes) (_ *gorgonia.Node, err error) {
	if err := checkNodes(d.Name, inputs...); err != nil {
		return nil, err
	}
	switch {
	case d.Forward == nil:
		return nil, fmt.Errorf("%s has no Forward function", d.Name)
	case len(d.Gradients) > len(inputs):
		return nil, fmt.Errorf("%s has %d Gradients for %d inputs", d.Name, len(d.Gradients), len(inputs))
	case d.Gradients != nil && d.JointGradients != nil:
		return nil, fmt.Errorf("%s has both Gradients and JointGradients", d.Name)
	}
	d.Shape = slices.Clone(d.Shape)
	for i, input := range inputs {
		differentiable := d.JointGradients != nil || i < len(d.Gradients) && d.Gradients[i] != nil
		kind.Differentiable = append(kind.Differentiable, differentiable)
		if dtype := input.Dtype(); dtype != value.Dtype[T]() && (dtype != tensor.Int || differentiable) {
			return nil, fmt.Errorf("%s needs %v here, but input %d is %v", d.Name, value.Dtype[T](), i, dtype)
		}
	}
	defer ir.Catch(d.Name, &err)
	op := ir.Op{Kind: d.functions(kind), Shape: d.Shape, Dtype: value.Dtype[T](), Origin: ir.Origin{Name: d.Name}}
	return ir.NewIn(nil, op, ir.Terms(inputs...)...).Node, nil
}

// functions gives the kind the definition's functions, each of which finds zeros in its destination.
func (d Definition[T]) functions(kind ir.Custom) ir.Custom {
	passOf := func(in [][]T) Pass[T] {
		n := len(in) - 2
		return Pass[T]{Inputs: in[:n], Output: in[n], Upstream: in[n+1]}
	}
	kind.Forward = value.Typed(func(dst []T, in [][]T) error {
		clear(dst)
		return d.Forward(dst, in)
	})
	for _, gradient := range d.Gradients {
		kind.Gradients = append(kind.Gradients, value.Typed(func(dst []T, in [][]T) error {
			clear(dst)
			gradient(dst, passOf(in))
			return nil
		}))
	}
	if d.JointGradients != nil {
		kind.Joint = func(dst, in []value.Buffer) error {
			for _, own := range dst {
				clear(value.As[T](own))
			}
			d.JointGradients(value.AllAs[T](dst), passOf(value.AllAs[T](in)))
			return nil
		}
	}
	if d.Formula != nil {
		kind.Formula = d.checkedFormula
	}
	return kind
}

func (d Definition[T]) checkedFormula(in []term) term {
	result, err := d.Formula(ir.Nodes(in...)...)
	switch {
	case err != nil:
		ir.Failf("cannot pass through %s, whose Formula failed: %w", d.Name, err)
	case result == nil || !hasShape(result, d.Shape...):
		ir.Failf("cannot pass through %s, whose Formula does not give the shape %v", d.Name, tensor.Shape(d.Shape))
	}
	return term{Node: result}
}

// Map applies f to each element of x, in either precision. slope is f's derivative. Both are
// called from several goroutines at once. The name appears in errors. For any other op of your own, see [Apply].
func Map(x *gorgonia.Node, name string, f, slope func(float64) float64) (*gorgonia.Node, error) {
	if f == nil || slope == nil {
		return nil, fmt.Errorf("the Map %q needs a function and its slope", name)
	}
	return byDtype(x, mapEach[float32], mapEach[float64])(x, name, f, slope)
}

func mapEach[T sphere.Float](x *gorgonia.Node, name string, f, slope func(float64) float64) (*gorgonia.Node, error) {
	const cost = 8
	if err := checkNodes(name, x); err != nil {
		return nil, err
	}
	return Definition[T]{
		Name: name, Shape: x.Shape(),
		Forward: func(dst []T, in [][]T) error {
			parallel.Each(len(dst), cost, func(i int) { dst[i] = T(f(float64(in[0][i]))) })
			return nil
		},
		Gradients: []GradientFunc[T]{func(dst []T, p Pass[T]) {
			parallel.Each(len(dst), cost, func(i int) { dst[i] = p.Upstream[i] * T(slope(float64(p.Inputs[0][i]))) })
		}},
	}.apply(ir.Custom{Pointwise: true}, gorgonia.Nodes{x})
}

// Capture adds a gradient-free node that copies x into the returned slice on
// every run. Unlike [gorgonia.Read], it can be applied to one node twice.
func Capture[T sphere.Float](x *gorgonia.Node) (*gorgonia.Node, []T, error) {
	const op = "Capture"
	if err := checkNodes(op, x); err != nil {
		return nil, nil, err
	}
	captured := make([]T, product(x.Shape()))
	node, err := Apply(Definition[T]{Name: op, Forward: func(_ []T, in [][]T) error {
		copy(captured, in[0])
		return nil
	}}, x)
	return node, captured, err
}
