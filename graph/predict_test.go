package graph_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
)

func walk(s *graph.Scope, x *graph.Node) *graph.Node { return x.Add(s.Noise("step", x.Shape()...)) }

func TestEachCallOfPredictHasFreshNoise(t *testing.T) {
	const samples, width = 100, 100
	for _, size := range []int{1, 7, 32, samples} {
		model := graph.NewModel[float64](1, walk)
		require.NoError(t, model.SetBatchSize(size))
		x := graph.NewArray(make([]float64, samples*width), samples, width)
		for range 10 {
			x = must(model.Frozen().Predict(x))
		}
		require.InDelta(t, 10, stat.Variance(x.Data, nil), 0.5, size)
		require.InDelta(t, 0, stat.Correlation(x.Data[width:], x.Data[:len(x.Data)-width], nil), 0.04, "neighbours")
	}
}

func TestSeededNoiseDependsOnNoBatchSizeAndNoOtherCaller(t *testing.T) {
	for name, layer := range map[string]graph.Layer{
		"for each sample": walk,
		"shared":          func(s *graph.Scope, x *graph.Node) *graph.Node { return x.Add(s.Noise("all", 4)) },
		"several rows for each": func(s *graph.Scope, x *graph.Node) *graph.Node {
			return x.Add(s.Noise("rows", 2*x.Dim(0), 2).Reshape(-1, 4))
		},
		"time first": func(s *graph.Scope, x *graph.Node) *graph.Node {
			return x.Add(s.Noise("times", 4, x.Dim(0)).Transpose(1, 0))
		},
		"time first, flattened": func(s *graph.Scope, x *graph.Node) *graph.Node {
			return x.Add(s.Noise("times", 4*x.Dim(0)).Reshape(4, -1).Transpose(1, 0))
		},
	} {
		x := batch(1, 13, 4)
		twoCalls := func(model *graph.Model[float64]) [2][]float64 {
			return [2][]float64{must(model.Predict(x)).Data, must(model.Predict(x)).Data}
		}
		want := twoCalls(graph.NewModel[float64](1, layer).Seeded(7))
		require.NotEqual(t, want[0], want[1], name)
		for _, size := range []int{1, 4, 13} {
			model := graph.NewModel[float64](2, layer)
			require.NoError(t, model.SetBatchSize(size))
			var callers sync.WaitGroup
			for range 4 {
				callers.Go(func() { assert.NotEqual(t, want, twoCalls(model), name) })
				callers.Go(func() { assert.NotEqual(t, want, twoCalls(model.Seeded(8)), name) })
				callers.Go(func() { assert.Equal(t, want, twoCalls(model.Seeded(7)), "%s in batches of %d", name, size) })
			}
			callers.Wait()
		}
	}
}

// lessTheMean is an op of a user's that works across the batch.
func lessTheMean(s *graph.Scope, x *graph.Node) *graph.Node {
	return s.Must(ops.Apply(ops.Definition[float64]{Name: "Centre", Shape: x.Shape(), Forward: func(dst []float64, in [][]float64) error {
		mean := stat.Mean(in[0], nil)
		for i, v := range in[0] {
			dst[i] = v - mean
		}
		return nil
	}}, x.Raw()))
}

// predictAndCompare requires the result of one batch, and returns the largest batch that the model was built for.
func predictAndCompare(t *testing.T, name string, layer graph.Layer, samples int) (largest int) {
	x := batch(1, samples, 4)
	got := must(graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		largest = max(largest, x.Dim(0))
		return layer(s, x)
	}).Predict(x))
	whole := must(graph.NewModel[float64](1, layer).Compile(graph.Shapes{"input": x.Shape}))
	testkit.Close(t, must(whole.Run(x)).Data, got.Data, 1e-13, name, samples)
	return largest
}

