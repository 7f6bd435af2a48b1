package gradcases

import (
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// spaced returns a parameter whose values are shuffled steps of 0.1 from the lowest on. So
// no central difference straddles a tie, nor a kink that the caller has put between two steps.
func spaced(s *graph.Scope, name string, lowest float64, shape ...int) node {
	size := 1
	for _, n := range shape {
		size *= n
	}
	var order []int
	return s.Param(name, func(rng *rand.Rand, i int) float64 {
		if i == 0 {
			order = rng.Perm(size)
		}
		return lowest + 0.1*float64(order[i])
	}, shape...).Raw()
}

func onSpaced(name string, lowest float64, op func(x node) (node, error)) Case {
	return Case{"ops." + name, func(s *graph.Scope) *graph.Node { return s.Must(op(spaced(s, "a", lowest, 2, 3, 4))) }}
}

func elementwiseCases() (cases []Case) {
	const signed, positive = -1.15, 0.55
	for _, c := range []struct {
		name   string
		lowest float64
		op     func(x node) (node, error)
	}{
		{"Exp", signed, ops.Exp}, {"Log", positive, ops.Log}, {"Sqrt", positive, ops.Sqrt},
		{"InverseSqrt", positive, ops.InverseSqrt},
		{"Square", signed, ops.Square}, {"Abs", signed, ops.Abs}, {"Sin", signed, ops.Sin}, {"Cos", signed, ops.Cos},
		{"Tanh", signed, ops.Tanh}, {"Sigmoid", signed, ops.Sigmoid}, {"Softplus", signed, ops.Softplus},
		{"ReLU", signed, ops.ReLU}, {"SiLU", signed, ops.SiLU}, {"GELU", signed, ops.GELU},
		{"LeakyReLU", signed, func(x node) (node, error) { return ops.LeakyReLU(x, 0.2) }},
		{"Clamp", signed, func(x node) (node, error) { return ops.Clamp(x, -0.5, 0.7) }},
		{"AddScalar", signed, func(x node) (node, error) { return ops.AddScalar(x, 2) }},
		{"PowScalar", positive, func(x node) (node, error) { return ops.PowScalar(x, 1.7) }},
	} {
		cases = append(cases, onSpaced(c.name, c.lowest, c.op))
	}
	broadcasting := func(name string, op func(x, y node) (node, error)) Case {
		return Case{"ops." + name, func(s *graph.Scope) *graph.Node {
			return s.Must(op(spaced(s, "a", 0.5, 2, 1, 4), spaced(s, "b", 0.75, 3, 1)))
		}}
	}
	return append(cases,
		broadcasting("Add", ops.Add), broadcasting("Sub", ops.Sub), broadcasting("Mul", ops.Mul),
		broadcasting("Div", ops.Div),
		broadcasting("Pow", ops.Pow), broadcasting("Minimum", ops.Minimum), broadcasting("Maximum", ops.Maximum),
		Case{"ops.Where", func(s *graph.Scope) *graph.Node {
			return graph.Where(s.Constant([]float64{1, 0, 1}, 3), s.Param("a", graph.Normal(1), 2, 3),
				s.Param("b", graph.Normal(1), 2, 1))
		}},
		Case{"ops.Gradient", func(s *graph.Scope) *graph.Node {
			x := s.Param("a", graph.Normal(1), 2, 3)
			return x.Mul(s.Param("b", graph.Normal(1), 3)).Tanh().Sum().Gradient(x)
		}},
	)
}

func reductionCases() []Case {
	over := func(name string, op func(x node, over ops.Over) (node, error)) Case {
		return onSpaced(name, -1.15, func(x node) (node, error) { return op(x, ops.Over{Axes: []int{0, -1}}) })
	}
	fields, channels := shape{2, 4, 3, 4}, shape{4}
	return []Case{
		over("SumOver", ops.SumOver), over("MeanOver", ops.MeanOver), over("MaxOver", ops.MaxOver),
		over("MinOver", ops.MinOver),
		over("LogSumExpOver", ops.LogSumExpOver),
		over("VarianceOver", func(x node, over ops.Over) (node, error) { return ops.VarianceOver(x, over, 1) }),
		over("SoftmaxOver", func(x node, over ops.Over) (node, error) { return ops.SoftmaxOver(x, over.Axes...) }),
		over("LogSoftmaxOver", func(x node, over ops.Over) (node, error) {
			return ops.LogSoftmaxOver(x, over.Axes...)
		}),
		binary("RMSNorm", ops.RMSNorm, fields, channels),
		ternary("InstanceNorm", func(x, gain, bias node) (node, error) {
			return ops.InstanceNorm(x, gain, bias, sphere.Gauss(3, 4))
		}, fields, channels, channels),
		ternary("GroupNorm", func(x, gain, bias node) (node, error) {
			return ops.GroupNorm(x, gain, bias, 2, sphere.Grid{})
		}, fields, channels, channels),
		binary("MatMul", ops.MatMul, shape{2, 1, 3, 4}, shape{3, 4, 2}),
		onRandom("Einsum", func(in ...node) (node, error) {
			return ops.Einsum("bji,jkk,bl->lib", in...)
		}, shape{2, 3, 4}, shape{3, 2, 2}, shape{2, 3}),
	}
}

func shapeCases() []Case {
	x := shape{2, 3, 4}
	indexed := func(name string, op func(x node, axis int, indices node) (node, error), shape ...int) Case {
		return Case{"ops." + name, func(s *graph.Scope) *graph.Node {
			indices := s.State("indices", func(rng *rand.Rand, _ int) float64 { return float64(rng.IntN(3)) }, shape...)
			return s.Must(op(s.Param("a", graph.Normal(1), x...).Raw(), 1, indices.Raw()))
		}}
	}
	return []Case{
		unary("Unsqueeze", func(x node) (node, error) { return ops.Unsqueeze(x, -2) }, x),
		unary("BroadcastTo", func(x node) (node, error) { return ops.BroadcastTo(x, 2, 3, 4) }, shape{3, 1}),
		unary("Roll", func(x node) (node, error) { return ops.Roll(x, -1, -1) }, x),
		unary("Flip", func(x node) (node, error) { return ops.Flip(x, 1) }, x),
		unary("Pad", func(x node) (node, error) { return ops.Pad(x, 1, 2, 1, ops.PadReflect) }, x),
		onRandom("ConcatAll", func(in ...node) (node, error) {
			return ops.ConcatAll(-2, in[0], in[1], in[0])
		}, x, shape{2, 1, 4}),
		onRandom("Stack", func(in ...node) (node, error) { return ops.Stack(1, in...) }, x, x),
		indexed("Gather", ops.Gather, 2, 5, 4), indexed("Take", ops.Take, 2, 2),
		{"ops.Split", func(s *graph.Scope) *graph.Node {
			parts := s.Param("a", graph.Normal(1), x...).Split(-1, 1, 2, 1)
			return parts[0].Mul(parts[1]).Add(parts[2])
		}},
	}
}

func lossCases() []Case {
	// Each loss has every kind of weight that it takes, and a target that is NaN where it is masked.
	loss := func(name string, output shape, target func(i int) float64, of func(w graph.Weighting) graph.Loss) Case {
		return Case{"ops.Weighting." + name, func(s *graph.Scope) *graph.Node {
			mask, targets := make([]float64, 12), make([]float64, 12)
			for i := range mask {
				mask[i], targets[i] = 1, target(i)
				if i%5 == 1 {
					mask[i], targets[i] = 0, math.NaN()
				}
			}
			w := graph.Weighting{
				Mask:    s.Constant(mask, 2, 3, 2),
				Weights: s.Constant([]float64{1, 3}, 2, 1, 1),
				Grid:    sphere.Gauss(3, 2),
			}
			return of(w)(s.Must(spaced(s, "a", -1.15, output...), nil), s.Constant(targets, 2, 3, 2))
		}}
	}
	same, more := shape{2, 3, 2}, shape{2, 3, 3, 2}
	between := func(i int) float64 { return 0.1 * float64(i%10) }
	return []Case{
		loss("MeanSquare", same, between, func(w graph.Weighting) graph.Loss { return w.MeanSquare }),
		loss("L1", same, between, func(w graph.Weighting) graph.Loss { return w.L1 }),
		loss("Huber", same, between, func(w graph.Weighting) graph.Loss { return w.Huber(0.8) }),
		loss("CRPS", more, between, func(w graph.Weighting) graph.Loss { return w.FairCRPS }),
		loss("Mean", same, between, func(w graph.Weighting) graph.Loss {
			return func(output, _ *graph.Node) *graph.Node { return w.Mean(output.Exp()) }
		}),
		loss("BinaryCrossEntropy", same, between, func(w graph.Weighting) graph.Loss {
			w.Classes = []float64{1, 3}
			return w.BinaryCrossEntropy
		}),
		loss("CrossEntropy", more, func(i int) float64 { return float64(i % 3) }, func(w graph.Weighting) graph.Loss {
			w.Classes = []float64{1, 3, 0.5}
			return w.FieldCrossEntropy
		}),
	}
}
