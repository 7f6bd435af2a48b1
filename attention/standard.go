package attention

import (
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
)

// MultiHeadAttention is scaled dot-product self-attention over tokens.
//
// Its parameters have the names, layout and starting distributions of PyTorch's
// nn.MultiheadAttention: in_proj_weight (3·Width, Width), in_proj_bias (3·Width),
// out_proj.weight (Width, Width) and out_proj.bias (Width).
type MultiHeadAttention struct {
	// Width is the size of a token, and a multiple of Heads.
	Width, Heads int
}

// Apply maps (batch, tokens, Width) to the same shape.
func (a MultiHeadAttention) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	if a.Width < 1 || a.Heads < 1 || a.Width%a.Heads != 0 {
		s.Failf("MultiHeadAttention needs a Width that is a positive multiple of Heads, got %d and %d", a.Width, a.Heads)
	}
	if x == nil || len(x.Shape()) != 3 || x.Dim(2) != a.Width {
		s.Failf("MultiHeadAttention needs (batch, tokens, %d), got %s", a.Width, describe(x))
	}
	project := func(x *graph.Node, prefix string, out int, bound float64) *graph.Node {
		weight, bias := s.Param(prefix+"weight", graph.Uniform(bound), out, a.Width), s.Param(prefix+"bias", graph.Constant(0), out)
		return s.Must(ops.Linear(x.Raw(), weight.Raw(), bias.Raw()))
	}
	qkv := project(x, "in_proj_", 3*a.Width, math.Sqrt(1.5/float64(a.Width)))
	mixed := s.Must(ops.PackedSelfAttention(qkv.Raw(), a.Heads))
	return project(mixed, "out_proj.", a.Width, 1/math.Sqrt(float64(a.Width)))
}
