package attention_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func normal(shape ...int) graph.Array[float64] {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return graph.NewArray(testkit.Normal[float64](1, size), shape...)
}

// twoKeys attends with equal scores to the values 1 and 3, and returns the result, the weights and all gradients.
func twoKeys(allowed ...float64) (result float64, weights, gradients []float64, err error) {
	step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		q, k := s.Param("q", graph.Constant(1), 1, 1, 1), s.Param("k", graph.Constant(1), 1, 2, 1)
		v := s.Param("v", graph.Constant(0), 1, 2, 1).Add(s.Constant([]float64{1, 3}, 2, 1))
		options := ops.AttentionOptions{Allowed: s.Constant(allowed, 2).Raw()}
		return s.Must(ops.ScaledDotProductAttention(q.Raw(), k.Raw(), v.Raw(), 1, options)).Sum()
	}))
	y, err := step.Run()
	if err != nil {
		return 0, nil, nil, err
	}
	for _, g := range step.Gradients() {
		gradients = append(gradients, g.Data...)
	}
	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return s.Must(ops.AttentionWeights(x.Slice(1, 0, 1).Raw(), x.Raw(), 1, ops.AttentionOptions{Allowed: s.Constant(allowed, 2).Raw()}))
	})
	return y.Data[0], must(model.Predict(graph.NewArray([]float64{1, 1}, 1, 2, 1))).Data, gradients, nil
}

func TestAMaskIsOneWhereAttentionIsAllowed(t *testing.T) {
	result, weights, _, err := twoKeys(1, 0)
	require.NoError(t, err)
	require.Equal(t, 1.0, result)
	require.Equal(t, []float64{1, 0}, weights)

	_, _, _, err = twoKeys(0, math.Inf(-1))
	require.ErrorContains(t, err, "a mask holds -Inf")
}

func TestAQueryWithEveryKeyMaskedGetsZeros(t *testing.T) {
	result, weights, gradients, err := twoKeys(0, 0)
	require.NoError(t, err)
	require.Zero(t, result)
	require.Equal(t, []float64{0, 0}, weights)
	require.Equal(t, make([]float64, 5), gradients)
}

func TestDropoutIsSeededAndOffInEvaluation(t *testing.T) {
	x, layer := normal(3, 20, 4), standard{Width: 4, Heads: 2, Dropout: 0.3}
	plain := must(graph.NewModel[float64](1, standard{Width: 4, Heads: 2}.Apply).Predict(x))
	require.Equal(t, plain, must(graph.NewModel[float64](1, layer.Apply).Predict(x)))

	sums := func(runs int, draw uint64) (sums []float64) {
		step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
			return layer.Apply(s, s.Input("x", x.Shape...)).Sum()
		}))
		step.SetDraw(draw)
		for range runs {
			sums = append(sums, must(step.Run(x)).Data[0])
		}
		return sums
	}
	many := sums(1000, 0)
	require.Equal(t, many[7:9], sums(2, 7))
	mean, deviation := stat.MeanStdDev(many, nil)
	require.Positive(t, deviation)
	require.InDelta(t, floats.Sum(plain.Data), mean, 4*deviation/math.Sqrt(1000))
}

func TestDropoutDropsItsShare(t *testing.T) {
	const n = 40000
	for _, share := range []float64{0, 0.1, 0.9} {
		step := must(graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
			return s.Dropout("", s.Param("x", graph.Constant(1), 2, n/2), share).Sum()
		}))
		must(step.Run())
		factors := step.Gradients()[0].Data
		require.InEpsilon(t, 1/(1-share), slices.Max(factors), 1e-15)
		require.InDelta(t, share, float64(floats.Count(func(v float64) bool { return v == 0 }, factors))/n, 0.006)
		require.Equal(t, share == 0, slices.Equal(factors[:n/2], factors[n/2:]))
	}
}

