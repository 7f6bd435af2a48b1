package main

import "math"

// wave returns sin(x + phase·π), for a phase of 0 or ½. With x + phase·π = nπ + r and |r| ≤ π/2, that is
// (−1)ⁿ·sin r. Where x is too large to be reduced exactly it returns x, and Set.Apply finishes the work.
func (t *target) wave(x vector, phase float64) vector {
	// The parts of π add up to it far beyond one float's digits.
	parts := []float64{3.1415927410125732, -8.742277657347586e-08, -3.4302489988857658e-15}
	limit := 0x1p15
	terms := 7
	if t.double() {
		parts = []float64{math.Pi, 1.2246467991473532e-16, -2.9947698097183397e-33}
		limit = 0x1p30
		terms = 11
	}
	mantissaBits, _ := t.floatLayout()
	rounder := t.constant(math.Ldexp(1.5, mantissaBits))
	biased := t.constant(1 / math.Pi)
	t.scaleAndAdd(biased, x, t.constant(phase))
	t.addTo(biased, rounder)
	turns := t.sub(t.sub(biased, rounder), t.constant(phase))

	r := t.add(x, t.zero())
	for _, part := range parts {
		t.subProduct(r, turns, t.constant(part))
	}
	series := []float64{1}
	for i := 1; i < terms; i++ {
		series = append(series, -series[i-1]/float64(2*i*(2*i+1)))
	}
	sine := t.mul(t.polynomial(t.mul(r, r), series), r)
	sine = t.smaller(t.constant(1), t.larger(t.constant(-1), sine))

	// The lowest bit of n becomes the sign.
	sine = t.xor(sine, t.shiftLeft(biased, 8*t.floatBytes-1))
	return t.choose(t.compare(t.abs(x), lessThan, t.constant(limit)), sine, x)
}