func TestSamplesThatInteractArePredictedTogether(t *testing.T) {
	type scope = *graph.Scope
	type node = *graph.Node
	for name, layer := range map[string]graph.Layer{
		"gradient of a mean":         func(_ scope, x node) node { return x.Square().Over().Mean().Gradient(x) },
		"gradient of a loss":         func(_ scope, x node) node { return graph.MeanSquare(x, x.Tanh().Detach()).Gradient(x) },
		"gradient of a weighted one": func(_ scope, x node) node { return graph.Weighting{Weights: x.Abs().Detach()}.Mean(x).Gradient(x) },
		"less the mean":              func(_ scope, x node) node { return x.Sub(x.Over(0).Mean()) },
		"over the largest":           func(_ scope, x node) node { return x.Div(x.Over().Max()) },
		"softmax over the batch":     func(_ scope, x node) node { return x.Transpose(1, 0).Softmax().Transpose(1, 0) },
		"softmax of one score each":  func(_ scope, x node) node { return x.Mean(1).Softmax() },
		"rolled":                     func(_ scope, x node) node { return x.Roll(0, 2) },
		"flipped":                    func(_ scope, x node) node { return x.Flip(0) },
		"less the first":             func(_ scope, x node) node { return x.Sub(x.Slice(0, 0, 1)) },
		"pairs":                      func(_ scope, x node) node { return graph.Einsum("ai,bi->ab", x, x).Mean(1) },
		"pairs by Linear":            func(s scope, x node) node { return s.Must(ops.Linear(x.Raw(), x.Raw(), nil)).Over(1).Sum() },
		"looked up":                  func(s scope, x node) node { return x.Take(0, x.Mean(1).Greater(s.Scalar(0))) },
		"shuffled":                   func(_ scope, x node) node { return x.Transpose(1, 0).Reshape(-1, 4) },
		"an op of one's own":         lessTheMean,
		"attention among them": func(s scope, x node) node {
			tokens := x.Unsqueeze(0).Raw()
			return s.Must(ops.ScaledDotProductAttention(tokens, tokens, tokens, 2, ops.AttentionOptions{})).Reshape(-1, 4)
		},
		"by their places": func(s scope, x node) node {
			places := make([]float64, x.Dim(0))
			for i := range places {
				places[i] = float64(i)
			}
			return x.Add(s.Constant(places, len(places), 1))
		},
	} {
		for _, samples := range []int{10, 70} {
			require.Equal(t, samples, predictAndCompare(t, name, layer, samples), name)
		}
	}
}

func TestSamplesThatKeepApartArePredictedInBatches(t *testing.T) {
	type scope = *graph.Scope
	type node = *graph.Node
	for name, layer := range map[string]graph.Layer{
		"layers":            func(s scope, x node) node { return s.BatchNorm("b", s.LayerNorm("n", s.Linear("a", x, 3))).Softmax() },
		"gradient of a sum": func(s scope, x node) node { return s.Linear("a", x, 3).Tanh().Sum().Gradient(x) },
		"time first":        func(s scope, x node) node { return s.Linear("a", x.Transpose(1, 0).Unsqueeze(2), 3).Mean(0) },
		"products": func(s scope, x node) node {
			return graph.Einsum("bi,ij,bk->bjk", x, s.Param("w", graph.Normal(1), 4, 3), x)
		},
		"stacked":   func(_ scope, x node) node { return graph.Concat(0, x, x.Exp()).Tanh().Slice(0, x.Dim(0), 2*x.Dim(0)) },
		"looked up": func(s scope, x node) node { return s.Embedding("e", x.Greater(s.Scalar(0)), 2, 3).Flip(1) },
		"a row of ones": func(s scope, x node) node {
			return graph.Concat(1, x, s.Constant(slices.Repeat([]float64{1}, x.Dim(0)), x.Dim(0), 1))
		},
	} {
		require.Equal(t, 32, predictAndCompare(t, name, layer, 70), name)
	}
}

func TestAReplacedSliceOfWeightsIsNotIgnored(t *testing.T) {
	x := batch(1, 2, 4)
	model := trained(x)
	weight := model.Parameters().All()[0]
	weight.Data = make([]float64, len(weight.Data))
	_, err := model.Predict(x)
	require.ErrorContains(t, err, "has been replaced")
}
