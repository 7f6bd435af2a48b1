package experiment

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/train"
)

// valley has its least loss at a rate, and blows up at thirty times that. It counts the steps of each trial.
func valley(best float64, steps map[float64]int) tryRate {
	return func(rate float64, giveUp func(train.Progress) bool) (float64, error) {
		loss := 1 + math.Pow(math.Log(rate/best), 2)
		for step := range 100 {
			steps[rate]++
			if rate >= 30*best || giveUp(train.Progress{Batch: train.Batch{Step: step, Steps: 100}, Loss: loss}) {
				return math.Inf(1), nil
			}
		}
		return loss, nil
	}
}

func TestASearchWidensUntilTheBestRateIsInside(t *testing.T) {
	for best, trials := range map[float64]int{0.01: 3, 0.03: 4, 0.3: 6, 0.001: 5, 0.0001: 7, 1: 6} {
		s, err := searchRates(usualRates, valley(best, map[float64]int{}))
		require.NoError(t, err)
		require.Equal(t, best, s.Best)
		require.Len(t, s.Trials, trials, best)
	}
}

func TestAPoorTrialStopsHalfWay(t *testing.T) {
	steps := map[float64]int{}
	s, err := searchRates([]float64{1e-5, 0.003, 0.01, 0.03}, valley(0.01, steps))
	require.NoError(t, err)
	require.Equal(t, map[float64]int{1e-5: 50, 0.003: 100, 0.01: 100, 0.03: 100}, steps)
	require.Nil(t, s.Trials[0].Loss)
}

func TestASearchClimbsOffAPlateauAndElseKeepsTheMiddle(t *testing.T) {
	for learnsAt, want := range map[float64]float64{0.3: 0.3, 50: 0.01} {
		s, err := searchRates(usualRates, func(rate float64, _ func(train.Progress) bool) (float64, error) {
			if rate == learnsAt {
				return 0.1, nil
			}
			return 0.5 + rate/1000, nil
		})
		require.NoError(t, err)
		require.Equal(t, want, s.Best)
	}
}
