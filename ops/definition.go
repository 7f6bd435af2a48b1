package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/layout"
	"github.com/sphaera/sphaera/internal/scratch"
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
	// Formula, if set, builds the same result from ops that have second derivatives, and so gives this op
	// one. It is used only where a gradient is differentiated again. Without it, that is an error.
	Formula func(inputs ...*gorgonia.Node) (*gorgonia.Node, error)

	// constants is the number of last inputs that JointGradients leaves out.
	constants int
	// onGradient, if set, is called when a gradient is added to the graph. Until then the op need keep nothing for one.
	onGradient func()
	// kept is what Forward leaves for the gradients. readsOutput says that those also read Pass.Output, whose memory is otherwise free to be used again.
	kept        []kept[T]
	readsOutput bool
	// once keeps the op from being computed again, as in a graph.Scope.Recompute.
	once bool
	// foreign and along are those of expr.Op.
	foreign bool
	along   [][]int
	// products, if set, is the op's own kernels, which a graph may tell to use bfloat16.
	products *kernel.Set[T]
	// sides, if set, lets a graph hand the op its first input or its result with the channels last.
	sides *layout.Sides
	// sum, if set, says that Forward can add to its result, and JointGradients to the gradient of the first input.
	sum *foldedSum[T]
}

// kept asks for a slice to be pointed at so many values before each pass of an op. The forward pass finds anything there.
type kept[T sphere.Float] struct {
	slice *[]T
	size  int
}

func (d *Definition[T]) keptMemory() *expr.Kept {
	if d.kept == nil {
		return nil
	}
	offsets := []int{0}
	for i, k := range d.kept {
		offsets = append(offsets, offsets[i]+scratch.Stride[T](k.size))
	}
	return &expr.Kept{Size: offsets[len(d.kept)], Lend: func(memory expr.Buffer) {
		for i, k := range d.kept {
			if *k.slice = nil; memory.Len() > 0 {
				*k.slice = expr.As[T](memory.Part(offsets[i], k.size))
			}
		}
	}}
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
	// Nothing is known of what these functions read, write or remember, so nothing is taken for granted.
	d.readsOutput, d.once, d.foreign = true, true, true
	if forward := d.Forward; forward != nil {
		d.Forward = func(dst []T, inputs [][]T) error {
			clear(dst)
			return forward(dst, inputs)
		}
	}
	if joint := d.JointGradients; joint != nil {
		d.JointGradients = func(dst [][]T, p Pass[T]) {
			for _, own := range dst {
				clear(own)
			}
			joint(dst, p)
		}
	}
	d.Gradients = slices.Clone(d.Gradients)
	for i, gradient := range d.Gradients {
		if gradient != nil {
			d.Gradients[i] = func(dst []T, p Pass[T]) {
				clear(dst)
				gradient(dst, p)
			}
		}
	}
	return define(d, inputs...)
}

// define is Apply for the ops of this package, which fill all of their destinations and keep only what they declare.
func define[T sphere.Float](d Definition[T], inputs ...*gorgonia.Node) (_ *gorgonia.Node, err error) {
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
	op := expr.Op{
		Name: d.Name, Shape: d.Shape, Dtype: dtypeOf[T](), Compute: expr.Typed(d.Forward), Derive: d.derive,
		Kept: d.keptMemory(), Once: d.once, Sides: d.sides, LendAddend: d.sum.lender(),
		Foreign: d.foreign, Along: d.along,
	}
	if d.products != nil {
		op.UseBFloat16 = d.products.UseBFloat16
	}
	for i, input := range inputs {
		op.Differentiable = append(op.Differentiable, d.differentiable(i, len(inputs)))
		if dtype := input.Dtype(); dtype != value.Dtype[T]() && (dtype != tensor.Int || d.differentiable(i, len(inputs))) {
			return nil, fmt.Errorf("%s needs %v here, but input %d is %v", d.Name, value.Dtype[T](), i, dtype)
		}
	}
	defer expr.Catch(d.Name, &err)
	return expr.New(op, expr.Terms(inputs...)...).Node, nil
}

func (d *Definition[T]) differentiable(input, inputs int) bool {
	return d.JointGradients != nil && input < inputs-d.constants || input < len(d.Gradients) && d.Gradients[input] != nil
}
