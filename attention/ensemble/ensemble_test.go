package ensemble_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func normal(seed uint64, rows, cols int) *mat.Dense {
	return mat.NewDense(rows, cols, testkit.Normal[float64](seed, rows*cols))
}

func TestAHeadOfTheLayerIsANadarayaWatsonEstimator(t *testing.T) {
	const tokens, width, heads, d = 9, 6, 2, 4
	x, bias := normal(1, tokens, width), testkit.Normal[float64](2, 3*heads*d)
	model := graph.NewModel[float64](1, attention.MultiHeadAttention{Width: width, Heads: heads, HeadWidth: d}.Apply)
	require.NoError(t, model.Parameters().Set("in_proj_bias", graph.NewArray(bias, len(bias))))
	outputs := mat.NewDense(tokens, heads*d, must(model.Probe(attention.HeadOutputs).Predict(graph.NewArray(x.RawMatrix().Data, 1, tokens, width))).Data)

	var qkv mat.Dense
	qkv.Mul(x, mat.NewDense(3*heads*d, width, model.Parameters().Get("in_proj_weight").Data).T())
	qkv.Apply(func(_, j int, v float64) float64 { return v + bias[j] }, &qkv)
	for h := range heads {
		part := func(i int) *mat.Dense { return qkv.Slice(0, tokens, (i*heads+h)*d, (i*heads+h+1)*d).(*mat.Dense) }
		estimates := must(ensemble.NadarayaWatson(ensemble.DotProduct, part(0), part(1), part(2)))
		require.True(t, mat.EqualApprox(estimates, outputs.Slice(0, tokens, h*d, (h+1)*d), 1e-12))
	}
}

func TestTheGaussianKernelAgreesOnlyForKeysOfOneLength(t *testing.T) {
	queries, keys, values := normal(1, 3, 4), normal(2, 7, 4), normal(3, 7, 2)
	agree := func() bool {
		return mat.EqualApprox(must(ensemble.NadarayaWatson(ensemble.DotProduct, queries, keys, values)),
			must(ensemble.NadarayaWatson(ensemble.Gaussian(math.Sqrt2), queries, keys, values)), 1e-12)
	}
	require.False(t, agree())
	for j := range 7 {
		floats.Scale(1/floats.Norm(keys.RawRowView(j), 2), keys.RawRowView(j))
	}
	require.True(t, agree())
}

func TestTheTermsAddUpToTheMeasuredError(t *testing.T) {
	// Two heads miss by (1, 3) and (0, −2) over two replicates.
	byHand := must(ensemble.Measure(graph.NewArray([]float64{11, 10, 13, 8}, 2, 2, 1), []float64{10}))
	require.Equal(t, ensemble.Decomposition{MSE: 0.25, BiasSquared: 0.25, Variance: 0.5, Covariance: -0.5}, must(byHand.Decompose([]float64{0.5, 0.5})))
	require.Equal(t, []float64{5, 2}, byHand.OfHeads())

	errs := must(ensemble.Measure(graph.NewArray(testkit.Normal[float64](1, 30*4*11), 30, 4, 11), testkit.Normal[float64](2, 11)))
	best := must(errs.BestWeights())
	least := must(errs.Decompose(best)).MSE
	for seed := range uint64(20) {
		weights := testkit.Normal[float64](seed, 4)
		floats.AddConst(-floats.Sum(weights)/4, weights)
		d := must(errs.Decompose(floats.AddScaledTo(weights, best, math.Pow(0.5, float64(seed)), slices.Clone(weights))))
		require.InDelta(t, d.MSE, d.BiasSquared+d.Variance+d.Covariance, 1e-10)
		require.Greater(t, d.MSE, least)
	}
	_, err := errs.Decompose([]float64{1, 1, 1, 1})
	require.ErrorContains(t, err, "sum to 1")
}

func TestWeights(t *testing.T) {
	heldOut := []float64{0.3, 0.1, 0.4, 0.2}
	testkit.Close(t, []float64{2.0 / 15, 8.0 / 15, 1.0 / 15, 4.0 / 15}, must(ensemble.GeometricWeights(heldOut, 0.5)), 1e-15)
	testkit.Close(t, []float64{1.0 / 7, 3.0 / 7, 1.0 / 7, 2.0 / 7}, must(ensemble.FibonacciWeights(heldOut)), 1e-15)
	require.InDelta(t, 1, floats.Sum(must(ensemble.FibonacciWeights(make([]float64, 2000)))), 1e-15)
	require.Equal(t, []float64{0.5, 0.5}, must(ensemble.UniformWeights(2)))

	identical := must(ensemble.Measure(graph.NewArray([]float64{1, 1, 1, 2, 2, 2}, 2, 3, 1), []float64{0}))
	testkit.Close(t, must(ensemble.UniformWeights(3)), must(identical.BestWeights()), 1e-14)
}

