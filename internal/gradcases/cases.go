// Package gradcases lists a small use of every op and layer. The packages' tests
// check their gradients, and so does "sphaera gradcheck" on the user's machine.
package gradcases

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
)

// A Case builds one op or layer on random parameters. Its name starts with the op's or layer's own.
type Case struct {
	Name   string
	Define func(*graph.Scope) *graph.Node
}

// GradientFree lists what has no case.
var GradientFree = []string{
	"ops.AttentionWeights", "ops.Capture", "ops.Detach", "ops.LikeliestRotation", "ops.Noise", "ops.Scalar",
	"ops.Equal", "ops.Greater", "ops.GreaterEqual", "ops.Less", "ops.LessEqual", "ops.NotEqual",
	"the ops of package perceptron",
}

// onlyOnce lists the ops that have a gradient but no second derivative, since their slope is a
// function of the user's own.
var onlyOnce = []string{"ops.Map"}

// HasSecondDerivative is false for the ops of onlyOnce.
func (c Case) HasSecondDerivative() bool { return !slices.Contains(onlyOnce, c.Name) }

// Ops returns the cases of package ops.
func Ops() []Case {
	return slices.Concat(transformCases(), sphericalCases(), localCases(), tensorCases(), elementwiseCases(),
		reductionCases(), shapeCases(), lossCases())
}

// All returns the cases of the ops and the layers.
func All() []Case { return slices.Concat(Ops(), Layers()) }

type (
	node  = *gorgonia.Node
	shape = []int
)

// onRandom checks an op for inputs named a, b, c and so on.
func onRandom(name string, op func(in ...node) (node, error), shapes ...shape) Case {
	return Case{"ops." + name, func(s *graph.Scope) *graph.Node {
		var inputs gorgonia.Nodes
		for i, shape := range shapes {
			inputs = append(inputs, s.Param(string(rune('a'+i)), graph.Normal(1), shape...).Raw())
		}
		return s.Must(op(inputs...))
	}}
}

func unary(name string, op func(x node) (node, error), x shape) Case {
	return onRandom(name, func(in ...node) (node, error) { return op(in[0]) }, x)
}

func binary(name string, op func(x, y node) (node, error), x, y shape) Case {
	return onRandom(name, func(in ...node) (node, error) { return op(in[0], in[1]) }, x, y)
}

func ternary(name string, op func(x, y, z node) (node, error), x, y, z shape) Case {
	return onRandom(name, func(in ...node) (node, error) { return op(in[0], in[1], in[2]) }, x, y, z)
}
