package ops_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func TestBesideStockOps(t *testing.T) {
	besideStockOps[float32](t)
	besideStockOps[float64](t)
}

// The stock ops here overwrite their inputs, and change their shapes in place.
func besideStockOps[T sphere.Float](t *testing.T) {
	grid, band := sphere.Gauss(4, 8), sphere.BandLimit(4)
	report, err := gradcheck.Op(func(in ...node) (node, error) {
		coeffs := must(ops.SHT(must(gorgonia.Tanh(in[0])), grid, band))
		pattern := must(ops.SphereSoftmax(must(ops.InverseSHT(must(gorgonia.Add(coeffs, coeffs)), grid))))
		flat := must(gorgonia.Reshape(must(gorgonia.HadamardProd(pattern, in[0])), tensor.Shape{2, 32}))
		hidden := must(ops.GELU(must(gorgonia.Mul(flat, in[1]))))
		turned := must(gorgonia.Transpose(must(ops.Softmax(must(gorgonia.Add(hidden, must(ops.GELU(hidden))))))))
		return gorgonia.Add(must(ops.Sum(must(gorgonia.Square(turned)))), must(gorgonia.Mean(hidden)))
	}, gradcheck.Settings{}, random[T](1, 2, 4, 8), random[T](2, 32, 3))
	require.NoError(t, err)
	require.True(t, report.Passed(), report)
}

func TestStockSolverRecoversCoefficients(t *testing.T) {
	reference := testkit.Reference(t, "sht_gauss")
	for name, solver := range map[string]gorgonia.Solver{
		"vanilla": gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(2)),
		"adam":    gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.1)),
	} {
		found, grid := make([]float64, 16*16*2), sphere.Gauss(16, 32)
		nodes := bind(graph.NewArray(found, 16, 16, 2), graph.Array[float64](reference["field"]))
		loss := must(ops.Weighting{Grid: grid}.MeanSquare(must(ops.InverseSHT(nodes[0], grid)), nodes[1]))
		must(gorgonia.Grad(loss, nodes[0]))
		machine := gorgonia.NewTapeMachine(loss.Graph(), gorgonia.BindDualValues(nodes[0]))
		for range 400 {
			require.NoError(t, machine.RunAll())
			require.NoError(t, solver.Step(gorgonia.NodesToValueGrads(nodes[:1])))
			machine.Reset()
		}
		testkit.Close(t, reference["coeffs"].Data, nodes[0].Value().Data().([]float64), 1e-6, name)
	}
}

func TestViewsAreReadInTheirOwnOrder(t *testing.T) {
	backing := func() tensor.ConsOpt { return tensor.WithBacking(floats.Span(make([]float64, 15), 0, 14)) }
	transposed := tensor.New(tensor.WithShape(3, 5), backing())
	require.NoError(t, transposed.T())
	for name, view := range map[string]tensor.Tensor{
		"transposed":   transposed,
		"sliced":       must(tensor.New(tensor.WithShape(3, 5), backing()).Slice(nil, gorgonia.S(1, 4))),
		"rows":         must(tensor.New(tensor.WithShape(3, 5), backing()).Slice(gorgonia.S(1, 3))),
		"column-major": tensor.New(tensor.WithShape(3, 5), backing(), tensor.AsFortran(nil)),
	} {
		var want []float64
		rows, cols := view.Shape()[0], view.Shape()[1]
		for i := range rows * cols {
			want = append(want, 2*must(view.At(i/cols, i%cols)).(float64))
		}
		x := gorgonia.NodeFromAny(gorgonia.NewGraph(), view, gorgonia.WithName("x"))
		squares := must(ops.Scale(must(ops.MeanSquare(x, must(ops.Scale(x, 0)))), float64(rows*cols)))
		testkit.Close(t, want, must(run[float64](must(gorgonia.Grad(squares, x))...))[0], 1e-15, name)
	}
}

