package ops_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func unary(op func(node) (node, error)) opFn {
	return func(in ...node) (node, error) { return op(in[0]) }
}

func binary(op func(x, y node) (node, error)) opFn {
	return func(in ...node) (node, error) { return op(in[0], in[1]) }
}

func ternary(op func(x, y, z node) (node, error)) opFn {
	return func(in ...node) (node, error) { return op(in[0], in[1], in[2]) }
}

func array(shape []int, data ...float64) graph.Array[float64] { return graph.NewArray(data, shape...) }

func TestSmallCasesByHand(t *testing.T) {
	x := array([]int{2, 3}, 1, 2, 3, 4, 5, 6)
	check := func(want []float64, op opFn, inputs ...graph.Array[float64]) {
		t.Helper()
		testkit.Close(t, want, evaluate(t, op, inputs...), 1e-15)
	}
	check([]float64{11, 22, 33, 14, 25, 36}, binary(ops.Add), x, array([]int{3}, 10, 20, 30))
	check([]float64{-2, -4, -6, -8, -10, -12}, func(in ...node) (node, error) { return ops.Scale(in[0], -2) }, x)
	check([]float64{1, 4, 2, 5, 3, 6}, func(in ...node) (node, error) { return ops.Transpose(in[0], 1, 0) }, x)
	check([]float64{2.5, 3.5, 4.5}, func(in ...node) (node, error) { return ops.Mean(in[0], 0) }, x)
	rows := array([]int{2, 16}, slices.Concat(slices.Repeat([]float64{1, 2}, 8), slices.Repeat([]float64{3, 6}, 8))...)
	check(slices.Repeat([]float64{2, 4}, 8), func(in ...node) (node, error) { return ops.Mean(in[0], 0) }, rows)
	check([]float64{1, 2, 3, 7, 4, 5, 6, 8}, func(in ...node) (node, error) { return ops.ConcatAll(1, in[0], in[1]) }, x, array([]int{2, 1}, 7, 8))
	check([]float64{0, math.Ln2}, func(in ...node) (node, error) { return ops.Map(in[0], "Log", math.Log, math.Exp) }, array([]int{2}, 1, 2))
	check([]float64{2, 5}, func(in ...node) (node, error) { return ops.Mean(in[0], 1) }, x)
	check([]float64{10, 40, 90, 40, 100, 180}, binary(ops.Mul), x, array([]int{3}, 10, 20, 30))
	check([]float64{2, 3, 5, 6}, func(in ...node) (node, error) { return ops.Slice(in[0], 1, 1, 3) }, x)
	check([]float64{4, 5, 6, 1, 2, 3}, binary(ops.Embedding), x, array([]int{2}, 1, 0))
	check([]float64{21}, unary(ops.Sum), x)
	check([]float64{55.0 / 6}, binary(ops.MeanSquare), x, array(x.Shape, 1, 1, 1, 1, 1, 1))
	check([]float64{8, 8}, ternary(ops.Linear), x, array([]int{1, 3}, 1, 0, -1), array([]int{1}, 10))
	check([]float64{7, 7, 7}, ternary(ops.ChannelMix), array([]int{1, 2, 3}, x.Data...), array([]int{1, 2}, 1, -1), array([]int{1}, 10))
	check([]float64{0.8413447460685429, -0.15865525393145707}, unary(ops.GELU), array([]int{2}, 1, -1))

	// Gorgonia's own softmax makes the second row NaN.
	scores := array([]int{2, 2}, 2000, 0, 1, 2)
	check([]float64{1, 0, 1 / (1 + math.E), math.E / (1 + math.E)}, unary(ops.Softmax), scores)
	check([]float64{1, 0, 0, 0}, unary(ops.SphereSoftmax), scores)
	check([]float64{(2000 + math.Log(1+math.E)) / 2}, binary(ops.CrossEntropy), scores, array([]int{2}, 1, 0))

	z := math.Sqrt(1 / (2.0/3 + 1e-5))
	check([]float64{-z, 1, 3 * z, -z, 1, 3 * z}, ternary(ops.LayerNorm), x, array([]int{3}, 1, 2, 3), array([]int{3}, 0, 1, 0))
}

func TestTransformsMatchDucc(t *testing.T) {
	reference := testkit.Reference(t, "sht_gauss_odd")
	field, coeffs := graph.Array[float64](reference["field"]), graph.Array[float64](reference["coeffs"])
	grid, band := sphere.Gauss(13, 27), sphere.Band{LMax: 12, MMax: 7}
	testkit.Close(t, coeffs.Data, evaluate(t, func(in ...node) (node, error) { return ops.SHT(in[0], grid, band) }, field), 1e-13)
	testkit.Close(t, field.Data, evaluate(t, func(in ...node) (node, error) { return ops.InverseSHT(in[0], grid) }, coeffs), 1e-13)
}

