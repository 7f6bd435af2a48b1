package main

import "math"

// In float64 the normal tail is Φ(−|x|) = exp(−x²/2)·s·P(u), where s = 1/(1 + |x|/tailScale)
// and u maps the fitted range of s onto [−1, 1].
const tailScale = 4

// normal returns the standard normal distribution Φ(x), and exp(−x²/2).
func (t *target) normal(x vector) (distribution, bell vector) {
	// Past reach the tail is below rounding, so the fit may drift there.
	const reach, degree = 9.0, 17
	lowest := 1 / (1 + reach/tailScale)
	middle, radius := (1+lowest)/2, (1-lowest)/2
	fit := interpolate(degree, func(u float64) float64 {
		s := middle + radius*u
		x := tailScale * (1/s - 1)
		return math.Erfc(x/math.Sqrt2) / 2 * math.Exp(x*x/2) / s
	})

	magnitude := t.larger(t.xor(x, t.constant(math.Copysign(0, -1))), x)
	s := t.div(t.constant(tailScale), t.add(magnitude, t.constant(tailScale)))
	u := t.constant(1 / radius)
	t.scaleAndAdd(u, s, t.constant(-middle/radius))
	bell = t.exp(t.mul(t.mul(x, x), t.constant(-0.5)))
	tail := t.mul(t.mul(t.polynomial(u, fit), s), bell)
	return t.choose(t.compare(x, lessThan, t.zero()), tail, t.sub(t.constant(1), tail)), bell
}

const geluSignature, geluBackwardSignature = "func(dst, x []T)", "func(dst, values, x, upstream []T)"

func (t *target) gelu() {
	switch {
	case t.double():
		t.doubleGELU()
	case t.wide():
		t.tabledGELU()
	default:
		t.singleGELU()
	}
}

func (t *target) doubleGELU() {
	t.kernel("gelu", geluSignature, func() {
		dst, input := sliceParam("dst"), sliceParam("x")
		t.eachVector(lenParam("dst"), func(c cursor) {
			x := c.read(input)
			distribution, _ := t.normal(x)
			c.write(dst, t.mul(distribution, x))
		})
	})
	t.kernel("geluBackward", geluBackwardSignature, func() {
		dst := sliceParam("dst")
		values := sliceParam("values")
		input := sliceParam("x")
		upstream := sliceParam("upstream")
		t.eachVector(lenParam("dst"), func(c cursor) {
			x := c.read(input)
			slope, bell := t.normal(x)
			above := c.read(upstream)
			c.write(values, t.mul(slope, x))
			t.addProduct(slope, t.mul(x, t.constant(1/math.Sqrt(2*math.Pi))), bell)
			c.write(dst, t.mul(slope, above))
		})
	})
}

// interpolate returns the coefficients, lowest power first, of the polynomial
// that meets f at the Chebyshev nodes of [−1, 1], by Newton's divided differences.
func interpolate(degree int, f func(float64) float64) []float64 {
	nodes, c := make([]float64, degree+1), make([]float64, degree+1)
	for i := range nodes {
		nodes[i] = math.Cos(math.Pi * (float64(i) + 0.5) / float64(degree+1))
		c[i] = f(nodes[i])
	}
	for order := 1; order <= degree; order++ {
		for i := degree; i >= order; i-- {
			c[i] = (c[i] - c[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	for k := degree - 1; k >= 0; k-- {
		for i := k; i < degree; i++ {
			c[i] -= nodes[k] * c[i+1]
		}
	}
	return c
}
