package models

import (
	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
)

var smha = spherical{elementwiseAttention}.family(About{
	Name: "smha", Help: "spherical attention, elementwise",
	MuonRates: map[string]float64{"classify": 0.03},
})

func elementwiseAttention(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	// The scores are quadratic in the input, and at full size they saturate the softmax.
	const softening = 0.3
	layer := attention.SphericalMultiHeadAttention{InChannels: d.Width, OutChannels: d.Width, Heads: d.Heads}
	return layer.Apply(s, x.Scale(softening)).Scale(layer.Gain(d.Band))
}
