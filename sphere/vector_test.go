package sphere

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/testkit"
)

func TestVectorsMatchDucc(t *testing.T) {
	reference := testkit.Reference(t, "vectors")
	for _, least := range []engine.LeastTabled{always, never} {
		plan := must(newVectorPlan[float64](EquiangularPoles(11, 19), BandLimit(10), least))
		testkit.Close(t, reference["vectors"].Data, must(plan.Synthesize(nil, reference["modes"].Data)), 1e-13)
		testkit.Close(t, reference["modes"].Data, must(plan.Analyze(nil, reference["vectors"].Data)), 1e-13)
		testkit.Close(t, reference["gradient"].Data, must(plan.Gradient(nil, reference["coeffs"].Data)), 1e-13)
	}
}

func TestSolidRotationHasTwiceItsRateAsVorticity(t *testing.T) {
	band := BandLimit(4)
	for _, kind := range Kinds() {
		grid := kind.GridFor(band)
		wind := append(sample(grid, func(theta, _ float64) float64 { return math.Sin(theta) }), make([]float64, grid.Size())...)
		want := append(sample(grid, func(theta, _ float64) float64 { return 2 * math.Cos(theta) }), make([]float64, grid.Size())...)
		modes := must(must(NewVectorPlan[float64](grid, band)).Analyze(nil, wind))
		testkit.Close(t, want, must(must(NewPlan[float64](grid, band)).Synthesize(nil, modes)), 1e-13, kind)
	}
}

func TestVectorIdentitiesOnAnyGrid(t *testing.T) {
	t.Run("float32", vectorIdentities[float32])
	t.Run("float64", vectorIdentities[float64])
}

func vectorIdentities[T Float](t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		grid, band := anyGridAndBand(r)
		count := rapid.IntRange(1, 5).Draw(r, "count")
		modes := randomCoeffs[T](1, 2*count, band)
		for i := range 2 * count {
			modes[i*band.Size()] = 0
		}
		for _, least := range []engine.LeastTabled{always, never} {
			plan := must(newVectorPlan[T](grid, band, least))
			checkIdentities(r, plan, modes)

			coeffs, vectors := randomCoeffs[T](3, 1, band), testkit.Normal[T](4, 2*grid.Size())
			gradient := must(plan.Gradient(stale(vectors), withIgnored(coeffs, band, math.NaN())))
			checkAdjoint(r, coeffs, gradient, vectors, must(plan.AdjointGradient(stale(coeffs), vectors)))
			curlAndDivergence := slices.Concat(make([]T, band.Size()), must(Laplacian(nil, coeffs, band)))
			require.Less(r, testkit.Distance(curlAndDivergence, must(plan.Analyze(nil, gradient))), testkit.Tolerance[T](5e-6, 1e-13))
		}
	})
}
