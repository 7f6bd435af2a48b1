package models

import (
	"fmt"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// smhaRotational brings its channels into line with each other if it gives fields, and with learnt
// templates if it gives numbers.
var smhaRotational = Network{
	About: About{
		Name: "smha-rotational", Help: "spherical attention over all rotations", Optional: true, Invariant: true,
		Rate: 0.03, BatchSize: 8,
	},
	Fields: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		// The attention reads the input itself, since a filter before its own would make it slow to find
		// the channels that match.
		hidden := overRotations(s.In("block0"), x, d, false)
		for i := 1; i < d.Depth; i++ {
			block, grid := s.In(fmt.Sprint("block", i)), d.Band.Grid()
			hidden = hidden.Add(smoothFilter(block.In("lift"), x, d.Width, rotationalKnots))
			hidden = hidden.Add(block.ChannelMLP("", hidden.InverseSHT(grid), 2*d.Width, d.Width).SHT(grid, d.Band))
			hidden = hidden.Add(overRotations(block, hidden, d, false))
		}
		// Its output has the size of its input from the start, so it needs no more damping than the filter beside it.
		return besideFilter(s, x,
			smoothFilter(s.In("project"), hidden, d.OutputChannels(), rotationalKnots).Scale(1/networkShare), d)
	},
	Numbers: spherical{
		func(s *graph.Scope, x *graph.Node, d Design) *graph.Node { return overRotations(s, x, d, true) },
	}.numbers,
}

const rotationalKnots = 4

// overRotations gives d.Width channels.
// It sees only the low degrees, since its time grows as the fourth power of their number.
func overRotations(s *graph.Scope, x *graph.Node, d Design, templates bool) *graph.Node {
	const mostDegrees = 16
	layer := attention.SphericalMultiHeadAttention{
		InChannels: x.Dim(1), OutChannels: d.Width, Heads: d.Heads, HeadWidth: 1,
		Form: attention.Rotational, Knots: rotationalKnots, Templates: templates,
	}
	return layer.Apply(s.In("attention"), x.Resize(sphere.BandLimit(min(d.Band.LMax, mostDegrees)))).Resize(d.Band)
}
