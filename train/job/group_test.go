package job_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
)

func TestRanksTrainTheModelOfOneProcess(t *testing.T) {
	for task, memory := range map[string]int64{"denoise": 0, "forecast": 1, "classify": 0} {
		s := small(t, task)
		if s.Dtype, s.Epochs, s.Memory = "float64", 3, memory; task == "classify" {
			s = withLabels(t, s)
		}
		want, elsewhere := must(job.Train(t.Context(), s)), t.TempDir()
		require.NoError(t, errors.Join(testkit.OnRanks(3, func(r testkit.Rank) error {
			own := s
			own.Group, own.Folder = r, filepath.Join(elsewhere, string(rune('a'+r.Rank())))
			got, err := job.Train(t.Context(), own)
			for i, result := range got.Results {
				require.InDeltaMapValues(t, want.Results[i].Metrics, result.Metrics, 1e-9)
			}
			return err
		})...))
		require.Len(t, must(os.ReadDir(elsewhere)), 1, "only rank 0 writes")
		got := must(train.ReadArchive(filepath.Join(elsewhere, "a", job.ModelFile)))
		for name, tensor := range must(train.ReadArchive(filepath.Join(s.Folder, job.ModelFile))).Tensors {
			require.InDeltaSlice(t, tensor.Data, got.Tensors[name].Data, 1e-9, name)
		}
	}
}

func TestEveryRankHearsWhyAJobCannotRun(t *testing.T) {
	for want, spoil := range map[string]func(*job.Settings){
		"rank 1: nowhere.nc: no such":      func(s *job.Settings) { s.Input.File = "nowhere.nc" },
		"the ranks are not doing the same": func(s *job.Settings) { s.Width = 6 },
	} {
		s := small(t, "forecast")
		errs := testkit.OnRanks(3, func(r testkit.Rank) error {
			own := s
			if own.Group = r; r.Rank() == 1 {
				spoil(&own)
			}
			_, err := job.Train(t.Context(), own)
			return err
		})
		require.ErrorContains(t, errs[0], want)
		require.Error(t, errs[1])
		require.ErrorContains(t, errs[2], want)
		require.NoDirExists(t, s.Folder)
	}
}
