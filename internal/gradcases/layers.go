package gradcases

import (
	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/spin"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// Layers returns the cases of the layers of packages graph and attention.
func Layers() []Case {
	layer := func(name string, apply graph.Layer, input ...int) Case {
		return Case{name, func(s *graph.Scope) *graph.Node { return apply(s, s.Param("x", graph.Normal(1), input...)) }}
	}
	elementwise := attention.SphericalMultiHeadAttention{InChannels: 4, OutChannels: 3, Heads: 2}
	equivariant := elementwise
	equivariant.Form = attention.Equivariant
	knotted := attention.SphericalMultiHeadAttention{
		InChannels:  4,
		OutChannels: 4,
		Heads:       2,
		Form:        attention.Equivariant,
		Knots:       3,
		HeadWeights: []float64{0.7, 0.3},
	}
	standard := attention.MultiHeadAttention{
		Width:       6,
		Heads:       2,
		HeadWidth:   4,
		Causal:      true,
		Dropout:     0.25,
		HeadWeights: []float64{0.7, 0.3},
	}
	near := ops.Neighbourhood{From: sphere.HEALPix(1), Radius: 1.3}
	rotational := attention.SphericalMultiHeadAttention{
		InChannels: 2, OutChannels: 2, Heads: 2, HeadWidth: 2, Form: attention.Rotational, Knots: 2,
	}
	withTemplates := func(a attention.SphericalMultiHeadAttention) graph.Layer {
		a.Templates = true
		return a.Apply
	}
	return []Case{
		layer("attention.SphericalMultiHeadAttention rotational", rotational.Apply, 2, 2, 3, 3, 2),
		layer("attention.SphericalMultiHeadAttention rotational with templates",
			withTemplates(rotational), 2, 2, 3, 3, 2),
		layer("attention.SphericalMultiHeadAttention equivariant with templates",
			withTemplates(equivariant), 2, 4, 3, 3, 2),
		layer("attention.SphericalMultiHeadAttention elementwise with templates",
			withTemplates(elementwise), 2, 4, 3, 3, 2),
		layer("graph.SphereNorm", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.SphereNorm("", x)
		}, 2, 2, 3, 3, 2),
		layer("graph.Dropout", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Dropout("", x, 0.5) }, 2, 5),
		{
			"graph.Embedding", func(s *graph.Scope) *graph.Node {
				return s.Embedding("", s.Constant([]float64{2, 0, 2}, 3), 3, 2)
			},
		},
		layer("graph.Linear", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("", x, 3) }, 2, 5),
		layer("graph.ChannelMix", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.ChannelMix("", x, 3)
		}, 2, 2, 3, 5),
		layer("graph.ChannelMLP", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.ChannelMLP("", x, 4, 3)
		}, 2, 2, 3, 5),
		layer("graph.DegreeMix", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.DegreeMix("", x, 3)
		}, 2, 2, 3, 3, 2),
		layer("graph.ComplexDegreeMix", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.ComplexDegreeMix("", x, 3)
		}, 2, 2, 3, 3, 2),
		{"graph.Knots", func(s *graph.Scope) *graph.Node { return s.Knots("filter", graph.Normal(1), 3, 6, 2) }},
		layer("graph.GatedFilter", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.GatedFilter("", x, 3, 2, ops.Gating{
				Gates: []ops.Gate{{Channels: 2}},
				Grid:  sphere.Gauss(4, 6),
				Band:  sphere.BandLimit(2),
			})
		}, 2, 2, 3, 3, 2),
		layer("graph.LocalConvolution", graph.LocalConvolution{
			Neighbourhood: near, OutChannels: 4, Groups: 2,
		}.Apply, 2, 2, 12),
		layer("attention.Gated", attention.Gated{Scalars: 2, Vectors: 1, Knots: 2}.Apply, 2, 2, 3, 3, 2),
		layer("attention.NeighbourhoodAttention", attention.NeighbourhoodAttention{Neighbourhood: near, Heads: 2}.Apply,
			2, 4, 12),
		layer("spin.Block", spin.Block{
			Hidden: spin.Channels{1, 1, 1}, OutChannels: 3, BandLimit: 3, Knots: 2,
		}.Apply, 2, 2, 4, 4, 2),
		layer("spin.ReadOut after Filter, Norm, Gate and Pool", func(s *graph.Scope, x *graph.Node) *graph.Node {
			fields := spin.Norm(s.In("norm"), spin.Filter(s.In("filter"), spin.Join(s, x), spin.Channels{2, 1, 1}, 2))
			return spin.ReadOut(s.In("head"), spin.Pool(s, spin.Gate(s.In("gate"), fields, sphere.Gauss(6, 12)), 3), 2)
		}, 2, 2, 4, 4, 2),
		layer("graph.LayerNorm", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.LayerNorm("", x) }, 2, 5),
		layer("graph.RMSNorm", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.RMSNorm("", x) }, 2, 5),
		layer("graph.InstanceNorm", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.InstanceNorm("", x, sphere.HEALPix(1))
		}, 2, 2, 12),
		layer("graph.GroupNorm", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.GroupNorm("", x, 2, sphere.Gauss(3, 4))
		}, 2, 4, 3, 4),
		layer("graph.GroupNorm with the channels last", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.ChannelMix("narrow", s.GroupNorm("norm", s.ChannelMix("widen", x, 16), 4, sphere.Gauss(3, 4)), 2)
		}, 2, 2, 3, 4),
		layer("graph.BatchNorm", func(s *graph.Scope, x *graph.Node) *graph.Node { return s.BatchNorm("", x) }, 6, 3),
		layer("attention.MultiHeadAttention", attention.MultiHeadAttention{Width: 6, Heads: 2}.Apply, 2, 4, 6),
		layer("attention.SphericalMultiHeadAttention elementwise", elementwise.Apply, 2, 4, 4, 3, 2),
		layer("attention.SphericalMultiHeadAttention equivariant", equivariant.Apply, 2, 4, 4, 3, 2),
		layer("attention.SphericalBlock with knots", attention.SphericalBlock{Attention: knotted}.Apply, 2, 4, 4, 3, 2),
		layer("attention.InvariantReadOut", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return attention.InvariantReadOut(s, x, 2)
		}, 2, 2, 3, 3, 2),
		layer("attention.MultiHeadAttention across, masked and biased",
			func(s *graph.Scope, x *graph.Node) *graph.Node {
				return standard.Attend(s, x, attention.Context{
					Memory:      s.Param("memory", graph.Normal(1), 2, 3, 6),
					Bias:        s.Param("bias", graph.Normal(1), 1, 2, 4, 3),
					AllowedKeys: s.Constant([]float64{1, 1, 1, 0, 1, 1}, 2, 3),
				})
			}, 2, 4, 6),
		layer("attention.TransformerBlock", attention.TransformerBlock{
			Attention: standard, Hidden: 5, Dropout: 0.25,
		}.Apply, 2, 4, 6),
		layer("attention.DecoderBlock", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return attention.DecoderBlock{Attention: standard, Hidden: 5}.Attend(s, x,
				attention.Context{Memory: s.Param("memory", graph.Normal(1), 2, 3, 6)})
		}, 2, 4, 6),
		layer("attention.MultiHeadAttention with grouped queries", attention.MultiHeadAttention{
			Width: 3, Heads: 4, KeyHeads: 2, HeadWidth: 2, Rotary: attention.Rotary{Base: 100},
		}.Apply, 2, 4, 3),
		layer("attention.Turn", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return attention.Rotary{Base: 100, Interleaved: true}.Turn(s, x, 2)
		}, 2, 3, 8),
		layer("graph.Conv2D", graph.Conv2D{
			Window: ops.Window{Size: [2]int{2, 3}}, OutChannels: 4, Groups: 2,
		}.Apply, 2, 2, 3, 4),
		layer("attention.Positions", attention.Positions{Most: 6}.Apply, 2, 4, 3),
		layer("attention.LearnedPositions", attention.LearnedPositions, 2, 4, 3),
		layer("attention.SinusoidalPositions", attention.SinusoidalPositions, 2, 4, 3),
		layer("attention.AreaBias", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return attention.MultiHeadAttention{Width: 2, Heads: 1}.Attend(s, x, attention.Context{
				Bias: attention.AreaBias(s, sphere.DriscollHealy(4, 2)),
			})
		}, 1, 8, 2),
		layer("ensemble.WithDiversity", func(s *graph.Scope, x *graph.Node) *graph.Node {
			return ensemble.WithDiversity(graph.MeanSquare,
				5)(attention.MultiHeadAttention{Width: 6, Heads: 3}.Apply(s, x), x)
		}, 1, 2, 6),
	}
}
