package main

import (
	"math"
)

// This is float32 without AVX-512. There the normal tail needs no division: Φ(−a) = 2^P(a), and the slope of GELU at −a
// is Φ(−a)·Q(a). The polynomials are minimax fits on [0, 6.5], weighted by the tail, with absolute errors of 2e-8 and
// 2e-7. Beyond that, P falls without end.
var (
	tailExponent = []float64{
		-1, -1.15110641, -0.459195677, -0.0525392668, 0.00713178153, -0.000193258581, -0.000161421305, 3.38985855e-05,
		-2.35750718e-06,
	}
	tailSlope = []float64{
		1, -0.797903999, -0.636369218, -0.110061433, 0.0211824501, -0.00193023769, -7.47907796e-05, 2.33326848e-05,
	}
	// twoToTheFraction is 2ʳ for |r| ≤ ½, to 1e-7.
	twoToTheFraction = []float64{1, 0.693146978, 0.24022242, 0.0555073376, 0.00967151798, 0.00132647423}
)

// tailEnd is where P rounds to −127, so that the bits of the power are those of zero.
const tailEnd = 10.168

// magnitudes returns |x|, up to tailEnd. It keeps a NaN.
func (t *target) magnitudes(x bundle) bundle {
	sign, end := t.constant(math.Copysign(0, -1)), t.constant(tailEnd)
	return x.each(func(i int) vector { return t.smaller(end, t.xor(x[i], t.and(x[i], sign))) })
}

// tails returns Φ(−a).
func (t *target) tails(a bundle) bundle {
	exponents, rounder := t.polynomials(a, tailExponent), t.rounder()
	biased := a.each(func(i int) vector { return t.add(exponents[i], rounder) })
	fractions := a.each(func(i int) vector { return t.sub(exponents[i], t.sub(biased[i], rounder)) })
	powers := t.polynomials(fractions, twoToTheFraction)
	return a.each(func(i int) vector { return t.mul(powers[i], t.powerOfTwo(biased[i])) })
}

// geluOf is max(x, 0) − a·Φ(−a).
func (t *target) geluOf(x, a, tail vector) vector {
	value := t.larger(t.zero(), x)
	t.subProduct(value, a, tail)
	return value
}

// slopeOf returns that of GELU at x, given that at −|x|.
func (t *target) slopeOf(x, atMinusA vector) vector {
	return t.choose(t.compare(x, lessThan, t.zero()), atMinusA, t.sub(t.constant(1), atMinusA))
}

// singleGELU reads x twice, since registers are too few to keep it.
func (t *target) singleGELU() {
	t.kernel("gelu", geluSignature, func() {
		dst, input := sliceParam("dst"), sliceParam("x")
		t.eachBundle(lenParam("dst"), bundleSize, func(all cursors) {
			tails := t.tails(t.magnitudes(all.read(input)))
			for i, c := range all {
				x := c.read(input)
				c.write(dst, t.geluOf(x, t.magnitudes(bundle{x})[0], tails[i]))
			}
		})
	})
	t.kernel("geluBackward", geluBackwardSignature, func() {
		dst := sliceParam("dst")
		values := sliceParam("values")
		input := sliceParam("x")
		upstream := sliceParam("upstream")
		t.eachBundle(lenParam("dst"), bundleSize, func(all cursors) {
			tails := t.tails(t.magnitudes(all.read(input)))
			a := t.magnitudes(all.read(input))
			factors := t.polynomials(a, tailSlope)
			for i, c := range all {
				atMinusA, x := t.mul(factors[i], tails[i]), c.read(input)
				slope := t.mul(t.slopeOf(x, atMinusA), c.read(upstream))
				c.write(values, t.geluOf(x, a[i], tails[i]))
				c.write(dst, slope)
			}
		})
	})
}
