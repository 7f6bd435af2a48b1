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
	filtered := func(name string) *graph.Node {
		filter := s.Param(name, graph.Normal(1/math.Sqrt(float64(a.InChannels))), band.LMax, a.InChannels, a.InChannels)
		return s.Must(ops.DegreeMix(x.Raw(), filter.Raw()))
	}
	q, k, v := filtered("k_q"), filtered("k_k"), filtered("k_v")
	rings := cmp.Or(a.Rings, band.LMax)
	correlation := s.Must(ops.DegreeCorrelation(q.Raw(), k.Raw(), a.Heads))
	scores := s.Must(ops.AngularScores(correlation.Raw(), rings))
	pattern := scores.Add(s.Param("bias", caps(a.Heads, rings, band.LMax), a.Heads, rings)).Softmax()
	gains := s.Must(ops.AngularGains(pattern.Raw(), band.LMax))
	return s.Must(ops.DegreeScale(v.Raw(), gains.Raw()))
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
