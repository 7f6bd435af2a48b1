// Package legendre computes quadrature rules and the orthonormal associated Legendre
// functions P_lm(cos θ) = Y_lm(θ, 0), with the Condon–Shortley phase.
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

// An Order is the recurrence over the degrees l = m + i of one order m:
//
//	P_lm = Scales[i]·p[i],  p[i+1] = Steps[i]·cos θ·p[i] − p[i−1].
//
// The scales take one multiplication out of each step.
type Order struct {
	Steps, Scales []float64
	m             int
	diagonal      float64 // P_mm / sinᵐ θ
}

// NewOrder covers the degrees below lmax, and one more if that makes their number even.
func NewOrder(m, lmax int) Order {
	count := (lmax - m + 1) &^ 1
	o := Order{Steps: make([]float64, count), Scales: make([]float64, count), m: m}

	square := 1 / (4 * math.Pi)
	for k := 1; k <= m; k++ {
		square *= float64(2*k+1) / float64(2*k)
	}
	o.diagonal = math.Sqrt(square) * float64(1-m%2*2)

	// The usual recurrence is P_l = α_l·(cos θ·P_(l−1) − P_(l−2)/α_(l−1)).
	alpha := func(i int) float64 {
		l := float64(m + i)
		return math.Sqrt((4*l*l - 1) / (float64(i) * (l + float64(m))))
	}
	scale, lastAlpha := 1.0, 0.0
	for i := range count {
		nextScale, nextAlpha := 1.0, alpha(i+1)
		if i > 0 {
			nextScale = o.Scales[i-1] * nextAlpha / lastAlpha
		}
		o.Scales[i], o.Steps[i] = scale, nextAlpha*scale/nextScale
		scale, lastAlpha = nextScale, nextAlpha
	}
	return o
}

// A Walk is the recurrence on one ring, at an even index. It carries an
// exponent of its own, since sinᵐ θ underflows long before the later degrees do.
type Walk struct {
	Index             int
	steps             []float64
	cos               float64
	previous, current float64
	exponent          int
}

// Start begins a walk at degree m.
func (o Order) Start(cos, sin float64) Walk {
	w := Walk{steps: o.Steps, cos: cos, current: o.diagonal}
	base, baseExponent := math.Frexp(sin)
	for power := o.m; power > 0; power >>= 1 {
		var carry int
		if power&1 == 1 {
			w.current, carry = math.Frexp(w.current * base)
			w.exponent += baseExponent + carry
		}
		base, carry = math.Frexp(base * base)
		baseExponent = 2*baseExponent + carry
	}
	return w
}

// Values returns p[Index−1] and p[Index].
func (w *Walk) Values() (previous, current float64) {
	return math.Ldexp(w.previous, w.exponent), math.Ldexp(w.current, w.exponent)
}

// step moves on by two degrees, and reports whether it changed the exponent.
func (w *Walk) step() bool {
	const shift, huge = 256, 0x1p256
	w.previous = w.steps[w.Index]*w.cos*w.current - w.previous
	w.current = w.steps[w.Index+1]*w.cos*w.previous - w.current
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
	threshold := math.Ldexp(Negligible, -w.exponent)
	for w.Index < len(w.steps) && math.Abs(w.current) < threshold {
		if w.step() {
			threshold = math.Ldexp(Negligible, -w.exponent)
		}
	}
}

// Evaluate fills dst, which is as long as Steps, with P_lm on one ring.
func (o Order) Evaluate(dst []float64, cos, sin float64) {
	w := o.Start(cos, sin)
	w.SkipNegligible()
	clear(dst[:w.Index])
	previous, current := w.Values()
	for i := w.Index; i < len(dst); i++ {
		dst[i] = o.Scales[i] * current
		previous, current = current, o.Steps[i]*cos*current-previous
	}
}
