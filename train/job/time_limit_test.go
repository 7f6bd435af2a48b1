package job_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
)

func TestATimeLimitPacesTheRateAndOutlastsAnInterruption(t *testing.T) {
	const pause = 10 * time.Millisecond
	s := small(t, "forecast")
	s.Epochs, s.TimeLimit = 0, 40*pause
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var rates []float64
	s.OnStep = func(p train.Progress) {
		time.Sleep(pause)
		if rates = append(rates, p.Rate); len(rates) == 1 {
			cancel()
		}
	}
	_, err := job.Train(ctx, s)
	require.ErrorIs(t, err, context.Canceled)
	s.Resume = true
	report := must(job.Train(t.Context(), s))
	require.Len(t, rates, report.Steps)
	require.LessOrEqual(t, report.Steps, 41, "each step takes a pause at least")
	require.Equal(t, report.Steps, must(job.Train(t.Context(), s)).Steps)
	require.Len(t, rates, report.Steps, "a run whose time is up takes no more steps")
	require.Less(t, rates[0], 0.1*s.Rate)

	s.Epochs = 3
	require.ErrorContains(t, refused(t, s), "a time limit")
}
