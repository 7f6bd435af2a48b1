package gradcases

import (
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// The cases over rotations take coefficients with all their orders.
var rotations, turnable = sphere.RotationGrid{Rings: 3}, shape{2, 4, 3, 3, 2}

func transformCases() (cases []Case) {
	band := sphere.Band{LMax: 4, MMax: 3}
	stations := []sphere.Point{sphere.LatLon(90, 0), sphere.LatLon(10, 200), sphere.LatLon(-70, -20)}
	cases = append(cases, unary("Evaluate", func(x node) (node, error) {
		return ops.Evaluate(x, stations)
	}, shape{2, 4, 3, 2}))
	for _, kind := range sphere.Kinds() {
		grid, on := kind.Grid(5, 7), " on "+string(kind)
		if kind.Ragged() {
			grid = kind.GridFor(sphere.BandLimit(3))
		}
		fields, coeffs := append(shape{2}, grid.Shape()...), shape{2, 4, 3, 2}
		cases = append(cases,
			unary("SHT"+on, func(x node) (node, error) { return ops.SHT(x, grid, band) }, fields),
			unary("InverseSHT"+on, func(x node) (node, error) { return ops.InverseSHT(x, grid) }, coeffs),
			unary("VectorSHT"+on, func(x node) (node, error) { return ops.VectorSHT(x, grid, band) }, fields),
			unary("InverseVectorSHT"+on, func(x node) (node, error) { return ops.InverseVectorSHT(x, grid) }, coeffs),
			unary("SpinSHT"+on, func(x node) (node, error) { return ops.SpinSHT(x, grid, band, 2) }, fields),
			unary("InverseSpinSHT"+on, func(x node) (node, error) { return ops.InverseSpinSHT(x, grid, 2) }, coeffs),
			onRandom("ElementwiseAttention"+on, func(in ...node) (node, error) {
				return ops.ElementwiseAttention(in[0], in[1], in[2], in[3], grid)
			},
				shape{1, 2, 4, 3, 2}, coeffs, coeffs, coeffs),
			unary("SphereGradient"+on, func(x node) (node, error) { return ops.SphereGradient(x, grid) }, coeffs),
		)
	}
	return cases
}

func sphericalCases() []Case {
	fields, coeffs := shape{2, 2, 5, 7}, shape{2, 4, 4, 3, 2}
	return []Case{
		binary("SphereNorm", ops.SphereNorm, coeffs, shape{4}),
		unary("Invariants", ops.Invariants, coeffs),
		unary("Laplacian", ops.Laplacian, coeffs),
		unary("InverseLaplacian", ops.InverseLaplacian, coeffs),
		unary("PowerSpectrum", ops.PowerSpectrum, coeffs),
		binary("CrossSpectrum", ops.CrossSpectrum, coeffs, coeffs),
		binary("SpectralConvolution", ops.SpectralConvolution, coeffs, coeffs),
		binary("SpectralConvolution by head", ops.SpectralConvolution, coeffs, shape{2, 4, 3, 2}),
		binary("SpectralCorrelation", ops.SpectralCorrelation, coeffs, coeffs),
		binary("SpectralCorrelation by head", ops.SpectralCorrelation, coeffs, shape{2, 4, 3, 2}),
		unary("SphereSoftmax", ops.SphereSoftmax, fields),
		unary("SphereMean", ops.SphereMean, coeffs),
		ternary("ChannelMix", ops.ChannelMix, fields, shape{3, 2}, shape{3}),
		onRandom("ChannelMLP", func(in ...node) (node, error) {
			return ops.ChannelMLP(in[0], in[1], in[2], in[3], in[4])
		},
			fields, shape{4, 2}, shape{4}, shape{3, 4}, shape{3}),
		onRandom("EquivariantAttention", func(in ...node) (node, error) {
			return ops.EquivariantAttention(in[0], in[1], in[2], in[3], in[4], in[5])
		}, coeffs, shape{4, 4, 4}, shape{4, 4, 4}, shape{4, 4, 4}, shape{2, 5}, shape{3, 4}),
		unary("RotationSynthesis", func(x node) (node, error) {
			return ops.RotationSynthesis(x, rotations)
		}, shape{2, 3, 6, 6}),
		unary("MeanRotation", func(x node) (node, error) {
			return ops.MeanRotation(x, rotations, 3)
		}, shape{2, 3, 6, 6}),
		binary("RotationCorrelation", func(a, b node) (node, error) {
			return ops.RotationCorrelation(a, b, 2, rotations)
		}, turnable, turnable),
		onRandom("RotationalAttention", func(in ...node) (node, error) {
			return ops.RotationalAttention(in[0], in[1], in[2], in[3], rotations)
		}, turnable, turnable, turnable, shape{2}),
		onRandom("RotationalPattern", func(in ...node) (node, error) {
			return ops.RotationalPattern(in[0], in[1], in[2], rotations)
		}, turnable, turnable, shape{2}),
		binary("DegreeMix", ops.DegreeMix, coeffs, shape{4, 3, 4}),
		binary("ComplexDegreeMix", ops.ComplexDegreeMix, coeffs, shape{4, 3, 4, 2}),
		gatedCase("GatedFilter", sphere.Gauss(6, 8)),
		gatedCase("GatedFilter on any grid", sphere.EquiangularPoles(5, 7)),
		unary("Resize", func(x node) (node, error) { return ops.Resize(x, sphere.Band{LMax: 5, MMax: 2}) }, coeffs),
		unary("Resample", func(x node) (node, error) {
			return ops.Resample(x, sphere.Gauss(5, 7), sphere.HEALPix(1))
		}, fields),
		binary("DegreeCorrelation", func(q, k node) (node, error) {
			return ops.DegreeCorrelation(q, k, 2)
		}, coeffs, coeffs),
		binary("DegreeScale", ops.DegreeScale, coeffs, shape{2, 2, 4}),
		unary("AngularScores", func(x node) (node, error) { return ops.AngularScores(x, 5) }, shape{2, 3, 4}),
		unary("AngularGains", func(x node) (node, error) { return ops.AngularGains(x, 4) }, shape{2, 3, 5}),
		binary("SphereMeanSquare", ops.SphereMeanSquare, coeffs, coeffs),
	}
}

func localCases() (cases []Case) {
	for _, grids := range [][2]sphere.Grid{
		{sphere.Gauss(4, 8), sphere.EquiangularPoles(3, 4)}, {sphere.HEALPix(1), sphere.ReducedGauss([]int{3, 5, 4})},
	} {
		near := ops.Neighbourhood{From: grids[0], To: grids[1], Radius: 1.3}
		on := " from " + string(grids[0].Kind())
		from := append(shape{2, 4}, near.From.Shape()...)
		to := append(shape{2, 4}, near.To.Shape()...)
		cases = append(cases,
			ternary("LocalConvolution"+on, func(x, weight, bias node) (node, error) {
				return ops.LocalConvolution(x, weight, bias, near, ops.Basis{})
			}, from, shape{2, 2, 9}, shape{2}),
			binary("TransposedLocalConvolution"+on, func(x, weight node) (node, error) {
				return ops.TransposedLocalConvolution(x, weight, nil, near, ops.Basis{Smooth: true})
			}, from, shape{3, 4, 6}),
			ternary("NeighbourhoodAttention"+on, func(q, k, v node) (node, error) {
				return ops.NeighbourhoodAttention(q, k, v, 2, near)
			}, to, from, from),
		)
	}
	return cases
}

func gatedCase(name string, grid sphere.Grid) Case {
	gates := []ops.Gate{{Channels: 2}, {Spin: 1, Channels: 1, Linear: true, Paired: true}, {Spin: 2, Channels: 1}}
	gating := ops.Gating{Gates: gates, Grid: grid, Band: sphere.BandLimit(3)}
	inner, outer := gating.Sets()
	return onRandom(name, func(in ...node) (node, error) { return ops.GatedFilter(in[0], in[1], in[2], in[3], gating) },
		shape{2, 2, 4, 3, 2}, shape{4, inner, 2}, shape{inner}, shape{3, 2, outer})
}

func tensorCases() []Case {
	tokens := shape{2, 3, 6}
	window := ops.Window{Size: [2]int{3, 2}, Stride: [2]int{2, 1}, Padding: [2]int{1, 0}}
	batchNorm := func(name string, training bool) Case {
		return Case{name, func(s *graph.Scope) *graph.Node {
			x := s.Param("x", graph.Normal(1), tokens...)
			gain := s.Param("gain", graph.Normal(1), 3)
			bias := s.Param("bias", graph.Normal(1), 3)
			running := s.State("running", graph.Constant(0.7), 2, 3)
			options := ops.BatchNormOptions{Training: training}
			return s.Must(ops.BatchNorm(x.Raw(), gain.Raw(), bias.Raw(), running.Raw(), options))
		}}
	}
	return []Case{
		ternary("ScaledDotProductAttention", func(q, k, v node) (node, error) {
			return ops.ScaledDotProductAttention(q, k, v, 2, ops.AttentionOptions{})
		},
			tokens, shape{2, 5, 6}, shape{2, 5, 4}),
		unary("PackedSelfAttention", func(x node) (node, error) {
			return ops.PackedSelfAttention(x, 2, ops.AttentionOptions{})
		}, shape{2, 5, 18}),
		ternary("Linear", ops.Linear, tokens, shape{4, 6}, shape{4}),
		ternary("LayerNorm", ops.LayerNorm, tokens, shape{6}, shape{6}),
		batchNorm("ops.BatchNorm in training", true),
		batchNorm("ops.BatchNorm in evaluation", false),
		ternary("Conv2D", func(x, weight, bias node) (node, error) { return ops.Conv2D(x, weight, bias, window) },
			shape{2, 4, 4, 5}, shape{2, 2, 3, 2}, shape{2}),
		unary("AveragePool2D", func(x node) (node, error) { return ops.AveragePool2D(x, window) }, shape{2, 2, 4, 5}),
		{
			"ops.MaxPool2D", func(s *graph.Scope) *graph.Node {
				return s.Must(ops.MaxPool2D(spaced(s, "a", -2, 1, 2, 4, 5), window))
			},
		},
		unary("Softmax", ops.Softmax, tokens),
		unary("Slice", func(x node) (node, error) { return ops.Slice(x, 1, 1, 3) }, tokens),
		unary("Map", func(x node) (node, error) { return ops.Map(x, "Sine", math.Sin, math.Cos) }, tokens),
		unary("HeadOverlap", ops.HeadOverlap, shape{2, 3, 2, 5}),
		{"ops.Dropout", func(s *graph.Scope) *graph.Node {
			return s.Must(ops.Dropout(s.Param("x", graph.Normal(1), tokens...).Raw(), s.Seeds(2).Raw(), 0.4))
		}},
		{"ops.Embedding", func(s *graph.Scope) *graph.Node {
			table := s.Param("table", graph.Normal(1), 4, 3)
			indices := s.Constant([]float64{0, 3, 3, 1}, 2, 2)
			return s.Must(ops.Embedding(table.Raw(), indices.Raw()))
		}},
		unary("Scale", func(x node) (node, error) { return ops.Scale(x, -1.5) }, tokens),
		unary("Reshape", func(x node) (node, error) { return ops.Reshape(x, 4, -1) }, tokens),
		unary("Transpose", func(x node) (node, error) { return ops.Transpose(x, 2, 0, 1) }, tokens),
		unary("Sum", ops.Sum, tokens),
		unary("Mean", func(x node) (node, error) { return ops.Mean(x, 1) }, tokens),
		binary("MeanSquare", ops.MeanSquare, tokens, tokens),
		{"ops.CrossEntropy", func(s *graph.Scope) *graph.Node {
			labels := s.State("labels", func(rng *rand.Rand, _ int) float64 { return float64(rng.IntN(6)) }, 2, 3)
			return graph.CrossEntropy(s.Param("x", graph.Normal(1), tokens...), labels)
		}},
	}
}
