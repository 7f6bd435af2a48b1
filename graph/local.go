package graph

import (
	"cmp"
	"math"

	"github.com/sphaera/sphaera/ops"
)

// A LocalConvolution is [ops.LocalConvolution] as a layer, or its transpose.
// Its parameters are weight (OutChannels, in/Groups, functions) and bias (OutChannels).
type LocalConvolution struct {
	ops.Neighbourhood
	Basis ops.Basis
	// OutChannels is by default that of the input, and there is 1 group.
	OutChannels, Groups int
	// Transposed makes it [ops.TransposedLocalConvolution], as from a coarse grid to a fine one.
	Transposed bool
}

// Apply maps fields (batch, in, From) to (batch, OutChannels, To).
func (c LocalConvolution) Apply(s *Scope, x *Node) *Node {
	in, groups := s.dim(x, 1), cmp.Or(c.Groups, 1)
	out := cmp.Or(c.OutChannels, in)
	if groups < 1 || in%groups != 0 || out%groups != 0 {
		s.Failf("LocalConvolution needs Groups that divide both its %d and its %d channels, got %d", in, out, groups)
	}
	weight := s.Param("weight", Normal(1/math.Sqrt(float64(in/groups*c.Basis.Size()))), out, in/groups, c.Basis.Size())
	op := ops.LocalConvolution
	if c.Transposed {
		op = ops.TransposedLocalConvolution
	}
	return s.Must(op(x.raw, weight.raw, s.Bias("bias", Constant(0), out).raw, c.Neighbourhood, c.Basis))
}
