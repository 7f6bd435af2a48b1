package stablehlo

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// What the modules compute is tested in package xla, on a plugin. These tests need none.

func input(g *gorgonia.ExprGraph, name string, shape ...int) ir.Term {
	return ir.Term{Node: value.Input[float32](g, name, nil, shape)}
}

func moduleOf(t *testing.T, o Options, roots ...ir.Term) *Module {
	p, err := ir.Lower(ir.Nodes(roots...), Runs)
	require.NoError(t, err)
	m, err := Write(p, o)
	require.NoError(t, err)
	return m
}

func TestATransformIsAnFFTAndExactProductsWithTablesThatAreArguments(t *testing.T) {
	band := sphere.BandLimit(64)
	x := input(gorgonia.NewGraph(), "x", 2, 64, 128)
	coeffs := ir.Transform{Grid: band.Grid(), Band: band}.Analyze(x)
	m := moduleOf(t, Options{BFloat16: true}, coeffs)
	require.Contains(t, m.Text, "stablehlo.fft")
	require.Contains(t, m.Text, "HIGHEST")
	require.NotContains(t, m.Text, "bf16")
	require.Len(t, m.Leaves, 1)
	require.NotEmpty(t, m.Tables)

	standalone := moduleOf(t, Options{Standalone: true, Batched: ir.Nodes(x)}, coeffs)
	require.Empty(t, standalone.Tables)
	require.Contains(t, standalone.Text, "tensor<2x64x128xf32>")
}

func TestAnUpdateTakesTheMemoryOfItsTarget(t *testing.T) {
	g := gorgonia.NewGraph()
	weights, x := input(g, "weights", 3), input(g, "x", 3)
	require.NotContains(t, moduleOf(t, Options{}, x.Sin()).Text, "aliasing_output")
	require.Contains(t, moduleOf(t, Options{}, x.Sin().Assigning(weights, weights.Shift(1))).Text, "aliasing_output = 1")
}

func TestEqualTablesAreOneArgument(t *testing.T) {
	x := input(gorgonia.NewGraph(), "x", 40)
	squares := x.Tabulate(40, func(i int) float64 { return float64(i * i) })
	require.Len(t, moduleOf(t, Options{}, x.Add(x.Count(40)).Mul(x.Count(40)).Add(squares)).Tables, 2)
}

// A gather costs a card far more than a slice or a reversal, which it can fuse with a transpose.
func TestATransformLooksNothingUp(t *testing.T) {
	band := sphere.BandLimit(65)
	transform := ir.Transform{Grid: band.Grid(), Band: band}
	x := input(gorgonia.NewGraph(), "x", append([]int{2}, band.Grid().Shape()...)...)
	require.NotContains(t, moduleOf(t, Options{}, transform.Synthesize(transform.Analyze(x))).Text, "gather")
}

func TestAChannelMixMovesNoAxes(t *testing.T) {
	g := gorgonia.NewGraph()
	mixed := ir.New(ir.ChannelMix{}, []int{4, 3, 100}, input(g, "x", 4, 2, 100), input(g, "weight", 3, 2))
	require.Regexp(t, `dot_general.* -> tensor<4x3x100xf32>`, moduleOf(t, Options{}, mixed).Text)
}
