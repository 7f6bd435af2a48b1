package models

import (
	"fmt"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
)

// gated is a stack of gated layers, with nothing between them: their products are all the nonlinearity that it needs.
var gated = Network{
	About: About{
		Name: "gated", Help: "gated products of scalar and vector fields", Optional: true, Invariant: true,
		Rate: 0.03, Steps: 3000, BatchSize: 4,
	},
	Fields: func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		// A product squares the size of its input, so each layer must start by adding little.
		const knots, damping = 8, 0.3
		layer := attention.Gated{Scalars: d.Width, Vectors: d.Width, Knots: knots}
		bounded := func(h *graph.Node) *graph.Node {
			if !d.Damped {
				return h
			}
			return softlyBounded(h)
		}
		hidden := smoothFilter(s.In("lift"), x, d.Width, knots)
		for i := range d.Depth {
			hidden = hidden.Add(layer.Apply(s.In(fmt.Sprint("block", i)), bounded(hidden)).Scale(damping))
		}
		y := smoothFilter(s.In("project"), bounded(hidden), d.OutputChannels(), knots)
		if !d.Equivariant && d.Alike {
			// The mean field that normalisation takes away is not steady, and a filter cannot undo that.
			y = y.Add(s.Param("offset", graph.Constant(0), y.Shape()[1:]...).Scale(1 / float64(10*d.Band.LMax)))
		}
		return besideFilter(s, x, y, d)
	},
}
