package models

import (
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// spherical is a network of pointwise MLP blocks on the grid. Between them is the layer that sets its families apart,
// which maps d.Width channels of coefficients to as many.
type spherical struct{ mix Builder }

func (n spherical) family(about About) Network {
	about.TakesVectors = true
	return Network{About: about, Fields: n.fields, Numbers: n.numbers}
}

func (n spherical) fields(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	return besideFilter(s, x, s.DegreeMix("project", n.blocks(s, x, d, true), d.OutputChannels()), d)
}

func (n spherical) numbers(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	return readOut(s, n.blocks(s, x, d, false), d)
}

// blocks lifts x to d.Width channels, and applies d.Depth MLPs with the mixing layer before each, or only between them.
func (n spherical) blocks(s *graph.Scope, x *graph.Node, d Design, mixFirst bool) *graph.Node {
	x = s.DegreeMix("lift", x, d.Width)
	for i := range d.Depth {
		block, grid := s.In(fmt.Sprint("block", i)), pointwiseGrid(d)
		if i > 0 || mixFirst {
			x = x.Add(n.mix(block.In("mix"), x, d))
		}
		if d.Vectors {
			x = x.Add(vectorSquares(block.In("vectors"), x, d))
		}
		x = x.Add(block.ChannelMLP("", x.InverseSHT(grid), 2*d.Width, d.Width).SHT(grid, d.Band))
	}
	return x
}

// pointwiseGrid is finer with vectors.
// On the band's own grid, long training learns to read an image's orientation from the aliasing.
func pointwiseGrid(d Design) sphere.Grid {
	if rings := (5*d.Band.LMax + 3) / 4; d.Vectors {
		return sphere.Gauss(rings, 2*rings)
	}
	return d.Band.Grid()
}

// vectorSquares filters x into the vorticity and divergence of vector fields, and filters their squared lengths back.
// Those hold the dot and cross products of gradients, so they see edges and tell a shape from its mirror image.
func vectorSquares(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	const damping = 0.3
	count, grid := (d.Width+1)/2, pointwiseGrid(d)
	sources := s.DegreeMix("sources", s.SphereNorm("norm", x), 2*count).
		Reshape(x.Dim(0), count, 2, d.Band.LMax, d.Band.MMax, 2)
	// A vector field of degree l is about l times smaller than its sources.
	vectors := sources.Scale(float64(d.Band.LMax) / 2).InverseVectorSHT(grid)
	return s.DegreeMix("back", vectors.Mul(vectors).Mean(2).SHT(grid, d.Band).Scale(damping), d.Width)
}
