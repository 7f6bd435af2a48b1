package attention

import (
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func (a SphericalMultiHeadAttention) elementwise(s *graph.Scope, x *graph.Node, band sphere.Band) *graph.Node {
	filter := func(name string) *graph.Node {
		return s.Param(name, nearIdentity(band), a.Heads, band.LMax, band.MMax, 2)
	}
	heads := s.Must(ops.ElementwiseAttention(x.Raw(), filter("k_q").Raw(), filter("k_k").Raw(), filter("k_v").Raw(), a.grid(band)))
	return s.Must(ops.ChannelMix(heads.Raw(), a.projection(s), nil))
}

func (a SphericalMultiHeadAttention) grid(band sphere.Band) sphere.Grid {
	if a.Grid == (sphere.Grid{}) {
		return band.Grid()
	}
	return a.Grid
}

// nearIdentity starts a filter at 1, with noise that sets the heads apart. The
// first scores then come from the input's power, and its values pass undistorted.
func nearIdentity(band sphere.Band) graph.Init {
	const noise = 0.1
	return func(rng *rand.Rand, i int) float64 {
		l, entry := i%band.Size()/(2*band.MMax), i%(2*band.MMax)
		if entry == 1 || entry/2 > l {
			return 0
		}
		return float64(1-entry%2) + noise*rng.NormFloat64()
	}
}
