package attention_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func TestRotationalAttentionMatchesPyTorch(t *testing.T) {
	testkit.EachLevel(t, rotationalMatchesPyTorch[float32], rotationalMatchesPyTorch[float64])
}

func rotationalMatchesPyTorch[T sphere.Float](t *testing.T) {
	reference, tolerance := testkit.Reference(t, "smha_rotational"), testkit.Tolerance[T](1e-5, 1e-12)
	grid, shape := sphere.RotationGrid{Rings: 9}, []int{2, 6, 6, 6, 2}
	parameters := graph.NewParameters[T](1)
	input := func(s *graph.Scope, name string, shape ...int) *graph.Node {
		require.NoError(t, parameters.Set(name, graph.NewArray(testkit.Convert[T](reference[name].Data), shape...)))
		return s.Param(name, nil, shape...)
	}
	run := func(mode graph.Mode, define func(s *graph.Scope, q, k, v, nearness *graph.Node) *graph.Node) (*graph.Step[T], []T) {
		step, err := graph.Compile(parameters, mode, func(s *graph.Scope) *graph.Node {
			return define(s, input(s, "q", shape...), input(s, "k", shape...), input(s, "v", shape...), input(s, "nearness", 2))
		})
		require.NoError(t, err)
		y, err := step.Run()
		require.NoError(t, err)
		return step, y.Data
	}
	attend := func(s *graph.Scope, q, k, v, nearness *graph.Node) *graph.Node {
		return s.Must(ops.RotationalAttention(q.Raw(), k.Raw(), v.Raw(), nearness.Raw(), grid))
	}
	_, y := run(graph.Evaluation, attend)
	testkit.Close(t, reference["y"].Data, y, tolerance)
	_, pattern := run(graph.Evaluation, func(s *graph.Scope, q, k, _, nearness *graph.Node) *graph.Node {
		return s.Must(ops.RotationalPattern(q.Raw(), k.Raw(), nearness.Raw(), grid))
	})
	testkit.Close(t, reference["pattern"].Data, pattern, tolerance)
	step, _ := run(graph.Training, func(s *graph.Scope, q, k, v, nearness *graph.Node) *graph.Node {
		return attend(s, q, k, v, nearness).Mul(s.Constant(reference["upstream"].Data, shape...)).Sum()
	})
	require.Len(t, step.Gradients(), 4)
	for _, gradient := range step.Gradients() {
		testkit.Close(t, reference["grad_"+gradient.Parameter.Name].Data, gradient.Data, tolerance, gradient.Parameter.Name)
	}
}

// windAt16 returns a month's departure from the month a year and a half later, at band limit 16.
func windAt16(t *testing.T) []float64 {
	months, err := samples.ZonalWind()
	require.NoError(t, err)
	cut, err := sphere.Resize(nil, testkit.Convert[float64](months.Data), sphere.BandLimit(32), sphere.BandLimit(16))
	require.NoError(t, err)
	size := sphere.BandLimit(16).Size()
	return floats.SubTo(make([]float64, size), cut[:size], cut[12*size:][:size])
}

// aligner has filters that pass all, so it turns its memory onto its input.
func aligner(t *testing.T, rings int, gain float64) *graph.Model[float64] {
	layer := spherical{InChannels: 1, OutChannels: 1, Heads: 1, Form: attention.Rotational, Rings: rings}
	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return layer.Attend(s, x.Slice(1, 0, 1), x.Slice(1, 1, 2))
	})
	for _, name := range []string{"k_q", "k_k", "k_v"} {
		require.NoError(t, model.Parameters().Set(name, graph.NewArray(slices.Repeat([]float64{1}, 16), 16, 1, 1)))
	}
	require.NoError(t, model.Parameters().Set("k_o", graph.NewArray([]float64{1}, 1, 1)))
	require.NoError(t, model.Parameters().Set("log_gain", graph.NewArray([]float64{math.Log(gain)}, 1)))
	return model
}

func turned(t *testing.T, coeffs []float64, r sphere.Rotation) []float64 {
	rotated, err := sphere.Rotate(nil, coeffs, sphere.BandLimit(16), r)
	require.NoError(t, err)
	return rotated
}

