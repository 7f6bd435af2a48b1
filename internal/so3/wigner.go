package so3

import "math"

// EachFactor visits each l and m ≤ l, with the factors that the two halves meet at each n ≤ l for one β.
// Those are d_lmn and (−1)ⁿ·d_lm,−n, halved at n = 0, where the two halves are one.
//
// Wigner's d starts at the degree max(m, |n|), and goes on by the stable recurrence
//
//	r_(l+1)·d_(l+1) = (2l+1)·(l+1)·((cos β − mn/(l(l+1)))·d_l − r_l/(l(2l+1))·d_(l−1)),   r_l = √((l² − m²)(l² − n²)).
func EachFactor(lmax int, cos float64, visit func(l, m int, first, second []float64)) {
	roots, inverses := make([]float64, lmax*lmax), make([]float64, lmax*lmax)
	for l := range lmax {
		for m := range l {
			roots[l*lmax+m] = math.Sqrt(float64(l*l - m*m))
			inverses[l*lmax+m] = 1 / roots[l*lmax+m]
		}
	}
	start := newStarts(lmax, cos)
	var before, now, factors [2][]float64
	for half := range 2 {
		before[half] = make([]float64, lmax)
		now[half] = make([]float64, lmax)
		factors[half] = make([]float64, lmax)
	}
	for m := range lmax {
		for l := m; l < lmax; l++ {
			// The step from degree k to l serves the orders n that have started by then.
			k, started := float64(l-1), l
			if l == m {
				started = 0
			}
			for half, sign := range [2]int{1, -1} {
				older, own := before[half], now[half]
				if started > 0 {
					gain := (2*k + 1) * (k + 1) * inverses[l*lmax+m]
					shift := float64(sign*m) / max(k*(k+1), 1)
					damping := roots[(l-1)*lmax+m] / max(k*(2*k+1), 1)
					for n, d := range own[:started] {
						next := (cos-shift*float64(n))*d - damping*roots[(l-1)*lmax+n]*older[n]
						older[n], own[n] = d, gain*inverses[l*lmax+n]*next
					}
				}
				for n := started; n <= l; n++ {
					older[n], own[n] = 0, start.at(m, sign*n)
				}
				toFactors(factors[half][:l+1], own, float64(sign))
			}
			visit(l, m, factors[0][:l+1], factors[1][:l+1])
		}
	}
}

// toFactors multiplies the odd orders by a sign.
func toFactors(factors, d []float64, sign float64) {
	// Smaller values are of no weight in either precision, and would make slow subnormal products.
	const negligible = 1e-20
	for n := range factors {
		factors[n] = d[n]
		if n%2 == 1 {
			factors[n] *= sign
		}
		if math.Abs(d[n]) < negligible {
			factors[n] = 0
		}
	}
	factors[0] /= 2
}

// starts has the logarithms that the first degree of each d is made of.
type starts struct {
	sin, cos   float64
	factorials []float64
}

func newStarts(lmax int, cos float64) starts {
	s := starts{sin: math.Log((1-cos)/2) / 2, cos: math.Log((1+cos)/2) / 2, factorials: make([]float64, 2*lmax)}
	for i := range s.factorials {
		s.factorials[i], _ = math.Lgamma(float64(i + 1))
	}
	return s
}

// at returns ±√binomial(a+b, a)·sinᵃ(β/2)·cosᵇ(β/2), with a = |m − n| and b = |m + n|.
func (s starts) at(m, n int) float64 {
	a, b := max(m-n, n-m), max(m+n, -m-n)
	d := math.Exp((s.factorials[a+b]-s.factorials[a]-s.factorials[b])/2 + float64(a)*s.sin + float64(b)*s.cos)
	if m > n && a%2 == 1 {
		return -d
	}
	return d
}
