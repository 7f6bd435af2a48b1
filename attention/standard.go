package attention

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
)

// MultiHeadAttention is scaled dot-product attention over tokens.
//
// With inner = Heads·HeadWidth, its parameters have the names, layout and starting
// distributions of PyTorch's nn.MultiheadAttention: in_proj_weight (3·inner, Width),
// in_proj_bias (3·inner), out_proj.weight (Width, inner) and out_proj.bias (Width).
type MultiHeadAttention struct {
	// Width is the size of a token. It must be a multiple of Heads, unless HeadWidth is set.
	Width, Heads int
	// HeadWidth is Width/Heads by default.
	HeadWidth int
	// Causal lets a token see itself and earlier ones only.
	Causal bool
	// Dropout is the share of the attention weights that training drops.
	Dropout float64
	// Orthogonal starts the heads' keys in orthogonal subspaces, as far as Width has room for them.
	Orthogonal bool
	// HeadWeights, if set, has a share for each head. Equal shares of 1/Heads change nothing.
	HeadWeights []float64
}

// A Context is what the tokens attend to. The zero value is all of the tokens themselves.
//
// A mask is 1 where attention is allowed and 0 where it is not, which is the opposite of
// nn.MultiheadAttention's. A token that may see nothing gets out_proj.bias alone.
type Context struct {
	// Memory (batch, keys, Width) supplies the keys and values, for cross-attention.
	Memory *graph.Node
	// AllowedKeys is a mask (batch, keys), for padding.
	AllowedKeys *graph.Node
	// Allowed is a mask, and Bias is added to the scores. [ops.AttentionOptions] has their shapes.
	Allowed, Bias *graph.Node
}

// Apply is self-attention: Attend with the zero Context.
func (a MultiHeadAttention) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	return a.Attend(s, x, Context{})
}

// Attend maps (batch, tokens, Width) to the same shape. It exposes its [Pattern]
// (batch, Heads, tokens, keys), its [Keys] and its [HeadOutputs].
func (a MultiHeadAttention) Attend(s *graph.Scope, x *graph.Node, c Context) *graph.Node {
	inner := a.check(s, x, c.Memory)
	weight := s.Param("in_proj_weight", a.inputStart(inner), 3*inner, a.Width)
	bias := s.Param("in_proj_bias", graph.Constant(0), 3*inner)
	part := func(i int, of *graph.Node) *graph.Node {
		return s.Must(ops.Linear(of.Raw(), weight.Slice(0, i*inner, (i+1)*inner).Raw(), bias.Slice(0, i*inner, (i+1)*inner).Raw()))
	}
	options := ops.AttentionOptions{Causal: a.Causal, Allowed: c.Allowed.Raw(), AllowedKeys: c.AllowedKeys.Raw(), Bias: c.Bias.Raw()}
	if s.Training() && a.Dropout > 0 {
		options.Dropout, options.Seeds = a.Dropout, s.Seeds(x.Dim(0)).Raw()
	}

	var heads *graph.Node
	if stream := a.checkStream(s, x, c); stream != nil {
		heads = stream.attend(s, s.Must(ops.Linear(x.Raw(), weight.Raw(), bias.Raw())), a.Heads)
	} else if c.Memory == nil {
		heads = s.Must(ops.PackedSelfAttention(s.Must(ops.Linear(x.Raw(), weight.Raw(), bias.Raw())).Raw(), a.Heads, options))
	} else {
		heads = s.Must(ops.ScaledDotProductAttention(part(0, x).Raw(), part(1, c.Memory).Raw(), part(2, c.Memory).Raw(), a.Heads, options))
	}
	s.Expose(HeadOutputs, func() *graph.Node { return heads })
	s.Expose(Keys, func() *graph.Node { return weight.Slice(0, inner, 2*inner).Reshape(1, a.Heads, -1, a.Width) })
	s.Expose(Pattern, func() *graph.Node {
		return s.Must(ops.AttentionWeights(part(0, x).Raw(), part(1, cmp.Or(c.Memory, x)).Raw(), a.Heads, options))
	})

	projection := s.Param("out_proj.weight", graph.Uniform(1/math.Sqrt(float64(inner))), a.Width, inner)
	return s.Must(ops.Linear(heads.Raw(), weighHeads(s, projection, a.Heads, a.HeadWeights).Raw(), s.Param("out_proj.bias", graph.Constant(0), a.Width).Raw()))
}

func (a MultiHeadAttention) inputStart(inner int) graph.Init {
	bound := math.Sqrt(6 / float64(a.Width+3*inner))
	uniform := graph.Uniform(bound)
	// The gain gives the keys the same mean square as the rest.
	orthogonal := graph.Orthogonal(bound*math.Sqrt(float64(max(a.Width, inner))/3), inner, a.Width)
	return func(rng *rand.Rand, i int) float64 {
		if a.Orthogonal && i/(inner*a.Width) == 1 {
			return orthogonal(rng, i)
		}
		return uniform(rng, i)
	}
}

// checkStream returns the stream of a [Decoder] if this is self-attention among its tokens.
func (a MultiHeadAttention) checkStream(s *graph.Scope, x *graph.Node, c Context) *stream {
	stream := streamOf(x)
	switch {
	case c.Memory != nil && streamOf(c.Memory) != nil, stream != nil && c.Memory != nil && a.Causal:
		s.Failf("a Decoder needs cross-attention that is not causal, to a Memory that does not follow from its tokens")
	case stream == nil || c.Memory != nil:
		return nil
	case !a.Causal || c != Context{} || x.Dim(1) != 1:
		s.Failf("a Decoder needs self-attention that is Causal, with no mask or bias, and among its own tokens alone")
	}
	return stream
}

// check returns Heads·HeadWidth.
func (a MultiHeadAttention) check(s *graph.Scope, x, memory *graph.Node) int {
	const layer = "MultiHeadAttention"
	switch {
	case a.Width < 1 || a.Heads < 1 || a.HeadWidth == 0 && a.Width%a.Heads != 0:
		s.Failf("%s needs a HeadWidth, or a Width that is a positive multiple of Heads, got %d and %d", layer, a.Width, a.Heads)
	case !(a.Dropout >= 0 && a.Dropout < 1):
		s.Failf("%s needs a Dropout from 0 to below 1, got %v", layer, a.Dropout)
	case x == nil || len(x.Shape()) != 3 || x.Dim(2) != a.Width:
		s.Failf("%s needs (batch, tokens, %d), got %s", layer, a.Width, describe(x))
	case memory != nil && (len(memory.Shape()) != 3 || memory.Dim(0) != x.Dim(0) || memory.Dim(2) != a.Width):
		s.Failf("%s needs a Memory (%d, keys, %d), got %s", layer, x.Dim(0), a.Width, describe(memory))
	}
	inner, err := value.Size([]int{a.Heads, cmp.Or(a.HeadWidth, a.Width/a.Heads)})
	if err != nil {
		s.Failf("%s, Heads and HeadWidth: %w", layer, err)
	}
	return inner
}
