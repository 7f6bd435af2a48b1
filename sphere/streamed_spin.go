package sphere

// For order m, write P_l for P_lms and σ for (−1)^(l+m+s). The function of spin −s is σ·P_l on the mirror ring, so
//
//	(Q + iU)_m on a ring     = −Σ_l   (E + iB)·P_l(ring),
//	(Q − iU)_m on its mirror = −Σ_l σ·(E − iB)·P_l(ring).
//
// One run of the recurrence on each hemisphere therefore gives both maps on both. The northern run
// fills the first working array and the southern one the second, and they are then mixed in place.

// eachSpinDegree visits the degrees of order m with their factors and with σ.
func (e *streamed[T]) eachSpinDegree(m int, w weighting, visit func(i, at int, factor, sigma float64)) {
	const mixing = 0.25 // which mixRings leaves out
	o := &e.orders[m]
	for i := range e.band.LMax - o.First {
		l := o.First + i
		visit(i, e.band.Index(l, m), mixing*o.Scales[i]*e.gain(l, w.quadrature), alternate(l+m+e.spin))
	}
}

func (e *streamed[T]) sumSpinDegrees(arrays []workingArray, m int, degrees []float64, coeffs []T, w weighting) {
	second, sign := coeffs[e.band.Size():], e.secondSign()
	e.eachSpinDegree(m, w, func(i, at int, factor, sigma float64) {
		eRe, eIm, bRe, bIm := float64(coeffs[at]), float64(coeffs[at+1]), sign*float64(second[at]), sign*float64(second[at+1])
		if m == 0 {
			eIm, bIm = 0, 0
		}
		terms := degrees[4*i:][:4]
		terms[0], terms[1] = factor*(eRe-bIm), factor*(eIm+bRe)
		terms[2], terms[3] = sigma*factor*(eRe+bIm), sigma*factor*(eIm-bRe)
	})
	for hemisphere, array := range arrays {
		e.run(e.kernels.SumSpinDegrees, m, hemisphere, degrees, array)
	}
	for group := range e.groups {
		mixRings(arrays[0].from(group, m), arrays[1].from(group, m), e.kernels.Lanes)
	}
}

// sumSpinRings is the transpose of sumSpinDegrees.
func (e *streamed[T]) sumSpinRings(coeffs []T, m int, degrees []float64, arrays []workingArray, w weighting) {
	for group := range e.groups {
		unmixRings(arrays[0].from(group, m), arrays[1].from(group, m), e.kernels.Lanes)
	}
	for hemisphere, array := range arrays {
		e.run(e.kernels.SumSpinRings, m, hemisphere, degrees, array)
	}
	second, sign := coeffs[e.band.Size():], e.secondSign()
	e.eachSpinDegree(m, w, func(i, at int, factor, sigma float64) {
		plus, minus := e.sumLanes(degrees, 2*i), e.sumLanes(degrees, 2*i+1)
		minusRe, minusIm := sigma*real(minus), sigma*imag(minus)
		setEntry(coeffs[at:], m, T(factor*(real(plus)+minusRe)), T(factor*(imag(plus)+minusIm)))
		setEntry(second[at:], m, T(sign*factor*(imag(plus)-minusIm)), T(sign*factor*(minusRe-real(plus))))
	})
}

// vectorsOf splits two packets into their real and imaginary parts.
func vectorsOf(packets []float64, lanes int) (firstRe, firstIm, secondRe, secondIm []float64) {
	return packets[:lanes], packets[lanes:][:lanes], packets[2*lanes:][:lanes], packets[3*lanes:][:lanes]
}

// mixRings turns a = (Q + iU north, Q − iU south) and b = (Q + iU south, Q − iU north) into four times the even and odd parts of Q, and of U.
func mixRings(a, b []float64, lanes int) {
	a0Re, a0Im, a1Re, a1Im := vectorsOf(a, lanes)
	b0Re, b0Im, b1Re, b1Im := vectorsOf(b, lanes)
	for i := range a0Re {
		qNorth, qSouth := complex(a0Re[i]+b1Re[i], a0Im[i]+b1Im[i]), complex(b0Re[i]+a1Re[i], b0Im[i]+a1Im[i])
		uNorth, uSouth := complex(a0Im[i]-b1Im[i], b1Re[i]-a0Re[i]), complex(b0Im[i]-a1Im[i], a1Re[i]-b0Re[i])
		a0Re[i], a0Im[i], a1Re[i], a1Im[i] = real(qNorth+qSouth), imag(qNorth+qSouth), real(qNorth-qSouth), imag(qNorth-qSouth)
		b0Re[i], b0Im[i], b1Re[i], b1Im[i] = real(uNorth+uSouth), imag(uNorth+uSouth), real(uNorth-uSouth), imag(uNorth-uSouth)
	}
}

// unmixRings is the transpose of mixRings.
func unmixRings(a, b []float64, lanes int) {
	a0Re, a0Im, a1Re, a1Im := vectorsOf(a, lanes)
	b0Re, b0Im, b1Re, b1Im := vectorsOf(b, lanes)
	for i := range a0Re {
		qNorth, qSouth := complex(a0Re[i]+a1Re[i], a0Im[i]+a1Im[i]), complex(a0Re[i]-a1Re[i], a0Im[i]-a1Im[i])
		iuNorth, iuSouth := complex(-b0Im[i]-b1Im[i], b0Re[i]+b1Re[i]), complex(b1Im[i]-b0Im[i], b0Re[i]-b1Re[i])
		a0Re[i], a0Im[i], a1Re[i], a1Im[i] = real(qNorth+iuNorth), imag(qNorth+iuNorth), real(qSouth-iuSouth), imag(qSouth-iuSouth)
		b0Re[i], b0Im[i], b1Re[i], b1Im[i] = real(qSouth+iuSouth), imag(qSouth+iuSouth), real(qNorth-iuNorth), imag(qNorth-iuNorth)
	}
}
