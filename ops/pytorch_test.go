package ops_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

type (
	tensorNode = *graph.Node
	algebra    = func(x ...tensorNode) tensorNode
)

func one(f func(tensorNode) tensorNode) algebra {
	return func(x ...tensorNode) tensorNode { return f(x[0]) }
}

func two(f func(_, _ tensorNode) tensorNode) algebra {
	return func(x ...tensorNode) tensorNode { return f(x[0], x[1]) }
}

func einsum(equation string) algebra {
	return func(x ...tensorNode) tensorNode { return graph.Einsum(equation, x...) }
}

// pytorchCases are those of tools/peers/algebra.py.
func pytorchCases() map[string]algebra {
	grid, classes := sphere.Gauss(4, 6), []float64{0.5, 3, 1}
	fieldLoss := func(of func(graph.Weighting) graph.Loss) algebra {
		return func(x ...tensorNode) tensorNode {
			return of(graph.Weighting{Mask: x[2], Grid: grid, Channels: []float64{1, 0.5, 2}})(x[0], x[1])
		}
	}
	groupNorm := func(groups int, grid sphere.Grid) algebra {
		return func(x ...tensorNode) tensorNode {
			return x[0].Scope().Must(ops.GroupNorm(x[0].Raw(), x[1].Raw(), x[2].Raw(), groups, grid))
		}
	}
	return map[string]algebra{
		"Add": two(tensorNode.Add), "Sub": two(tensorNode.Sub), "Mul": two(tensorNode.Mul), "Div": two(tensorNode.Div), "Pow": two(tensorNode.Pow),
		"Minimum": two(tensorNode.Minimum), "Maximum": two(tensorNode.Maximum), "MatMul": two(tensorNode.MatMul),
		"Exp": one(tensorNode.Exp), "Log": one(tensorNode.Log), "Sqrt": one(tensorNode.Sqrt), "InverseSqrt": one(tensorNode.InverseSqrt),
		"Square": one(tensorNode.Square), "Abs": one(tensorNode.Abs), "Sin": one(tensorNode.Sin), "Cos": one(tensorNode.Cos),
		"Tanh": one(tensorNode.Tanh), "Sigmoid": one(tensorNode.Sigmoid), "Softplus": one(tensorNode.Softplus),
		"ReLU": one(tensorNode.ReLU), "SiLU": one(tensorNode.SiLU), "GELU": one(tensorNode.GELU),
		"comparisons": two(func(x, y tensorNode) tensorNode {
			sum := x.Less(y)
			for i, holds := range []tensorNode{x.LessEqual(y), x.Greater(y), x.GreaterEqual(y), x.Equal(y), x.NotEqual(y)} {
				sum = sum.Add(holds.Scale(float64(int(2) << i)))
			}
			return x.Mul(sum)
		}),
		"Where": func(x ...tensorNode) tensorNode { return graph.Where(x[0], x[1], x[2]) },
		"numbers": one(func(x tensorNode) tensorNode {
			sum := x.Scope().Scalar(1).Sub(x).Scale(2).AddScalar(0.5)
			for _, exponent := range []float64{2, 3, 4, -1, -2, 0.5, -0.5, 1.7, 0, 1} {
				sum = sum.Add(x.PowScalar(exponent))
			}
			return sum
		}),
		"powers at zero": one(func(x tensorNode) tensorNode { return x.PowScalar(5).Add(x.PowScalar(0)) }),
		"LeakyReLU":      one(func(x tensorNode) tensorNode { return x.LeakyReLU(0.2) }),
		"Clamp":          one(func(x tensorNode) tensorNode { return x.Clamp(-1, 1) }),
		"Detach":         one(func(x tensorNode) tensorNode { return x.Mul(x.Detach().Exp()) }),
		"Sum":            one(func(x tensorNode) tensorNode { return x.Over(0, -1).Keep().Sum() }),
		"Mean":           one(func(x tensorNode) tensorNode { return x.Over(2, 3).Mean() }),
		"Max":            one(func(x tensorNode) tensorNode { return x.Over(0, 2).Max() }),
		"Min":            one(func(x tensorNode) tensorNode { return x.Over(-2).Keep().Min() }),
		"Variance":       one(func(x tensorNode) tensorNode { return x.Over(1, 3).Variance(1).Add(x.Over(1, 3).Variance(0).Square()) }),
		"LogSumExp":      one(func(x tensorNode) tensorNode { return x.Over(0, 2).LogSumExp() }),
		"Softmax":        one(func(x tensorNode) tensorNode { return x.Over(1, 2).Softmax() }),
		"LogSoftmax":     one(func(x tensorNode) tensorNode { return x.Over(-3).LogSoftmax() }),

		"MatMul of vectors": func(x ...tensorNode) tensorNode { return x[0].MatMul(x[1]).MatMul(x[2]) },
		"Einsum":            einsum("bhqd,bhkd->bhqk"), "Einsum of three": einsum("...i,oij,...j->...o"), "Einsum of a diagonal": einsum("iji,kj"),
		"Stack":  two(func(x, y tensorNode) tensorNode { return graph.Stack(-2, x, y, x) }),
		"Concat": two(func(x, y tensorNode) tensorNode { return graph.Concat(-2, x, y, x) }),
		"Split": one(func(x tensorNode) tensorNode {
			parts := x.Split(-1, 1, 3, 1)
			return parts[0].Mul(parts[1]).Add(parts[2])
		}),
		"overlapping slices": one(func(x tensorNode) tensorNode {
			return x.Slice(1, 1, 5).Mul(x.Slice(-1, 0, 4)).Add(x.Slice(0, 0, 1).Slice(1, 0, 4))
		}),
		"Pad": one(func(x tensorNode) tensorNode {
			return graph.Concat(0, x.Pad(-1, 2, 1, ops.PadZeros), x.Pad(-1, 2, 1, ops.PadWrap), x.Pad(-1, 2, 1, ops.PadEdge), x.Pad(-1, 2, 1, ops.PadReflect))
		}),
		"Roll":        one(func(x tensorNode) tensorNode { return x.Roll(1, -7).Flip(-1) }),
		"Transpose":   one(func(x tensorNode) tensorNode { return x.Transpose(3, 0, -2, 1).Unsqueeze(-1) }),
		"BroadcastTo": one(func(x tensorNode) tensorNode { return x.BroadcastTo(2, 3, 4) }),
		"Gather":      two(func(x, indices tensorNode) tensorNode { return x.Gather(1, indices) }),
		"Take":        two(func(x, indices tensorNode) tensorNode { return x.Take(-2, indices) }),

		"RMSNorm":   two(func(x, gain tensorNode) tensorNode { return x.Scope().Must(ops.RMSNorm(x.Raw(), gain.Raw())) }),
		"GroupNorm": groupNorm(2, sphere.Grid{}), "GroupNorm by area": groupNorm(2, grid),
		"InstanceNorm by area": func(x ...tensorNode) tensorNode {
			return x[0].Scope().Must(ops.InstanceNorm(x[0].Raw(), x[1].Raw(), x[2].Raw(), grid))
		},
		"L1":                              fieldLoss(func(w graph.Weighting) graph.Loss { return w.L1 }),
		"MeanSquare":                      fieldLoss(func(w graph.Weighting) graph.Loss { return w.MeanSquare }),
		"Huber":                           fieldLoss(func(w graph.Weighting) graph.Loss { return w.Huber(0.7) }),
		"BinaryCrossEntropy":              func(x ...tensorNode) tensorNode { return graph.Weighting{Weights: x[2]}.BinaryCrossEntropy(x[0], x[1]) },
		"BinaryCrossEntropy with classes": two(graph.Weighting{Classes: classes[:2]}.BinaryCrossEntropy),
		"CrossEntropy": func(x ...tensorNode) tensorNode {
			return graph.Weighting{Mask: x[2], Classes: classes}.CrossEntropy(x[0], x[1])
		},
		"FieldCrossEntropy": func(x ...tensorNode) tensorNode {
			return graph.Weighting{Mask: x[2], Grid: grid, Classes: classes}.FieldCrossEntropy(x[0], x[1])
		},
		"CRPS":     two(graph.Weighting{}.CRPS),
		"FairCRPS": func(x ...tensorNode) tensorNode { return graph.Weighting{Mask: x[2], Grid: grid}.FairCRPS(x[0], x[1]) },
	}
}

