package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// ElementwiseAttention is the heads of a layer in one op, and far faster than its parts:
//
//	scores = InverseSHT(SpectralCorrelation(SpectralConvolution(x, q), SpectralConvolution(x, k)))
//	result = SpectralConvolution(SpectralConvolution(x, v), SHT(SphereSoftmax(scores)))
//
// x and the result are (batch, channels, LMax, MMax, 2), and the filters q, k and v are (heads, LMax, MMax, 2).
func ElementwiseAttention(x, q, k, v *gorgonia.Node, grid sphere.Grid) (*gorgonia.Node, error) {
	const op = "ElementwiseAttention"
	inputs := gorgonia.Nodes{x, q, k, v}
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	for _, filter := range inputs[ir.InputQ:] {
		ok = ok && q.Dims() == 4 && hasShape(filter, q.Shape()[0], band.LMax, band.MMax, 2)
	}
	if !ok || x.Shape()[1]%q.Shape()[0] != 0 {
		return nil, shapeError(op,
			"(batch, channels, LMax, MMax, 2) and three of (heads, LMax, MMax, 2) with channels a multiple of heads",
			inputs...)
	}
	if err := grid.CheckBand(band); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return single(op, ir.ElementwiseAttention{Grid: grid}, x.Shape(), inputs...)
}

// EquivariantAttention is a whole layer in one op, and far faster than its parts:
//
//	scores = AngularScores(DegreeCorrelation(DegreeMix(x, q), DegreeMix(x, k))) + bias
//	result = ChannelMix(DegreeScale(DegreeMix(x, v), AngularGains(Softmax(scores))), projection)
//
// x is (batch, in, LMax, MMax, 2), the filters q, k and v are (LMax, in, in),
// bias is (heads, rings) and projection is (out, in).
func EquivariantAttention(x, q, k, v, bias, projection *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "EquivariantAttention"
	inputs := gorgonia.Nodes{x, q, k, v, bias, projection}
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	for _, filter := range inputs[ir.InputQ:ir.InputBias] {
		ok = ok && hasShape(filter, band.LMax, x.Shape()[1], x.Shape()[1])
	}
	if !ok || bias.Dims() != 2 || x.Shape()[1]%bias.Shape()[0] != 0 || projection.Dims() != 2 ||
		lastAxis(projection) != x.Shape()[1] {
		return nil, shapeError(op, "(batch, in, LMax, MMax, 2), three of (LMax, in, in), (heads, rings) and (out, "+
			"in) with in a multiple of heads", inputs...)
	}
	if err := checkAngular(op, bias, band.LMax); err != nil {
		return nil, err
	}
	return single(op, ir.EquivariantAttention{}, withChannels(x, projection.Shape()[0]), inputs...)
}

// AngularScores turns correlations c (..., LMax) into scores (..., rings) at the
// angles θ_j of Gauss rings with weights q_j:
//
//	s_j = Σ_l c_l·P_l(cos θ_j) + log q_j.
//
// The logarithm makes a softmax of the scores weigh each ring by its area.
func AngularScores(c *gorgonia.Node, rings int) (*gorgonia.Node, error) {
	const op = "AngularScores"
	if err := checkAngular(op, c, rings); err != nil {
		return nil, err
	}
	return unary(op, c, func(c term) term { return c.AngularScores(rings) })
}

// AngularGains turns a pattern p (..., rings) over the angles of Gauss rings into
// the filter (..., lmax) that averages a field with it: g_l = Σ_j p_j·P_l(cos θ_j).
func AngularGains(pattern *gorgonia.Node, lmax int) (*gorgonia.Node, error) {
	const op = "AngularGains"
	if err := checkAngular(op, pattern, lmax); err != nil {
		return nil, err
	}
	return unary(op, pattern, func(pattern term) term { return pattern.AngularGains(lmax) })
}

func checkAngular(op string, x *gorgonia.Node, results int) error {
	if err := checkNodes(op, x); err != nil {
		return err
	}
	if x.Dims() == 0 || lastAxis(x) > sphere.MaxRings || results < 1 || results > sphere.MaxRings {
		return fmt.Errorf("%s maps a last axis of 1 to %d values onto another, got %v and %d",
			op, sphere.MaxRings, x.Shape(), results)
	}
	return nil
}
