package problem

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// No field is known on which the fit fails within a grid's MaxBand, so this one is cut short.
func TestAnUnconvergedFitIsRefused(t *testing.T) {
	grid := sphere.HEALPix(4)
	plan, err := sphere.NewPlan[float64](grid, grid.MaxBand())
	require.NoError(t, err)
	for iterations, check := range map[int]require.ErrorAssertionFunc{2: require.Error, 1000: require.NoError} {
		_, fit, err := plan.Fit(nil, testkit.Normal[float64](1, grid.Size()), sphere.FitSettings{MaxIterations: iterations})
		require.NoError(t, err)
		check(t, checkFit(fit, newFinerFrame(placement{grid: grid}), "", plan.Band()))
	}
}
