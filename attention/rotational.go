package attention

import (
	"cmp"
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// startingGain makes the first patterns sharp enough to single out the rotation between two copies of a field.
const startingGain = 15

func (a SphericalMultiHeadAttention) rotational(s *graph.Scope, x, memory *graph.Node, band sphere.Band) *graph.Node {
	// Half as many rings again as degrees resolve the patterns that training makes.
	grid := sphere.RotationGrid{Rings: cmp.Or(a.Rings, (3*band.LMax+1)/2)}
	filtered := func(name string, source *graph.Node) *graph.Node {
		in := source.Dim(1)
		filter := s.Knots(name, graph.Normal(1/math.Sqrt(float64(in))), a.Knots, band.LMax, a.innerChannels(), in)
		return s.Must(ops.DegreeMix(source.Raw(), filter.Raw()))
	}
	gain := s.Param("log_gain", graph.Constant(math.Log(startingGain)), a.Heads).Exp()
	q := a.scaledByHead(filtered("k_q", x), gain).Raw()
	k := a.scaledByHead(filtered("k_k", memory), s.Scalar(1)).Raw()
	v, nearness := filtered("k_v", memory).Raw(), a.nearness(s).Raw()

	s.Expose(Pattern, func() *graph.Node { return s.Must(ops.RotationalPattern(q, k, nearness, grid)) })
	s.Expose(Rotation, func() *graph.Node { return s.Must(ops.LikeliestRotation(q, k, nearness, grid)) })
	return a.projected(s, s.Must(ops.RotationalAttention(q, k, v, nearness, grid)))
}

// nearness is 0 for templates.
// They do not turn with the input, so favouring small turns from them would favour one way up.
func (a SphericalMultiHeadAttention) nearness(s *graph.Scope) *graph.Node {
	if a.Templates {
		return s.Constant(make([]float64, a.Heads), a.Heads)
	}
	return s.Param("nearness", graph.Constant(0), a.Heads)
}

// scaledByHead gives the channels of each head and sample a root mean square, so that the scores are correlations.
func (a SphericalMultiHeadAttention) scaledByHead(x, rootMeanSquare *graph.Node) *graph.Node {
	const epsilon = 1e-6
	s, width := x.Scope(), x.Dim(1)/a.Heads
	// A head's correlation with itself is √width times its mean square.
	meanSquare := s.Must(ops.DegreeCorrelation(x.Raw(), x.Raw(), a.Heads)).Over(2).Sum().
		Scale(1 / math.Sqrt(float64(width)))
	factors := meanSquare.AddScalar(epsilon).InverseSqrt().Mul(rootMeanSquare)
	byDegree := factors.Reshape(x.Dim(0), a.Heads, 1).BroadcastTo(x.Dim(0), a.Heads, x.Dim(2))
	return s.Must(ops.DegreeScale(x.Raw(), byDegree.Raw()))
}