func TestEqualOpsStayApart(t *testing.T) {
	x := bind(array([]int{1}, 1))[0]
	require.Equal(t, [][]float64{{2}, {3}}, must(run[float64](must(ops.Scale(x, 2)), must(ops.Scale(x, 3)))))
}

func TestLabels(t *testing.T) {
	lossWith := func(labels any) ([][]float64, error) {
		logits := bind(array([]int{2, 2}, 0, 0, 0, math.Log(3)))[0]
		loss := must(ops.CrossEntropy(logits, gorgonia.NodeFromAny(logits.Graph(), tensor.New(tensor.WithBacking(labels)))))
		return run[float64](loss, must(gorgonia.Grad(loss, logits))[0])
	}
	got := must(lossWith([]int{1, 0}))
	testkit.Close(t, []float64{math.Log(8) / 2, 0.25, -0.25, -0.375, 0.375}, slices.Concat(got...), 1e-15)
	for _, bad := range []float64{2, -1, 0.5, math.NaN()} {
		_, err := lossWith([]float64{0, bad})
		require.ErrorContains(t, err, fmt.Sprintf("label 1 of the batch is %v, not a whole number from 0 to 1", bad))
	}
}

func TestFailuresOfACustomOpAreErrors(t *testing.T) {
	for want, forward := range map[string]func([]float64, [][]float64) error{
		"Mine: refused":                     func([]float64, [][]float64) error { return errors.New("refused") },
		"Mine: panic: runtime error: index": func(dst []float64, _ [][]float64) error { dst[1] = 0; return nil },
	} {
		_, err := run[float64](must(ops.Apply(ops.Definition[float64]{Name: "Mine", Forward: forward}, bind(array([]int{1}, 1))...)))
		require.ErrorContains(t, err, want)
	}
}

func TestLispMachineRefusesToDifferentiate(t *testing.T) {
	loss := must(ops.Sum(bind(array([]int{2}, 1, 2))[0]))
	require.ErrorContains(t, gorgonia.NewLispMachine(loss.Graph()).RunAll(), "use gorgonia.Grad and a TapeMachine")
}

func TestBuildErrorsNameTheOpAndTheShapes(t *testing.T) {
	in := bind(random[float64](1, 2, 5), random[float64](1, 3, 4), random[float64](1, 5, 1), random[float64](1, 5))
	single := gorgonia.NewMatrix(in[0].Graph(), tensor.Float32, gorgonia.WithShape(2, 5))
	failure := func(_ node, err error) error { return err }
	require.EqualError(t, failure(ops.Linear(in[0], in[1], nil)), "Linear needs x (..., in), weight (out, in) and any bias (out), got (2, 5) and (3, 4)")
	require.EqualError(t, failure(ops.Add(in[0], in[2])), "Add needs shapes that broadcast together, got (2, 5) and (5, 1)")
	require.EqualError(t, failure(ops.SHT(in[0], sphere.Gauss(4, 8), sphere.BandLimit(4))), "SHT needs fields (..., 4, 8) for its grid, got (2, 5)")
	require.EqualError(t, failure(ops.Reshape(in[0], 3, -1)), "Reshape cannot turn (2, 5) into (3, -1)")
	require.EqualError(t, failure(ops.Add(in[0], single)), "Add needs float64 here, but input 1 is float32")
	require.EqualError(t, failure(ops.Add(in[0], nil)), "Add: input 1 is nil")
	require.ErrorContains(t, failure(ops.Add(in[0], bind(random[float64](1, 5))[0])), "different graphs")
}

