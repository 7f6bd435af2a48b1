package job_test

import (
	"io"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// saveRedNoise writes two variables at 2.5°, every 6 hours, with detail at all the degrees of the grid.
func saveRedNoise(b *testing.B, count int) task.Input {
	const memory = 0.9
	grid, band, path := sphere.EquiangularPoles(73, 144), sphere.BandLimit(72), filepath.Join(b.TempDir(), "weather.nc")
	power, times := make([]float64, band.LMax), dataset.Axis{Name: "time", Role: dataset.Time, Len: count, Units: "hours since 2000-01-01"}
	for l := range power {
		power[l] = math.Pow(float64(l+1), -3)
	}
	for i := range count {
		times.Values = append(times.Values, float64(6*i))
	}
	w := must(dataset.CreateVariables(path, grid, []dataset.Axis{times}, dataset.Variable{Name: "a"}, dataset.Variable{Name: "b"}))
	plan, state := must(sphere.NewPlan[float64](grid, band)), make([]float64, 2*band.Size())
	for i := range count {
		floats.AddScaledTo(state, must(sphere.RandomCoefficients[float64](uint64(i), 2, band, power)), memory, state)
		require.NoError(b, w.Write(i, must(plan.Synthesize(nil, state))))
	}
	return task.Input{File: path, Variables: []string{"a", "b"}}
}

// BenchmarkEvaluate goes from the files to the table. The model's share is the time of as many bare predictions, over the whole.
func BenchmarkEvaluate(b *testing.B) {
	const members, steps, starts = 32, 8, 16
	s := job.Settings{Task: "forecast", Folder: b.TempDir(), Epochs: 1}
	s.Source = task.Source{Input: saveRedNoise(b, 80), History: 2, Clock: true, Ensemble: true, Unroll: 1}
	must(job.Train(b.Context(), s))
	request := task.Request{Input: s.Input, Steps: steps, Members: members}
	request.Input.Options.Select = map[string]string{"time": "2000-01-16T12:00.."}
	b.Run("members=32/73x144", func(b *testing.B) {
		for b.Loop() {
			result := must(must(job.Load(s.Folder)).Evaluate(b.Context(), task.Evaluation{Request: request, All: true}))
			require.NoError(b, result.WriteTable(io.Discard))
		}
		model := must(job.Load(s.Folder))
		shape := model.Config().Design().InputShape(members)
		batch := task.Batch{Inputs: graph.NewArray(testkit.Normal[float64](1, shape[0]*shape[1]*shape[2]*shape[3]*shape[4]), shape...)}
		floats.Scale(0.1, batch.Inputs.Data)
		must(model.Predictor()(batch))
		// The last starts have fewer truths.
		const predictions = starts*steps - steps*(steps-1)/2
		began := time.Now()
		for range predictions {
			must(model.Predictor()(batch))
		}
		b.ReportMetric(time.Since(began).Seconds()*float64(b.N)/b.Elapsed().Seconds(), "model's-share")
	})
}