func TestVectorOpsMatchDucc(t *testing.T) {
	reference, grid := testkit.Reference(t, "vectors"), sphere.EquiangularPoles(11, 19)
	check := func(from, to string, op func(node) (node, error)) {
		testkit.Close(t, reference[to].Data, evaluate(t, unary(op), graph.Array[float64](reference[from])), 1e-13, to)
	}
	check("vectors", "modes", func(x node) (node, error) { return ops.VectorSHT(x, grid, sphere.BandLimit(10)) })
	check("modes", "vectors", func(x node) (node, error) { return ops.InverseVectorSHT(x, grid) })
	check("coeffs", "gradient", func(x node) (node, error) { return ops.SphereGradient(x, grid) })

	coeffs := array([]int{2, 2, 2}, 3, 9, 9, 9, 1, 9, 2, 3)
	require.Equal(t, []float64{9, 9}, evaluate(t, unary(ops.PowerSpectrum), coeffs))
	require.Equal(t, []float64{0, 0, 0, 0, -2, 0, -4, -6}, evaluate(t, unary(ops.Laplacian), coeffs))
	require.Equal(t, []float64{0, 0, 0, 0, -0.5, 0, -1, -1.5}, evaluate(t, unary(ops.InverseLaplacian), coeffs))
}

func TestSphericalMeansAgreeWithQuadrature(t *testing.T) {
	band, grid := sphere.Band{LMax: 6, MMax: 4}, sphere.Gauss(7, 9)
	x, y := random[float64](1, 3, 6, 4, 2), random[float64](2, 3, 6, 4, 2)
	plan := must(sphere.NewPlan[float64](grid, band))
	a, b := must(plan.Synthesize(nil, x.Data)), must(plan.Synthesize(nil, y.Data))
	means, square, rings := make([]float64, 3), 0.0, grid.Rings()
	for i := range a {
		share := rings[i%grid.Size()/9].Weight / (4 * math.Pi)
		means[i/grid.Size()] += share * a[i]
		square += share * (a[i] - b[i]) * (a[i] - b[i]) / 3
	}
	testkit.Close(t, means, evaluate(t, unary(ops.SphereMean), x), 1e-13)
	testkit.Close(t, []float64{square}, evaluate(t, binary(ops.SphereMeanSquare), x, y), 1e-13)
	onFields := func(in ...node) (node, error) { return ops.Weighting{Grid: grid}.MeanSquare(in[0], in[1]) }
	testkit.Close(t, []float64{square}, evaluate(t, onFields, graph.NewArray(a, 3, 7, 9), graph.NewArray(b, 3, 7, 9)), 1e-13)
}

func TestBatchNormKeepsRunningStatistics(t *testing.T) {
	normalize := func(training bool) opFn {
		return func(in ...node) (node, error) {
			return ops.BatchNorm(in[0], in[1], in[2], in[3], ops.BatchNormOptions{Training: training})
		}
	}
	x, gain, bias, running := random[float64](1, 5, 1, 4), array([]int{1}, 2), array([]int{1}, 3), array([]int{2, 1}, 0, 1)
	want := func(x []float64, mean, variance float64) []float64 {
		y := slices.Clone(x)
		floats.AddConst(-mean, y)
		floats.Scale(2/math.Sqrt(variance+1e-5), y)
		floats.AddConst(3, y)
		return y
	}
	mean, variance := stat.MeanVariance(x.Data, nil)
	testkit.Close(t, want(x.Data, mean, variance*19/20), evaluate(t, normalize(true), x, gain, bias, running), 1e-14)
	const kept = 0.9 * 0.9 // after two runs
	after := []float64{(1 - kept) * mean, kept + (1-kept)*variance}
	testkit.Close(t, after, running.Data, 1e-14)

	testkit.Close(t, want(x.Data, after[0], after[1]), evaluate(t, normalize(false), x, gain, bias, running), 1e-14)
	testkit.Close(t, want([]float64{7}, after[0], after[1]), evaluate(t, normalize(true), array([]int{1, 1}, 7), gain, bias, running), 1e-14)
	evaluate(t, normalize(true), array([]int{2, 1}, 7, math.NaN()), gain, bias, running)
	testkit.Close(t, after, running.Data, 1e-14)
}

func TestIgnoredEntriesStayIgnored(t *testing.T) {
	band := sphere.Band{LMax: 11, MMax: 10}
	filled := func(v float64, seed uint64, shape ...int) graph.Array[float64] {
		a := random[float64](seed, shape...)
		for i := range a.Data {
			if l, entry := i%band.Size()/20, i%20; len(shape) >= 4 && (entry == 1 || entry/2 > l) {
				a.Data[i] = v
			}
		}
		return a
	}
	coeffs := []int{3, 4, 11, 10, 2}
	for name, c := range map[string]struct {
		op            opFn
		other, result []int
	}{
		"convolution": {binary(ops.SpectralConvolution), []int{2, 11, 10, 2}, coeffs},
		"correlation": {binary(ops.SpectralCorrelation), coeffs, coeffs},
		"mix":         {binary(ops.DegreeMix), []int{11, 4, 4}, coeffs},
		"scale":       {binary(ops.DegreeScale), []int{3, 2, 11}, coeffs},
		"by degree":   {func(in ...node) (node, error) { return ops.DegreeCorrelation(in[0], in[1], 2) }, coeffs, []int{3, 2, 11}},
		"loss":        {binary(ops.SphereMeanSquare), coeffs, nil},
	} {
		with := func(v float64) [][]float64 {
			return outputAndGradients(c.op, filled(v, 1, c.result...).Data, filled(v, 2, coeffs...), filled(v, 3, c.other...))
		}
		dirty := with(math.NaN())
		require.Equal(t, with(0), dirty, name)
		for i, v := range filled(0, 1, coeffs...).Data {
			if v == 0 {
				require.Zero(t, dirty[1][i], name)
			}
		}
	}
}
