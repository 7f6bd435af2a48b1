package sphere

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestRotationMatchesDucc(t *testing.T) {
	reference := testkit.Reference(t, "rotation")
	angles, want := reference["zyz"].Data, reference["rotated"].Data
	band, r := BandLimit(reference["coeffs"].Shape[0]), Rotation{angles[0], angles[1], angles[2]}
	coeffs := withIgnored(reference["coeffs"].Data, band, math.NaN())
	testkit.Close(t, want, must(Rotate(nil, coeffs, band, r)), 1e-14)
	testkit.Close(t, want, must(Rotate(nil, testkit.Convert[float32](coeffs), band, r)), 1e-6)
}

func TestQuaternionRotationIsActive(t *testing.T) {
	band := BandLimit(4)
	plan := must(NewPlan[float64](band.Grid(), band))
	cubic := func(q quat.Number) []float64 {
		return must(plan.Analyze(nil, sample(band.Grid(), func(theta, phi float64) float64 {
			p := quat.Number{Imag: math.Sin(theta) * math.Cos(phi), Jmag: math.Sin(theta) * math.Sin(phi), Kmag: math.Cos(theta)}
			p = quat.Mul(quat.Mul(quat.Inv(q), p), q)
			return p.Imag + 2*p.Jmag*p.Kmag + 3*p.Imag*p.Imag*p.Jmag + 4*p.Kmag
		})))
	}
	for _, q := range []quat.Number{
		{Real: 0.3, Imag: -1, Jmag: 0.5, Kmag: 2}, {Real: -1}, {Imag: 1}, {Jmag: 1}, {Real: 1, Kmag: 1}, {Real: 1, Imag: 1e-9},
	} {
		testkit.Close(t, cubic(q), must(Rotate(nil, cubic(quat.Number{Real: 1}), band, must(QuaternionRotation(q)))), 1e-14, q)
	}
}

func TestInverseUndoesRotationAtHighDegree(t *testing.T) {
	band, r := BandLimit(300), Rotation{0.3, 2.1, -4}
	coeffs := randomCoeffs[float64](1, 2, band)
	testkit.Close(t, coeffs, must(Rotate(nil, must(Rotate(nil, coeffs, band, r)), band, r.Inverse())), 1e-12)
}

func TestBadRotations(t *testing.T) {
	band := Band{4, 2}
	coeffs := make([]float64, band.Size())
	_, err := Rotate(nil, coeffs, band, Rotation{Beta: 1})
	require.ErrorContains(t, err, "needs MMax = LMax")
	_, err = Rotate(nil, coeffs, band, Rotation{Alpha: math.NaN()})
	require.ErrorContains(t, err, "finite angles")
	_, err = QuaternionRotation(quat.Number{})
	require.ErrorContains(t, err, "other than zero")
}
