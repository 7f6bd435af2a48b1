package job_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/train/job"
)

func TestRecomputationChangesNoResult(t *testing.T) {
	s := small(t, "forecast")
	s.Recompute, s.Unroll = true, 1
	require.ErrorContains(t, refused(t, s), "unrolled steps")
	s.Unroll, s.Overwrite = 3, true
	recomputed := must(job.Train(t.Context(), s))
	s.Recompute = false
	require.Equal(t, must(job.Train(t.Context(), s)).Results, recomputed.Results)
}

func TestBFloat16SaysWhenTheProcessorLacksIt(t *testing.T) {
	levels := kernel.Levels()
	defer levels[len(levels)-1].Use()()
	var notes []string
	s := small(t, "forecast")
	s.BFloat16, s.OnNote = true, func(note string) { notes = append(notes, note) }
	must(job.Train(t.Context(), s))
	require.Contains(t, notes, "This processor has no bfloat16 products, so training is in float32.")
	s.BFloat16, s.Resume = false, true
	_, err := job.Train(t.Context(), s)
	require.ErrorIs(t, err, job.ErrMismatch)
}
