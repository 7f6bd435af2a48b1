package models

import (
	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
)

var smhaEquivariant = spherical{equivariantAttention}.family(About{
	Name: "smha-equivariant", Help: "spherical attention that commutes with every rotation", Invariant: true,
	MuonRates: map[string]float64{"classify": 0.03},
})

func equivariantAttention(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	layer := attention.SphericalMultiHeadAttention{
		InChannels: d.Width, OutChannels: d.Width, Heads: d.Heads, Form: attention.Equivariant, Rings: 2 * d.Band.LMax,
	}
	return layer.Apply(s, x)
}
