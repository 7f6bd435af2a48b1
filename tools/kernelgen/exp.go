package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// polynomial evaluates Σ coefficients[i]·xⁱ by Horner's rule.
func (t *target) polynomial(x vector, coefficients []float64) vector {
	sum := t.constant(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		t.scaleAndAdd(sum, x, t.constant(coefficients[i]))
	}
	return sum
}

// exp returns eˣ for x ≤ 0, as 2ⁿ·eʳ with |r| ≤ ½ ln 2. It underflows to zero and keeps NaN.
func (t *target) exp(x vector) vector {
	mantissaBits, bias, degree := 23, 127.0, 7
	ln2High, ln2Low := float64(float32(math.Ln2)), math.Ln2-float64(float32(math.Ln2))
	if t.double() {
		mantissaBits, bias, degree = 52, 1023, 13
		ln2High, ln2Low = math.Ln2, 2.3190468138462996e-17
	}
	r := t.larger(t.constant(-bias*math.Ln2), x)

	// Adding this rounds to a whole number, and leaves n + bias in the low bits.
	rounder := t.constant(math.Ldexp(1.5, mantissaBits) + bias)
	biased := t.constant(math.Log2E)
	t.scaleAndAdd(biased, r, rounder)
	n := t.sub(biased, rounder)
	t.subProduct(r, n, t.constant(ln2High))
	t.subProduct(r, n, t.constant(ln2Low))

	taylor := []float64{1}
	for i := 1; i <= degree; i++ {
		taylor = append(taylor, taylor[i-1]/float64(i))
	}
	return t.mul(t.polynomial(r, taylor), t.binary(VPSLLD, VPSLLQ, biased, U8(mantissaBits)))
}

func (t *target) expSum() {
	t.kernel("expSum", "func(dst, x []T, shift, scale T) T", func() {
		dst, x, shift, scale := sliceParam("dst"), sliceParam("x"), t.scalarParam("shift"), t.scalarParam("scale")
		sum := t.zero()
		t.eachVector(lenParam("dst"), func(c cursor) {
			v := t.exp(t.mul(t.sub(c.read(x), shift), scale))
			c.write(dst, v)
			t.addTo(sum, t.keep(c.selected, v))
		})
		t.reduce(sum, VADDPS, VADDPD)
	})
}
