package sphere

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/num/quat"
)

// A Rotation turns the sphere by Gamma about z, then by Beta about y, then by
// Alpha about z: R = Rz(α)·Ry(β)·Rz(γ). The angles are in radians, and z is the polar axis.
type Rotation struct{ Alpha, Beta, Gamma float64 }

// QuaternionRotation returns the rotation p ↦ q·p·q⁻¹. It is an error if q is zero or not finite.
func QuaternionRotation(q quat.Number) (Rotation, error) {
	if quat.IsNaN(q) || quat.IsInf(q) || q == (quat.Number{}) {
		return Rotation{}, fmt.Errorf("sphere: a rotation needs a finite quaternion other than zero, got %v", q)
	}
	halfSum, halfDifference := math.Atan2(q.Kmag, q.Real), math.Atan2(-q.Imag, q.Jmag)
	beta := 2 * math.Atan2(math.Hypot(q.Imag, q.Jmag), math.Hypot(q.Real, q.Kmag))
	return Rotation{halfSum + halfDifference, beta, halfSum - halfDifference}, nil
}

// Inverse returns the rotation that undoes r.
func (r Rotation) Inverse() Rotation { return Rotation{-r.Gamma, -r.Beta, -r.Alpha} }

func (r Rotation) validate() error {
	for _, angle := range [...]float64{r.Alpha, r.Beta, r.Gamma} {
		if math.IsNaN(angle) || math.IsInf(angle, 0) {
			return fmt.Errorf("sphere: a rotation needs finite angles, got %+v", r)
		}
	}
	return nil
}

// Quaternion returns the unit quaternion q for which r is p ↦ q·p·q⁻¹. Its real part is not negative.
func (r Rotation) Quaternion() quat.Number {
	tiltSin, tiltCos := math.Sincos(r.Beta / 2)
	sumSin, sumCos := math.Sincos((r.Alpha + r.Gamma) / 2)
	differenceSin, differenceCos := math.Sincos((r.Alpha - r.Gamma) / 2)
	q := quat.Number{
		Real: tiltCos * sumCos,
		Imag: -tiltSin * differenceSin,
		Jmag: tiltSin * differenceCos,
		Kmag: tiltCos * sumSin,
	}
	return quat.Scale(math.Copysign(1, q.Real), q)
}

// AngleTo returns the angle of the turn that takes r to another rotation, from 0 to π.
func (r Rotation) AngleTo(other Rotation) float64 {
	q := quat.Mul(other.Quaternion(), quat.Conj(r.Quaternion()))
	return 2 * math.Atan2(math.Sqrt(q.Imag*q.Imag+q.Jmag*q.Jmag+q.Kmag*q.Kmag), math.Abs(q.Real))
}
