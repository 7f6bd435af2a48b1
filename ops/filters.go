package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// SpectralConvolution multiplies coefficients x by a complex filter, entry by
// entry. The filter has x's shape, or, for x (batch, channels, LMax, MMax, 2),
// it is (heads, LMax, MMax, 2) and each head's run of channels shares one.
func SpectralConvolution(x, filter *gorgonia.Node) (*gorgonia.Node, error) {
	return complexProduct("SpectralConvolution", x, filter, false)
}

// SpectralCorrelation multiplies q by the conjugate of k, entry by entry. The
// shapes are those of [SpectralConvolution].
func SpectralCorrelation(q, k *gorgonia.Node) (*gorgonia.Node, error) {
	return complexProduct("SpectralCorrelation", q, k, true)
}

func complexProduct(op string, x, y *gorgonia.Node, conjugate bool) (*gorgonia.Node, error) {
	if err := checkNodes(op, x, y); err != nil {
		return nil, err
	}
	band, ok := bandOf(x)
	byHead := x.Dims() == 5 && y.Dims() == 4 && endsWith(y, band.LMax, band.MMax, 2) && x.Shape()[1]%y.Shape()[0] == 0
	if !ok || !byHead && !hasShape(y, x.Shape()...) {
		return nil, shapeError(op, "coefficients of one shape, or (batch, channels, LMax, MMax, 2) and "+
			"(heads, LMax, MMax, 2) with channels a multiple of heads", x, y)
	}
	return single(op, ir.ComplexProduct{Conjugate: conjugate}, x.Shape(), x, y)
}

// DegreeMix maps coefficients (batch, in, LMax, MMax, 2) to (batch, out, LMax, MMax, 2)
// by a real matrix for each degree, filter (LMax, out, in). It is the most
// general linear map that commutes with every rotation.
func DegreeMix(x, filter *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "DegreeMix"
	if err := checkNodes(op, x, filter); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	if !ok || filter.Dims() != 3 || !hasShape(filter, band.LMax, filter.Shape()[1], x.Shape()[1]) {
		return nil, shapeError(op, "coefficients (batch, in, LMax, MMax, 2) and a filter (LMax, out, in)", x, filter)
	}
	return single(op, ir.DegreeMix{}, withChannels(x, filter.Shape()[1]), x, filter)
}

// ComplexDegreeMix is [DegreeMix] with a complex filter (LMax, out, in, 2), as in the spherical Fourier neural
// operator. The imaginary part shifts waves along the circles of latitude, so it commutes with turns about the polar
// axis, and with no others.
func ComplexDegreeMix(x, filter *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "ComplexDegreeMix"
	if err := checkNodes(op, x, filter); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	if !ok || filter.Dims() != 4 || !hasShape(filter, band.LMax, filter.Shape()[1], x.Shape()[1], 2) {
		return nil, shapeError(op, "coefficients (batch, in, LMax, MMax, 2) and a filter (LMax, out, in, 2)", x, filter)
	}
	return single(op, ir.DegreeMix{}, withChannels(x, filter.Shape()[1]), x, filter)
}

// DegreeScale multiplies coefficients (batch, channels, LMax, MMax, 2) by gains
// (batch, heads, LMax): a real filter for each sample and each head's run of channels.
func DegreeScale(x, gains *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "DegreeScale"
	if err := checkNodes(op, x, gains); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	if !ok || gains.Dims() != 3 || !hasShape(gains, x.Shape()[0], gains.Shape()[1], band.LMax) ||
		x.Shape()[1]%gains.Shape()[1] != 0 {
		return nil, shapeError(op,
			"(batch, channels, LMax, MMax, 2) and (batch, heads, LMax) with channels a multiple of heads", x, gains)
	}
	return binary(op, x, gains, term.DegreeScale)
}

// Laplacian is [sphere.Laplacian] of coefficients (..., LMax, MMax, 2).
func Laplacian(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return onCoefficients("Laplacian", coeffs, laplacian)
}

func eigenvalue(l int) float64 { return float64(-l * (l + 1)) }

func laplacian(x term) term {
	factors := x.Entries(1, 1).Mul(x.ByDegree(eigenvalue))
	return x.Keep(factors).Mul(factors)
}

// InverseLaplacian is [sphere.InverseLaplacian] of coefficients (..., LMax, MMax, 2).
func InverseLaplacian(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return onCoefficients("InverseLaplacian", coeffs, func(x term) term {
		eigenvalues := x.ByDegree(eigenvalue)
		factors := x.Entries(1, 1).Div(eigenvalues).Keep(eigenvalues)
		return x.Keep(factors).Mul(factors)
	})
}

// Resize is [sphere.Resize]: it moves coefficients (..., LMax, MMax, 2) to another band. To a lower one, that is
// pooling. It commutes with every rotation if both bands have all their orders.
func Resize(coeffs *gorgonia.Node, to sphere.Band) (*gorgonia.Node, error) {
	return onCoefficients("Resize", coeffs, func(x term) term {
		if err := to.Validate(); err != nil {
			ir.Failf("needs a valid band: %w", err)
		}
		return ir.New(ir.Resize{}, x.ShapeWith(3, to.LMax, to.MMax, 2), x)
	})
}

func onCoefficients(op string, coeffs *gorgonia.Node, f func(x term) term) (*gorgonia.Node, error) {
	if _, err := checkCoefficients(op, coeffs); err != nil {
		return nil, err
	}
	return unary(op, coeffs, f)
}
