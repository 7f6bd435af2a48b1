package sphere

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/sphaera/sphaera/internal/parallel"
)

// Rotate returns the coefficients of the rotated fields, for which
// rotated(R·p) = f(p). It takes a batch and a destination as a [Plan] does, and
// O(LMax³) time. A rotation mixes the orders of each degree, so it is an error
// if MMax < LMax, unless Beta is 0.
func Rotate[T Float](dst, coeffs []T, band Band, r Rotation) ([]T, error) {
	if err := errors.Join(band.Validate(), r.validate()); err != nil {
		return nil, err
	}
	if band.MMax < band.LMax && r.Beta != 0 {
		return nil, fmt.Errorf("sphere: a rotation that tilts the polar axis needs MMax = LMax, got LMax %d and MMax %d", band.LMax, band.MMax)
	}
	dst, count, err := batchOf("Rotate", dst, band.Size(), coeffs, band.Size())
	if err != nil {
		return nil, err
	}
	clear(dst)
	before, after := phases(r.Gamma, band.MMax), phases(r.Alpha, band.MMax)
	var tilt *wigner
	if r.Beta != 0 {
		tilt = newWigner(r.Beta, band.LMax)
	}
	for l := range band.LMax {
		if tilt != nil && l > 0 {
			tilt.nextDegree()
		}
		parallel.Ranges(count, (l+1)*(l+1), func(from, to int) {
			in, out := make([]complex128, band.Orders(l)), make([]complex128, band.Orders(l))
			for i := from; i < to; i++ {
				at := i*band.Size() + band.Index(l, 0)
				for m := range in {
					in[m] = pairAt(coeffs, at+2*m) * before[m]
				}
				in[0] = complex(float64(coeffs[at]), 0)
				if copy(out, in); tilt != nil {
					tilt.apply(out, in)
				}
				for m, v := range out {
					v *= after[m]
					dst[at+2*m], dst[at+2*m+1] = T(real(v)), T(imag(v))
				}
				dst[at+1] = 0
			}
		})
	}
	return dst, nil
}

// phases returns exp(−i·m·angle) for each order.
func phases(angle float64, orders int) []complex128 {
	angle = math.Remainder(angle, 2*math.Pi)
	factors := make([]complex128, orders)
	for m := range factors {
		factors[m] = cmplx.Rect(1, -float64(m)*angle)
	}
	return factors
}
