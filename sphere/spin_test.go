package sphere

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/testkit"
)

func TestSpinMatchesDucc(t *testing.T) {
	testkit.EachLevel(t, spinMatchesDucc[float32], spinMatchesDucc[float64])
}

func spinMatchesDucc[T Float](t *testing.T) {
	reference, tolerance := testkit.Reference(t, "spin"), testkit.Tolerance[T](2e-6, 1e-12)
	for name, grid := range map[string]Grid{"gauss": Gauss(12, 25), "equiangular_poles": EquiangularPoles(13, 24), "healpix": HEALPix(8)} {
		for _, spin := range []int{1, 2, 5} {
			coeffs, maps := reference[fmt.Sprint("coeffs_", spin)].Data, reference[fmt.Sprint(name, "_", spin)].Data
			for _, least := range []engine.LeastTabled{always, never} {
				plan := must(newSpinPlan[T](grid, BandLimit(12), spin, least))
				testkit.Close(t, maps, must(plan.Synthesize(nil, testkit.Convert[T](coeffs))), tolerance, name, spin)
				testkit.Close(t, coeffs, must(plan.Analyze(nil, testkit.Convert[T](maps))), tolerance, name, spin)
			}
		}
	}
}

func spinCoeffs[T Float](count int, band Band, spin int) []T {
	coeffs := randomCoeffs[T](1, 2*count, band)
	for set := range slices.Chunk(coeffs, band.Size()) {
		clear(set[:band.Index(min(spin, band.LMax), 0)])
	}
	return coeffs
}

func TestSpinIdentitiesOnAnyGrid(t *testing.T) {
	testkit.EachLevel(t, spinIdentities[float32], spinIdentities[float64])
}

func spinIdentities[T Float](t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		grid, band := anyGridAndBand(r)
		spin, count := rapid.IntRange(1, min(band.LMax+1, 6)).Draw(r, "spin"), rapid.IntRange(1, 18).Draw(r, "count")
		for _, least := range []engine.LeastTabled{always, never} {
			checkIdentities(r, must(newSpinPlan[T](grid, band, spin, least)), spinCoeffs[T](count, band, spin))
		}
	})
}

func TestSpinRoundTripsAtHighDegreeAndSpin(t *testing.T) {
	for _, c := range []struct {
		grid Grid
		spin int
	}{{Gauss(256, 512), 50}, {EquiangularPoles(257, 512), 50}, {Gauss(256, 512), 255}, {Gauss(2048, 4096), 2}} {
		band := c.grid.MaxBand()
		if testing.Short() && band.LMax > 256 {
			continue
		}
		plan, coeffs := must(NewSpinPlan[float64](c.grid, band, c.spin)), spinCoeffs[float64](1, band, c.spin)
		again := must(plan.Analyze(nil, must(plan.Synthesize(nil, coeffs))))
		t.Log(c, testkit.Distance(coeffs, again))
		testkit.Close(t, coeffs, again, 1e-11, c)
	}
}

func TestReducedGrids(t *testing.T) {
	var lengths []int
	for _, points := range testkit.Reference(t, "sht_octahedral")["points"].Data {
		lengths = append(lengths, int(points))
	}
	require.Equal(t, []Grid{Octahedral(32), Gauss(2, 3)}, []Grid{ReducedGauss(lengths), ReducedGauss([]int{3, 3})})
	require.True(t, ReducedGauss([]int{3, 4}) == ReducedGauss([]int{3, 4}) && ReducedGauss([]int{3, 4}) != ReducedGauss([]int{4, 3})) //nolint:staticcheck // that equal tables compare equal is the point
	require.Error(t, ReducedGauss([]int{3, 0}).Validate())
	require.Error(t, KindReducedGauss.Grid(4, 8).Validate())

	// The rings of this one are as short as MaxBand lets them be.
	lengths = nil
	for _, ring := range Gauss(96, 1).Rings() {
		lengths = append(lengths, int(192*math.Sin(ring.Colatitude))+1)
	}
	for _, grid := range []Grid{Octahedral(256), ReducedGauss(lengths)} {
		band := grid.MaxBand()
		plan, coeffs := must(NewPlan[float64](grid, band)), randomCoeffs[float64](1, 1, band)
		again, report, err := plan.Fit(nil, must(plan.Synthesize(nil, coeffs)), FitSettings{})
		require.NoError(t, err)
		t.Log(grid, band, report)
		require.Less(t, report.Iterations, 100)
		testkit.Close(t, coeffs, again, 1e-11, grid)
	}
}