func TestAreaBiasMakesAttentionAnIntegral(t *testing.T) {
	// With tokens (x, y, z), a smooth field's attention does not depend on how the grid crowds its points.
	at := func(grid sphere.Grid) []float64 {
		var points []float64
		for _, ring := range grid.Rings() {
			for k := range ring.Points {
				sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(ring.Points))
				points = append(points, math.Sin(ring.Colatitude)*cos, math.Sin(ring.Colatitude)*sin, math.Cos(ring.Colatitude))
			}
		}
		return must(graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
			memory := s.Constant(points, 1, grid.Size(), 3)
			return standard{Width: 3, Heads: 2, HeadWidth: 5}.Attend(s, x, attention.Context{Memory: memory, Bias: attention.AreaBias(s, grid)})
		}).Predict(normal(1, 4, 3))).Data
	}
	testkit.Close(t, at(sphere.Gauss(12, 24)), at(sphere.DriscollHealy(30, 21)), 1e-12)
}

func TestPatternsExplainTheOutput(t *testing.T) {
	// A causal layer's pattern is a lower triangle whose rows sum to 1.
	model := graph.NewModel[float64](1, attention.TransformerBlock{Attention: standard{Width: 4, Heads: 2, Causal: true}}.Apply)
	pattern := must(model.Probe("attention.pattern").Predict(normal(3, 5, 4)))
	require.Equal(t, []int{3, 2, 5, 5}, pattern.Shape)
	for i := range len(pattern.Data) / 5 {
		require.InDelta(t, 1, floats.Sum(pattern.Data[5*i:][:i%5+1]), 1e-15)
		require.Zero(t, floats.Sum(pattern.Data[5*i+i%5+1:5*i+5]))
	}
	_, err := model.Probe("pattern").Predict(normal(3, 5, 4))
	require.ErrorContains(t, err, `"attention.pattern"`)

	// With one channel and k_v = k_o = 1, a spherical layer filters its input by its pattern.
	band := sphere.BandLimit(4)
	x := graph.NewArray(must(sphere.RandomCoefficients[float64](1, 1, band, []float64{1, 1, 1, 1})), 1, 1, 4, 4, 2)
	for _, kind := range sphere.Kinds() {
		grid := kind.GridFor(band)
		model = graph.NewModel[float64](1, spherical{InChannels: 1, OutChannels: 1, Heads: 1, Grid: grid}.Apply)
		require.NoError(t, model.Parameters().Set("k_o", graph.NewArray([]float64{1}, 1, 1)))
		require.NoError(t, model.Parameters().Set("k_v", graph.NewArray(slices.Repeat([]float64{1, 0}, 16), 1, 4, 4, 2)))
		pattern = must(model.Probe(attention.Pattern).Predict(x))
		require.Equal(t, append([]int{1, 1}, grid.Shape()...), pattern.Shape)
		want := must(must(sphere.NewPlan[float64](grid, band)).Analyze(nil, pattern.Data))
		for i, c := range sphere.Complex128(x.Data) {
			sphere.Complex128(want)[i] *= c
		}
		testkit.Close(t, want, must(model.Predict(x)).Data, 1e-13, kind)
	}
	model = graph.NewModel[float64](1, spherical{InChannels: 1, OutChannels: 1, Heads: 1, Form: attention.Equivariant, Rings: 6}.Apply)
	var gain float64
	for j, ring := range sphere.Gauss(6, 1).Rings() {
		gain += math.Cos(ring.Colatitude) * must(model.Probe(attention.Pattern).Predict(x)).Data[j]
	}
	gain *= model.Parameters().Get("k_v").Data[1] * model.Parameters().Get("k_o").Data[0]
	require.InEpsilon(t, gain*x.Data[band.Index(1, 1)], must(model.Predict(x)).Data[band.Index(1, 1)], 1e-13)
}

