package models

import (
	"github.com/sphaera/sphaera/graph"
)

// static is the control for attention: the same network, with a filter that does not depend on the input.
var static = func() Network {
	n := spherical{func(s *graph.Scope, x *graph.Node, d Design) *graph.Node { return s.DegreeMix("", x, d.Width) }}
	family := n.family(About{Name: "static", Help: "the same blocks with a fixed filter in place of attention", Invariant: true})
	family.Fields = func(s *graph.Scope, x *graph.Node, d Design) *graph.Node {
		if d.Format == 1 { // which had the linear filter alone
			return besideFilter(s, x, nil, d)
		}
		return n.fields(s, x, d)
	}
	return family
}()
