package models

import (
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/spin"
)

// spinNetwork is residual blocks of scalar and vector channels, after Esteves, Makadia and Daniilidis (2020).
var spinNetwork = Network{
	About: About{
		Name:      "spin",
		Help:      "convolutions of scalar and vector fields, pooled to lower bands",
		Optional:  true,
		Invariant: true,
	},
	Fields:  spinFields,
	Numbers: spinNumbers,
}

// spinKnots keeps a filter about as wide as a few points of the band's grid.
func spinKnots(lmax int) int { return min(lmax, 2+lmax/4, 8) }

func spinFields(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	block := spin.Block{Hidden: spin.Channels{d.Width, d.Width}, Knots: spinKnots(d.Band.LMax)}
	hidden := smoothFilter(s.In("lift"), x, d.Width, block.Knots)
	for i := range d.Depth {
		hidden = block.Apply(s.In(fmt.Sprint("block", i)), hidden)
	}
	return besideFilter(s, x, smoothFilter(s.In("project"), hidden, d.OutputChannels(), block.Knots), d)
}

// spinNumbers lowers the band from block to block, to 2/3, 2/4, 2/5 and so on of the input's, and in the last one to
// the means over the sphere. The first third of the blocks, whose grids are the largest, have half the channels. The
// gates are linear, since long training learns an image's orientation from the aliasing of GELU.
func spinNumbers(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	isEarly := func(block int) bool { return block < (d.Depth+1)/3 }
	width := func(block int) int {
		if isEarly(block) {
			return (d.Width + 1) / 2
		}
		return d.Width
	}
	x = smoothFilter(s.In("lift"), x, width(0), spinKnots(d.Band.LMax))
	for i := range d.Depth {
		block := spin.Block{
			Hidden: spin.Channels{width(i), width(i)}, Knots: spinKnots(x.Dim(2)),
			OutChannels: width(i + 1), BandLimit: (2*d.Band.LMax + i + 2) / (i + 3), Linear: true,
		}
		if i == d.Depth-1 { // only means are read, and scalar channels give the most of them for the work
			block.Hidden = spin.Channels{3 * d.Width}
			block.OutChannels = 3 * d.Width
			block.BandLimit = 1
		}
		x = block.Apply(s.In(fmt.Sprint("block", i)), x)
	}
	return readOut(s, x, d)
}
