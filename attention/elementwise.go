package attention

import (
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func (a SphericalMultiHeadAttention) elementwise(s *graph.Scope, x, memory *graph.Node, band sphere.Band) *graph.Node {
	filter := func(name string) *graph.Node {
		return s.Param(name, nearIdentity(band), a.Heads, band.LMax, band.MMax, 2)
	}
	q := filter("k_q")
	k := filter("k_k")
	v := filter("k_v")
	grid := a.grid(band)
	times := func(fields, by *graph.Node) *graph.Node {
		return s.Must(ops.SpectralConvolution(fields.Raw(), by.Raw()))
	}
	pattern := func() *graph.Node {
		scores := s.Must(ops.SpectralCorrelation(times(x, q).Raw(), times(memory, k).Raw())).InverseSHT(grid)
		return scores.Reshape(-1, grid.Size()).Softmax().Reshape(scores.Shape()...)
	}
	s.Expose(Pattern, pattern)
	if memory != x {
		return a.projected(s, times(times(memory, v), pattern().SHT(grid, band)))
	}
	return a.projected(s, s.Must(ops.ElementwiseAttention(x.Raw(), q.Raw(), k.Raw(), v.Raw(), grid)))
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
