package ops_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

type (
	node = *gorgonia.Node
	opFn = func(in ...node) (node, error)
)

func TestMain(m *testing.M) { testkit.SeededMain(m) }

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func random[T sphere.Float](seed uint64, shape ...int) graph.Array[T] {
	return graph.NewArray(testkit.Normal[T](seed, must(value.Size(shape))), shape...)
}

func bind[T sphere.Float](inputs ...graph.Array[T]) (nodes gorgonia.Nodes) {
	g := gorgonia.NewGraph()
	for i, input := range inputs {
		nodes = append(nodes, value.Input(g, fmt.Sprint("input ", i), input.Data, input.Shape))
	}
	return nodes
}

// run computes the nodes twice on Gorgonia's own machine, so that a stale buffer would show.
func run[T sphere.Float](nodes ...node) (values [][]T, err error) {
	for _, n := range nodes {
		_, captured, err := ops.Capture[T](n)
		if err != nil {
			return nil, err
		}
		values = append(values, captured)
	}
	machine := gorgonia.NewTapeMachine(nodes[0].Graph())
	for range 2 {
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func evaluate[T sphere.Float](t testing.TB, op opFn, inputs ...graph.Array[T]) []T {
	t.Helper()
	output, err := op(bind(inputs...)...)
	require.NoError(t, err)
	values, err := run[T](output)
	require.NoError(t, err)
	return values[0]
}

// outputAndGradients returns op's result, then the gradient of Σ result·upstream for each input.
func outputAndGradients[T sphere.Float](op opFn, upstream []T, inputs ...graph.Array[T]) [][]T {
	nodes := bind(inputs...)
	output := must(op(nodes...))
	cost := must(ops.Apply(ops.Definition[T]{
		Name:      "upstream",
		Forward:   func([]T, [][]T) error { return nil },
		Gradients: []ops.GradientFunc[T]{func(dst []T, _ ops.Pass[T]) { copy(dst, upstream) }},
	}, output))
	return must(run[T](append(gorgonia.Nodes{output}, must(gorgonia.Grad(cost, nodes...))...)...))
}
