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
