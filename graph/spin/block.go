package spin

import (
	"cmp"
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/fft"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A Block is a norm, a filter into channels of some spins, their gates, a filter back and pooling, all on a residual
// path. It runs as one [ops.GatedFilter], several times as fast as the separate layers. Its parts are named norm, gated
// and, if it changes the number of channels, skip.
//
// Between blocks, channels need no spin: the next filter can take any set of coefficients for a
// scalar, a gradient or a curl.
type Block struct {
	// Hidden are the channels that are gated. Multiples of 16 are the fastest.
	Hidden Channels
	// OutChannels and BandLimit are by default those of the input.
	OutChannels, BandLimit int
	// Knots is that of [graph.Scope.Knots].
	Knots int
	// Linear leaves GELU out of the gates. The products then have no aliasing on the default grid, so the block
	// commutes with every rotation to rounding error.
	Linear bool
	// Grid is by default 3/2 as fine as the input's band, or with Linear the smallest that leaves no aliasing.
	Grid sphere.Grid
}

// Apply maps coefficients (batch, channels, LMax, MMax, 2) to OutChannels of them.
func (b Block) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	if len(x.Shape()) != 5 {
		s.Failf("Block needs coefficients (batch, channels, LMax, MMax, 2), got %v", x.Shape())
	}
	b.Hidden.check(s)
	band := sphere.Band{LMax: x.Dim(2), MMax: x.Dim(3)}
	out := cmp.Or(b.OutChannels, x.Dim(1))
	lmax := cmp.Or(b.BandLimit, band.LMax)
	gating := ops.Gating{
		Grid: cmp.Or(b.Grid, band.ProductGrid()),
		Band: sphere.Band{LMax: lmax, MMax: min(lmax, band.MMax)},
	}
	if b.Linear && gating.Band.Validate() == nil {
		gating.Grid = cmp.Or(b.Grid, exactGrid(band, gating.Band))
	}
	for spin, count := range b.Hidden.present {
		gating.Gates = append(gating.Gates, ops.Gate{Spin: spin, Channels: count, Linear: b.Linear})
	}
	y := s.GatedFilter("gated", s.SphereNorm("norm", sharpened(s, x)), out, b.Knots, gating)
	if gating.Band != band {
		x = x.Resize(gating.Band)
	}
	if out != x.Dim(1) {
		x = Filter(s.In("skip"), Fields{x, Channels{x.Dim(1)}}, Channels{out}, b.Knots).Coeffs
	}
	return x.Add(y)
}

// exactGrid integrates the product of two fields of one band and a harmonic of another.
// Its number of rings is even, as the fused op needs.
func exactGrid(in, out sphere.Band) sphere.Grid {
	points := func(in, out int) int { return max(2*in+out-2, 2*out-1) }
	return sphere.Gauss((points(in.LMax, out.LMax)+3)/4*2, fft.QuickLength(points(in.MMax, out.MMax)))
}

// sharpened weights degree l by √(l+½), and the mean by little. Most of a field's power is in its mean and its lowest
// degrees, which would otherwise set the norm and leave the detail too faint to work the gates.
func sharpened(s *graph.Scope, x *graph.Node) *graph.Node {
	const weightOfMean = 0.1
	weights := []float64{weightOfMean}
	for l := 1; l < x.Dim(2); l++ {
		weights = append(weights, math.Sqrt(float64(l)+0.5))
	}
	return x.Mul(s.Constant(weights, len(weights), 1, 1))
}
