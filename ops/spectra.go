package ops

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// PowerSpectrum is [sphere.PowerSpectrum], from coefficients (..., LMax, MMax, 2) to (..., LMax).
func PowerSpectrum(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return onCoefficients("PowerSpectrum", coeffs, func(x term) term { return crossSpectrum(x, x) })
}

// CrossSpectrum is [sphere.CrossSpectrum], from two of (..., LMax, MMax, 2) to (..., LMax).
func CrossSpectrum(a, b *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "CrossSpectrum"
	if err := checkNodes(op, a, b); err != nil {
		return nil, err
	}
	if _, ok := bandOf(a); !ok || !hasShape(b, a.Shape()...) {
		return nil, shapeError(op, "coefficients (..., LMax, MMax, 2) of one shape", a, b)
	}
	return binary(op, a, b, crossSpectrum)
}

func crossSpectrum(a, b term) term {
	orders := a.Tabulate(a.Dim(-3), func(l int) float64 { return float64(2*l + 1) })
	return a.DegreeProducts(b, 1, a.ShapeWith(3)...).Div(orders)
}

// Invariants returns numbers (..., LMax) that no rotation changes, from coefficients
// (..., LMax, MMax, 2). The first is the field's mean, and the others are each
// degree's root mean square over the sphere. It adds 1e-5 under the root.
func Invariants(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return onCoefficients("Invariants", coeffs, func(x term) term {
		means, lmax := sphereMean(x), x.Dim(-3)
		roots := x.DegreeProducts(x, 1/(4*math.Pi), x.ShapeWith(3)...).Shift(ir.VarianceFloor).Sqrt()
		return ir.Where(x.Count(lmax), roots, means.Reshape(means.ShapeWith(0, 1)...))
	})
}

// SphereMean returns the mean over the sphere of each field, from its
// coefficients (..., LMax, MMax, 2). No rotation changes it.
func SphereMean(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return onCoefficients("SphereMean", coeffs, sphereMean)
}

func sphereMean(x term) term { return ir.New(ir.SphereMean{}, x.ShapeWith(3), x) }

// DegreeCorrelation compares q and k, both (batch, channels, LMax, MMax, 2), in
// a way that no rotation changes. For each head of d channels it returns
//
//	c_l = Σ_channels Σ_m w_m·Re(q_lm·conj(k_lm)) / (4π·√d),   w_0 = 1, w_m = 2,
//
// as (batch, heads, LMax). Then Σ_l c_l·P_l(cos θ) is the mean scaled dot product
// of q and k over all pairs of points an angle θ apart.
func DegreeCorrelation(q, k *gorgonia.Node, heads int) (*gorgonia.Node, error) {
	const op = "DegreeCorrelation"
	if err := checkNodes(op, q, k); err != nil {
		return nil, err
	}
	_, ok := batchBandOf(q)
	if !ok || !hasShape(k, q.Shape()...) || heads < 1 || q.Shape()[1]%heads != 0 {
		return nil, shapeError(op, fmt.Sprintf("two of (batch, channels, LMax, MMax, "+
			"2) with channels a multiple of %d heads", heads), q, k)
	}
	return binary(op, q, k, func(q, k term) term { return q.DegreeCorrelation(k, heads) })
}
