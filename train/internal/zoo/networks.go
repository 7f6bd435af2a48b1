// Package zoo has the models that the comparisons and the training jobs share.
package zoo

import (
	"fmt"
	"math/rand/v2"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// The models' names.
const (
	SMHA                = "smha"
	SMHAEquivariant     = "smha-equivariant"
	MHA                 = "mha"
	Static              = "static"
	QuaternionConsume   = "quaternion-consume"
	QuaternionTransport = "quaternion-transport"
)

// An Architecture is a gradient model and its size. Saved models are rebuilt from it,
// so a change to what it builds, or to its parameters' names, needs a new format version.
type Architecture struct {
	Model               string
	Band                sphere.Band
	Width, Depth, Heads int
	// Vectors gives each spherical block a layer of tangent vector fields, and a finer grid.
	Vectors bool
}

// mixer returns the layer that sets the three spherical models apart.
func (a Architecture) mixer(out int) graph.Layer {
	layer := attention.SphericalMultiHeadAttention{InChannels: a.Width, OutChannels: out, Heads: a.Heads}
	switch a.Model {
	case Static:
		return func(s *graph.Scope, x *graph.Node) *graph.Node { return s.DegreeMix("", x, out) }
	case SMHAEquivariant:
		layer.Form, layer.Rings = attention.Equivariant, 2*a.Band.LMax
		return layer.Apply
	}
	// The elementwise scores are quadratic in the input, and at full size they saturate the softmax.
	const softening = 0.3
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		return layer.Apply(s, x.Scale(softening)).Scale(layer.Gain(a.Band))
	}
}

// blocks lifts x to Width channels, and applies Depth pointwise MLPs with a mixer before each, or only between them.
func (a Architecture) blocks(s *graph.Scope, x *graph.Node, mixFirst bool) *graph.Node {
	x = s.DegreeMix("lift", x, a.Width)
	for i := range a.Depth {
		block, grid := s.In(fmt.Sprint("block", i)), a.grid()
		if i > 0 || mixFirst {
			x = x.Add(a.mixer(a.Width)(block.In("mix"), x))
		}
		if a.Vectors {
			x = x.Add(a.vectorSquares(block.In("vectors"), x))
		}
		x = x.Add(block.ChannelMLP("", x.InverseSHT(grid), 2*a.Width, a.Width).SHT(grid, a.Band))
	}
	return x
}

// grid is where the blocks act point by point. On the band's own grid, long training learns to read an image's orientation from the aliasing.
func (a Architecture) grid() sphere.Grid {
	if rings := (5*a.Band.LMax + 3) / 4; a.Vectors {
		return sphere.Gauss(rings, 2*rings)
	}
	return a.Band.Grid()
}

// vectorSquares filters x into the vorticity and divergence of vector fields, and filters their squared lengths back.
// Those hold the dot and cross products of gradients, so they see edges and tell a shape from its mirror image.
func (a Architecture) vectorSquares(s *graph.Scope, x *graph.Node) *graph.Node {
	const damping = 0.3
	count, grid := (a.Width+1)/2, a.grid()
	sources := s.DegreeMix("sources", s.SphereNorm("norm", x), 2*count).Reshape(x.Dim(0), count, 2, a.Band.LMax, a.Band.MMax, 2)
	// A vector field of degree l is about l times smaller than its sources.
	vectors := sources.Scale(float64(a.Band.LMax) / 2).InverseVectorSHT(grid)
	return s.DegreeMix("back", vectors.Mul(vectors).Mean(2).SHT(grid, a.Band).Scale(damping), a.Width)
}

// Classifier maps coefficients to a score for each class.
func (a Architecture) Classifier(classes int) graph.Layer {
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		if a.Model == MHA {
			return s.Linear("head", a.transformer(s, x).Mean(1), classes)
		}
		return s.Linear("head", s.BatchNorm("norm", a.blocks(s, x, false).SphereMean()), classes)
	}
}

// Denoiser is a static filter of one channel, beside which the other models add the output of one attention layer, or of the transformer.
func (a Architecture) Denoiser() graph.Layer {
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		filtered := s.DegreeMix("static", x, 1)
		switch a.Model {
		case Static:
			return filtered
		case MHA:
			return filtered.Add(a.fromTokens(s, a.transformer(s, x), 1))
		}
		return filtered.Add(a.mixer(1)(s.In("mix"), s.DegreeMix("lift", x, a.Width)))
	}
}

// Mapper maps coefficients to out channels. It is a static filter that starts as gain
// times the identity, and for the other models a whole network beside that, which starts small.
func (a Architecture) Mapper(out int, gain float64) graph.Layer {
	const small = 0.1
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		in := x.Dim(1)
		diagonal := func(_ *rand.Rand, i int) float64 {
			if i%in == i/in%out {
				return gain
			}
			return 0
		}
		filtered := s.Must(ops.DegreeMix(x.Raw(), s.Param("static.filter", diagonal, a.Band.LMax, out, in).Raw()))
		switch a.Model {
		case Static:
			return filtered
		case MHA:
			return filtered.Add(a.fromTokens(s, a.transformer(s, x), out).Scale(small))
		}
		return filtered.Add(s.DegreeMix("project", a.blocks(s, x, true), out).Scale(small))
	}
}

// patches returns the transformer's grid, and the side of the square patches that it is cut into.
func (a Architecture) patches() (grid sphere.Grid, side int) {
	const down = 4
	side = (a.Band.LMax + down - 1) / down
	return sphere.Gauss(down*side, 2*down*side), side
}

// transformer embeds patches, adds learned positions, and applies pre-norm blocks.
func (a Architecture) transformer(s *graph.Scope, coeffs *graph.Node) *graph.Node {
	grid, side := a.patches()
	batch, channels := coeffs.Dim(0), coeffs.Dim(1)
	tokens := coeffs.InverseSHT(grid).Reshape(batch, channels, -1, side, grid.NLon()/side, side).Transpose(0, 2, 4, 1, 3, 5).Reshape(batch, -1, channels*side*side)
	block := attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: a.Width, Heads: a.Heads}, Hidden: 2 * a.Width}
	x := attention.LearnedPositions(s, s.Linear("embed", tokens, a.Width))
	for i := range a.Depth {
		x = block.Apply(s.In(fmt.Sprint("block", i)), x)
	}
	return s.LayerNorm("norm", x)
}

// fromTokens turns each token back into its patch, and returns the coefficients.
func (a Architecture) fromTokens(s *graph.Scope, tokens *graph.Node, channels int) *graph.Node {
	grid, side := a.patches()
	batch := tokens.Dim(0)
	fields := s.Linear("head", tokens, channels*side*side).Reshape(batch, -1, grid.NLon()/side, channels, side, side).Transpose(0, 3, 1, 4, 2, 5)
	return fields.Reshape(batch, channels, grid.NLat(), grid.NLon()).SHT(grid, a.Band)
}