func TestAlgebraMatchesPyTorch(t *testing.T) {
	testkit.EachLevel(t, matchesPyTorch[float32], matchesPyTorch[float64])
}

func matchesPyTorch[T sphere.Float](t *testing.T) {
	reference, cases := testkit.Reference(t, "algebra"), pytorchCases()
	for key := range reference {
		name, _, _ := strings.Cut(key, ".")
		require.Contains(t, cases, name)
	}
	for name, f := range cases {
		step, err := graph.NewNamedModel[T](1, func(s *graph.Scope, _ graph.Named) graph.Named {
			constant := func(key string) tensorNode { return s.Constant(reference[name+key].Data, reference[name+key].Shape...) }
			var inputs []tensorNode
			for i := 0; reference[fmt.Sprint(name, ".x", i)].Data != nil; i++ {
				inputs = append(inputs, constant(fmt.Sprint(".x", i)))
			}
			results, penalty := graph.Named{"y": f(inputs...)}, s.Scalar(0)
			cost := results["y"].Mul(constant(".upstream")).Sum()
			for i, x := range inputs {
				if key := fmt.Sprint("g", i); reference[name+"."+key].Data != nil {
					results[key] = cost.Gradient(x)
					penalty = penalty.Add(results[key].Square().Sum())
				}
			}
			for i, x := range inputs {
				if results[fmt.Sprint("g", i)] != nil {
					results[fmt.Sprint("h", i)] = penalty.Gradient(x)
				}
			}
			return results
		}).Compile(nil)
		require.NoError(t, err, name)
		must(step.Run())
		for key, got := range step.Outputs() {
			want := reference[name+"."+key]
			require.Equal(t, fmt.Sprint(want.Shape), fmt.Sprint(got.Shape), name+"."+key)
			if key[0] == 'h' { // a second derivative may vanish, and then has no scale of its own
				want.Data, got.Data = append(want.Data, 1), append(got.Data, 1)
			}
			testkit.Close(t, want.Data, got.Data, testkit.Tolerance[T](1e-4, 1e-10), name, key)
		}
	}
}
