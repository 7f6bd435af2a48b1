package attention

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func (a SphericalMultiHeadAttention) equivariant(s *graph.Scope, x *graph.Node, band sphere.Band) *graph.Node {
	filter := func(name string) *graph.Node {
		return s.Param(name, graph.Normal(1/math.Sqrt(float64(a.InChannels))), band.LMax, a.InChannels, a.InChannels)
	}
	q, k, v, rings := filter("k_q"), filter("k_k"), filter("k_v"), cmp.Or(a.Rings, band.LMax)
	bias := s.Param("bias", caps(a.Heads, rings, band.LMax), a.Heads, rings)
	return s.Must(ops.EquivariantAttention(x.Raw(), q.Raw(), k.Raw(), v.Raw(), bias.Raw(), a.projection(s)))
}

// caps starts each head's bias at κ·(cos θ − 1), a cap of radius about 1/√κ. Over
// the heads, κ runs geometrically from a hemisphere to the finest scale of the band.
func caps(heads, rings, lmax int) graph.Init {
	const widest = 2
	narrowest := max(widest, float64(lmax*lmax)/2)
	cosines, _ := legendre.Gauss(rings)
	return func(_ *rand.Rand, i int) float64 {
		along := 0.5
		if heads > 1 {
			along = float64(i/rings) / float64(heads-1)
		}
		return widest * math.Pow(narrowest/widest, along) * (cosines[i%rings] - 1)
	}
}
