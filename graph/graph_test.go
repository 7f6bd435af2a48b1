package graph_test

import (
	"fmt"
	"log"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
)

func perceptron(s *graph.Scope, x *graph.Node) *graph.Node {
	return s.Linear("out", s.BatchNorm("norm", s.Linear("hidden", x, 4)).GELU(), 2)
}

func TestParametersDependOnSeedAndNameAlone(t *testing.T) {
	start := func(seed uint64, names ...string) []float64 {
		parameters := graph.NewParameters[float64](seed)
		_, err := graph.Compile(parameters, graph.Evaluation, func(s *graph.Scope) (last *graph.Node) {
			for _, name := range names {
				last = s.In("block").Param(name, graph.Normal(1), 3)
			}
			return last
		})
		require.NoError(t, err)
		return parameters.Get("block." + names[len(names)-1]).Data
	}
	require.Equal(t, start(1, "a"), start(1, "b", "a"))
	require.NotEqual(t, start(1, "a"), start(2, "a"))
	require.NotEqual(t, start(1, "a"), start(1, "b"))
}

func TestGradientsAreFreshAndSeparate(t *testing.T) {
	step, err := graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		a, b := s.Param("a", graph.Constant(1), 2), s.Param("b", graph.Constant(2), 2)
		sum := s.Must(gorgonia.Add(a.Raw(), b.Raw())) // Gorgonia gives both one gradient node.
		tied := s.Shared().Param("a", nil, 2)
		return s.Must(gorgonia.HadamardProd(sum.Raw(), s.Input("x", 2).Raw())).Add(tied).Sum()
	})
	require.NoError(t, err)
	for range 3 {
		x := []float64{3, 4}
		loss, err := step.Run(graph.NewArray(x, 2))
		require.NoError(t, err)
		require.Equal(t, []float64{23}, loss.Data)
		require.Equal(t, []float64{3, 4}, x)
		require.Equal(t, []float64{4, 5}, step.Gradients()[0].Data)
		clear(step.Gradients()[0].Data)
		require.Equal(t, []float64{3, 4}, step.Gradients()[1].Data)
	}
}

func TestPredictTakesAnyNumberOfSamplesFromManyGoroutines(t *testing.T) {
	model, x := graph.NewModel[float64](1, perceptron), testkit.Normal[float64](1, 75*3)
	all, err := model.Predict(graph.NewArray(x, 75, 3))
	require.NoError(t, err)
	require.Equal(t, []int{75, 2}, all.Shape)
	require.Equal(t, 3*4+4+2*4+4*2+2, model.Parameters().Count())
	var callers sync.WaitGroup
	for i := range 75 {
		callers.Go(func() {
			one, err := model.Predict(graph.NewArray(x[3*i:3*i+3], 1, 3))
			if assert.NoError(t, err) {
				assert.InDeltaSlice(t, all.Data[2*i:2*i+2], one.Data, 1e-14)
			}
		})
	}
	callers.Wait()
}

func TestBuildErrors(t *testing.T) {
	var kept *graph.Node
	for _, c := range []struct {
		want   string
		define func(s *graph.Scope, x *graph.Node) *graph.Node
	}{
		{"Add needs shapes that broadcast together, got (2, 3) and (2, 4)",
			func(s *graph.Scope, x *graph.Node) *graph.Node { kept = x; return x.Add(s.Linear("a", x, 4)) }},
		{"block.mix: DegreeMix needs", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.In("block").DegreeMix("mix", x.Reshape(1, 2, 3), 4)
		}},
		{`parameter "a.weight" is asked for twice`, func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("a", s.Linear("a", x, 3), 3) }},
		{"(0, 3) has an axis that is not positive", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("a", x, 0) }},
		{"more than the limit", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("a", x, math.MaxInt) }},
		{"a: the input is nil", func(s *graph.Scope, _ *graph.Node) *graph.Node { return s.Linear("a", nil, 1) }},
		{"a loss must be a scalar, got shape (2, 1)", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("a", x, 1) }},
		{"no parameter to train", func(_ *graph.Scope, x *graph.Node) *graph.Node { return x.Sum() }},
		{`no gradient reaches parameter "idle"`, func(s *graph.Scope, x *graph.Node) *graph.Node {
			s.Param("idle", graph.Constant(0), 1)
			return s.Linear("a", x, 1).Sum()
		}},
		{"returned nil", func(*graph.Scope, *graph.Node) *graph.Node { return nil }},
		{"another build", func(*graph.Scope, *graph.Node) *graph.Node { return kept }},
		{"panic: mine", func(*graph.Scope, *graph.Node) *graph.Node { panic("mine") }},
	} {
		_, err := graph.Compile(graph.NewParameters[float32](1), graph.Training, func(s *graph.Scope) *graph.Node {
			return c.define(s, s.Input("x", 2, 3))
		})
		require.ErrorContains(t, err, c.want)
	}
}

func TestRunErrors(t *testing.T) {
	model := graph.NewModel[float32](1, perceptron)
	step, err := model.CompileLoss(graph.CrossEntropy, []int{2, 3}, []int{2})
	require.NoError(t, err)
	x, failure := graph.NewArray(make([]float32, 6), 2, 3), func(_ graph.Array[float32], err error) error { return err }
	require.EqualError(t, failure(step.Run(x)), "graph: the step takes 2 inputs, got 1")
	require.EqualError(t, failure(step.Run(x, x)), `graph: input "target" has shape (2), got (2, 3)`)
	require.EqualError(t, failure(step.Run(x, graph.NewArray([]float32{0, 5}, 2))),
		"graph: CrossEntropy: label 1 of the batch is 5, not a whole number from 0 to 1")
	require.NoError(t, failure(step.Run(x, graph.NewArray([]float32{0, 1}, 2))))

	require.ErrorContains(t, failure(model.Predict(graph.NewArray(x.Data, 2, 4))), "shape (2, 4) needs 8 values, got 6")
	require.ErrorContains(t, failure(model.Predict(graph.NewArray(x.Data, 3, 2))), `"hidden.weight" has shape (4, 3), not (4, 2)`)
	require.ErrorContains(t, failure(model.Predict(graph.Array[float32]{})), "needs a first axis")
	pooling := graph.NewModel[float32](1, func(_ *graph.Scope, x *graph.Node) *graph.Node { return x.Mean(0) })
	require.ErrorContains(t, failure(pooling.Predict(x)), "must keep the batch axis")
}

// The gradient of Σ (w + x)² with a stock Gorgonia op in the middle.
func ExampleCompile() {
	step, err := graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		sum := s.Param("w", graph.Constant(1), 3).Add(s.Input("x", 3))
		return s.Must(gorgonia.Square(sum.Raw())).Sum()
	})
	if err != nil {
		log.Fatal(err)
	}
	loss, err := step.Run(graph.NewArray([]float64{0, 1, 2}, 3))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loss.Data, step.Gradients()[0].Data)
	// Output: [14] [2 4 6]
}
