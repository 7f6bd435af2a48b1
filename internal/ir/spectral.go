package ir

import (
	"math"

	"github.com/sphaera/sphaera/sphere"
)

// This file has what acts on coefficients (..., LMax, MMax, 2). Package ops describes each, under the same name.

// BandOf reads the band from the shape of coefficients.
func BandOf(shape []int) sphere.Band {
	return sphere.Band{LMax: shape[len(shape)-3], MMax: shape[len(shape)-2]}
}

// Entries returns a value for each entry of a band: one for m = 0, another above, and zero for those that are ignored.
func Entries[T sphere.Float](band sphere.Band, zeroth, higher T) []T {
	values := make([]T, band.Size())
	for l := range band.LMax {
		values[band.Index(l, 0)] = zeroth
		for i := band.Index(l, 1); i < band.Index(l, band.Orders(l)); i++ {
			values[i] = higher
		}
	}
	return values
}

// Entries is the function of that name, for x's band.
func (x Term) Entries(zeroth, higher float64) Term {
	band := BandOf(x.Shape())
	return x.Table(Entries(band, zeroth, higher), band.LMax, band.MMax, 2)
}

// WithoutIgnored sets the entries that do not count to zero, whatever they hold.
func (x Term) WithoutIgnored() Term { return x.Keep(x.Entries(1, 1)) }

// ByDegree returns a gain for each of x's degrees, in a shape that broadcasts to x's.
func (x Term) ByDegree(gain func(l int) float64) Term { return x.Tabulate(x.Dim(-3), gain).Along(0, 3) }

// DegreeProducts returns terms whose sum over a degree is scale times that degree's share in the integral of the product of two fields.
func (x Term) DegreeProducts(y Term, scale float64) Term {
	weights := x.Entries(scale, 2*scale)
	return x.Keep(weights).Mul(y.Keep(weights)).Mul(weights)
}

// byHead splits the channels of coefficients (batch, channels, LMax, MMax, 2) into an axis of heads and one within them.
func (x Term) byHead(heads int) Term {
	return x.Reshape(x.Dim(0), heads, x.Dim(1)/heads, x.Dim(2), x.Dim(3), 2)
}

// DegreeCorrelation returns that of x and y, as (batch, heads, LMax).
func (x Term) DegreeCorrelation(y Term, heads int) Term {
	scale := 1 / (4 * math.Pi * math.Sqrt(float64(x.Dim(1)/heads)))
	return x.byHead(heads).DegreeProducts(y.byHead(heads), scale).SumOver(2, 4, 5)
}

// DegreeScale multiplies x by gains (batch, heads, LMax).
func (x Term) DegreeScale(gains Term) Term {
	factors := gains.Reshape(gains.Dim(0), gains.Dim(1), 1, gains.Dim(2), 1, 1)
	return x.byHead(gains.Dim(1)).WithoutIgnored().Mul(factors).WithoutIgnored().Reshape(x.Shape()...)
}

// timesI multiplies complex numbers by i, or by −i for a sign of −1.
func (x Term) timesI(sign float64) Term {
	return x.Pick(x.Dims()-1, []int{1, 0}).Mul(x.Table([]float64{-sign, sign}, 2))
}

// A ComplexProduct op multiplies coefficients by others of their shape, or by a filter for each head.
type ComplexProduct struct {
	allInputs
	// Conjugate takes the conjugate of the second factor.
	Conjugate bool
}

func (c ComplexProduct) decompose(in []Term, shape []int) Term {
	x, y := in[0].WithoutIgnored(), in[1].WithoutIgnored()
	if y.Dims() < x.Dims() {
		x, y = x.byHead(y.Dim(0)), y.Reshape(y.Dim(0), 1, y.Dim(1), y.Dim(2), 2)
	}
	last, sign := y.Dims()-1, 1.0
	if c.Conjugate {
		sign = -1
	}
	product := x.Mul(y.Slice(last, 0, 1)).Add(x.timesI(sign).Mul(y.Slice(last, 1, 2)))
	return product.WithoutIgnored().Reshape(shape...)
}

// A DegreeMix op takes coefficients, and a filter (LMax, out, in) or a complex one (LMax, out, in, 2).
type DegreeMix struct{ allInputs }

func (x Term) degreeMix(filter Term) Term {
	shape := x.Shape()
	shape[1] = filter.Dim(1)
	return New(DegreeMix{}, shape, x, filter)
}

func (DegreeMix) decompose(in []Term, shape []int) Term {
	x, filter := in[0].WithoutIgnored(), in[1]
	batch, out, lmax, mmax := shape[0], shape[1], shape[2], shape[3]
	if filter.Dims() == 4 {
		// (a + ib)·x is a real filter on x and i·x, taken as twice the channels.
		x = Concat(1, x, x.timesI(1))
		filter = filter.Transposed(0, 1, 3, 2).Reshape(lmax, out, x.Dim(1))
	}
	rows := x.Transposed(2, 1, 0, 3, 4).Reshape(lmax, x.Dim(1), batch*mmax*2)
	product := filter.Plain().Times(rows.Plain()).Reshape(lmax, out, batch, mmax, 2)
	return product.Transposed(2, 1, 0, 3, 4).WithoutIgnored()
}

// A SphereNorm op takes coefficients and a gain.
type SphereNorm struct {
	allInputs
	Epsilon float64
}

func (n SphereNorm) decompose(in []Term, shape []int) Term {
	x := in[0].WithoutIgnored()
	squares := x.DegreeProducts(x, 1/(4*math.Pi*float64(shape[1]))).SumTo([]int{shape[0], 1, 1, 1, 1})
	return x.Mul(squares.Shift(n.Epsilon).Power(-0.5)).Mul(in[1].Along(1, x.Dims())).WithoutIgnored()
}

// ConstantHarmonic is the value of the harmonic of degree 0.
const ConstantHarmonic = 1 / (2 * math.SqrtPi)

// A SphereMean op gives the mean of each field from its coefficients, or is the adjoint of that.
type SphereMean struct {
	allInputs
	Adjoint bool
}

func (m SphereMean) derive(_ int, p *Pass) Term {
	return New(SphereMean{Adjoint: !m.Adjoint}, p.Inputs[0].Shape(), p.Upstream)
}

func (m SphereMean) decompose(in []Term, shape []int) Term {
	x := in[0]
	fields := min(x.Size(), size(shape))
	return x.Reshape(fields, x.Size()/fields).Fitted(1, size(shape)/fields).Scale(ConstantHarmonic).Reshape(shape...)
}
