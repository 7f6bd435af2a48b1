package sphere

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/internal/so3"
	"github.com/sphaera/sphaera/internal/testkit"
)

func TestCorrelateIsTheOverlapAfterEachRotation(t *testing.T) {
	testkit.EachLevel(t, correlatesAsRotateDoes[float32], correlatesAsRotateDoes[float64])
}

func correlatesAsRotateDoes[T Float](t *testing.T) {
	const samples, channels = 2, 3
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{1, 1}, {2, 3}, {7, 4}, {16, 24}, {45, 5}} {
		band, grid := BandLimit(size[0]), RotationGrid{size[1]}
		a, b := randomCoeffs[T](1, samples*channels, band), randomCoeffs[T](2, samples*channels, band)
		plan := must(NewRotationPlan[T](grid, band.LMax))
		values := must(plan.Correlate(nil, withIgnored(a, band, math.NaN()), withIgnored(b, band, math.NaN()), channels))
		untabled := RotationPlan[T]{so3.New[T](band.LMax, grid.Rings, false)}
		require.Equal(t, values, must(untabled.Correlate(nil, a, b, channels)))
		var want, got []float64
		for range 40 {
			sample, index := rng.IntN(samples), rng.IntN(grid.Size())
			own := func(all []T) []float64 { return testkit.Convert[float64](item(all, sample, channels*band.Size())) }
			rotation, _ := grid.Rotations()(index)
			want = append(want, overlapOf(own(a), must(Rotate(nil, own(b), band, rotation)), band))
			got = append(got, float64(values[sample*grid.Size()+index]))
		}
		testkit.Close(t, want, got, testkit.Tolerance[T](1e-5, 1e-12), size)
	}
}

func TestTheRotationPlanHasItsAdjoint(t *testing.T) {
	const lmax = 5
	grid := RotationGrid{6}
	plan := must(NewRotationPlan[float64](grid, lmax))
	x, y := testkit.Normal[float64](1, 2*4*lmax*lmax*lmax), testkit.Normal[float64](2, 2*grid.Size())
	back := must(plan.AdjointSynthesize(stale(x), y))
	require.InEpsilon(t, floats.Dot(must(plan.Synthesize(stale(y), x)), y), floats.Dot(x, back), 1e-12)

	// Over all rotations alike, only degree 0 keeps a mean.
	weights, want := make([]float64, grid.Size()), make([]float64, len(x)/2)
	for i := range weights {
		_, weights[i] = grid.Rotations()(i)
	}
	want[0] = 1
	testkit.Close(t, want, must(plan.AdjointSynthesize(nil, weights)), 1e-13)
}

func TestQuaternionUndoesQuaternionRotation(t *testing.T) {
	for seed := range uint64(20) {
		v := testkit.Normal[float64](seed, 4)
		q := quat.Scale(1/floats.Norm(v, 2), quat.Number{Real: math.Abs(v[0]), Imag: v[1], Jmag: v[2], Kmag: v[3]})
		r := must(QuaternionRotation(q))
		require.Less(t, quat.Abs(quat.Sub(q, r.Quaternion())), 1e-14)
		require.InDelta(t, 2*math.Acos(q.Real), r.AngleTo(Rotation{}), 1e-12)
	}
}

func TestAlignFindsTheRotationOfACopy(t *testing.T) {
	rotations := []Rotation{{1, 2, 3}, {}, {0.3, 0, 0}, {0.5, math.Pi, 0}, {-2, 1e-3, 0.4}}
	for _, lmax := range []int{3, 8, 24, 80} {
		band := BandLimit(lmax)
		// White fields have the narrowest peaks.
		for i, r := range rotations[:min(len(rotations), 160/lmax)] {
			other := randomCoeffs[float64](uint64(i), 1, band)
			field := must(Rotate(nil, other, band, r))
			floats.Scale(7, field)
			field[0] = 100
			peaks := must(Align(field, other, band))
			require.Less(t, peaks[0].Rotation.AngleTo(r), 1e-9, lmax, r)
			require.InDelta(t, 1, peaks[0].Correlation, 1e-12)
		}
	}
}

func TestAlignReportsSymmetriesAndRefusesConstants(t *testing.T) {
	band := BandLimit(12)
	for _, period := range []int{2, band.MMax} { // a half turn, and any turn about the axis
		other := randomCoeffs[float64](1, 1, band)
		for i := range other {
			if i/2%band.MMax%period != 0 {
				other[i] = 0
			}
		}
		peaks := must(Align(must(Rotate(nil, other, band, Rotation{1, 1, 1})), other, band))
		require.InDelta(t, 1, peaks[1].Correlation, 1e-10)
		require.Greater(t, peaks[0].Rotation.AngleTo(peaks[1].Rotation), 0.2)
	}
	constant := make([]float64, band.Size())
	constant[0] = 3
	_, err := Align(constant, randomCoeffs[float64](1, 1, band), band)
	require.ErrorIs(t, err, ErrConstant)
}

func BenchmarkAlign(b *testing.B) {
	band := BandLimit(64)
	other := randomCoeffs[float64](1, 1, band)
	field := must(Rotate(nil, other, band, Rotation{1, 2, 3}))
	for b.Loop() {
		must(Align(field, other, band))
	}
}
