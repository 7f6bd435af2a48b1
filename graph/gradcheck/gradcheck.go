// Package gradcheck compares the gradients of any Gorgonia graph, op or layer
// with central differences, and reports the worst element.
//
// An output that is not a scalar is weighted by seeded random numbers and
// summed. An element's error is |analytic − numeric|, relative to the largest
// gradient of the same input. A difference within the output's rounding passes.
//
// A wrong gradient is a [Report] that has not passed. An error means that no
// check could be made.
package gradcheck

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// Graph checks output's gradient with respect to the input nodes wrt, at the
// values bound to the graph's inputs. It works on a copy, so the graph may
// already have been differentiated, and still can be afterwards.
func Graph(output *gorgonia.Node, wrt gorgonia.Nodes, settings Settings) (Report, error) {
	report, err := checkGraph(output, wrt, settings)
	if err != nil {
		return Report{}, fmt.Errorf("gradcheck: %w", err)
	}
	return report, nil
}

func checkGraph(output *gorgonia.Node, wrt gorgonia.Nodes, settings Settings) (_ Report, err error) {
	defer ir.Recover(&err)
	if output == nil || len(wrt) == 0 || slices.Contains(wrt, nil) {
		return Report{}, errors.New("need an output and at least one input, and none may be nil")
	}
	switch output.Dtype() {
	case tensor.Float32:
		return checkCopy[float32](output, wrt, settings)
	case tensor.Float64:
		return checkCopy[float64](output, wrt, settings)
	}
	return Report{}, fmt.Errorf("the output is %v, not float32 or float64", output.Dtype())
}

func checkCopy[T sphere.Float](output *gorgonia.Node, wrt gorgonia.Nodes, settings Settings) (Report, error) {
	return check(func(rng *rand.Rand) (*subject[T], error) {
		return replicate[T](output, wrt, settings, rng)
	}, wrt, settings)
}

// Op checks the gradient of op with respect to each of its inputs, at the given
// values. The report calls them "input 0", "input 1" and so on.
func Op[T sphere.Float](
	op func(inputs ...*gorgonia.Node) (*gorgonia.Node, error), settings Settings, inputs ...graph.Array[T],
) (_ Report, err error) {
	defer ir.Recover(&err)
	if op == nil {
		return Report{}, errors.New("gradcheck: the op is nil")
	}
	g := gorgonia.NewGraph()
	var nodes gorgonia.Nodes
	for i, input := range inputs {
		if err := input.Validate(); err != nil {
			return Report{}, fmt.Errorf("gradcheck: input %d: %w", i, err)
		}
		nodes = append(nodes, value.Input(g, fmt.Sprint("input ", i), input.Data, input.Shape))
	}
	output, err := op(nodes...)
	if err != nil {
		return Report{}, fmt.Errorf("gradcheck: %w", err)
	}
	return Graph(output, nodes, settings)
}

// Layer checks what define builds, in training mode, with respect to every
// trainable parameter that it uses, and as package graph runs it. Make its input a Param to check that too.
func Layer[T sphere.Float](
	parameters *graph.Parameters[T], define func(*graph.Scope) *graph.Node, settings Settings,
) (Report, error) {
	if define == nil {
		return Report{}, errors.New("gradcheck: Layer needs a function")
	}
	var output *gorgonia.Node
	step, err := graph.Compile(parameters, graph.Training, func(s *graph.Scope) *graph.Node {
		result := define(s)
		output = result.Raw()
		return result.Sum()
	})
	if err != nil {
		return Report{}, fmt.Errorf("gradcheck: %w", err)
	}
	var wrt gorgonia.Nodes
	for _, gradient := range step.Gradients() {
		wrt = append(wrt, output.Graph().ByName(gradient.Parameter.Name)...)
	}
	if len(wrt) == 0 {
		return Report{}, errors.New("gradcheck: the layer has no parameter to train")
	}
	report, err := check(func(rng *rand.Rand) (s *subject[T], err error) {
		defer ir.Recover(&err)
		s = &subject[T]{leaves: map[*gorgonia.Node]leaf[T]{}, wrt: wrt}
		for _, node := range ir.Ancestors(nil, append(gorgonia.Nodes{output}, wrt...)...) {
			if node.Op() == nil && err == nil {
				s.leaves[node], err = leafOf[T](node)
			}
		}
		if err != nil {
			return nil, err
		}
		return s, s.prepare(fusing[T]{}, output, settings, rng)
	}, wrt, settings)
	if err != nil {
		return Report{}, fmt.Errorf("gradcheck: %w", err)
	}
	return report, nil
}
