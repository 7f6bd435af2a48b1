package sphere

import (
	"fmt"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// PowerSpectrum returns LMax values for each set of coefficients:
//
//	C_l = (|a_l0|² + 2·Σ_{m>0} |a_lm|²) / (2l+1).
//
// A field's mean square is Σ_l (2l+1)·C_l/4π. It takes a batch and a destination as a [Plan] does.
func PowerSpectrum[T Float](dst, coeffs []T, band Band) ([]T, error) {
	return crossSpectrum("PowerSpectrum", dst, coeffs, coeffs, band)
}

// CrossSpectrum is [PowerSpectrum] with Re(a_lm·conj(b_lm)) in place of |a_lm|². The batches must be equally long.
func CrossSpectrum[T Float](dst, a, b []T, band Band) ([]T, error) {
	return crossSpectrum("CrossSpectrum", dst, a, b, band)
}

func crossSpectrum[T Float](op string, dst, a, b []T, band Band) ([]T, error) {
	if len(a) != len(b) {
		return nil, fmt.Errorf("sphere: %s needs two batches of one length, got %d and %d values", op, len(a), len(b))
	}
	dst, _, err := coefficientBatch(op, dst, band.LMax, a, band)
	if err == nil {
		dst, _, err = coefficientBatch(op, dst, band.LMax, b, band)
	}
	parallel.Each(len(dst), band.MMax, func(i int) {
		at, l := i/band.LMax*band.Size(), i%band.LMax
		dst[i] = T(degreeDot(a[at:], b[at:], band, l) / float64(2*l+1))
	})
	return dst, err
}

// degreeDot returns the integral of the product of two fields' parts of degree l.
func degreeDot[T Float](a, b []T, band Band, l int) float64 {
	first, end := band.Index(l, 0), band.Index(l, band.Orders(l))
	var higher float64
	for i := first + 2; i < end; i++ {
		higher += float64(a[i]) * float64(b[i])
	}
	return float64(a[first])*float64(b[first]) + 2*higher
}
