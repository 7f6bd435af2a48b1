package attention

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// A Form is one of the two ways that spherical attention makes its pattern.
type Form int

const (
	// Elementwise multiplies coefficients entry by entry, and takes a softmax over
	// the points of a grid, for each channel. Its filters k_q, k_k and k_v are
	// complex, (Heads, LMax, MMax, 2).
	//
	// It commutes with rotations about the polar axis only. Its pattern sums to 1
	// over the grid, so its output is small, and a flat pattern passes degree 0
	// alone: give it a residual path, and see [SphericalMultiHeadAttention.Gain].
	Elementwise Form = iota
	// Equivariant takes a softmax over the angle between two points, for each head,
	// and commutes with every rotation. Its filters k_q, k_k and k_v are real,
	// (LMax, InChannels, InChannels), and it adds a bias (Heads, Rings) to the scores.
	Equivariant
)

// SphericalMultiHeadAttention filters fields by a pattern that it computes from
// them. It takes and returns coefficients. Both forms end in a projection k_o
// (OutChannels, InChannels). docs/attention.md has the formulas.
type SphericalMultiHeadAttention struct {
	// InChannels must be a multiple of Heads.
	InChannels, OutChannels, Heads int
	Form                           Form
	// Grid holds the points of the elementwise softmax. The default is Gauss, LMax × 2·MMax.
	Grid sphere.Grid
	// Rings is the number of angles in the equivariant softmax. The default is LMax.
	Rings int
	// Knots, if not 0, makes the equivariant form's parameters independent of the band.
	// The filters are then (Knots, InChannels, InChannels) and the bias is (Heads, Knots),
	// at even steps over the degrees and the rings, with straight lines between.
	Knots int
	// Orthogonal starts the equivariant form's k_k with orthogonal heads.
	Orthogonal bool
	// HeadWeights, if set, has a share for each head. Equal shares of 1/Heads change nothing.
	HeadWeights []float64
}

// Apply maps (batch, InChannels, LMax, MMax, 2) to (batch, OutChannels, LMax, MMax, 2).
//
// It exposes its [Pattern]: (batch, InChannels, NLat, NLon) in the elementwise form, and
// (batch, Heads, Rings) in the equivariant one, which also exposes its [Keys].
func (a SphericalMultiHeadAttention) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	band := a.check(s, x)
	if a.Form == Equivariant {
		return a.equivariant(s, x, band)
	}
	return a.elementwise(s, x, band)
}

func (a SphericalMultiHeadAttention) projection(s *graph.Scope) *gorgonia.Node {
	projection := s.Param("k_o", graph.Uniform(1/math.Sqrt(float64(a.InChannels))), a.OutChannels, a.InChannels)
	return weighHeads(s, projection, a.Heads, a.HeadWeights).Raw()
}

// Gain returns the factor on the output that makes a flat pattern pass degree 0
// of the values unchanged. It is 1 for the equivariant form.
func (a SphericalMultiHeadAttention) Gain(band sphere.Band) float64 {
	if a.Form == Equivariant {
		return 1
	}
	return float64(a.grid(band).Size()) / math.Sqrt(4*math.Pi)
}

func (a SphericalMultiHeadAttention) check(s *graph.Scope, x *graph.Node) sphere.Band {
	const layer = "SphericalMultiHeadAttention"
	switch {
	case a.InChannels < 1 || a.OutChannels < 1 || a.Heads < 1 || a.InChannels%a.Heads != 0:
		s.Failf("%s needs positive sizes and InChannels a multiple of Heads, got InChannels %d, OutChannels %d and Heads %d",
			layer, a.InChannels, a.OutChannels, a.Heads)
	case a.Form != Elementwise && a.Form != Equivariant:
		s.Failf("%s has no Form %d", layer, a.Form)
	case a.Rings < 0 || a.Rings > sphere.MaxRings:
		s.Failf("%s takes up to %d Rings, got %d", layer, sphere.MaxRings, a.Rings)
	case a.Knots < 0 || a.Knots == 1:
		s.Failf("%s takes no Knots or at least 2, got %d", layer, a.Knots)
	case a.Form == Elementwise && (a.Rings != 0 || a.Knots != 0 || a.Orthogonal):
		s.Failf("%s: Rings, Knots and Orthogonal are for the equivariant form, and the elementwise one takes a Grid", layer)
	case a.Form == Equivariant && a.Grid != sphere.Grid{}:
		s.Failf("%s: Grid is for the elementwise form, and the equivariant one takes Rings", layer)
	case x == nil || len(x.Shape()) != 5 || x.Dim(1) != a.InChannels || x.Dim(3) > x.Dim(2) || x.Dim(4) != 2:
		s.Failf("%s needs coefficients (batch, %d, LMax, MMax, 2) with MMax ≤ LMax, got %s", layer, a.InChannels, describe(x))
	}
	return sphere.Band{LMax: x.Dim(2), MMax: x.Dim(3)}
}

func describe(x *graph.Node) string {
	if x == nil {
		return "nil"
	}
	return fmt.Sprint(x.Shape())
}
