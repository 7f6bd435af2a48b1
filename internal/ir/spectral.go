package ir

import (
	"math"
	"slices"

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

// OrderWeights are the factors of the entries at m = 0 and at m > 0.
type OrderWeights struct{ Zeroth, Higher float64 }

// These two kinds split the sets of coefficients into equal runs, each of which has a row of LMax values.
// Each is the other's gradient.
type (
	// A DegreeDot op takes two of one shape, and sums their weighted products over each degree of each run.
	DegreeDot struct {
		OrderWeights
		// squared says that the two are one, whose gradient then takes one pass.
		squared bool
	}
	// A DegreeScale op takes coefficients and gains, and multiplies each entry by its weight and by the
	// gain of its degree and run.
	DegreeScale struct {
		allInputs
		OrderWeights
	}
)

// DegreeProducts returns scale times each degree's share in the integral of the product of two fields. The result has
// the given leading axes, and is summed over the rest of them.
func (x Term) DegreeProducts(y Term, scale float64, leading ...int) Term {
	return New(DegreeDot{OrderWeights{scale, 2 * scale}, x == y}, slices.Concat(leading, []int{x.Dim(-3)}), x, y)
}

// inRuns returns coefficients as (runs, sets, LMax, MMax, 2), without the entries that are ignored.
func (x Term) inRuns(runs int) Term {
	band := BandOf(x.Shape())
	return x.WithoutIgnored().Reshape(runs, x.Size()/runs/band.Size(), band.LMax, band.MMax, 2)
}

func (d DegreeDot) takesGradient(input int) bool { return input == 0 || !d.squared }

func (d DegreeDot) derive(input int, p *Pass) Term {
	if d.squared {
		d.OrderWeights = OrderWeights{2 * d.Zeroth, 2 * d.Higher}
	}
	return New(DegreeScale{OrderWeights: d.OrderWeights}, p.Inputs[input].Shape(), p.Inputs[1-input], p.Upstream)
}

func (d DegreeDot) decompose(in []Term, shape []int) Term {
	runs := size(shape) / in[0].Dim(-3)
	return in[0].inRuns(runs).Mul(in[1].inRuns(runs)).Mul(in[0].Entries(d.Zeroth, d.Higher)).SumOver(1, 3, 4).
		Reshape(shape...)
}

func (d DegreeScale) derive(input int, p *Pass) Term {
	if input == 0 {
		return New(d, p.Inputs[0].Shape(), p.Upstream, p.Inputs[1])
	}
	return New(DegreeDot{OrderWeights: d.OrderWeights}, p.Inputs[1].Shape(), p.Upstream, p.Inputs[0])
}

func (d DegreeScale) decompose(in []Term, shape []int) Term {
	lmax := in[0].Dim(-3)
	runs := in[1].Size() / lmax
	gains := in[1].Reshape(runs, 1, lmax, 1, 1)
	return in[0].inRuns(runs).Mul(gains).Mul(in[0].Entries(d.Zeroth, d.Higher)).WithoutIgnored().Reshape(shape...)
}

// A Resize op moves coefficients to the band of its shape. Its adjoint moves them back.
type Resize struct{ allInputs }

func (Resize) derive(_ int, p *Pass) Term { return New(Resize{}, p.Inputs[0].Shape(), p.Upstream) }

func (Resize) decompose(in []Term, shape []int) Term {
	x, to := in[0].WithoutIgnored(), BandOf(shape)
	return x.Fitted(x.Axis(-3), to.LMax).Fitted(x.Axis(-2), to.MMax)
}

// byHead splits the channels of coefficients (batch, channels, LMax, MMax, 2) into an axis of
// heads and one within them.
func (x Term) byHead(heads int) Term {
	return x.Reshape(x.Dim(0), heads, x.Dim(1)/heads, x.Dim(2), x.Dim(3), 2)
}

// DegreeCorrelation returns that of x and y, as (batch, heads, LMax).
func (x Term) DegreeCorrelation(y Term, heads int) Term {
	return x.DegreeProducts(y, ScoreScale(x.Dim(1)/heads), x.Dim(0), heads)
}

// DegreeScale multiplies x by gains (batch, heads, LMax).
func (x Term) DegreeScale(gains Term) Term {
	return New(DegreeScale{OrderWeights: OrderWeights{1, 1}}, x.Shape(), x, gains)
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
		// They alternate as a and b do, since a filter can be far larger than x, and is best left where it is.
		apart := x.Reshape(batch, x.Dim(1), 1, lmax, mmax, 2)
		x = Concat(2, apart, apart.timesI(1)).Reshape(batch, 2*x.Dim(1), lmax, mmax, 2)
		filter = filter.Reshape(lmax, out, x.Dim(1))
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
	squares := x.DegreeProducts(x, 1/(4*math.Pi*float64(shape[1])), shape[0]).SumOver(1).Along(0, x.Dims())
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
