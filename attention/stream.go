package attention

import (
	"math"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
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

// streamOf returns the stream that x follows from.
// It is nil in an ordinary graph, and for the other inputs of a decoder's.
func streamOf(x *graph.Node) *stream {
	found, ok := streams.Load(x.Raw().Graph())
	if !ok || !slices.Contains(ir.Ancestors(nil, x.Raw()), found.(*stream).token.Raw()) {
		return nil
	}
	return found.(*stream)
}

// attend is causal self-attention for the newest token, whose key and value it adds to a cache.
// Each is (batch, 1, its heads·width).
func (st *stream) attend(s *graph.Scope, q, k, v *graph.Node, heads int) *graph.Node {
	attend := value.ByDtype(q.Raw().Dtype(), cachedAttention[float32], cachedAttention[float64])
	return s.Must(attend(heads, q.Raw(), k.Raw(), v.Raw(), st.position.Raw()))
}

// A headCache has a row for each token so far, for one head of keys of one sequence.
type headCache[T sphere.Float] struct{ keys, values, scores []T }

func cachedAttention[T sphere.Float](heads int, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	const position = 3
	k, shape := kernel.Active[T](), inputs[queries].Shape()
	width, sharing := shape[2]/heads, shape[2]/inputs[keys].Shape()[2]
	caches := make([]headCache[T], shape[0]*heads/sharing)
	scale := T(1 / math.Sqrt(float64(width)))
	return ops.Apply(ops.Definition[T]{Name: "CachedAttention", Shape: shape, Forward: func(dst []T, in [][]T) error {
		earlier := int(in[position][0])
		parallel.Each(len(caches), 2*(earlier+1)*width*sharing, func(i int) {
			c := &caches[i]
			c.keys = append(c.keys[:earlier*width], in[keys][i*width:][:width]...)
			c.values = append(c.values[:earlier*width], in[values][i*width:][:width]...)
			c.scores = append(c.scores[:earlier], 0)
			for head := i * sharing; head < (i+1)*sharing; head++ {
				query, result := in[queries][head*width:][:width], dst[head*width:][:width]
				for token := range c.scores {
					c.scores[token] = k.Dot(query, c.keys[token*width:])
				}
				total := k.ExpSum(c.scores, c.scores, k.Max(c.scores), scale)
				k.Product(1, width, len(c.scores), c.scores, len(c.scores), 1, c.values, width, result, width, nil, 0)
				k.Affine(result, result, 1/total, 0)
			}
		})
		return nil
	}}, inputs...)
}
