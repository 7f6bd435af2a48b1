package graph

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// A bias or an activation on each coefficient is no operation on the field, and does not commute with rotations.
// It is an easy slip, and nothing in training would show it. So the layers that act point by point refuse coefficients.

// coefficientOps are the ops whose results are always coefficients.
var coefficientOps = []string{
	"SHT", "SpinSHT", "VectorSHT", "Resize", "Laplacian", "InverseLaplacian",
	"SpectralConvolution", "SpectralCorrelation", "DegreeMix", "ComplexDegreeMix", "DegreeScale",
	"SphereNorm", "GatedFilter", "ElementwiseAttention", "EquivariantAttention",
}

func endsLikeCoefficients(shape []int) bool {
	rank := len(shape)
	return rank >= 3 && shape[rank-1] == 2 && shape[rank-2] <= shape[rank-3]
}

// followsFromCoefficients reports whether x comes from one of the coefficientOps, by ops that keep its last three axes.
func followsFromCoefficients(x *gorgonia.Node) bool {
	if x == nil || !endsLikeCoefficients(x.Shape()) {
		return false
	}
	band, found := x.Shape()[x.Dims()-3:], false
	ir.Ancestors(func(node *gorgonia.Node) (skip bool) {
		op := ir.OpOf(node)
		if found || op == nil || len(op.Shape) < 3 || !slices.Equal(op.Shape[len(op.Shape)-3:], band) {
			return true
		}
		found = slices.Contains(coefficientOps, op.Name)
		return found
	}, x)
	return found
}

const onCoefficients = "%s on the coefficients %v would not commute with rotations: " +
	"apply it between InverseSHT and SHT, or use DegreeMix and SphereNorm. "

// activation returns x's scope, once it is known that x holds no coefficients. The algebra takes any shape,
// so this goes by where x comes from.
func (x *Node) activation(name string) *Scope {
	if followsFromCoefficients(x.Raw()) {
		x.Scope().Failf(onCoefficients+"To do it on purpose, use ops.%[1]s", name, x.Shape())
	}
	return x.Scope()
}

// refuseCoefficients is for a layer, and goes by the shape too: no grid has three axes.
func (s *Scope) refuseCoefficients(layer string, x *Node) {
	const batchRank = 5
	shape := x.Shape()
	if len(shape) == batchRank && endsLikeCoefficients(shape) || followsFromCoefficients(x.Raw()) {
		s.Failf(onCoefficients+"If these are no coefficients, Reshape them to fewer axes first", layer, shape)
	}
}