func TestSinusoidalPositions(t *testing.T) {
	y := must(graph.NewModel[float64](1, attention.SinusoidalPositions).Predict(graph.NewArray(make([]float64, 12), 1, 3, 4)))
	testkit.Close(t, []float64{math.Sin(2), math.Cos(2), math.Sin(0.02), math.Cos(0.02)}, y.Data[8:], 1e-15)
}

func TestKnotsKeepTheParametersAsTheBandGrows(t *testing.T) {
	layer := spherical{InChannels: 4, OutChannels: 3, Heads: 2, Form: attention.Equivariant, Knots: 3}
	model := graph.NewModel[float64](1, layer.Apply)
	for _, lmax := range []int{5, 24} {
		require.Less(t, commutator(t, model, sphere.BandLimit(lmax), sphere.Rotation{Alpha: 1, Beta: 2, Gamma: 3}), 1e-12)
		require.Equal(t, 3*3*16+2*3+12, model.Parameters().Count())
	}

	// Over five degrees, three knots are the degrees 0, 2 and 4, and the others lie half way.
	layer.Knots = 0
	dense := graph.NewModel[float64](1, layer.Apply)
	for _, name := range []string{"k_q", "k_k", "k_v"} {
		knots, filter := model.Parameters().Get(name).Data, make([]float64, 5*16)
		for i := range filter {
			filter[i] = (knots[i/32*16+i%16] + knots[(i+16)/32*16+i%16]) / 2
		}
		require.NoError(t, dense.Parameters().Set(name, graph.NewArray(filter, 5, 4, 4)))
	}
	x := normal(1, 4, 5, 5, 2)
	testkit.Close(t, must(dense.Predict(x)).Data, must(model.Predict(x)).Data, 1e-14)
}

func TestBlockAndReadOutIgnoreRotations(t *testing.T) {
	band, r := sphere.BandLimit(5), sphere.Rotation{Alpha: 1, Beta: 2, Gamma: 3}
	block := attention.SphericalBlock{Attention: spherical{InChannels: 4, OutChannels: 4, Heads: 2, Form: attention.Equivariant}}
	coarse := commutator(t, graph.NewModel[float64](1, block.Apply), band, r)
	block.Grid = sphere.Gauss(40, 80)
	require.Less(t, commutator(t, graph.NewModel[float64](1, block.Apply), band, r), 1e-9)
	require.Less(t, coarse, 0.1)

	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return attention.InvariantReadOut(s, s.SphereNorm("norm", x), 3)
	})
	x := normal(2, 4, 5, 5, 2)
	testkit.Close(t, must(model.Predict(x)).Data, must(model.Predict(graph.NewArray(must(sphere.Rotate(nil, x.Data, band, r)), x.Shape...))).Data, 1e-13)

	normed := must(graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return s.Must(ops.Invariants(s.SphereNorm("", x).Raw()))
	}).Predict(x))
	require.InDelta(t, 4, floats.Dot(normed.Data[:20], normed.Data[:20]), 1e-3)
}

func TestHeadWeightsMixTheHeads(t *testing.T) {
	for shape, weighted := range map[*[]int]func([]float64) graph.Layer{
		{2, 3, 4}: func(w []float64) graph.Layer { return standard{Width: 4, Heads: 2, HeadWeights: w}.Apply },
		{2, 4, 3, 3, 2}: func(w []float64) graph.Layer {
			return spherical{InChannels: 4, OutChannels: 2, Heads: 2, HeadWeights: w}.Apply
		},
	} {
		with := func(w ...float64) []float64 {
			return must(graph.NewModel[float64](1, weighted(w)).Predict(normal(*shape...))).Data
		}
		require.Equal(t, with(), with(0.5, 0.5))
		first, want := with(1, 0), with(0, 1)
		require.NotEqual(t, first, want)
		floats.Scale(0.25, want)
		floats.AddScaled(want, 0.75, first)
		testkit.Close(t, want, with(0.75, 0.25), 1e-14)
	}
}
