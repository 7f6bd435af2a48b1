package attention

import (
	"cmp"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
)

// MultiHeadAttention is scaled dot-product attention over tokens.
//
// With inner = Heads·HeadWidth, its parameters have the names, layout and starting
// distributions of PyTorch's nn.MultiheadAttention: in_proj_weight (3·inner, Width),
// in_proj_bias (3·inner), out_proj.weight (Width, inner) and out_proj.bias (Width).
// With KeyHeads they are four linear layers, as in a Llama: q_proj, k_proj, v_proj and o_proj.
type MultiHeadAttention struct {
	// Width is the size of a token. It must be a multiple of Heads, unless HeadWidth is set.
	Width, Heads int
	// HeadWidth is Width/Heads by default.
	HeadWidth int
	// KeyHeads, if set, makes it grouped-query attention: each run of Heads/KeyHeads heads shares its keys and values.
	KeyHeads int
	// Rotary positions turn the queries and the keys of self-attention.
	Rotary Rotary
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
	p, source := a.projections(s, a.check(s, x, c.Memory)), cmp.Or(c.Memory, x)
	shared := func(part int) *gorgonia.Node { return p.forEachHead(p.of(part, source), 2).Raw() }
	options := ops.AttentionOptions{
		Causal:      a.Causal,
		Allowed:     c.Allowed.Raw(),
		AllowedKeys: c.AllowedKeys.Raw(),
		Bias:        c.Bias.Raw(),
	}
	if s.Training() && a.Dropout > 0 {
		options.Dropout, options.Seeds = a.Dropout, s.Seeds(x.Dim(0)).Raw()
	}

	var heads *graph.Node
	switch stream := a.checkStream(s, x, c); {
	case stream != nil:
		heads = stream.attend(s, p.of(queries, x), p.of(keys, x), p.of(values, x), a.Heads)
	case c.Memory == nil && a.KeyHeads == 0 && a.Rotary == (Rotary{}):
		heads = s.Must(ops.PackedSelfAttention(p.packed.of(s, x).Raw(), a.Heads, options))
	default:
		asking := p.of(queries, x).Raw()
		heads = s.Must(ops.ScaledDotProductAttention(asking, shared(keys), shared(values), a.Heads, options))
	}
	s.Expose(HeadOutputs, func() *graph.Node { return heads })
	s.Expose(Keys, func() *graph.Node {
		return p.forEachHead(p.layer(keys).weight, 0).Reshape(1, a.Heads, -1, a.Width)
	})
	s.Expose(Pattern, func() *graph.Node {
		return s.Must(ops.AttentionWeights(p.of(queries, x).Raw(), shared(keys), a.Heads, options))
	})
	return p.output(heads)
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
		s.Failf("%s needs a HeadWidth, or a Width that is a positive multiple of Heads, got %d and %d",
			layer, a.Width, a.Heads)
	case a.KeyHeads < 0 || a.KeyHeads > 0 && a.Heads%a.KeyHeads != 0:
		s.Failf("%s needs KeyHeads that divide its %d Heads, got %d", layer, a.Heads, a.KeyHeads)
	case memory != nil && a.Rotary != (Rotary{}):
		s.Failf("%s has Rotary positions for its own tokens alone, not for a Memory", layer)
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
