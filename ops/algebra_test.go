package ops_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// fusedResults runs f as package graph does, and returns its result, then the gradient of Σ result·upstream for each input.
func fusedResults(f algebra, upstream []float64, inputs ...graph.Array[float64]) (results []graph.Array[float64], err error) {
	step, err := graph.NewNamedModel[float64](1, func(s *graph.Scope, _ graph.Named) graph.Named {
		var nodes []tensorNode
		for _, input := range inputs {
			nodes = append(nodes, s.Constant(input.Data, input.Shape...))
		}
		named := graph.Named{"0": f(nodes...)}
		for i := 0; i < len(nodes) && upstream != nil; i++ {
			named[fmt.Sprint(i+1)] = named["0"].Mul(s.Constant(upstream, named["0"].Shape()...)).Sum().Gradient(nodes[i])
		}
		return named
	}).Compile(nil)
	if err == nil {
		_, err = step.Run()
	}
	return step.Outputs().Sorted(), err
}

// eachIndex visits every combination of places, in row-major order.
func eachIndex(shape []int, visit func(index []int)) {
	for index := make([]int, len(shape)); ; {
		visit(index)
		axis := len(shape) - 1
		for ; axis >= 0 && index[axis] == shape[axis]-1; axis-- {
			index[axis] = 0
		}
		if axis < 0 {
			return
		}
		index[axis]++
	}
}

// offsetOf lines the shape up with the end of the index, and repeats its axes of length 1.
func offsetOf(index, shape []int) (offset int) {
	for axis, n := range shape {
		offset = offset*n + index[len(index)-len(shape)+axis]%n
	}
	return offset
}

func TestBroadcastingMatchesPlainLoops(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		whole := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 7, 40}), 0, 5).Filter(func(shape []int) bool {
			return len(random[float32](1, shape[:min(len(shape), 3)]...).Data) < 2000 && !slices.Contains(shape[min(len(shape), 4):], 40)
		}).Draw(r, "shape")
		var inputs []graph.Array[float64]
		var common []int
		for i := range uint64(3) {
			shape := slices.Clone(whole[rapid.IntRange(0, len(whole)).Draw(r, "missing"):])
			common = append(slices.Repeat([]int{1}, max(0, len(shape)-len(common))), common...)
			for axis := range shape {
				if rapid.Bool().Draw(r, "repeated") {
					shape[axis] = 1
				}
				at := &common[len(common)-len(shape)+axis]
				*at = max(*at, shape[axis])
			}
			inputs = append(inputs, random[float64](i, shape...))
		}
		upstream := random[float64](9, common...).Data
		want := [][]float64{nil, make([]float64, len(inputs[0].Data)), make([]float64, len(inputs[1].Data)), make([]float64, len(inputs[2].Data))}
		eachIndex(common, func(index []int) {
			i, j, k := offsetOf(index, inputs[0].Shape), offsetOf(index, inputs[1].Shape), offsetOf(index, inputs[2].Shape)
			x, y, z, g := inputs[0].Data[i], inputs[1].Data[j], math.Exp(inputs[2].Data[k]), upstream[len(want[0])]
			want[0] = append(want[0], (x-y)*y/z+x)
			want[1][i], want[2][j], want[3][k] = want[1][i]+g*(y/z+1), want[2][j]+g*(x-2*y)/z, want[3][k]-g*(x-y)*y/z
		})
		got := must(fusedResults(func(x ...tensorNode) tensorNode { return x[0].Sub(x[1]).Mul(x[1]).Div(x[2].Exp()).Add(x[0]) }, upstream, inputs...))
		require.Equal(r, fmt.Sprint(common), fmt.Sprint(got[0].Shape))
		for i := range want {
			require.Less(r, testkit.Distance(want[i], got[i].Data), 1e-10, i)
		}
	})
}

