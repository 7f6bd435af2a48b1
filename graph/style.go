package graph

import "github.com/sphaera/sphaera/ops"

// A style is the settings that all the layers of a scope and of its parts share.
type style struct {
	norms    ops.Norms
	unbiased bool
}

// WithEpsilon returns a scope whose norms, and those of its parts, add that to their variance in place of 1e-5:
//
//	x = s.WithEpsilon(1e-6).RMSNorm("norm", x)
func (s *Scope) WithEpsilon(epsilon float64) *Scope {
	if !(epsilon > 0) {
		s.Failf("the epsilon of a norm must be positive, got %v", epsilon)
	}
	styled := *s
	styled.norms.Epsilon = epsilon
	return &styled
}

// WithoutBias returns a scope whose dense layers, convolutions, norms and standard attention have no bias, as
// with PyTorch's bias=False:
//
//	y := s.WithoutBias().Linear("head", x, classes)
func (s *Scope) WithoutBias() *Scope {
	styled := *s
	styled.unbiased = true
	return &styled
}

// Bias is [Scope.Param] for a layer's bias. In a scope from [Scope.WithoutBias] it is zeros, and no parameter.
func (s *Scope) Bias(name string, init Init, length int) *Node {
	if s.unbiased {
		return s.Scalar(0).BroadcastTo(length)
	}
	return s.Param(name, init, length)
}
