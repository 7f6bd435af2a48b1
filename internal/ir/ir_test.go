package ir_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

func leaves(shapes ...[]int) (terms []ir.Term) {
	g := gorgonia.NewGraph()
	for i, shape := range shapes {
		terms = append(terms, ir.Term{Node: value.Input[float32](g, string(rune('a'+i)), nil, shape)})
	}
	return terms
}

func primitivesOf(t *testing.T, roots ...ir.Term) *ir.Program {
	p, err := ir.Lower(ir.Nodes(roots...), func(*ir.Value) bool { return false })
	require.NoError(t, err)
	return p
}

func products(p *ir.Program) (all []*ir.Value) {
	for _, v := range p.Values {
		if _, ok := v.Kind.(ir.MatMul); ok {
			all = append(all, v)
		}
	}
	return all
}

func TestTheLegendreStepSkipsMostOfADenseProduct(t *testing.T) {
	for degrees, blocks := range map[int]float64{16: 2, 64: 2, 192: 3} {
		band := sphere.BandLimit(degrees)
		x := leaves([]int{3, degrees, 2 * degrees})[0]
		var tables int
		for _, product := range products(primitivesOf(t, ir.Transform{Grid: band.Grid(), Band: band}.Analyze(x))) {
			require.True(t, product.Kind.(ir.MatMul).Exact)
			if table := product.Inputs[1]; len(table.Shape) == 4 {
				tables += table.Size()
			}
		}
		share := float64(tables) / float64(degrees*degrees*degrees)
		require.InDelta(t, 0.5*(0.5+0.5/blocks), share, 1e-9)
		require.Less(t, share, 0.4)
	}
}

func TestADeclinedOpSharesItsDecompositionWithItsGradients(t *testing.T) {
	in := leaves([]int{4, 3, 5}, []int{6, 3}, []int{6}, []int{2, 6}, []int{2})
	y := ir.New(ir.ChannelMLP{}, []int{4, 2, 5}, in...)
	cost := y.Square().SumTo(nil)
	// Each of the two products has two gradients, and none is computed twice.
	require.Len(t, products(primitivesOf(t, append(ir.Gradients(cost, cost.Number(1), in...), cost)...)), 6)
}

func TestAnOpReadsTheAssignmentsThatWereAddedBeforeIt(t *testing.T) {
	in := leaves([]int{3}, []int{3})
	state, before := in[0], in[0].Exp()
	moved := state.Shift(1)
	carrier := in[1].Sin().Assigning(state, moved)
	after := state.Cos()
	// The last root is lowered last, though it is the oldest.
	p := primitivesOf(t, carrier, after, before)
	require.Len(t, p.Updates, 1)
	require.Same(t, state.Node, p.Updates[0].Target.Node)
	require.Same(t, moved.Node, p.Results[1].Inputs[0].Node)
	require.Same(t, state.Node, p.Results[2].Inputs[0].Node)
}

func TestLayersOfSegmentsDoNotOverlap(t *testing.T) {
	a := ir.Arrange{Segments: []ir.Segment{{To: 4, Length: 2}, {To: 0, Length: 4}, {To: 3, Length: 2}}}
	require.Equal(t, [][]ir.Segment{{{To: 0, Length: 4}, {To: 4, Length: 2}}, {{To: 3, Length: 2}}}, a.Layers())
}