func TestEinsumMatchesPlainLoops(t *testing.T) {
	const letters = "abcde"
	rapid.Check(t, func(r *rapid.T) {
		lengths := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 5, 9}), 5, 5).Draw(r, "lengths")
		used := slices.Repeat([]int{1}, 5)
		var subscripts []string
		var inputs []graph.Array[float64]
		for i := range rapid.Uint64Range(1, 3).Draw(r, "operands") {
			subscript, repeated := rapid.StringOfN(rapid.RuneFrom([]rune(letters)), 0, 4, -1).Draw(r, "subscript"), rapid.IntRange(0, 12).Draw(r, "repeated")
			var shape []int
			for _, letter := range subscript {
				n := lengths[letter-'a']
				if int(letter-'a') == repeated {
					n = 1
				}
				shape, used[letter-'a'] = append(shape, n), max(used[letter-'a'], n)
			}
			subscripts, inputs = append(subscripts, subscript), append(inputs, random[float64](i, shape...))
		}
		var output string
		var shape []int
		for _, letter := range rapid.Permutation([]rune(letters)).Draw(r, "order") {
			if strings.ContainsRune(strings.Join(subscripts, ""), letter) && rapid.Bool().Draw(r, "kept") {
				output, shape = output+string(letter), append(shape, used[letter-'a'])
			}
		}

		upstream := random[float64](9, shape...).Data
		want := [][]float64{make([]float64, len(upstream))}
		for _, input := range inputs {
			want = append(want, make([]float64, len(input.Data)))
		}
		eachIndex(used, func(index []int) {
			at := func(subscript string, shape []int) int {
				var own []int
				for _, letter := range subscript {
					own = append(own, index[letter-'a'])
				}
				return offsetOf(own, shape)
			}
			product := 1.0
			for i, input := range inputs {
				product *= input.Data[at(subscripts[i], input.Shape)]
			}
			want[0][at(output, shape)] += product
			for i, input := range inputs {
				place := at(subscripts[i], input.Shape)
				want[i+1][place] += upstream[at(output, shape)] * product / input.Data[place]
			}
		})
		got := must(fusedResults(einsum(strings.Join(subscripts, ", ")+" -> "+output), upstream, inputs...))
		require.Equal(r, fmt.Sprint(shape), fmt.Sprint(got[0].Shape))
		for i := range want {
			require.Less(r, testkit.Distance(want[i], got[i].Data), 1e-10, i)
		}
	})
}

func TestTransposeMatchesPlainLoops(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 17}), 1, 4).Draw(r, "shape")
		shape[rapid.IntRange(0, len(shape)-1).Draw(r, "long")] = rapid.SampledFrom([]int{1, 8, 70}).Draw(r, "length")
		order := rapid.Permutation([]int{0, 1, 2, 3}[:len(shape)]).Draw(r, "order")
		x, moved, source := random[float64](1, shape...), make([]int, len(shape)), make([]int, len(shape))
		for i, axis := range order {
			moved[i] = shape[axis]
		}
		var want []float64
		eachIndex(moved, func(index []int) {
			for i, axis := range order {
				source[axis] = index[i]
			}
			want = append(want, x.Data[offsetOf(source, shape)])
		})
		require.True(r, slices.Equal(want, evaluate(t, func(in ...node) (node, error) { return ops.Transpose(in[0], order...) }, x)))
	})
}

func TestLargeProductsAndSlicesAreSharedRightly(t *testing.T) {
	x, y := random[float64](1, 5, 70, 300), random[float64](2, 5, 90, 300)
	got := must(fusedResults(func(in ...tensorNode) tensorNode {
		rolled := in[0].Reshape(1, -1, 3).Roll(1, 11111).Roll(1, -11111).Reshape(5, 70, 300)
		return graph.Einsum("bik,bjk->bij", rolled, in[1]).Sub(in[0].Unsqueeze(2).Mul(in[1].Unsqueeze(1)).Over(-1).Sum())
	}, testkit.Normal[float64](3, 5*70*90), x, y))
	for _, zeros := range got {
		require.Less(t, testkit.Distance(make([]float64, len(zeros.Data)), zeros.Data), 1e-11)
	}
}

