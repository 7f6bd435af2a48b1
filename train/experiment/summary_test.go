package experiment

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func resultsBySeed(model string, values ...float64) (results []Result) {
	for seed, v := range values {
		results = append(results, Result{Task: "t", Model: model, Seed: uint64(seed), Metrics: map[string]float64{"mse": v}})
	}
	return results
}

func TestASeedIsOneTrialHoweverOftenItIsGiven(t *testing.T) {
	// Student's t at 97.5% for two degrees of freedom, for three values with a deviation of 1.
	half := 4.302652729749 / math.Sqrt(3)
	baseline := resultsBySeed("mean", 1, 2, 3)
	summaries := Summarize(slices.Concat(
		baseline, resultsBySeed("a", 0, 0, 0), baseline, baseline[:1], resultsBySeed("b", 0, 1, 2), resultsBySeed("b", 2, 3, 4),
	))
	require.Len(t, summaries[0].Runs, 3)
	for _, got := range []Interval{summaries[0].Intervals["mse"], summaries[0].Differences["a"]["mse"], summaries[2].Intervals["mse"]} {
		require.Equal(t, 3, got.Trials)
		require.InDelta(t, 2, got.Mean, 1e-12)
		require.InDelta(t, half, got.High-got.Mean, 1e-9)
	}
	require.Empty(t, Summarize(slices.Concat(resultsBySeed("a", 1), resultsBySeed("a", 2)))[0].Intervals)
}
