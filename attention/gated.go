package attention

import (
	"cmp"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// Gated is a layer whose pattern is a field, so that it can treat two places differently, which the equivariant form of
// [SphericalMultiHeadAttention] cannot. It has no softmax. With filters F of the degree alone, its scalar part is
//
//	F_o[GELU(F_g x)·F_v x].
//
// Its vector part filters x into gates g and pairs of tangent fields v and w.
// It filters back the divergence and curl of each g·v, and the dot products v·w. Those are the terms of transport.
//
// It commutes with every rotation. The vector part does so to rounding error on the default grid, and the scalar part
// up to the aliasing of GELU. Its parameters are those of [graph.Scope.GatedFilter].
type Gated struct {
	// Scalars and Vectors count the products of each part. Either may be 0. Multiples of 16 are the fastest.
	Scalars, Vectors int
	// OutChannels is by default that of the input.
	OutChannels int
	// Knots is that of [graph.Scope.Knots].
	Knots int
	// Grid is where the products are taken. The default is the band's [sphere.Band.ProductGrid].
	Grid sphere.Grid
}

// Apply maps coefficients (batch, channels, LMax, MMax, 2) to (batch, OutChannels, LMax, MMax, 2).
func (a Gated) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	if len(x.Shape()) != 5 || a.Scalars < 0 || a.Vectors < 0 || a.Scalars == 0 && a.Vectors == 0 {
		s.Failf("Gated needs some Scalars or Vectors, and coefficients (batch, channels, LMax, MMax, 2), "+
			"got %d, %d and %s", a.Scalars, a.Vectors, describe(x))
	}
	band := sphere.Band{LMax: x.Dim(2), MMax: x.Dim(3)}
	gating := ops.Gating{Grid: cmp.Or(a.Grid, band.ProductGrid()), Band: band}
	if a.Scalars > 0 {
		gating.Gates = append(gating.Gates, ops.Gate{Channels: a.Scalars})
	}
	if a.Vectors > 0 {
		gating.Gates = append(gating.Gates, ops.Gate{Spin: 1, Channels: a.Vectors, Linear: true, Paired: true})
	}
	return s.GatedFilter("", x, cmp.Or(a.OutChannels, x.Dim(1)), a.Knots, gating)
}
