package attention

import (
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
)

// NeighbourhoodAttention is [ops.NeighbourhoodAttention] between pointwise projections, which are named query, key,
// value and output. It keeps the number of channels, which must be a multiple of Heads. That op says which
// rotations it commutes with.
type NeighbourhoodAttention struct {
	ops.Neighbourhood
	Heads int
}

// Apply is self-attention, on fields (batch, channels, From). To must then be that grid, or zero.
func (a NeighbourhoodAttention) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	return a.Attend(s, x, x)
}

// Attend lets fields x (batch, channels, To) look at a memory (batch, any channels, From), and returns the shape of x.
func (a NeighbourhoodAttention) Attend(s *graph.Scope, x, memory *graph.Node) *graph.Node {
	if len(x.Shape()) < 3 || len(memory.Shape()) < 3 {
		s.Failf("NeighbourhoodAttention needs fields (batch, channels, ...), got %s and %s",
			describe(x), describe(memory))
	}
	width := x.Dim(1)
	queries := s.ChannelMix("query", x, width)
	keys := s.ChannelMix("key", memory, width)
	values := s.ChannelMix("value", memory, width)
	return s.ChannelMix("output",
		s.Must(ops.NeighbourhoodAttention(queries.Raw(), keys.Raw(), values.Raw(), a.Heads, a.Neighbourhood)), width)
}
