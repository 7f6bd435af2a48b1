// Package legendre computes quadrature rules and the orthonormal associated Legendre
// functions P_lm(cos θ) = Y_lm(θ, 0), with the Condon–Shortley phase, and their kin of spin s:
//
//	P_lms(cos θ) = (−1)^s·√((2l+1)/4π)·d^l_{m,−s}(θ),
//
// where d is Wigner's matrix. The recurrences are those of any text on angular momentum.
package legendre

import "math"

// Polynomials fills dst with the Legendre polynomials P_l(x), for which P_l(1) = 1.
func Polynomials(dst []float64, x float64) {
	previous, current := 0.0, 1.0
	for l := range dst {
		dst[l] = current
		previous, current = current, (float64(2*l+1)*x*current-float64(l)*previous)/float64(l+1)
	}
}

// Negligible is the size below which a function's value counts as zero. The functions peak near 1.
const Negligible = 0x1p-66

// An Order is the recurrence over the degrees l = First + i of one order m and one spin s, where
// First is the larger of those:
//
//	P_lms = Scales[i]·p[i],  p[i+1] = (Steps[i]·cos θ + Shifts[i])·p[i] − p[i−1].
//
// The scales take one multiplication out of each step. At spin 0 the shifts are zero.
type Order struct {
	Steps, Shifts, Scales []float64
	First                 int
	// paired marks a recurrence of [NewPaired].
	paired bool
	// The first function is lead·2^leadExponent·sin(θ)^sinPower·sin²(θ/2)^halfPower.
	lead                              float64
	leadExponent, sinPower, halfPower int
}

// NewOrder covers the degrees below lmax, and one more if that makes their number even.
func NewOrder(m, spin, lmax int) Order {
	first, lesser := max(m, spin), min(m, spin)
	count := max(lmax-first+1, 0) &^ 1
	o := Order{
		Steps:  make([]float64, count),
		Shifts: make([]float64, count),
		Scales: make([]float64, count),
		First:  first,
	}
	o.sinPower, o.halfPower = first-lesser, lesser

	square := 1 / (4 * math.Pi)
	for k := 1; k <= first; k++ {
		square *= float64(2*k+1) / float64(2*k)
	}
	o.lead = math.Sqrt(square) * float64(1-m%2*2)
	for k := 1; k <= lesser; k++ {
		var carry int
		o.lead, carry = math.Frexp(o.lead * 2 * math.Sqrt(float64(first-k+1)/float64(first+k)))
		o.leadExponent += carry
	}

	// The usual recurrence is P_(l+1) = α_(l+1)·((cos θ + m·s/(l·(l+1)))·P_l − P_(l−1)/α_l).
	alpha := func(i int) float64 {
		l, s := float64(first+i), float64(spin)
		return math.Sqrt((4*l*l - 1) / ((l - float64(m)) * (l + float64(m))) * (l * l / ((l - s) * (l + s))))
	}
	scale, lastAlpha := 1.0, 0.0
	for i := range count {
		nextScale, nextAlpha := 1.0, alpha(i+1)
		if i > 0 {
			nextScale = o.Scales[i-1] * nextAlpha / lastAlpha
		}
		o.Scales[i], o.Steps[i] = scale, nextAlpha*scale/nextScale
		if l := float64(first + i); lesser > 0 {
			o.Shifts[i] = o.Steps[i] * float64(m*spin) / (l * (l + 1))
		}
		scale, lastAlpha = nextScale, nextAlpha
	}
	return o
}

// Peak returns the cos θ at which the first function is largest.
// The further a ring is from there, the later its functions matter.
func (o Order) Peak() float64 { return -float64(o.halfPower) / float64(max(o.First, 1)) }

// A Walk is the recurrence on one ring, at an even index. It carries an
// exponent of its own, since sinᵐ θ underflows long before the later degrees do.
type Walk struct {
	Index             int
	steps, shifts     []float64
	cos               float64
	previous, current float64
	exponent          int
}

// Start begins a walk at the first degree.
func (o Order) Start(cos, sin float64) Walk {
	w := Walk{steps: o.Steps, shifts: o.Shifts, cos: cos, current: o.lead, exponent: o.leadExponent}
	halfSinSquared := (1 - cos) / 2
	if o.paired {
		w.cos = cos * cos
	}
	if cos > 0 { // where that difference loses digits
		halfSinSquared = sin * sin / (2 * (1 + cos))
	}
	w.multiply(sin, o.sinPower)
	w.multiply(halfSinSquared, o.halfPower)
	return w
}

// multiply raises a number to a power by squaring.
func (w *Walk) multiply(number float64, power int) {
	base, baseExponent := math.Frexp(number)
	for ; power > 0; power >>= 1 {
		var carry int
		if power&1 == 1 {
			w.current, carry = math.Frexp(w.current * base)
			w.exponent += baseExponent + carry
		}
		base, carry = math.Frexp(base * base)
		baseExponent = 2*baseExponent + carry
	}
}

// Values returns p[Index−1] and p[Index].
func (w *Walk) Values() (previous, current float64) {
	return math.Ldexp(w.previous, w.exponent), math.Ldexp(w.current, w.exponent)
}

// step moves on by two degrees, and reports whether it changed the exponent.
func (w *Walk) step() bool {
	const shift, huge = 256, 0x1p256
	w.previous = (w.steps[w.Index]*w.cos+w.shifts[w.Index])*w.current - w.previous
	w.current = (w.steps[w.Index+1]*w.cos+w.shifts[w.Index+1])*w.previous - w.current
	w.Index += 2
	if math.Abs(w.current) < huge {
		return false
	}
	w.previous, w.current, w.exponent = w.previous/huge, w.current/huge, w.exponent+shift
	return true
}

// SkipTo moves on to an even index.
func (w *Walk) SkipTo(index int) {
	for w.Index < index {
		w.step()
	}
}

// SkipNegligible moves on until the values matter, or to the end if they never do.
func (w *Walk) SkipNegligible() {
	threshold := w.threshold()
	for w.Index < len(w.steps) && math.Abs(w.current) < threshold {
		if w.step() {
			threshold = w.threshold()
		}
	}
}

// threshold stays above zero, so that a walk at a pole, whose values are zero whatever its exponent, is skipped.
func (w *Walk) threshold() float64 {
	return max(math.Ldexp(Negligible, -w.exponent), math.SmallestNonzeroFloat64)
}

// Evaluate fills dst, which is as long as Steps, with P_lms on one ring.
func (o Order) Evaluate(dst []float64, cos, sin float64) {
	w := o.Start(cos, sin)
	w.SkipNegligible()
	clear(dst[:w.Index])
	previous, current := w.Values()
	for i := w.Index; i < len(dst); i++ {
		dst[i] = o.Scales[i] * current
		previous, current = current, (o.Steps[i]*w.cos+o.Shifts[i])*current-previous
	}
}
