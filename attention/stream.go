package attention

import (
	"math"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A stream describes a graph that a Decoder builds, which sees one token on each run.
// The layers of this package ask for it, so that a model needs no second version for decoding.
type stream struct {
	token, position *graph.Node
	// most is the number of tokens that the model's learned positions allow.
	most int
}

// streams has the graphs that Decoders are building at this moment.
var streams sync.Map // *gorgonia.ExprGraph to *stream

// streamOf returns the stream that x follows from. It is nil in an ordinary graph, and for the other inputs of a decoder's.
func streamOf(x *graph.Node) *stream {
	found, ok := streams.Load(x.Raw().Graph())
	if !ok || !slices.Contains(ir.Ancestors(nil, x.Raw()), found.(*stream).token.Raw()) {
		return nil
	}
	return found.(*stream)
}

// attend is causal self-attention for the newest token (batch, 1, 3·inner), which it adds to a cache of keys and values.
func (st *stream) attend(s *graph.Scope, qkv *graph.Node, heads int) *graph.Node {
	return s.Must(value.ByDtype(qkv.Raw().Dtype(), cachedAttention[float32], cachedAttention[float64])(qkv.Raw(), st.position.Raw(), heads))
}

// A headCache has a row for each token so far, for one head of one sequence.
type headCache[T sphere.Float] struct{ keys, values, scores []T }

func cachedAttention[T sphere.Float](qkv, position *gorgonia.Node, heads int) (*gorgonia.Node, error) {
	k, batch, inner := kernel.Active[T](), qkv.Shape()[0], qkv.Shape()[2]/3
	width, caches := inner/heads, make([]headCache[T], batch*heads)
	scale := T(1 / math.Sqrt(float64(width)))
	return ops.Apply(ops.Definition[T]{Name: "CachedAttention", Shape: []int{batch, 1, inner}, Forward: func(dst []T, in [][]T) error {
		earlier := int(in[1][0])
		parallel.Each(len(caches), 2*(earlier+1)*width, func(i int) {
			part := func(which int) []T { return in[0][(3*(i/heads)+which)*inner+i%heads*width:][:width] }
			c := &caches[i]
			c.keys = append(c.keys[:earlier*width], part(1)...)
			c.values = append(c.values[:earlier*width], part(2)...)
			c.scores = append(c.scores[:earlier], 0)
			for token := range c.scores {
				c.scores[token] = k.Dot(part(0), c.keys[token*width:])
			}
			total := k.ExpSum(c.scores, c.scores, k.Max(c.scores), scale)
			result := dst[i*width:][:width]
			k.Product(1, width, len(c.scores), c.scores, len(c.scores), 1, c.values, width, result, width, nil, 0)
			k.Affine(result, result, 1/total, 0)
		})
		return nil
	}}, qkv, position)
}
