package gradcheck_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// checkSine checks offset + sin x, whose backward pass spoil may damage.
func checkSine[T sphere.Float](offset T, spoil func(gradient []T), settings gradcheck.Settings) (gradcheck.Report, error) {
	return gradcheck.Op(func(in ...*gorgonia.Node) (*gorgonia.Node, error) {
		return ops.Apply(ops.Definition[T]{
			Name: "Sine", Shape: in[0].Shape(),
			Forward: func(dst []T, in [][]T) error {
				for i, x := range in[0] {
					dst[i] = offset + T(math.Sin(float64(x)))
				}
				return nil
			},
			Gradients: []ops.GradientFunc[T]{func(dst []T, p ops.Pass[T]) {
				for i, x := range p.Inputs[0] {
					dst[i] = p.Upstream[i] * T(math.Cos(float64(x)))
				}
				spoil(dst)
			}},
		}, in...)
	}, settings, graph.NewArray([]T{0.1, 0.2, 0.3, 0.4, 0.5, 0.6}, 2, 3))
}

func TestCatchesWrongBackwardPasses(t *testing.T) {
	catchesWrong[float32](t, 1.02)
	catchesWrong[float64](t, 1.00001)
}

func catchesWrong[T sphere.Float](t *testing.T, slightly T) {
	report, err := checkSine(0, func([]T) {}, gradcheck.Settings{})
	require.NoError(t, err)
	require.True(t, report.Passed(), report)
	require.Equal(t, 6, report.Checked)

	for _, factor := range []T{slightly, -1, 0, T(math.NaN()), T(math.Inf(1))} {
		report, err := checkSine(0, func(g []T) { g[5] *= factor }, gradcheck.Settings{})
		require.NoError(t, err)
		require.False(t, report.Passed(), factor)
		require.Equal(t, []int{1, 2}, report.Index)
		require.Contains(t, report.String(), "FAILED: the worst of 6 elements is input 0 at [1 2]")
	}
	for _, spoil := range []func([]T){slices.Reverse[[]T], func(g []T) { clear(g) }} {
		report, err := checkSine(0, spoil, gradcheck.Settings{MaxElements: 2})
		require.NoError(t, err)
		require.False(t, report.Passed())
		require.Equal(t, 2, report.Checked)
	}
}

func TestDoesNotPassWhatRoundingHides(t *testing.T) {
	for _, offset := range []float32{1e4, 1e9} {
		report, _ := checkSine(offset, func(g []float32) { clear(g) }, gradcheck.Settings{})
		require.False(t, report.Passed(), offset)
	}
	_, err := checkSine(1e4, func([]float32) {}, gradcheck.Settings{})
	require.ErrorContains(t, err, "use float64 or a larger Step")
}

func input(g *gorgonia.ExprGraph, name string, seed uint64, shape ...int) *gorgonia.Node {
	data := testkit.Normal[float64](seed, tensor.Shape(shape).TotalSize())
	return gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data)), gorgonia.WithName(name))
}

func TestStockGraphIsLeftAsItWas(t *testing.T) {
	g := gorgonia.NewGraph()
	x, w := input(g, "x", 1, 4, 3), input(g, "w", 2, 3, 2)
	hidden := gorgonia.Must(gorgonia.Sigmoid(gorgonia.Must(gorgonia.Mul(x, w))))
	shifted := gorgonia.Must(gorgonia.Sub(gorgonia.NewConstant(0.3), gorgonia.Must(gorgonia.Slice(hidden, gorgonia.S(1, 3)))))
	cost := gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(shifted))))
	for _, differentiated := range []bool{false, true} {
		if differentiated {
			_, err := gorgonia.Grad(cost, w)
			require.NoError(t, err)
		}
		nodes := len(g.AllNodes())
		report, err := gradcheck.Graph(cost, gorgonia.Nodes{x, w}, gradcheck.Settings{})
		require.NoError(t, err)
		require.True(t, report.Passed(), report)
		require.Len(t, g.AllNodes(), nodes)
		require.Equal(t, testkit.Normal[float64](2, 6), w.Value().Data())
	}
}

// Gorgonia v0.9.18 sums axis 2 of a 4-D tensor wrongly, so its gradient does not match.
func TestFindsAFaultInAStockOp(t *testing.T) {
	x := input(gorgonia.NewGraph(), "x", 1, 2, 3, 4, 5)
	report, err := gradcheck.Graph(gorgonia.Must(gorgonia.Sum(x, 2)), gorgonia.Nodes{x}, gradcheck.Settings{})
	require.NoError(t, err)
	require.False(t, report.Passed())
}

func TestChecksThatCannotBeMade(t *testing.T) {
	g := gorgonia.NewGraph()
	x, other := input(g, "x", 1, 8), input(g, "other", 2, 8)
	failure := func(output *gorgonia.Node, wrt ...*gorgonia.Node) error {
		report, err := gradcheck.Graph(output, wrt, gradcheck.Settings{})
		require.False(t, report.Passed())
		return err
	}
	unbound := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(8), gorgonia.WithName("unbound"))
	require.ErrorContains(t, failure(nil, x), "none may be nil")
	require.ErrorContains(t, failure(x), "at least one input")
	require.ErrorContains(t, failure(gorgonia.Must(ops.GELU(x)), other), `"other" is not a float64 input that the output depends on`)
	require.ErrorContains(t, failure(gorgonia.Must(ops.Add(x, unbound)), x), `"unbound" has no value`)
	require.ErrorContains(t, failure(gorgonia.Must(gorgonia.Log(x)), x), "is NaN")
	require.ErrorContains(t, failure(gorgonia.Must(gorgonia.Dropout(input(g, "wide", 3, 200), 0.5)), g.ByName("wide")...), "changes from run to run")
	_, err := checkSine(0, func([]float64) {}, gradcheck.Settings{Tolerance: math.Inf(1)})
	require.ErrorContains(t, err, "must be finite")
}
