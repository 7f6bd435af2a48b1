package models

import (
	"github.com/sphaera/sphaera/graph"
)

// static is the control for attention: the same network, with a filter that does not depend on the input.
var static = spherical{func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
	return s.DegreeMix("", x, d.Width)
}}.family(About{
	Name: "static", Help: "the same blocks with a fixed filter in place of attention", Invariant: true,
	MuonRates: map[string]float64{"classify": 0.1},
})
