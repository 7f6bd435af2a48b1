package sphere

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/internal/simd/kernel"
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

func TestEachSampleHasItsOwnRotation(t *testing.T) {
	band, rotations := BandLimit(9), make([]Rotation, 300)
	for i := range rotations {
		rotations[i] = Rotation{float64(i), float64(i % 7), -0.3 * float64(i)}
	}
	coeffs := randomCoeffs[float64](1, 2*len(rotations), band)
	rotated := must(RotateEach(stale(coeffs), coeffs, band, rotations))
	for i, r := range rotations {
		require.Equal(t, must(Rotate(nil, item(coeffs, i, 2*band.Size()), band, r)), item(rotated, i, 2*band.Size()))
	}
	_, err := RotateEach(nil, coeffs, band, rotations[:7])
	require.ErrorContains(t, err, "split evenly")
}

// Past degree 700 the matrix's corners are too small for float64.
func TestARotatedFieldHasItsValuesAtTheRotatedPoints(t *testing.T) {
	testkit.EachLevel(t, func(*testing.T) {}, func(t *testing.T) {
		band, tilt := BandLimit(1200), 0.9
		if kernel.ActiveLevel().Name == "plain" {
			band = BandLimit(100)
		}
		coeffs := randomCoeffs[float64](1, 1, band)
		want := must(Evaluate(nil, coeffs, band, []Point{{0, 0}, {0.4, -2}, {1.5, -2}, {math.Pi / 2, math.Pi/2 - 2}}))
		rotated := must(Rotate(nil, coeffs, band, Rotation{1, tilt, 2}))
		testkit.Close(t, want, must(Evaluate(nil, rotated, band, []Point{{tilt, 1}, {0.4 + tilt, 1}, {1.5 + tilt, 1}, {math.Pi / 2, math.Pi/2 + 1}})), 1e-11)
	})
}
