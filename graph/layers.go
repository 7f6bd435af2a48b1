package graph

import (
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// Linear maps the last axis of x to out values. Its parameters are weight
// (out, in) and bias (out), and they start as in PyTorch.
func (s *Scope) Linear(name string, x *Node, out int) *Node {
	s = s.In(name)
	s.refuseCoefficients("Linear", x)
	weight, bias := s.affine(out, s.dim(x, -1))
	return s.Must(ops.Linear(x.raw, weight.raw, bias.raw))
}

// ChannelMix maps fields (batch, in, ...) to (batch, out, ...), point by point.
// Its parameters are those of [Scope.Linear]. It refuses coefficients, which take [Scope.DegreeMix].
func (s *Scope) ChannelMix(name string, x *Node, out int) *Node {
	s = s.In(name)
	s.refuseCoefficients("ChannelMix", x)
	weight, bias := s.affine(out, s.dim(x, 1))
	return s.Must(ops.ChannelMix(x.raw, weight.raw, bias.raw))
}

// ChannelMLP is two [Scope.ChannelMix] layers, named expand and contract, with GELU between them, in one fast op.
func (s *Scope) ChannelMLP(name string, x *Node, hidden, out int) *Node {
	s = s.In(name)
	s.refuseCoefficients("ChannelMLP", x)
	expand, expandBias := s.In("expand").affine(hidden, s.dim(x, 1))
	contract, contractBias := s.In("contract").affine(out, hidden)
	return s.Must(ops.ChannelMLP(x.raw, expand.raw, expandBias.raw, contract.raw, contractBias.raw))
}

func (s *Scope) affine(out, in int) (weight, bias *Node) {
	start := Uniform(1 / math.Sqrt(float64(in)))
	return s.Param("weight", start, out, in), s.Bias("bias", start, out)
}

// DegreeMix maps coefficients (batch, in, LMax, MMax, 2) to out channels. It is
// a spherical convolution that commutes with every rotation. Its parameter is
// filter (LMax, out, in), which starts by keeping the variance.
func (s *Scope) DegreeMix(name string, x *Node, out int) *Node {
	s = s.In(name)
	in := s.dim(x, 1)
	filter := s.Param("filter", Normal(1/math.Sqrt(float64(in))), s.dim(x, 2), out, in)
	return s.Must(ops.DegreeMix(x.raw, filter.raw))
}

// LayerNorm normalises the last axis of x. Its parameters are weight and bias.
func (s *Scope) LayerNorm(name string, x *Node) *Node {
	s = s.In(name)
	s.refuseCoefficients("LayerNorm", x)
	gain, bias := s.gainAndBias(s.dim(x, -1))
	return s.Must(s.norms.LayerNorm(x.raw, gain.raw, bias.raw))
}

// BatchNorm normalises each channel of x (batch, channels, ...): by the batch in
// training, and by running statistics otherwise. Its parameters are weight and
// bias, and its state is running.
func (s *Scope) BatchNorm(name string, x *Node) *Node {
	s = s.In(name)
	s.refuseCoefficients("BatchNorm", x)
	channels := s.dim(x, 1)
	gain, bias := s.gainAndBias(channels)
	zerosThenOnes := func(_ *rand.Rand, i int) float64 { return float64(i / channels) }
	running, frozen := s.state("running", zerosThenOnes, 2, channels)
	options := ops.BatchNormOptions{
		Training: s.Training() && !frozen,
		Pool:     func(sums []float64) { s.share.pool(s.path, sums) },
	}
	if options.Training && x.Shape().TotalSize() == channels {
		s.loneNorm = s
	}
	return s.Must(s.norms.BatchNorm(x.raw, gain.raw, bias.raw, running.raw, options))
}

// InstanceNorm is [ops.InstanceNorm], on fields of the given grid. Its parameters are weight and bias.
func (s *Scope) InstanceNorm(name string, x *Node, grid sphere.Grid) *Node {
	s = s.In(name)
	s.refuseCoefficients("InstanceNorm", x)
	gain, bias := s.gainAndBias(s.dim(x, 1))
	return s.Must(s.norms.InstanceNorm(x.raw, gain.raw, bias.raw, grid))
}

// GroupNorm is [ops.GroupNorm], on fields of the given grid. Its parameters are weight and bias.
func (s *Scope) GroupNorm(name string, x *Node, groups int, grid sphere.Grid) *Node {
	s = s.In(name)
	s.refuseCoefficients("GroupNorm", x)
	gain, bias := s.gainAndBias(s.dim(x, 1))
	return s.Must(s.norms.GroupNorm(x.raw, gain.raw, bias.raw, groups, grid))
}

// RMSNorm divides the last axis of x by its root mean square. Its parameter is weight.
func (s *Scope) RMSNorm(name string, x *Node) *Node {
	s = s.In(name)
	s.refuseCoefficients("RMSNorm", x)
	gain := s.Param("weight", Constant(1), s.dim(x, -1))
	return s.Must(s.norms.RMSNorm(x.raw, gain.raw))
}

// SphereNorm is [ops.SphereNorm], the norm for coefficients that commutes with rotations. Its parameter is weight.
func (s *Scope) SphereNorm(name string, x *Node) *Node {
	s = s.In(name)
	gain := s.Param("weight", Constant(1), s.dim(x, 1))
	return s.Must(s.norms.SphereNorm(x.raw, gain.raw))
}

// Embedding maps tokens (...), whole numbers below vocabulary, to (..., width).
// Its parameter is weight (vocabulary, width).
func (s *Scope) Embedding(name string, tokens *Node, vocabulary, width int) *Node {
	s = s.In(name)
	return s.Must(ops.Embedding(s.Param("weight", Normal(1), vocabulary, width).raw, tokens.Raw()))
}

// Dropout drops a share of x (batch, ...) in training, anew on each run, and returns x itself in evaluation.
func (s *Scope) Dropout(name string, x *Node, share float64) *Node {
	s = s.In(name)
	dropped := s.Must(ops.Dropout(x.Raw(), s.Seeds(s.dim(x, 0)).raw, share))
	if share == 0 || !s.Training() {
		return x
	}
	return dropped
}

func (s *Scope) gainAndBias(n int) (gain, bias *Node) {
	return s.Param("weight", Constant(1), n), s.Bias("bias", Constant(0), n)
}

// dim is x.Dim, with errors in the layer's name.
func (s *Scope) dim(x *Node, axis int) int {
	if x.Raw() == nil {
		s.Failf("the input is nil")
	}
	return (&Node{s, x.raw}).Dim(axis)
}
