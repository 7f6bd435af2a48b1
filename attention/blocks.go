package attention

import (
	"cmp"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A TransformerBlock is pre-norm attention and a pre-norm MLP with GELU, each on a residual path.
// Its parts are named norm1, attention, norm2, expand and contract.
type TransformerBlock struct {
	Attention MultiHeadAttention
	// Hidden is the MLP's width, 4·Width by default.
	Hidden int
	// Dropout is the share that training drops from each path's output.
	Dropout float64
}

// Apply is Attend with the zero Context.
func (b TransformerBlock) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	return b.Attend(s, x, Context{})
}

// Attend maps (batch, tokens, Width) to the same shape. A Memory is not normalised.
func (b TransformerBlock) Attend(s *graph.Scope, x *graph.Node, c Context) *graph.Node {
	attended := b.Attention.Attend(s.In("attention"), s.LayerNorm("norm1", x), c)
	x = x.Add(s.Dropout("dropout1", attended, b.Dropout))
	return x.Add(s.Dropout("dropout2", mlp(s, s.LayerNorm("norm2", x), b.Hidden), b.Dropout))
}

func mlp(s *graph.Scope, x *graph.Node, hidden int) *graph.Node {
	width := x.Dim(-1)
	return s.Linear("contract", s.Linear("expand", x, cmp.Or(hidden, 4*width)).GELU(), width)
}

// A DecoderBlock is causal self-attention, attention to a memory, and an MLP with GELU. Each has a norm before it and
// lies on a residual path. Its parts are named norm1, attention, norm2, cross, norm3, expand and contract.
//
// A model with no memory needs only a [TransformerBlock] whose attention is Causal.
type DecoderBlock struct {
	// Attention describes both layers. Whatever its Causal says, the first is causal and the second is not.
	// Only the first has its Rotary positions.
	Attention MultiHeadAttention
	// Hidden is the MLP's width, 4·Width by default.
	Hidden int
	// Dropout is the share that training drops from each path's output.
	Dropout float64
}

// Attend maps (batch, tokens, Width) to the same shape. The Context is that of the second
// attention, and must have a Memory. Padding at the end of the tokens needs no mask, since none looks ahead.
func (b DecoderBlock) Attend(s *graph.Scope, x *graph.Node, c Context) *graph.Node {
	if c.Memory == nil {
		s.Failf("DecoderBlock needs a Memory: without one, use a TransformerBlock whose attention is Causal")
	}
	self, cross := b.Attention, b.Attention
	self.Causal, cross.Causal, cross.Rotary = true, false, Rotary{}
	x = x.Add(s.Dropout("dropout1", self.Apply(s.In("attention"), s.LayerNorm("norm1", x)), b.Dropout))
	x = x.Add(s.Dropout("dropout2", cross.Attend(s.In("cross"), s.LayerNorm("norm2", x), c), b.Dropout))
	return x.Add(s.Dropout("dropout3", mlp(s, s.LayerNorm("norm3", x), b.Hidden), b.Dropout))
}

// A SphericalBlock is the TransformerBlock for coefficients. Its norms are
// [graph.Scope.SphereNorm], and its MLP acts on each point of a grid. With the equivariant
// form it commutes with rotations, up to the aliasing of that MLP, which a finer Grid lessens.
type SphericalBlock struct {
	// Attention must have as many channels out as in.
	Attention SphericalMultiHeadAttention
	// Hidden is the MLP's width, twice the channels by default.
	Hidden int
	// Grid is where the MLP acts. The default is Gauss, LMax × 2·MMax.
	Grid sphere.Grid
}

// Apply maps (batch, channels, LMax, MMax, 2) to the same shape.
func (b SphericalBlock) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	// The elementwise scores are quadratic in the input, and at full size they saturate the softmax.
	const softening = 0.3
	a := b.Attention
	band := a.check(s, x)
	if a.OutChannels != a.InChannels {
		s.Failf("SphericalBlock needs as many channels out as in, got %d and %d", a.OutChannels, a.InChannels)
	}
	if normed := s.SphereNorm("norm1", x); a.Form == Elementwise {
		x = x.Add(a.Apply(s.In("attention"), normed.Scale(softening)).Scale(a.Gain(band)))
	} else {
		x = x.Add(a.Apply(s.In("attention"), normed))
	}
	grid := cmp.Or(b.Grid, band.Grid())
	fields := s.SphereNorm("norm2", x).InverseSHT(grid)
	return x.Add(s.ChannelMLP("", fields, cmp.Or(b.Hidden, 2*a.InChannels), a.InChannels).SHT(grid, band))
}

// InvariantReadOut maps coefficients (batch, channels, LMax, MMax, 2) to (batch, outputs) in a way
// that no rotation changes. It is a linear layer on each channel's mean and the strength of each of its degrees.
func InvariantReadOut(s *graph.Scope, x *graph.Node, outputs int) *graph.Node {
	invariants := s.Must(ops.Invariants(x.Raw()))
	return s.Linear("", invariants.Reshape(x.Dim(0), -1), outputs)
}
