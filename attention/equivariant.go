package attention

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/piecewise"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func (a SphericalMultiHeadAttention) equivariant(s *graph.Scope, x, memory *graph.Node, band sphere.Band) *graph.Node {
	in, rings := a.InChannels, cmp.Or(a.Rings, band.LMax)
	filter := func(name string, init graph.Init) *graph.Node { return s.Knots(name, init, a.Knots, band.LMax, in, in) }
	start := graph.Normal(1 / math.Sqrt(float64(in)))
	keysStart := start
	if a.Orthogonal {
		keysStart = graph.Orthogonal(1, in, in)
	}
	q := filter("k_q", start)
	k := filter("k_k", keysStart)
	v := filter("k_v", start)
	bias := a.bias(s, rings, band.LMax)

	s.Expose(Keys, func() *graph.Node { return k.Reshape(band.LMax, a.Heads, -1, in) })
	filtered := func(fields, by *graph.Node) *gorgonia.Node {
		return s.Must(ops.DegreeMix(fields.Raw(), by.Raw())).Raw()
	}
	pattern := func() *graph.Node {
		correlation := s.Must(ops.DegreeCorrelation(filtered(x, q), filtered(memory, k), a.Heads))
		return s.Must(ops.AngularScores(correlation.Raw(), rings)).Add(bias).Softmax()
	}
	s.Expose(Pattern, pattern)
	if memory != x {
		gains := s.Must(ops.AngularGains(pattern().Raw(), band.LMax))
		return a.projected(s, s.Must(ops.DegreeScale(filtered(memory, v), gains.Raw())))
	}
	return s.Must(ops.EquivariantAttention(x.Raw(), q.Raw(), k.Raw(), v.Raw(), bias.Raw(), a.projection(s)))
}

// bias is learned on top of fixed caps when it has knots, since a few of those cannot follow a narrow cap.
func (a SphericalMultiHeadAttention) bias(s *graph.Scope, rings, lmax int) *graph.Node {
	start := caps(a.Heads, rings, lmax)
	if a.Knots == 0 {
		return s.Param("bias", start, a.Heads, rings)
	}
	knots := s.Param("bias", graph.Constant(0), a.Heads, a.Knots)
	fixed := make([]float64, a.Heads*rings)
	for i := range fixed {
		fixed[i] = start(nil, i)
	}
	shares := s.Constant(piecewise.Shares(rings, a.Knots), rings, a.Knots)
	return s.Must(ops.Linear(knots.Raw(), shares.Raw(), nil)).Add(s.Constant(fixed, a.Heads, rings))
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
