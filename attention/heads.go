package attention

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/graph"
)

// The names under which layers expose their insides, in their own scope. See [graph.Model.Probe].
const (
	// Pattern is the softmax. Each layer gives its shape.
	Pattern = "pattern"
	// Keys is the heads' key matrices, (groups, Heads, head width, input width). A group is a degree, or there is one.
	Keys = "keys"
	// Rotation is each head's most likely rotation, which takes the keys to the queries: unit quaternions (batch,
	// Heads, 4), the real part first.
	Rotation = "rotation"
	// HeadOutputs is the heads of standard attention side by side, before the output projection.
	HeadOutputs = "heads"
)

// weighHeads scales each head's columns of an output projection by its share, relative to an equal one.
func weighHeads(s *graph.Scope, projection *graph.Node, heads int, shares []float64) *graph.Node {
	if shares == nil {
		return projection
	}
	if len(shares) != heads || slices.ContainsFunc(shares, func(v float64) bool {
		return math.IsNaN(v) || math.IsInf(v, 0)
	}) {
		s.Failf("HeadWeights needs a finite share for each of %d heads, got %v", heads, shares)
	}
	factors := make([]float64, projection.Dim(1))
	for i := range factors {
		factors[i] = float64(heads) * shares[i/(len(factors)/heads)]
	}
	return projection.Mul(s.Constant(factors, len(factors)))
}
