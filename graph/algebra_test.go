package graph_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// modulated is the case of tools/peers/steps.py. Its input is a parameter, so that it has a gradient too.
func modulated(shape ...int) (*graph.Step[float32], graph.Array[float32]) {
	step := must(graph.Compile(graph.NewParameters[float32](1), graph.Training, func(s *graph.Scope) *graph.Node {
		x := s.Param("x", graph.Normal(0.2), shape...)
		gain, shift := s.Param("gain", graph.Normal(1), shape[0], shape[1], 1, 1), s.Param("shift", graph.Normal(1), shape[0], shape[1], 1, 1)
		centred := x.Sub(x.Over(2, 3).Keep().Mean())
		y := centred.Div(centred.Mul(centred).Over(2, 3).Keep().Mean().AddScalar(1e-5).Sqrt()).Mul(gain).Add(shift)
		return y.Mul(y.Sigmoid()).Mul(x.Tanh()).Sub(s.Input("target", shape...)).Square().Over().Mean()
	}))
	return step, graph.NewArray(testkit.Normal[float32](1, shape[0]*shape[1]*shape[2]*shape[3]), shape...)
}

func BenchmarkAlgebra(b *testing.B) {
	b.Run("B=8/C=64/64x128", func(b *testing.B) {
		step, target := modulated(8, 64, 64, 128)
		must(step.Run(target))
		for b.Loop() {
			must(step.Run(target))
		}
	})
}

func TestAChainIsOneStepForwardAndBack(t *testing.T) {
	step, target := modulated(4, 8, 32, 64)
	profile := must(step.Profile(1, target))
	require.LessOrEqual(t, len(profile), 3, profile) // the chain, and the scalars before and after it
	for _, op := range []string{"Mean", "Tanh", "∂Tanh", "∂Mean"} {
		require.Contains(t, profile[0].Op, op)
	}
}

func TestTheSlicesOfANodeShareOneBackwardPass(t *testing.T) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		x, total := s.Param("x", graph.Constant(1), 2, 50), s.Scalar(0)
		for i := range 50 {
			total = total.Add(x.Slice(1, i, i+1).Scale(float64(i)).Sum())
		}
		return total
	}))
	must(step.Run())
	for i, g := range step.Gradients()[0].Data {
		require.EqualValues(t, i%50, g)
	}
	for _, timing := range must(step.Profile(1)) {
		require.NotContains(t, timing.Op, "∂Add")
	}
}

func deep(blocks int) graph.Layer {
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		for i := range blocks {
			block := s.In(fmt.Sprint("block", i))
			x = x.Add(block.Linear("out", block.Linear("in", block.LayerNorm("norm", x), 8).GELU(), 4))
		}
		return x
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, blocks := range []int{250, 1000, 4000} {
		b.Run(fmt.Sprint("blocks=", blocks), func(b *testing.B) {
			for b.Loop() {
				must(graph.NewModel[float32](1, deep(blocks)).CompileLoss(graph.MeanSquare, []int{2, 4}, []int{2, 4}))
			}
		})
	}
}

func ExampleNode_Gradient() {
	// The Hessian of Σ x³ is diagonal, with 6x.
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		x, direction := s.Input("x", 2), s.Constant([]float64{1, 10}, 2)
		slope := x.PowScalar(3).Sum().Gradient(x)
		return slope.Mul(direction).Sum().Gradient(x)
	}))
	fmt.Println(must(step.Run(graph.NewArray([]float64{1, 2}, 2))).Data)
	// Output: [6 120]
}
