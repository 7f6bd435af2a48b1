package sphere

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestTheInteriorGridHasDuccsWeightsAndSpinFields(t *testing.T) {
	grid, reference := EquiangularInterior(17, 36), testkit.Reference(t, "sht_equiangular_interior")
	for j, ring := range grid.Rings() {
		require.InDelta(t, reference["weights"].Data[j], ring.Weight*float64(ring.Points), 1e-14)
	}
	for spin := 1; spin <= 2; spin++ {
		maps, coeffs := reference[fmt.Sprint("maps", spin)].Data, reference[fmt.Sprint("coeffs", spin)].Data
		plan := must(NewSpinPlan[float64](grid, grid.MaxBand(), spin))
		testkit.Close(t, maps, must(plan.Synthesize(nil, coeffs)), 1e-13)
		testkit.Close(t, coeffs, must(plan.Analyze(nil, maps)), 1e-13)
	}
}

func TestGridsThatLackPolesMayHaveTheMostRings(t *testing.T) {
	for _, grid := range []Grid{DriscollHealy(MaxRings, 1), EquiangularInterior(MaxRings, 1)} {
		field := sample(grid, func(theta, _ float64) float64 { return math.Cos(theta) })
		coeffs := must(must(NewPlan[float64](grid, Band{2, 1})).Analyze(nil, field))
		testkit.Close(t, []float64{0, 0, math.Sqrt(4 * math.Pi / 3), 0}, coeffs, 1e-12)
	}
}
