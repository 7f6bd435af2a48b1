package attention

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
)

// The parts of attention's input, in the order of in_proj_weight.
const (
	queries = iota
	keys
	values
)

// projections are the linear layers of a [MultiHeadAttention].
type projections struct {
	MultiHeadAttention
	scope *graph.Scope
	inner int
	// packed has the queries', the keys' and the values' as one, unless each has its own in apart.
	packed linear
	apart  []linear
}

type linear struct{ weight, bias *graph.Node }

func (l linear) of(s *graph.Scope, x *graph.Node) *graph.Node {
	return s.Must(ops.Linear(x.Raw(), l.weight.Raw(), l.bias.Raw()))
}

func (a MultiHeadAttention) projections(s *graph.Scope, inner int) projections {
	p := projections{MultiHeadAttention: a, scope: s, inner: inner}
	if a.KeyHeads == 0 {
		ofKeys, ofOthers := p.start(keys, inner), p.start(queries, inner)
		p.packed.weight = s.Param("in_proj_weight", func(rng *rand.Rand, i int) float64 {
			if i/(inner*a.Width) == keys {
				return ofKeys(rng, i)
			}
			return ofOthers(rng, i)
		}, 3*inner, a.Width)
		p.packed.bias = s.Bias("in_proj_bias", graph.Constant(0), 3*inner)
		return p
	}
	for part, name := range []string{"q_proj", "k_proj", "v_proj"} {
		own, rows := s.In(name), inner/a.Heads*p.headsOf(part)
		weight := own.Param("weight", p.start(part, rows), rows, a.Width)
		p.apart = append(p.apart, linear{weight, own.Bias("bias", graph.Constant(0), rows)})
	}
	return p
}

func (p projections) start(part, rows int) graph.Init {
	bound := math.Sqrt(6 / float64(p.Width+3*p.inner))
	if part != keys || !p.Orthogonal {
		return graph.Uniform(bound)
	}
	// The gain gives the keys the same mean square as the rest.
	return graph.Orthogonal(bound*math.Sqrt(float64(max(p.Width, rows))/3), rows, p.Width)
}

func (p projections) headsOf(part int) int {
	if part == queries {
		return p.Heads
	}
	return cmp.Or(p.KeyHeads, p.Heads)
}

func (p projections) layer(part int) linear {
	if p.apart != nil {
		return p.apart[part]
	}
	from, to := part*p.inner, (part+1)*p.inner
	return linear{p.packed.weight.Slice(0, from, to), p.packed.bias.Slice(0, from, to)}
}

// of returns the queries, the keys or the values of some tokens, with their own number of heads.
func (p projections) of(part int, x *graph.Node) *graph.Node {
	y := p.layer(part).of(p.scope, x)
	if part == values {
		return y
	}
	return p.Rotary.Turn(p.scope, y, p.headsOf(part))
}

// forEachHead repeats the heads of keys or values along an axis, once for each head of queries that shares them.
func (p projections) forEachHead(x *graph.Node, axis int) *graph.Node {
	heads, shape := p.headsOf(keys), x.Shape()
	if heads == p.Heads {
		return x
	}
	outer := heads
	for _, length := range shape[:axis] {
		outer *= length
	}
	shape[axis] = p.inner
	grouped := x.Reshape(outer, 1, -1)
	return grouped.BroadcastTo(grouped.Dim(0), p.Heads/heads, grouped.Dim(2)).Reshape(shape...)
}

func (p projections) output(heads *graph.Node) *graph.Node {
	s := p.scope.In("out_proj")
	if p.apart != nil {
		s = p.scope.In("o_proj")
	}
	weight := s.Param("weight", graph.Uniform(1/math.Sqrt(float64(p.inner))), p.Width, p.inner)
	return linear{
		weighHeads(p.scope, weight, p.Heads, p.HeadWeights), s.Bias("bias", graph.Constant(0), p.Width),
	}.of(p.scope, heads)
}
