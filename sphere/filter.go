package sphere

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// Filter multiplies each degree by its gain, which is a convolution with a
// kernel that depends on distance alone. It takes a batch and a destination as a
// [Plan] does. It is an error unless there are LMax gains.
func Filter[T Float](dst, coeffs []T, band Band, gains []float64) ([]T, error) {
	if len(gains) != band.LMax {
		return nil, fmt.Errorf("sphere: Filter needs a gain for each of %d degrees, got %d", band.LMax, len(gains))
	}
	return filter("Filter", dst, coeffs, band, func(l int) float64 { return gains[l] })
}

// Smooth filters by exp(−l(l+1)σ²/2), the Gaussian whose full width at half
// maximum is fwhm = σ·√(8 ln 2) radians. That is healpy's definition.
func Smooth[T Float](dst, coeffs []T, band Band, fwhm float64) ([]T, error) {
	variance := fwhm * fwhm / (8 * math.Ln2)
	if !(fwhm >= 0) || math.IsInf(variance, 0) {
		return nil, fmt.Errorf("sphere: Smooth needs a finite width that is not negative, got %v", fwhm)
	}
	return filter("Smooth", dst, coeffs, band, func(l int) float64 { return math.Exp(laplacianGain(l) * variance / 2) })
}

// Laplacian filters by −l(l+1), which is ∇² on the unit sphere.
func Laplacian[T Float](dst, coeffs []T, band Band) ([]T, error) {
	return filter("Laplacian", dst, coeffs, band, laplacianGain)
}

// InverseLaplacian returns the solution of ∇²ψ = f that has zero mean. The mean of f is ignored.
func InverseLaplacian[T Float](dst, coeffs []T, band Band) ([]T, error) {
	return filter("InverseLaplacian", dst, coeffs, band, inverseLaplacianGain)
}

func laplacianGain(l int) float64 { return float64(-l * (l + 1)) }

func inverseLaplacianGain(l int) float64 {
	if l == 0 {
		return 0
	}
	return 1 / laplacianGain(l)
}

func filter[T Float](op string, dst, coeffs []T, band Band, gain func(l int) float64) ([]T, error) {
	dst, _, err := coefficientBatch(op, dst, band.Size(), coeffs, band)
	if err == nil {
		scaleDegrees(dst, coeffs, band, gain)
	}
	return dst, err
}

func scaleDegrees[T Float](dst, coeffs []T, band Band, gain func(l int) float64) {
	scaleEntries(dst, coeffs, band, func(l int) (zeroth, higher float64) { return gain(l), gain(l) })
}

// scaleEntries multiplies by a degree's factors at m = 0 and at m > 0.
// A factor of zero gives zero whatever the entry holds.
func scaleEntries[T Float](dst, coeffs []T, band Band, factors func(l int) (zeroth, higher float64)) {
	parallel.Each(band.LMax, len(coeffs)/band.LMax, func(l int) {
		zeroth, higher := factors(l)
		for at := band.Index(l, 0); at < len(coeffs); at += band.Size() {
			out := dst[at:][:2*band.MMax]
			for i, v := range coeffs[at:][:len(out)] {
				switch {
				case i == 0 && zeroth != 0:
					out[i] = T(float64(v) * zeroth)
				case i > 1 && i/2 <= l && higher != 0:
					out[i] = T(float64(v) * higher)
				default:
					out[i] = 0
				}
			}
		}
	})
}
