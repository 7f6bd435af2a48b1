package attention

import (
	"math"

	"github.com/sphaera/sphaera/graph"
)

// Rotary positions turn pairs of a head's columns by angles that grow with the token's place, so that a query meets
// a key by their distance alone. At token t, pair i of a head of width d turns by t/Base^(2i/d).
// The zero Rotary turns nothing.
type Rotary struct {
	// Base is usually 10,000.
	Base float64
	// Interleaved pairs neighbouring columns. Otherwise a head's first half is paired with its second, as in Llama's
	// published weights for Transformers.
	Interleaved bool
}

// Turn takes queries or keys (batch, tokens, heads·d), where d is even.
func (r Rotary) Turn(s *graph.Scope, x *graph.Node, heads int) *graph.Node {
	tokens, width := checkTokens(s, x)
	if r == (Rotary{}) {
		return x
	}
	if !(r.Base > 0) || math.IsInf(r.Base, 0) || heads < 1 || width%heads != 0 || width/heads%2 != 0 {
		s.Failf("rotary positions need a positive Base and heads of an even width, got %v and %d heads in %v",
			r.Base, heads, x.Shape())
	}
	pairs := width / heads / 2
	cos, sin := r.waves(s, x, pairs)
	// The pairs' two columns get an axis of their own.
	shape, axis := []int{x.Dim(0), tokens, heads, 2, pairs}, 3
	if r.Interleaved {
		shape[3], shape[4], axis = pairs, 2, 4
	}
	parts := x.Reshape(shape...).Split(axis, 1, 1)
	cos = cos.Reshape(tokens, 1, pairs).Unsqueeze(axis - 1)
	sin = sin.Reshape(tokens, 1, pairs).Unsqueeze(axis - 1)
	first := parts[0].Mul(cos).Sub(parts[1].Mul(sin))
	second := parts[1].Mul(cos).Add(parts[0].Mul(sin))
	return graph.Concat(axis, first, second).Reshape(x.Shape()...)
}

// waves returns the cosines and the sines of the angles, for each token and pair.
func (r Rotary) waves(s *graph.Scope, x *graph.Node, pairs int) (cos, sin *graph.Node) {
	rates := make([]float64, pairs)
	for i := range rates {
		rates[i] = math.Pow(r.Base, -float64(i)/float64(pairs))
	}
	if stream := streamOf(x); stream != nil {
		angles := stream.position.Mul(s.Constant(rates, pairs))
		return angles.Cos(), angles.Sin()
	}
	cosines, sines := make([]float64, x.Dim(1)*pairs), make([]float64, x.Dim(1)*pairs)
	for i := range sines {
		sines[i], cosines[i] = math.Sincos(float64(i/pairs) * rates[i%pairs])
	}
	return s.Constant(cosines, len(cosines)), s.Constant(sines, len(sines))
}
