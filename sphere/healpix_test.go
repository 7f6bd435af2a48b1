package sphere

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestNestedOrderMatchesDucc(t *testing.T) {
	want, counting := testkit.Reference(t, "points")["nested"].Data, floats.Span(make([]float64, 768), 0, 767)
	require.Equal(t, want, must(NestedToRing(nil, counting, HEALPix(8))))
	require.Equal(t, counting, must(RingToNested(nil, want, HEALPix(8))))
	require.Equal(t, counting[:24], must(NestedToRing(nil, counting[:24], HEALPix(1))))
	_, err := NestedToRing(nil, counting[:108], HEALPix(3))
	require.ErrorContains(t, err, "power of two")
}

func TestFitConvergesWithinTwentyIterations(t *testing.T) {
	band := BandLimit(81)
	plan, coeffs := must(NewPlan[float64](HEALPix(32), band)), randomCoeffs[float64](1, 1, band)
	field := must(plan.Synthesize(nil, coeffs))
	fitted, report, err := plan.Fit(nil, field, FitSettings{MaxIterations: 20})
	require.NoError(t, err)
	testkit.Close(t, coeffs, fitted, 1e-6)
	require.LessOrEqual(t, report.Iterations, 20)
	require.Less(t, report.Residual, 1e-6)

	rough, report, err := plan.Fit(nil, field, FitSettings{MaxIterations: 1})
	require.NoError(t, err)
	require.Equal(t, 1, report.Iterations)
	require.False(t, report.Converged)
	require.InEpsilon(t, floats.Distance(field, must(plan.Synthesize(nil, rough)), 2)/floats.Norm(field, 2), report.Residual, 1e-9)
}

func TestPastItsBandHEALPixOnlySynthesizes(t *testing.T) {
	band := BandLimit(192)
	plan := must(NewPlan[float64](HEALPix(64), band))
	_, err := plan.Analyze(nil, must(plan.Synthesize(nil, randomCoeffs[float64](1, 1, band))))
	require.ErrorContains(t, err, "holds at most LMax 168")
}

func TestFitReportsWhatTheBandLeavesOut(t *testing.T) {
	// Degrees 0 and 3 are orthogonal and equally strong, and the band has only one of them.
	wide, coeffs := BandLimit(4), make([]float64, 32)
	coeffs[0], coeffs[wide.Index(3, 0)] = 1, 1
	for _, kind := range Kinds() {
		grid := kind.GridFor(BandLimit(32))
		field := must(must(NewPlan[float64](grid, wide)).Synthesize(nil, coeffs))
		_, report, err := must(NewPlan[float64](grid, BandLimit(1))).Fit(nil, field, FitSettings{})
		require.NoError(t, err)
		require.True(t, report.Converged)
		require.InDelta(t, math.Sqrt(0.5), report.Residual, 1e-3)
	}
}

func TestFitWorksAtAnyScale(t *testing.T) {
	band := BandLimit(8)
	plan := must(NewPlan[float64](HEALPix(4), band))
	for _, scale := range []float64{0, 1e-200, 1e200} {
		coeffs := randomCoeffs[float64](1, 1, band)
		floats.Scale(scale, coeffs)
		testkit.Close(t, coeffs, must(plan.Analyze(nil, must(plan.Synthesize(nil, coeffs)))), 1e-13)
	}
}
