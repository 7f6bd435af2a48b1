package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
)

func (a *adapter[T]) DiffWRT(inputs int) []bool {
	wrt := make([]bool, inputs)
	for i := range wrt {
		wrt[i] = a.differentiable(i, inputs)
	}
	return wrt
}

// DoDiff exists because a LispMachine would otherwise give zero gradients and no error.
func (a *adapter[T]) DoDiff(gorgonia.ExecutionContext, gorgonia.Nodes, *gorgonia.Node) error {
	return fmt.Errorf("%s cannot be differentiated by a LispMachine: use gorgonia.Grad and a TapeMachine", a.Name)
}

// SymDiff adds the backward nodes. All that a Pass holds is among their
// children, which keeps stock ops from overwriting it first.
func (a *adapter[T]) SymDiff(inputs gorgonia.Nodes, output, upstream *gorgonia.Node) (gorgonia.Nodes, error) {
	children := append(slices.Clone(inputs), output, upstream)
	if a.JointGradients != nil {
		return a.jointNodes(children)
	}
	gradients := make(gorgonia.Nodes, len(inputs))
	for i, gradient := range a.Gradients {
		if gradient == nil {
			continue
		}
		if a.passesUpstream && len(a.Shape) > 0 && hasShape(inputs[i], a.Shape...) {
			gradients[i] = upstream
			continue
		}
		var err error
		gradients[i], err = addNode(a.backward(inputs[i].Shape(), gradient), children)
		if err != nil {
			return nil, err
		}
	}
	return gradients, nil
}

func (a *adapter[T]) backward(shape []int, gradient GradientFunc[T]) Definition[T] {
	n := len(a.children)
	return Definition[T]{Name: "∂" + a.Name, Shape: slices.Clone(shape), Forward: func(dst []T, in [][]T) error {
		gradient(dst, Pass[T]{Inputs: in[:n], Output: in[n], Upstream: in[n+1]})
		return nil
	}}
}

// jointNodes gets round an op's single output: one node fills the buffers of
// several others, which depend on it and do nothing themselves.
func (a *adapter[T]) jointNodes(children gorgonia.Nodes) (gorgonia.Nodes, error) {
	picks := make([]*adapter[T], len(a.children)-a.constants)
	joint, err := addNode(a.backward([]int{1}, func(_ []T, p Pass[T]) {
		dst := make([][]T, len(picks))
		for i, pick := range picks {
			dst[i] = pick.buffer()
		}
		a.JointGradients(dst, p)
	}), children)
	if err != nil {
		return nil, err
	}
	gradients := make(gorgonia.Nodes, len(a.children))
	for i, input := range a.children[:len(picks)] {
		filled := Definition[T]{Name: "∂" + a.Name, Shape: slices.Clone(input.Shape()), Forward: func([]T, [][]T) error { return nil }}
		if picks[i], err = newAdapter(filled, gorgonia.Nodes{joint}); err != nil {
			return nil, err
		}
		if gradients[i], err = gorgonia.ApplyOp(picks[i], joint); err != nil {
			return nil, err
		}
	}
	return gradients, nil
}
