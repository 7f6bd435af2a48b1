package graph

import (
	"math"

	"github.com/sphaera/sphaera/internal/piecewise"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// Knots returns weights of a shape (LMax, ...) that follow straight lines between some knots, at even steps over the
// degrees. They make a filter that is local, with parameters that do not depend on the band: the one parameter is
// (knots, ...). With 0 knots, each degree has its own.
func (s *Scope) Knots(name string, init Init, knots int, shape ...int) *Node {
	const most = sphere.MaxBandLimit
	if len(shape) == 0 || knots < 0 || knots > most || shape[0] < 1 || shape[0] > most {
		s.Failf("Knots needs 0 to %d knots and a shape (LMax, ...), got %d and %v", most, knots, shape)
	}
	if knots == 0 {
		return s.Param(name, init, shape...)
	}
	degrees := shape[0]
	shares := piecewise.Shares(degrees, knots)
	values := s.Param(name, init, append([]int{knots}, shape[1:]...)...).Reshape(1, knots, -1)
	return s.Must(ops.ChannelMix(values.raw, s.Constant(shares, degrees, knots).raw, nil)).Reshape(shape...)
}

// ComplexDegreeMix is [ops.ComplexDegreeMix] to out channels.
// Its parameter is filter (LMax, out, in, 2), which starts by keeping the variance.
func (s *Scope) ComplexDegreeMix(name string, x *Node, out int) *Node {
	s = s.In(name)
	in := s.dim(x, 1)
	filter := s.Param("filter", Normal(1/math.Sqrt(float64(2*in))), s.dim(x, 2), out, in, 2)
	return s.Must(ops.ComplexDegreeMix(x.raw, filter.raw))
}

// GatedFilter is [ops.GatedFilter] to out sets of coefficients, with filters from [Scope.Knots].
// Its parameters are expand, bias and contract.
func (s *Scope) GatedFilter(name string, x *Node, out, knots int, gating ops.Gating) *Node {
	s = s.In(name)
	in := s.dim(x, 1)
	inner, outer := gating.Sets()
	expand := s.Knots("expand", Normal(1/math.Sqrt(float64(in))), knots, s.dim(x, 2), inner, in)
	contract := s.Knots("contract", Normal(1/math.Sqrt(float64(outer))), knots, gating.Band.LMax, out, outer)
	return s.Must(ops.GatedFilter(x.raw, expand.raw, s.Param("bias", Constant(0), inner).raw, contract.raw, gating))
}
