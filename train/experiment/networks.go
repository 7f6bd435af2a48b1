package experiment

import (
	"fmt"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// sphericalMixer returns the layer that sets the three spherical models apart.
func sphericalMixer(model string, band sphere.Band, layer attention.SphericalMultiHeadAttention) graph.Layer {
	switch model {
	case Static:
		return func(s *graph.Scope, x *graph.Node) *graph.Node { return s.DegreeMix("", x, layer.OutChannels) }
	case SMHAEquivariant:
		layer.Form, layer.Rings = attention.Equivariant, 2*band.LMax
		return layer.Apply
	}
	// The elementwise scores are quadratic in the input, and at full size they saturate the softmax.
	const softening = 0.3
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		return layer.Apply(s, x.Scale(softening)).Scale(layer.Gain(band))
	}
}

func classifier(model string, band sphere.Band, channels, blocks, classes int) graph.Layer {
	if model == MHA {
		return func(s *graph.Scope, x *graph.Node) *graph.Node {
			tokens := transformer(s, patches(x.InverseSHT(band.Grid()), 4))
			return s.Linear("head", tokens.Mean(1), classes)
		}
	}
	const heads = 4
	mix := sphericalMixer(model, band, attention.SphericalMultiHeadAttention{InChannels: channels, OutChannels: channels, Heads: heads})
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		x = s.DegreeMix("lift", x, channels)
		for i := range blocks {
			block := s.In(fmt.Sprint("block", i))
			if i > 0 {
				x = x.Add(mix(block.In("mix"), x))
			}
			x = x.Add(block.ChannelMLP("", x.InverseSHT(band.Grid()), 2*channels, channels).SHT(band.Grid(), band))
		}
		return s.Linear("head", s.BatchNorm("norm", x.SphereMean()), classes)
	}
}

// denoiser is a static filter, beside which the other models add their own output.
func denoiser(model string, band sphere.Band) graph.Layer {
	const heads, patch = 8, 8
	mix := sphericalMixer(model, band, attention.SphericalMultiHeadAttention{InChannels: heads, OutChannels: 1, Heads: heads})
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		filtered := s.DegreeMix("static", x, 1)
		switch model {
		case Static:
			return filtered
		case MHA:
			rings := (band.LMax + patch - 1) / patch * patch
			grid := sphere.Gauss(rings, 2*rings)
			tokens := s.Linear("head", transformer(s, patches(x.InverseSHT(grid), patch)), patch*patch)
			return filtered.Add(unpatch(tokens, grid, patch).SHT(grid, band))
		}
		return filtered.Add(mix(s.In("mix"), s.DegreeMix("lift", x, heads)))
	}
}

// transformer embeds tokens, adds learned positions, and applies two pre-norm blocks.
func transformer(s *graph.Scope, tokens *graph.Node) *graph.Node {
	const width, heads, blocks = 64, 4, 2
	block := attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: width, Heads: heads}, Hidden: 2 * width}
	x := attention.LearnedPositions(s, s.Linear("embed", tokens, width))
	for i := range blocks {
		x = block.Apply(s.In(fmt.Sprint("block", i)), x)
	}
	return s.LayerNorm("norm", x)
}

// patches cuts fields (batch, 1, NLat, NLon) into square tokens (batch, tokens, size²).
func patches(fields *graph.Node, size int) *graph.Node {
	batch := fields.Dim(0)
	return fields.Reshape(batch, -1, size, fields.Dim(3)/size, size).Transpose(0, 1, 3, 2, 4).Reshape(batch, -1, size*size)
}

// unpatch is the inverse of patches.
func unpatch(tokens *graph.Node, grid sphere.Grid, size int) *graph.Node {
	batch := tokens.Dim(0)
	return tokens.Reshape(batch, -1, grid.NLon()/size, size, size).Transpose(0, 1, 3, 2, 4).Reshape(batch, 1, grid.NLat(), grid.NLon())
}
