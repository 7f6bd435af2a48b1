package job_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// Every later release must pass this as it stands, too. The fields are stored, since a run knows them by their exact values.
func TestFormatVersion2StillOpens(t *testing.T) {
	const stored = "testdata/format2"
	in := task.Input{File: stored + "/fields.nc", Variables: []string{"w"}}
	all := map[string]job.Settings{
		"forecast": {
			Task:   "forecast",
			Source: task.Source{History: 2, Unroll: 2, Clock: true, Static: task.Input{File: in.File, Variables: []string{"relief"}}},
		},
		"masked": {
			Task:   "denoise",
			Model:  "static",
			Source: task.Source{Input: task.Input{File: in.File, Variables: []string{"sea"}}},
		},
		"segment": {Task: "segment", Model: "mha", Source: task.Source{Target: task.Input{Variables: []string{"sign"}}}},
		"stacks":  {Task: "classify", Model: "quaternion-transport", Source: task.Source{LabelVariable: "phase"}},
	}
	requireStoredRunsGoOn(t, stored, in, all)
}

func TestFormatVersion3StillOpens(t *testing.T) {
	in := task.Input{File: "testdata/format2/fields.nc", Variables: []string{"w"}}
	requireStoredRunsGoOn(t, "testdata/format3", in, map[string]job.Settings{
		"forecast": {Task: "forecast", Source: task.Source{History: 2, Clock: true, Static: only(in.File, "relief")}},
		"ensemble": {Task: "forecast", Model: "static", Source: task.Source{Ensemble: true}},
		"masked":   {Task: "denoise", Model: "static", Source: task.Source{Input: only(in.File, "sea")}},
		"segment":  {Task: "segment", Model: "mha", Source: task.Source{Target: task.Input{Variables: []string{"sign"}}}},
		"stacks":   {Task: "classify", Model: "quaternion-transport", Source: task.Source{LabelVariable: "phase"}},
	})
}

// requireStoredRunsGoOn predicts from runs that were stopped after an epoch, and then finishes them.
// WRITE_FORMAT=1 writes the runs of a format that has none yet.
func requireStoredRunsGoOn(t *testing.T, stored string, in task.Input, all map[string]job.Settings) {
	_, err := os.Stat(stored)
	writing := err != nil && os.Getenv("WRITE_FORMAT") != ""
	for name, s := range all {
		if s.Input.File == "" {
			s.Input = in
		}
		s.Folder, s.Width, s.Heads, s.Depth, s.Epochs, s.BandLimit, s.Resume = t.TempDir(), 2, 2, 1, 3, 3, true
		predict := func(folder string) train.Tensor {
			model := must(job.Load(folder))
			if s.Task == "classify" {
				return train.TensorOf(must(model.Predict(graph.NewArray(testkit.Normal[float64](1, 18), 1, 1, 3, 3, 2))))
			}
			output := filepath.Join(t.TempDir(), "out.nc")
			must(model.PredictFile(t.Context(), s.Input, output))
			values := valuesIn(t, output, dataset.Options{Fill: dataset.FillValue(-9), Select: map[string]string{"time": "2000-01-02T00:00"}})
			return train.TensorOf(graph.NewArray(values, len(values)))
		}
		folder := filepath.Join(stored, name)
		if writing {
			ctx, cancel := context.WithCancel(t.Context())
			stopped := s
			stopped.Folder, stopped.OnEpoch = folder, func(job.Epoch) { cancel() }
			_, err = job.Train(ctx, stopped)
			require.ErrorIs(t, err, context.Canceled)
			must(job.Train(t.Context(), s))
			require.NoError(t, train.Archive{Tensors: map[string]train.Tensor{"stopped": predict(folder), "finished": predict(s.Folder)}}.Save(filepath.Join(folder, "expected.safetensors")))
			require.NoError(t, errors.Join(os.RemoveAll(s.Folder), os.Remove(filepath.Join(folder, ".lock"))))
		}
		want := must(train.ReadArchive(filepath.Join(folder, "expected.safetensors"))).Tensors
		require.NoError(t, os.CopyFS(s.Folder, os.DirFS(folder)))
		testkit.Close(t, want["stopped"].Data, predict(s.Folder).Data, 1e-4, name)
		must(job.Train(t.Context(), s))
		testkit.Close(t, want["finished"].Data, predict(s.Folder).Data, 1e-3, name)
	}
}
