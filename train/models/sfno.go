package models

import (
	"fmt"

	"github.com/sphaera/sphaera/graph"
)

// sfno is the spherical Fourier neural operator of Bonev et al. (2023).
// Each block is a complex filter and then a pointwise MLP, on a residual path.
var sfno = Network{
	About: About{Name: "sfno", Help: "the spherical Fourier neural operator", Optional: true, Rate: 0.02},
	Fields: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		filter, grid := (*graph.Scope).ComplexDegreeMix, d.Band.Grid()
		if d.Equivariant { // the imaginary parts would tell east from west
			filter = (*graph.Scope).DegreeMix
		}
		hidden := s.DegreeMix("lift", x, d.Width)
		for i := range d.Depth {
			block := s.In(fmt.Sprint("block", i))
			fields := filter(block, "mix", hidden, d.Width).InverseSHT(grid)
			hidden = hidden.Add(block.ChannelMLP("", fields, 2*d.Width, d.Width).SHT(grid, d.Band))
		}
		return besideFilter(s, x, s.DegreeMix("project", hidden, d.OutputChannels()), d)
	},
}