func TestLossesIgnoreWhatIsMasked(t *testing.T) {
	nan := math.NaN()
	mask := array([]int{1, 2}, 1, 0)
	for name, c := range map[string]struct {
		loss           func(graph.Weighting) graph.Loss
		output, target graph.Array[float64]
		want           float64
	}{
		"L1":     {func(w graph.Weighting) graph.Loss { return w.L1 }, array([]int{1, 2}, 3, nan), array([]int{1, 2}, 1, nan), 2},
		"Huber":  {func(w graph.Weighting) graph.Loss { return w.Huber(1) }, array([]int{1, 2}, 3, nan), array([]int{1, 2}, 1, nan), 1.5},
		"binary": {func(w graph.Weighting) graph.Loss { return w.BinaryCrossEntropy }, array([]int{1, 2}, -1e30, nan), array([]int{1, 2}, 1, nan), 1e30},
		"CRPS":   {func(w graph.Weighting) graph.Loss { return w.CRPS }, array([]int{1, 2, 2}, 0, nan, 2, nan), array([]int{1, 2}, 1, nan), 0.5},
		"labels": {func(w graph.Weighting) graph.Loss { return w.CrossEntropy }, array([]int{1, 2, 2}, 1e30, 0, nan, nan), array([]int{1, 2}, 1, -1), 1e30},
	} {
		loss := func(mask graph.Array[float64]) []graph.Array[float64] {
			return must(fusedResults(func(in ...tensorNode) tensorNode {
				s := in[0].Scope()
				return c.loss(graph.Weighting{Mask: s.Constant(mask.Data, 1, 2)})(in[0], s.Constant(c.target.Data, 1, 2))
			}, []float64{1}, c.output))
		}
		got := loss(mask)
		require.Equal(t, []float64{c.want}, got[0].Data, name)
		for i, v := range c.output.Data {
			require.Equal(t, math.IsNaN(v), got[1].Data[i] == 0, name)
			require.False(t, math.IsNaN(got[1].Data[i]), name)
		}
		require.Equal(t, []float64{0}, loss(array([]int{1, 2}, 0, 0))[0].Data, name)
	}
}

func TestAlgebraErrorsSayWhatIsWrong(t *testing.T) {
	for want, f := range map[string]func(x tensorNode) tensorNode{
		`"ij,jk->ik" has j with the lengths 3 and 2`: func(x tensorNode) tensorNode { return graph.Einsum("ij,jk->ik", x, x) },
		`names the axes "ijk" for an operand`:        func(x tensorNode) tensorNode { return graph.Einsum("ijk", x) },
		"has k in its result twice, or in no":        func(x tensorNode) tensorNode { return graph.Einsum("ij->k", x) },
		"Sum needs different axes of (2, 3)":         func(x tensorNode) tensorNode { return x.Over(1, -1).Sum() },
		"Max needs an axis of (2, 3), got -3":        func(x tensorNode) tensorNode { return x.Over(-3).Max() },
		"needs a correction from 0 to below its 2":   func(x tensorNode) tensorNode { return x.Over(0).Variance(2) },
		"lengths that add up to axis 1":              func(x tensorNode) tensorNode { return x.Split(1, 1, 1)[0] },
		"Take: index 0 is 3, not a whole number":     func(x tensorNode) tensorNode { return x.Take(1, x.Scope().Scalar(3)) },
		"needs its Mask in the target's shape":       func(x tensorNode) tensorNode { return graph.Weighting{Mask: x.Over(0).Max()}.L1(x, x) },
		"the mask holds":                             func(x tensorNode) tensorNode { return graph.Weighting{Mask: x}.L1(x, x) },
		"must be finite and not negative":            func(x tensorNode) tensorNode { return graph.Weighting{Weights: x.Abs().Scale(-1)}.L1(x, x) },
		"where it must be from 0 to 1":               func(x tensorNode) tensorNode { return graph.Weighting{}.BinaryCrossEntropy(x, x.Abs().AddScalar(2)) },
		"not a whole number from 0 to 2":             func(x tensorNode) tensorNode { return graph.Weighting{}.CrossEntropy(x, x.Mean(1)) },
		"needs 3 weights in Channels":                func(x tensorNode) tensorNode { return graph.Weighting{Channels: []float64{1}}.L1(x, x) },
		"end in the axes [3 4] of their grid":        func(x tensorNode) tensorNode { return graph.Weighting{Grid: sphere.Gauss(3, 4)}.L1(x, x) },
		"take its Sum first":                         func(x tensorNode) tensorNode { return x.Gradient(x) },
		"no gradient reaches that node":              func(x tensorNode) tensorNode { return x.Detach().Sum().Gradient(x) },
		"gradient of Sine, which has no second": func(x tensorNode) tensorNode {
			return x.Map("Sine", math.Sin, math.Cos).Sum().Gradient(x).Sum().Gradient(x)
		},
	} {
		_, err := fusedResults(one(f), nil, random[float64](1, 2, 3))
		require.ErrorContains(t, err, want)
	}
}
