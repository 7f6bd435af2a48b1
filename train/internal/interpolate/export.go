package interpolate

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
)

// Layer is [Bicubic.Apply] in a graph, from (batch, channels, points) to (batch, channels, places).
// Unless it is told that values may be missing, it gives NaN wherever a cubic meets one.
func (b *Bicubic) Layer(mayBeMissing bool) graph.Layer {
	cubic := b.stencilOf(nodes)
	if !mayBeMissing {
		return cubic.sum
	}
	linear := b.stencilOf(nodes / 2)
	verdicts := linear.verdicts()
	return func(s *graph.Scope, fields *graph.Node) *graph.Node {
		known := isNumber(fields)
		near := linear.sum(s, graph.Where(known, fields, s.Scalar(0))).Div(linear.sum(s, known))
		near = graph.Where(linear.isEnough(s, known, verdicts), near, s.Scalar(math.NaN()))
		smooth := cubic.sum(s, fields)
		return graph.Where(isNumber(smooth), smooth, near)
	}
}

// A stencil has the points and the weights of each place's nodes.
type stencil struct {
	points, weights []float64
	places, nodes   int
}

func (b *Bicubic) stencilOf(count int) stencil {
	t := stencil{places: len(b.places)}
	for _, place := range b.places {
		b.eachNode(place, count, func(point int, weight float64) {
			t.points = append(t.points, float64(point))
			t.weights = append(t.weights, weight)
		})
	}
	t.nodes = len(t.points) / t.places
	return t
}

func (t stencil) atNodes(s *graph.Scope, fields *graph.Node) *graph.Node {
	return fields.Take(-1, s.Constant(t.points, t.places, t.nodes))
}

func (t stencil) sum(s *graph.Scope, fields *graph.Node) *graph.Node {
	return t.atNodes(s, fields).Mul(s.Constant(t.weights, t.places, t.nodes)).Over(-1).Sum()
}

// verdicts has a number for each place. Its bit k says whether enough is known if the nodes at the bits of k are.
// A place half way between two nodes is common, and a sum in float32 would decide that tie in its own way.
func (t stencil) verdicts() (verdicts []float64) {
	for weights := range slices.Chunk(t.weights, t.nodes) {
		bits := 0
		for pattern := range 1 << t.nodes {
			known := 0.0
			for i, weight := range weights {
				known += weight * float64(pattern>>i&1)
			}
			if known >= leastKnown {
				bits |= 1 << pattern
			}
		}
		verdicts = append(verdicts, float64(bits))
	}
	return verdicts
}

// isEnough takes 1 at the points that are known, and looks their pattern up in the verdicts.
func (t stencil) isEnough(s *graph.Scope, known *graph.Node, verdicts []float64) *graph.Node {
	powers := make([]float64, 1<<t.nodes)
	for i := range powers {
		powers[i] = math.Ldexp(1, i)
	}
	patterns := t.atNodes(s, known).Mul(s.Constant(powers[:t.nodes], t.nodes)).Over(-1).Sum()
	shifted := s.Constant(verdicts, t.places).Div(s.Constant(powers, len(powers)).Take(0, patterns))
	floor := func(x *graph.Node) *graph.Node { return s.Must(gorgonia.Floor(x.Raw())) }
	return floor(shifted).Sub(floor(shifted.Scale(0.5)).Scale(2))
}

// isNumber is 1 but for a NaN, which no comparison with a number holds for.
func isNumber(x *graph.Node) *graph.Node { return x.LessEqual(x.Scope().Scalar(math.Inf(1))) }