func predicted(t *testing.T, model *graph.Model[float64], pair []float64) graph.Array[float64] {
	y, err := model.Predict(graph.NewArray(pair, 1, 2, 16, 16, 2))
	require.NoError(t, err)
	return y
}

func TestTheProbeGivesTheRotationFromTheKeysToTheQueries(t *testing.T) {
	wind := windAt16(t)
	r, _ := sphere.RotationGrid{Rings: 24}.Rotations()(12345)
	model, pair := aligner(t, 24, 500), slices.Concat(turned(t, wind, r), wind)
	testkit.Close(t, pair[:len(wind)], predicted(t, model, pair).Data, 1e-3)
	q := predicted(t, model.Probe(attention.Rotation), pair)
	require.Equal(t, []int{1, 1, 4}, q.Shape)
	require.Less(t, quat.Abs(quat.Sub(r.Quaternion(), quat.Number{Real: q.Data[0], Imag: q.Data[1], Jmag: q.Data[2], Kmag: q.Data[3]})), 1e-12)
	pattern := predicted(t, model.Probe(attention.Pattern), pair)
	require.Equal(t, []int{1, 1, 24, 48, 48}, pattern.Shape)
	require.Equal(t, 12345, floats.MaxIdx(pattern.Data))
	require.InDelta(t, 1, floats.Sum(pattern.Data), 1e-12)
}

// The manual's table is this test's log.
func TestRotationalFormCommutesAsFarAsItsGridResolves(t *testing.T) {
	wind, r := windAt16(t), sphere.Rotation{Alpha: 0.7, Beta: 1.1, Gamma: -0.4}
	pair := slices.Concat(turned(t, wind, sphere.Rotation{Alpha: 2, Beta: 0.9, Gamma: 1}), wind)
	for gain, atFinest := range map[float64]float64{5: 1e-5, 15: 1e-3, 30: 2e-2} {
		last := 1.0
		for _, rings := range []int{16, 24, 32, 48} {
			model := aligner(t, rings, gain)
			want, got := turned(t, predicted(t, model, pair).Data, r), predicted(t, model, turned(t, pair, r)).Data
			miss := floats.Distance(want, got, 2) / floats.Norm(want, 2)
			t.Logf("gain %g, %d rings: %.0e", gain, rings, miss)
			require.Less(t, miss, last)
			last = miss
		}
		require.Less(t, last, atFinest)
	}
}

func TestTemplatesCommuteWithRotationsWhateverIsLearnt(t *testing.T) {
	layer := spherical{InChannels: 4, OutChannels: 3, Heads: 2, Form: attention.Rotational, Rings: 24, Templates: true}
	model, band := graph.NewModel[float64](1, layer.Apply), sphere.BandLimit(4)
	_, err := model.Compile(graph.Shapes{"input": {1, 4, 4, 4, 2}})
	require.NoError(t, err)
	for _, p := range model.Parameters().All() {
		floats.AddConst(-1, p.Data)
	}
	require.Less(t, commutator(t, model, band, sphere.Rotation{Alpha: 0.7, Beta: 1.1, Gamma: -0.4}), 1e-6)
}

func TestAMemoryThatEqualsTheInputChangesNothing(t *testing.T) {
	x := graph.NewArray(testkit.Normal[float64](1, 2*4*5*5*2), 2, 4, 5, 5, 2)
	for _, form := range []attention.Form{attention.Elementwise, attention.Equivariant, attention.Rotational} {
		layer := spherical{InChannels: 4, OutChannels: 3, Heads: 2, Form: form}
		want, err := graph.NewModel[float64](1, layer.Apply).Predict(x)
		require.NoError(t, err)
		got, err := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
			return layer.Attend(s, x, x.Scale(1))
		}).Predict(x)
		require.NoError(t, err)
		testkit.Close(t, want.Data, got.Data, 1e-12, form)
	}
}

func BenchmarkRotational(b *testing.B) {
	layer := spherical{InChannels: 16, OutChannels: 16, Heads: 4, Form: attention.Rotational, Rings: 24}
	forwardBackward(b, "B=8/C=16/L=16/H=4/rings=24", layer.Apply, 0.2, 8, 16, 16, 16, 2)
}
