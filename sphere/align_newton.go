package sphere

import (
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/num/quat"
)

// A further turn by a small vector v changes a field b into exp(v·G)·b, where G_x, G_y and G_z are the rates of change
// under turns about the axes. Each G is antisymmetric. So the correlation ⟨a, b⟩ has the slopes ⟨a, G_i·b⟩, and the
// curvatures −(⟨G_i·a, G_j·b⟩ + ⟨G_j·a, G_i·b⟩)/2.

// refine climbs from a rotation to the peak above it.
func (p fieldPair) refine(start Rotation) Alignment {
	const mostSteps, settled = 60, 1e-12
	// Near a peak the correlation changes by less than its own rounding, and only the slopes can tell.
	const rounding = 1e-14
	turned, best := p.at(start)
	ofField := turningRates(p.field, p.band)
	step := p.newtonStep(ofField, turned)
	for i := 0; i < mostSteps && quat.Abs(step) > settled; i++ {
		// The product of unit quaternions is one too.
		next, _ := QuaternionRotation(quat.Mul(quat.Exp(quat.Scale(0.5, step)), best.Rotation.Quaternion()))
		turned, own := p.at(next)
		if own.Correlation < best.Correlation-rounding {
			step = quat.Scale(0.25, step)
			continue
		}
		best, step = own, p.newtonStep(ofField, turned)
	}
	best.Correlation = min(best.Correlation, 1)
	return best
}

func (p fieldPair) at(r Rotation) (turned []float64, a Alignment) {
	turned, _ = Rotate(nil, p.other, p.band, r) // Align has checked the band and the lengths
	return turned, Alignment{r, overlapOf(p.field, turned, p.band)}
}

// newtonStep returns a rotation vector as a pure quaternion. It leads uphill whatever the signs of the curvatures,
// and no further than the band resolves.
func (p fieldPair) newtonStep(ofField [3][]float64, turned []float64) quat.Number {
	// Along a ridge there is no curvature, and no reason to move.
	const flat = 1e-10
	ofTurned := turningRates(turned, p.band)
	slopes, curvatures := mat.NewVecDense(3, nil), mat.NewSymDense(3, nil)
	for i := range 3 {
		slopes.SetVec(i, overlapOf(p.field, ofTurned[i], p.band))
		for j := range i + 1 {
			curvatures.SetSym(i, j,
				(overlapOf(ofField[i], ofTurned[j], p.band)+overlapOf(ofField[j], ofTurned[i], p.band))/2)
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(curvatures, true) {
		return quat.Number{}
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	sizes, vector := eigen.Values(nil), mat.NewVecDense(3, nil)
	largest := max(math.Abs(sizes[0]), math.Abs(sizes[2]))
	for i, size := range sizes {
		if axis := axes.ColView(i); math.Abs(size) > flat*largest {
			vector.AddScaledVec(vector, mat.Dot(axis, slopes)/math.Abs(size), axis)
		}
	}
	step := quat.Number{Imag: vector.AtVec(0), Jmag: vector.AtVec(1), Kmag: vector.AtVec(2)}
	return quat.Scale(min(1, resolution(p.band.LMax)/quat.Abs(step)), step)
}

// turningRates returns G·coeffs for each axis.
// G is −i times the angular momentum, whose x and y parts mix neighbouring orders.
func turningRates(coeffs []float64, band Band) (rates [3][]float64) {
	for axis := range rates {
		rates[axis] = make([]float64, len(coeffs))
	}
	for first := 0; first < len(coeffs); first += band.Size() {
		for l := 1; l < band.LMax; l++ {
			for m := 0; m <= l; m++ {
				at := first + band.Index(l, m)
				var fromBelow, fromAbove complex128
				if m < l {
					fromAbove = complex(math.Sqrt(float64((l-m)*(l+m+1))), 0) * pairAt(coeffs, at+2)
				}
				if m > 0 {
					fromBelow = complex(math.Sqrt(float64((l+m)*(l-m+1))), 0) * pairAt(coeffs, at-2)
				} else { // the field is real, so order −1 follows from order 1
					fromBelow = complex(-real(fromAbove), imag(fromAbove))
				}
				aboutZ := complex(0, -float64(m)) * pairAt(coeffs, at)
				for axis, rate := range [3]complex128{
					-0.5i * (fromBelow + fromAbove), 0.5 * (fromAbove - fromBelow), aboutZ,
				} {
					rates[axis][at], rates[axis][at+1] = real(rate), imag(rate)
				}
			}
		}
	}
	return rates
}