func TestScalingLaw(t *testing.T) {
	// (ln 10⁶)^(2/5) = 2.86
	for want, law := range map[[2]int]ensemble.ScalingLaw{{21, 3}: {}, {2, 29}: {Constant: 10}, {1, 64}: {Constant: 1e300}} {
		heads, width, err := law.Split(64, 1e6, 1)
		require.NoError(t, err)
		require.Equal(t, want, [2]int{heads, width})
	}
	_, _, err := ensemble.ScalingLaw{}.Split(64, 0, 1)
	require.ErrorContains(t, err, "positive")
}

func TestAnglesAndIndices(t *testing.T) {
	plane := func(a, b [4]float64) *mat.Dense {
		return mat.DenseCopyOf(mat.NewDense(2, 4, append(a[:], b[:]...)).T())
	}
	x, y, z, w := [4]float64{1}, [4]float64{0, 1}, [4]float64{0, 0, 1}, [4]float64{0, 0, 0, 1}
	tilted := plane([4]float64{5, 0, 5e-9, 0}, [4]float64{0, math.Cos(1), 0, math.Sin(1)})
	for _, c := range []struct {
		other       *mat.Dense
		angles      []float64
		index, gram float64
	}{
		{plane(x, y), []float64{0, 0}, 0, 0.5},
		{plane(z, w), []float64{math.Pi / 2, math.Pi / 2}, 1, 1},
		{tilted, []float64{1e-9, 1}, math.Pow(math.Sin(1), 2) / 2, 1 - (25+math.Pow(math.Cos(1), 2))/4},
		{plane(x, x), []float64{0}, 0, 0.5},
		{plane(z, z), []float64{math.Pi / 2}, 1, 1},
		{plane([4]float64{}, [4]float64{}), nil, 0, 1},
	} {
		heads := must(ensemble.NewHeads(plane(x, y), c.other))
		require.InDeltaSlice(t, c.angles, must(heads.PrincipalAngles(0, 1)), 1e-15)
		require.Len(t, must(heads.PrincipalAngles(1, 0)), len(c.angles))
		require.InDelta(t, c.index, heads.DiversityIndex(), 1e-15)
		require.InDelta(t, c.gram, heads.GramIndex(), 1e-14)
	}
	single := must(ensemble.NewHeads(tilted))
	require.Zero(t, single.DiversityIndex())
	require.InDelta(t, 12.5, must(single.CrossGram(0, 0)).At(0, 0), 1e-14)
	_, err := single.PrincipalAngles(0, 1)
	require.ErrorContains(t, err, "no heads 0 and 1")
}

func bothLayers(orthogonal bool) *graph.Model[float64] {
	return graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		layer := attention.SphericalMultiHeadAttention{InChannels: 6, OutChannels: 6, Heads: 3, Form: attention.Equivariant, Orthogonal: orthogonal}
		tokens := layer.Apply(s.In("a"), x).Reshape(x.Dim(0), 6, 8)
		return attention.MultiHeadAttention{Width: 8, Heads: 2, Orthogonal: orthogonal}.Apply(s.In("b"), tokens).Reshape(x.Shape()...)
	})
}

func TestOrthogonalHeadsHaveAnIndexOfOne(t *testing.T) {
	layers := must(ensemble.LayersOf(bothLayers(true), 6, 2, 2, 2))
	require.Len(t, layers, 2)
	for i, groups := range []int{2, 1} {
		require.Equal(t, "ab"[i:i+1], layers[i].Name)
		require.Len(t, layers[i].Groups, groups)
		require.InDelta(t, 1, layers[i].DiversityIndex(), 1e-14)
	}
}

func TestThePenaltyIsOneLessTheIndexAndRaisesIt(t *testing.T) {
	model, x := bothLayers(false), graph.NewArray(testkit.Normal[float64](1, 4*48), 4, 6, 2, 2, 2)
	index := func() float64 {
		layers := must(ensemble.LayersOf(model, 6, 2, 2, 2))
		return (layers[0].DiversityIndex() + layers[1].DiversityIndex()) / 2
	}
	loss := func(l graph.Loss) float64 {
		return must(must(model.CompileLoss(l, x.Shape, x.Shape)).Run(x, x)).Data[0]
	}
	penalized := ensemble.WithDiversity(graph.MeanSquare, 3)
	require.InDelta(t, 3*(1-index()), loss(penalized)-loss(graph.MeanSquare), 1e-9)
	require.Less(t, index(), 0.7)
	require.NoError(t, train.Fit(t.Context(), model, train.InMemory(x, x), train.Settings{Loss: penalized, Rate: train.Constant(0.02), Epochs: 100}))
	require.Greater(t, index(), 0.95)
}
