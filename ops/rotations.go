package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// RotationSynthesis turns the coefficients (..., LMax, 2·LMax, 2·LMax) of functions of a rotation into their
// values (..., β, α, γ) on a grid. See [sphere.RotationPlan].
func RotationSynthesis(coeffs *gorgonia.Node, grid sphere.RotationGrid) (*gorgonia.Node, error) {
	const op = "RotationSynthesis"
	if err := checkNodes(op, coeffs); err != nil {
		return nil, err
	}
	lmax := 0
	if coeffs.Dims() > 0 {
		lmax = lastAxis(coeffs) / 2
	}
	if !endsWith(coeffs, lmax, 2*lmax, 2*lmax) {
		return nil, shapeError(op, "coefficients (..., LMax, 2·LMax, 2·LMax)", coeffs)
	}
	if err := grid.Check(lmax); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return unary(op, coeffs, ir.RotationTransform{Grid: grid, LMax: lmax}.Of)
}

// MeanRotation is the adjoint of [RotationSynthesis]. Given probabilities (..., β, α, γ), it returns the mean of the
// matrices by which the rotations turn each degree, as (..., lmax, 2·lmax, 2·lmax).
func MeanRotation(values *gorgonia.Node, grid sphere.RotationGrid, lmax int) (*gorgonia.Node, error) {
	const op = "MeanRotation"
	if err := checkNodes(op, values); err != nil {
		return nil, err
	}
	if err := grid.Check(lmax); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	if !endsWith(values, grid.Shape()...) {
		return nil, shapeError(op, fmt.Sprintf("values (..., %d, %d, %[2]d)", grid.Rings, 2*grid.Rings), values)
	}
	return unary(op, values, ir.RotationTransform{Grid: grid, LMax: lmax, Adjoint: true}.Of)
}

// RotationCorrelation returns the integral over the sphere of a times b turned by each rotation of a grid, summed over
// the channels of each head. a and b are (batch, channels, LMax, LMax, 2), and the result is (batch, heads, β, α, γ).
func RotationCorrelation(a, b *gorgonia.Node, heads int, grid sphere.RotationGrid) (*gorgonia.Node, error) {
	const op = "RotationCorrelation"
	if err := checkHeadsOverRotations(op, heads, grid, a, b); err != nil {
		return nil, err
	}
	return binary(op, a, b, func(a, b term) term { return a.RotationCorrelation(b, heads, grid, 1) })
}

// RotationalAttention brings v into line with q, by the rotations under which k resembles q. For a head of d channels:
//
//	p(R)   = softmax over the grid of RotationCorrelation(q, k)/(4π√d) + nearness·(cos ω − 1) + log weight(R)
//	result = Σ_R p(R)·Rotate(v, R)
//
// where ω is the angle that R turns by.
// q, k, v and the result are (batch, channels, LMax, LMax, 2), and nearness is (heads). On the CPU it never stores p.
func RotationalAttention(q, k, v, nearness *gorgonia.Node, grid sphere.RotationGrid) (*gorgonia.Node, error) {
	const op = "RotationalAttention"
	if err := checkRotational(op, nearness, grid, q, k, v); err != nil {
		return nil, err
	}
	return single(op, ir.RotationalAttention{Grid: grid}, q.Shape(), q, k, v, nearness)
}

// RotationalPattern returns the p of [RotationalAttention], as (batch, heads, β, α, γ).
func RotationalPattern(q, k, nearness *gorgonia.Node, grid sphere.RotationGrid) (*gorgonia.Node, error) {
	a := ir.RotationalAttention{Grid: grid}
	return ofRotationalScores("RotationalPattern", a, a.Pattern, q, k, nearness)
}

// LikeliestRotation returns the rotation of the grid where the density of that p is highest, as unit quaternions
// (batch, heads, 4) with the real part first. It is gradient-free.
func LikeliestRotation(q, k, nearness *gorgonia.Node, grid sphere.RotationGrid) (*gorgonia.Node, error) {
	a := ir.RotationalAttention{Grid: grid}
	return ofRotationalScores("LikeliestRotation", a, a.Likeliest, q, k, nearness)
}

func ofRotationalScores(
	op string, a ir.RotationalAttention, f func(scores term) term, q, k, nearness *gorgonia.Node,
) (*gorgonia.Node, error) {
	if err := checkRotational(op, nearness, a.Grid, q, k); err != nil {
		return nil, err
	}
	return formula(op, func(in []term) term { return f(a.Scores(in[0], in[1], in[2])) }, q, k, nearness)
}

func checkRotational(op string, nearness *gorgonia.Node, grid sphere.RotationGrid, fields ...*gorgonia.Node) error {
	if err := checkNodes(op, append(fields, nearness)...); err != nil {
		return err
	}
	if nearness.Dims() != 1 {
		return shapeError(op, "a nearness (heads)", nearness)
	}
	return checkHeadsOverRotations(op, nearness.Shape()[0], grid, fields...)
}

func checkHeadsOverRotations(op string, heads int, grid sphere.RotationGrid, fields ...*gorgonia.Node) error {
	if err := checkNodes(op, fields...); err != nil {
		return err
	}
	band, ok := batchBandOf(fields[0])
	for _, other := range fields[1:] {
		ok = ok && hasShape(other, fields[0].Shape()...)
	}
	if !ok || band.MMax != band.LMax || heads < 1 || fields[0].Shape()[1]%heads != 0 {
		return shapeError(op, fmt.Sprintf("coefficients of one shape (batch, channels, LMax, LMax, "+
			"2) with channels a multiple of %d heads", heads), fields...)
	}
	if err := grid.Check(band.LMax); err != nil {
		return fmt.Errorf("%s: %w", op, err)
	}
	return nil
}
