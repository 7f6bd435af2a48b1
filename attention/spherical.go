package attention

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A Form is one of the three ways that spherical attention makes its pattern.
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
	// Rotational takes a softmax over all rotations, for each head, and gives the mean of the values turned by those.
	// So it can move a field anywhere, and bring one into line with another. It needs MMax = LMax, and commutes with
	// every rotation as far as its grid resolves the pattern. Its filters are like the equivariant form's.
	// Each head has a log_gain on its scores, and unless it has Templates a nearness that favours small turns.
	Rotational
)

// SphericalMultiHeadAttention filters fields by a pattern that it computes from
// them. It takes and returns coefficients. All forms end in a projection k_o
// (OutChannels, InChannels). docs/attention.md has the formulas.
type SphericalMultiHeadAttention struct {
	// InChannels must be a multiple of Heads, unless HeadWidth is set.
	InChannels, OutChannels, Heads int
	Form                           Form
	// Grid holds the points of the elementwise softmax. The default is Gauss, LMax × 2·MMax.
	Grid sphere.Grid
	// Rings is the number of angles in the equivariant softmax, LMax by default.
	// In the rotational form it is that of a [sphere.RotationGrid], 3·LMax/2 by default.
	Rings int
	// HeadWidth is the number of channels in each head of the rotational form. The default is InChannels/Heads.
	HeadWidth int
	// Templates takes the keys and the values from learnt fields, templates (1, InChannels, LMax, MMax, 2),
	// in place of the input. Only the rotational form can turn those to meet its input, so the others then
	// have a place on the sphere.
	Templates bool
	// Knots, if not 0, makes the equivariant and the rotational form's parameters independent of the band.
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
// It exposes its [Pattern]: (batch, InChannels, NLat, NLon) in the elementwise form, (batch, Heads, Rings) in
// the equivariant one, which also exposes its [Keys], and (batch, Heads, β, α, γ) in the rotational one, which
// also exposes its [Rotation].
func (a SphericalMultiHeadAttention) Apply(s *graph.Scope, x *graph.Node) *graph.Node {
	band := a.check(s, x)
	if a.Templates {
		return a.attend(s, x, a.templates(s, band).BroadcastTo(x.Shape()...), band)
	}
	return a.attend(s, x, x, band)
}

// Attend is Apply with the keys and the values from other fields, of x's shape.
// In the rotational form, those may have any number of channels.
func (a SphericalMultiHeadAttention) Attend(s *graph.Scope, x, memory *graph.Node) *graph.Node {
	band := a.check(s, x)
	if a.Templates {
		s.Failf("%s takes its keys and values from Templates or from a memory, but not from both", sphericalLayer)
	}
	want := x.Shape()
	if a.Form == Rotational && memory != nil && len(memory.Shape()) == len(want) {
		want = slices.Replace(slices.Clone(want), 1, 2, memory.Dim(1))
	}
	if memory == nil || !slices.Equal(memory.Shape(), want) {
		s.Failf("%s needs a memory %v, got %s", sphericalLayer, want, describe(memory))
	}
	return a.attend(s, x, memory, band)
}

func (a SphericalMultiHeadAttention) attend(s *graph.Scope, x, memory *graph.Node, band sphere.Band) *graph.Node {
	switch a.Form {
	case Equivariant:
		return a.equivariant(s, x, memory, band)
	case Rotational:
		return a.rotational(s, x, memory, band)
	default:
		return a.elementwise(s, x, memory, band)
	}
}

// templates start as smooth random fields with a mean square of about 1.
func (a SphericalMultiHeadAttention) templates(s *graph.Scope, band sphere.Band) *graph.Node {
	sizes := make([]float64, band.LMax)
	for l := range sizes {
		sizes[l] = 1 / float64(l+1)
	}
	return s.Param("templates", graph.Normal(1), 1, a.InChannels, band.LMax, band.MMax, 2).
		Mul(s.Constant(sizes, band.LMax, 1, 1))
}

// innerChannels counts those of all the heads.
func (a SphericalMultiHeadAttention) innerChannels() int {
	return cmp.Or(a.HeadWidth*a.Heads, a.InChannels)
}

func (a SphericalMultiHeadAttention) projection(s *graph.Scope) *gorgonia.Node {
	inner := a.innerChannels()
	projection := s.Param("k_o", graph.Uniform(1/math.Sqrt(float64(inner))), a.OutChannels, inner)
	return weighHeads(s, projection, a.Heads, a.HeadWeights).Raw()
}

func (a SphericalMultiHeadAttention) projected(s *graph.Scope, heads *graph.Node) *graph.Node {
	return s.Must(ops.ChannelMix(heads.Raw(), a.projection(s), nil))
}

// Gain returns the factor on the output that makes a flat pattern pass degree 0
// of the values unchanged. It is 1 for the other two forms.
func (a SphericalMultiHeadAttention) Gain(band sphere.Band) float64 {
	if a.Form != Elementwise {
		return 1
	}
	return float64(a.grid(band).Size()) / math.Sqrt(4*math.Pi)
}

const sphericalLayer = "SphericalMultiHeadAttention"

func (a SphericalMultiHeadAttention) check(s *graph.Scope, x *graph.Node) sphere.Band {
	const layer, mostChannels = sphericalLayer, 1 << 20
	switch {
	case a.InChannels < 1 || a.OutChannels < 1 || a.Heads < 1 || a.HeadWidth == 0 && a.InChannels%a.Heads != 0:
		s.Failf("%s needs positive sizes and InChannels a multiple of Heads, got InChannels %d, "+
			"OutChannels %d and Heads %d",
			layer, a.InChannels, a.OutChannels, a.Heads)
	case a.Form < Elementwise || a.Form > Rotational:
		s.Failf("%s has no Form %d", layer, a.Form)
	case a.HeadWidth < 0 || a.HeadWidth > mostChannels/a.Heads || a.HeadWidth > 0 && a.Form != Rotational:
		s.Failf("%s takes a HeadWidth only in the rotational form, for up to %d channels, got %d",
			layer, mostChannels, a.HeadWidth)
	case a.Form == Rotational && a.Orthogonal:
		s.Failf("%s: Orthogonal is for the equivariant form", layer)
	case a.Rings < 0 || a.Rings > sphere.MaxRings:
		s.Failf("%s takes up to %d Rings, got %d", layer, sphere.MaxRings, a.Rings)
	case a.Knots < 0 || a.Knots == 1:
		s.Failf("%s takes no Knots or at least 2, got %d", layer, a.Knots)
	case a.Form == Elementwise && (a.Rings != 0 || a.Knots != 0 || a.Orthogonal):
		s.Failf("%s: Rings, Knots and Orthogonal are for the equivariant form, and the elementwise one takes a Grid",
			layer)
	case a.Form != Elementwise && a.Grid != sphere.Grid{}:
		s.Failf("%s: Grid is for the elementwise form, and the others take Rings", layer)
	case x == nil || len(x.Shape()) != 5 || x.Dim(1) != a.InChannels || x.Dim(3) > x.Dim(2) || x.Dim(4) != 2:
		s.Failf("%s needs coefficients (batch, %d, LMax, MMax, 2) with MMax ≤ LMax, got %s",
			layer, a.InChannels, describe(x))
	}
	return sphere.Band{LMax: x.Dim(2), MMax: x.Dim(3)}
}

func describe(x *graph.Node) string {
	if x == nil {
		return "nil"
	}
	return fmt.Sprint(x.Shape())
}
