package models

import (
	"fmt"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

var mha = Network{
	About: About{
		Name: "mha", Help: "a transformer on patches of the grid", Width: 64, Depth: 2, Augmented: true,
		MuonRates: map[string]float64{"classify": 0.01},
	},
	Fields: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		return besideFilter(s, x, fromTokens(s, transformer(s, x, d), d), d)
	},
	Numbers: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		return s.Linear("head", transformer(s, x, d).Mean(1), d.OutputChannels())
	},
}

// patchesOf returns the transformer's grid, and the side of the square patches that it is cut into.
func patchesOf(band sphere.Band) (grid sphere.Grid, side int) {
	const down = 4
	side = (band.LMax + down - 1) / down
	return sphere.Gauss(down*side, 2*down*side), side
}

// transformer embeds patches, adds learned positions, and applies pre-norm blocks.
func transformer(s *graph.Scope, coeffs *graph.Node, d Design) *graph.Node {
	grid, side := patchesOf(d.Band)
	batch, channels := coeffs.Dim(0), coeffs.Dim(1)
	patches := coeffs.InverseSHT(grid).Reshape(batch, channels, -1, side, grid.NLon()/side, side)
	tokens := patches.Transpose(0, 2, 4, 1, 3, 5).Reshape(batch, -1, channels*side*side)
	block := attention.TransformerBlock{
		Attention: attention.MultiHeadAttention{Width: d.Width, Heads: d.Heads},
		Hidden:    2 * d.Width,
	}
	x := attention.LearnedPositions(s, s.Linear("embed", tokens, d.Width))
	for i := range d.Depth {
		x = block.Apply(s.In(fmt.Sprint("block", i)), x)
	}
	return s.LayerNorm("norm", x)
}

// fromTokens turns each token back into its patch, and returns the coefficients.
func fromTokens(s *graph.Scope, tokens *graph.Node, d Design) *graph.Node {
	grid, side := patchesOf(d.Band)
	batch, channels := tokens.Dim(0), d.OutputChannels()
	patches := s.Linear("head", tokens, channels*side*side).Reshape(batch, -1, grid.NLon()/side, channels, side, side)
	return patches.Transpose(0, 3, 1, 4, 2, 5).Reshape(batch, channels, grid.NLat(), grid.NLon()).SHT(grid, d.Band)
}
