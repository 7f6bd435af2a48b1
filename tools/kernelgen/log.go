package main

import "math"

// log returns ln x for any x. With x = m·2ᵉ, √½ < m ≤ √2 and s = (m − 1)/(m + 1),
//
//	ln x = e·ln 2 + 2s·(1 + s²/3 + s⁴/5 + …).
func (t *target) log(x vector) vector {
	mantissaBits, bias := t.floatLayout()
	infinity := math.Inf(1)

	// A number below the smallest normal one has no exponent of its own until it is scaled up.
	tiny := t.compare(x, lessThan, t.constant(math.Ldexp(1, 1-int(bias))))
	normal := t.choose(tiny, t.mul(x, t.constant(math.Ldexp(1, mantissaBits))), x)
	scaledBy := t.keep(tiny, t.constant(float64(mantissaBits)))

	// Infinity has all the exponent's bits and no other.
	// Put into the low bits of 2^mantissaBits, they read as a whole number.
	exponentBits := t.and(normal, t.constant(infinity))
	whole := math.Ldexp(1, mantissaBits)
	e := t.xor(t.shiftRight(exponentBits, mantissaBits), t.constant(whole))
	e = t.sub(t.sub(e, t.constant(whole+bias)), scaledBy)
	m := t.xor(t.xor(normal, exponentBits), t.constant(1))

	high := t.compare(t.constant(math.Sqrt2), lessThan, m)
	m = t.choose(high, t.mul(m, t.constant(0.5)), m)
	t.addTo(e, t.keep(high, t.constant(1)))

	series := make([]float64, 5)
	if t.double() {
		series = make([]float64, 11)
	}
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	s := t.div(t.sub(m, t.constant(1)), t.add(m, t.constant(1)))
	result := t.mul(t.polynomial(t.mul(s, s), series), s)
	t.addProduct(result, e, t.constant(math.Ln2))

	zero := t.zero()
	result = t.choose(t.compare(x, lessThan, t.constant(infinity)), result, x)
	result = t.choose(t.compare(x, lessThan, zero), t.constant(math.NaN()), result)
	return t.choose(t.compare(x, notEqual, zero), result, t.constant(-infinity))
}

// log1p returns ln(1 + x). The second term gives back what rounding took from 1 + x.
func (t *target) log1p(x vector) vector {
	sum := t.add(x, t.constant(1))
	lost := t.div(t.sub(x, t.sub(sum, t.constant(1))), sum)
	lost = t.keep(t.compare(t.abs(lost), lessThan, t.constant(1)), lost)
	return t.add(t.log(sum), lost)
}

// softplus returns ln(1 + eˣ), as max(x, 0) + ln(1 + exp(−|x|)).
func (t *target) softplus(x vector) vector {
	return t.add(t.log1p(t.exp(t.negated(t.abs(x)))), t.larger(t.zero(), x))
}
