package attention

import (
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func (a SphericalMultiHeadAttention) elementwise(s *graph.Scope, x *graph.Node, band sphere.Band) *graph.Node {
	filtered := func(name string) *graph.Node {
		filter := s.Param(name, nearIdentity(band), a.Heads, band.LMax, band.MMax, 2)
		return s.Must(ops.SpectralConvolution(x.Raw(), filter.Raw()))
	}
	q, k, v := filtered("k_q"), filtered("k_k"), filtered("k_v")
	grid := a.grid(band)
	scores := s.Must(ops.SpectralCorrelation(q.Raw(), k.Raw())).InverseSHT(grid)
	pattern := s.Must(ops.SphereSoftmax(scores.Raw())).SHT(grid, band)
	return s.Must(ops.SpectralConvolution(v.Raw(), pattern.Raw()))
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
