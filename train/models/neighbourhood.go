package models

import (
	"fmt"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
)

// neighbourhood is a transformer whose tokens are the grid's points (Bonev et al. 2025). Attention knows
// no direction, so local convolutions lead into it and out of it.
var neighbourhood = Network{
	About: About{
		Name:     "neighbourhood",
		Help:     "attention among nearby points of the data's grid",
		OnGrid:   true,
		Optional: true,
	},
	Fields: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		near := nearby(d.Grid)
		layer := attention.NeighbourhoodAttention{Neighbourhood: near, Heads: d.Heads}
		hidden := graph.LocalConvolution{Neighbourhood: near, OutChannels: d.Width}.Apply(s.In("lift"), x)
		for i := range d.Depth {
			block := s.In(fmt.Sprint("block", i))
			hidden = hidden.Add(layer.Apply(block.In("attention"), block.GroupNorm("norm", hidden, 1, d.Grid)))
			hidden = hidden.Add(block.ChannelMLP("", hidden, 2*d.Width, d.Width))
		}
		project := graph.LocalConvolution{Neighbourhood: near, OutChannels: d.OutputChannels()}
		return besideMix(s, x, project.Apply(s.In("project"), hidden), d)
	},
}
