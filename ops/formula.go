package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	// A TapeMachine runs these ops on the CPU back end.
	_ "github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
)

type term = ir.Term

// formula adds an op that is written in terms of others. Its inputs must have one precision.
func formula(op string, build func(in []term) term, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula(op, 0, build, inputs...)
}

// indexedFormula is formula for an op whose last few inputs are indices, and so may be ints.
func indexedFormula(
	op string, indices int, build func(in []term) term, inputs ...*gorgonia.Node,
) (_ *gorgonia.Node, err error) {
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	dtype := byDtype(inputs[0], tensor.Float32, tensor.Float64)
	terms := ir.Terms(inputs...)
	var g *gorgonia.ExprGraph
	for i, input := range inputs {
		if input.Dtype() != dtype && (input.Dtype() != tensor.Int || i < len(inputs)-indices) {
			return nil, fmt.Errorf("%s needs %v here, but input %d is %v", op, dtype, i, input.Dtype())
		}
		if input.Graph() != nil {
			g = input.Graph()
		}
	}
	if g == nil {
		return nil, fmt.Errorf("%s needs an input that belongs to a graph", op)
	}
	for i, input := range inputs {
		if input.Graph() == nil { // a stock constant has none until it is used
			terms[i].Node = g.AddNode(input)
		}
	}

	defer ir.Catch(op, &err)
	eachNew := ir.Mark(g)
	result := build(terms)
	if result.ID() <= newest(terms) {
		result = result.Alias() // each call makes a node of its own
	}
	eachNew(func(made *ir.Op) { made.Name = op })
	return result.Node, nil
}

func newest(terms []term) (id int64) {
	for _, x := range terms {
		id = max(id, x.ID())
	}
	return id
}

func unary(op string, x *gorgonia.Node, f func(x term) term) (*gorgonia.Node, error) {
	return formula(op, func(in []term) term { return f(in[0]) }, x)
}

func binary(op string, x, y *gorgonia.Node, f func(x, y term) term) (*gorgonia.Node, error) {
	return formula(op, func(in []term) term { return f(in[0], in[1]) }, x, y)
}

// single adds one op of a kind.
func single(op string, kind ir.Kind, shape []int, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	return formula(op, func(in []term) term { return ir.New(kind, shape, in...) }, inputs...)
}
