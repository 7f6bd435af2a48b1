package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

type term = expr.Term

func dtypeOf[T sphere.Float]() tensor.Dtype { return value.Dtype[T]() }

// formula adds an op that is written in terms of others. Its inputs must have one precision.
func formula(op string, build func(in []term) term, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula(op, 0, build, inputs...)
}

// indexedFormula is formula for an op whose last few inputs are indices, and so may be ints.
func indexedFormula(op string, indices int, build func(in []term) term, inputs ...*gorgonia.Node) (_ *gorgonia.Node, err error) {
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	dtype, terms := byDtype(inputs[0], tensor.Float32, tensor.Float64), expr.Terms(inputs...)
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

	defer expr.Catch(op, &err)
	eachNew := expr.Mark(g)
	result := build(terms)
	if result.ID() <= newest(terms) {
		result = result.Alias() // each call makes a node of its own
	}
	eachNew(func(made *expr.Op) { made.Name = op })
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

// asFormula suits a function on terms to [Definition.Formula].
func asFormula(build func(in []term) term) func(...*gorgonia.Node) (*gorgonia.Node, error) {
	return func(inputs ...*gorgonia.Node) (*gorgonia.Node, error) { return build(expr.Terms(inputs...)).Node, nil }
}

// checked returns x, and fails when the graph runs if one of its values is not valid. The error is the complaint, with that value.
// It also turns ints into the given dtype. It passes no gradient.
func checked(x term, dtype tensor.Dtype, valid func(v float64) bool, complaint string) term {
	compute := expr.ByDtype(dtype, checkEach[float32], checkEach[float64])(valid, complaint)
	along := [][]int{expr.Leading(x.Shape(), 0)}
	return expr.New(expr.Op{Shape: x.Shape(), Dtype: dtype, Compute: compute, Along: along}, x)
}

func checkEach[T sphere.Float](valid func(v float64) bool, complaint string) expr.Compute {
	return expr.Typed(func(dst []T, in [][]T) error {
		for _, v := range in[0] {
			if !valid(float64(v)) {
				return fmt.Errorf(complaint, v)
			}
		}
		copy(dst, in[0])
		return nil
	})
}
