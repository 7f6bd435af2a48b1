package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
)

// polynomial evaluates Σ coefficients[i]·xⁱ by Horner's rule.
func (t *target) polynomial(x vector, coefficients []float64) vector {
	sum := t.constant(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		t.scaleAndAdd(sum, x, t.constant(coefficients[i]))
	}
	return sum
}

// floatLayout returns the number of stored bits of a mantissa, and the bias of an exponent.
func (t *target) floatLayout() (mantissaBits int, bias float64) {
	if t.double() {
		return 52, 1023
	}
	return 23, 127
}

// rounder is a number whose sum with x is rounded to a whole number n, and has n + bias in its low bits.
func (t *target) rounder() vector {
	mantissaBits, bias := t.floatLayout()
	return t.constant(math.Ldexp(1.5, mantissaBits) + bias)
}

// powerOfTwo returns 2ⁿ from the sum of n and the rounder.
func (t *target) powerOfTwo(biased vector) vector {
	mantissaBits, _ := t.floatLayout()
	return t.shiftLeft(biased, mantissaBits)
}

// reduceByLn2 splits x into n·ln 2 + r with |r| ≤ ½ ln 2. It leaves r in x, and returns n plus the rounder.
func (t *target) reduceByLn2(x vector) (biased vector) {
	ln2High, ln2Low := float64(float32(math.Ln2)), math.Ln2-float64(float32(math.Ln2))
	if t.double() {
		ln2High, ln2Low = math.Ln2, 2.3190468138462996e-17
	}
	rounder := t.rounder()
	biased = t.constant(math.Log2E)
	t.scaleAndAdd(biased, x, rounder)
	n := t.sub(biased, rounder)
	t.subProduct(x, n, t.constant(ln2High))
	t.subProduct(x, n, t.constant(ln2Low))
	return biased
}

// expSeries returns as many of the coefficients 1/i! as |r| ≤ ½ ln 2 needs.
func (t *target) expSeries() []float64 {
	degree := 7
	if t.double() {
		degree = 13
	}
	taylor := []float64{1}
	for i := 1; i <= degree; i++ {
		taylor = append(taylor, taylor[i-1]/float64(i))
	}
	return taylor
}

// exp returns eˣ for x ≤ 0, as 2ⁿ·eʳ. It underflows to zero and keeps NaN.
func (t *target) exp(x vector) vector {
	_, bias := t.floatLayout()
	r := t.larger(t.constant(-bias*math.Ln2), x)
	biased := t.reduceByLn2(r)
	return t.mul(t.polynomial(r, t.expSeries()), t.powerOfTwo(biased))
}

// expMinusOne returns eˣ − 1 for x ≤ 0, as 2ⁿ·(eʳ − 1) + (2ⁿ − 1), which keeps its digits near 0.
func (t *target) expMinusOne(x vector) vector {
	_, bias := t.floatLayout()
	r := t.larger(t.constant(-bias*math.Ln2), x)
	scale := t.powerOfTwo(t.reduceByLn2(r))
	result := t.mul(t.polynomial(r, t.expSeries()[1:]), r)
	t.scaleAndAdd(result, scale, t.sub(scale, t.constant(1)))
	return result
}

// wideExp returns eˣ for any x. It applies 2ⁿ in two halves, since the whole may not be a float.
func (t *target) wideExp(x vector) vector {
	mantissaBits, bias := t.floatLayout()
	reach := (bias + float64(mantissaBits) + 2) * math.Ln2
	r := t.smaller(t.constant(reach), t.larger(t.constant(-reach), x))
	biased := t.reduceByLn2(r)
	rounder := t.rounder()
	half := t.sub(biased, rounder)
	t.scaleAndAdd(half, t.constant(0.5), rounder)
	rest := t.sub(biased, t.sub(half, rounder))
	return t.mul(t.mul(t.polynomial(r, t.expSeries()), t.powerOfTwo(half)), t.powerOfTwo(rest))
}

// tanh uses tanh |x| = −e/(2 + e), with e = exp(−2|x|) − 1.
func (t *target) tanh(x vector) vector {
	sign := t.and(x, t.signBit())
	e := t.expMinusOne(t.mul(t.xor(x, sign), t.constant(-2)))
	return t.xor(t.abs(t.div(e, t.add(e, t.constant(2)))), sign)
}

// sigmoid works from exp(−|x|), which cannot overflow.
func (t *target) sigmoid(x vector) vector {
	e, one := t.exp(t.negated(t.abs(x))), t.constant(1)
	return t.div(t.choose(t.compare(x, lessThan, t.zero()), e, one), t.add(e, one))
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