// Whatever the shapes, an op either refuses them or has the right gradient.
func TestAnyShapesAreRefusedOrDifferentiated(t *testing.T) {
	grid := sphere.Gauss(2, 3)
	for name, c := range map[string]struct {
		ranks []int
		op    func(n int, in ...node) (node, error)
	}{
		"SHT": {[]int{3}, func(n int, in ...node) (node, error) {
			return ops.SHT(in[0], sphere.Gauss(2, 2), sphere.Band{LMax: n, MMax: 1})
		}},
		"InverseSHT":  {[]int{4}, func(_ int, in ...node) (node, error) { return ops.InverseSHT(in[0], grid) }},
		"vectors":     {[]int{4}, func(_ int, in ...node) (node, error) { return ops.InverseVectorSHT(in[0], grid) }},
		"spectra":     {[]int{3, 3}, func(_ int, in ...node) (node, error) { return ops.CrossSpectrum(in[0], in[1]) }},
		"convolution": {[]int{5, 4}, func(_ int, in ...node) (node, error) { return ops.SpectralConvolution(in[0], in[1]) }},
		"softmax":     {[]int{2}, func(_ int, in ...node) (node, error) { return ops.SphereSoftmax(in[0]) }},
		"channels":    {[]int{2, 2, 1}, func(_ int, in ...node) (node, error) { return ops.ChannelMix(in[0], in[1], in[2]) }},
		"mix":         {[]int{5, 3}, func(_ int, in ...node) (node, error) { return ops.DegreeMix(in[0], in[1]) }},
		"by degree":   {[]int{5, 5}, func(n int, in ...node) (node, error) { return ops.DegreeCorrelation(in[0], in[1], n) }},
		"scale":       {[]int{5, 3}, func(_ int, in ...node) (node, error) { return ops.DegreeScale(in[0], in[1]) }},
		"scores":      {[]int{1}, func(n int, in ...node) (node, error) { return ops.AngularScores(in[0], n) }},
		"linear":      {[]int{1, 2, 1}, func(_ int, in ...node) (node, error) { return ops.Linear(in[0], in[1], in[2]) }},
		"attention": {[]int{3, 3, 3}, func(n int, in ...node) (node, error) {
			return ops.ScaledDotProductAttention(in[0], in[1], in[2], n, ops.AttentionOptions{})
		}},
		"add":         {[]int{1, 0}, func(_ int, in ...node) (node, error) { return ops.Add(in[0], in[1]) }},
		"concat":      {[]int{2, 2}, func(n int, in ...node) (node, error) { return ops.ConcatAll(n, in[0], in[1]) }},
		"reshape":     {[]int{2}, func(n int, in ...node) (node, error) { return ops.Reshape(in[0], n, -1) }},
		"transpose":   {[]int{2}, func(n int, in ...node) (node, error) { return ops.Transpose(in[0], n, 0) }},
		"mean":        {[]int{2}, func(n int, in ...node) (node, error) { return ops.Mean(in[0], n) }},
		"sphere mean": {[]int{3}, func(_ int, in ...node) (node, error) { return ops.SphereMean(in[0]) }},
		"square":      {[]int{1, 1}, func(_ int, in ...node) (node, error) { return ops.MeanSquare(in[0], in[1]) }},
	} {
		check := func(t require.TestingT, n int, shapeOf func(rank int) []int) (accepted bool) {
			var inputs []graph.Array[float64]
			for i, rank := range c.ranks {
				inputs = append(inputs, random[float64](uint64(i), shapeOf(rank)...))
			}
			op := func(in ...node) (node, error) { return c.op(n, in...) }
			if _, err := op(bind(inputs...)...); err != nil {
				return false
			}
			report, err := gradcheck.Op(op, gradcheck.Settings{}, inputs...)
			require.NoError(t, err, name)
			require.True(t, report.Passed(), "%s %v", name, report)
			return true
		}
		require.True(t, check(t, 1, func(rank int) []int { return slices.Repeat([]int{2}, rank) }), name)
		rapid.Check(t, func(r *rapid.T) {
			check(r, rapid.SampledFrom([]int{1, 2, 0, -1, math.MaxInt}).Draw(r, "n"), func(rank int) []int {
				rank = max(0, rank+rapid.SampledFrom([]int{0, 0, 0, 0, 0, -1, 1, -5}).Draw(r, "rank"))
				return rapid.SliceOfN(rapid.SampledFrom([]int{2, 2, 2, 2, 2, 1}), rank, rank).Draw(r, "shape")
			})
		})
	}
}
