package job_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

const samples = 60

var band = sphere.BandLimit(4)

// series is like a pressure in pascals: each sample is 101325 plus an anomaly, which is −0.9 times the one before plus noise.
func series() []float64 {
	coeffs := must(sphere.RandomCoefficients[float64](1, samples, band, []float64{4e4, 3e4, 1e4, 1e3}))
	for i := band.Size(); i < len(coeffs); i++ {
		coeffs[i] -= 0.9 * coeffs[i-band.Size()]
	}
	for i := 0; i < len(coeffs); i += band.Size() {
		coeffs[i] += 101325 * math.Sqrt(4*math.Pi)
	}
	return coeffs
}

func saveFields(t *testing.T, coeffs []float64, grid sphere.Grid, leading ...int) string {
	path := filepath.Join(t.TempDir(), "fields.nc")
	require.NoError(t, must(dataset.CreateFields(path, grid, leading...)).Write(must(must(sphere.NewPlan[float64](grid, band)).Synthesize(nil, coeffs))))
	return path
}

func small(t *testing.T, name string) job.Settings {
	return job.Settings{
		Task:     name,
		Folder:   filepath.Join(t.TempDir(), "run"),
		Epochs:   30,
		Source:   task.Source{Input: task.Input{File: saveFields(t, series(), band.Grid(), samples)}},
		Options:  models.Options{Width: 4, Depth: 1, Heads: 2},
		Training: job.Training{BatchSize: 8, Rate: 0.03, Seed: 1},
	}
}

// withLabels labels a sample by whether its mean is above the usual.
func withLabels(t *testing.T, s job.Settings) job.Settings {
	text := "kind\n"
	for sample := range slices.Chunk(series(), band.Size()) {
		text += map[bool]string{true: "=high\n", false: "low\n"}[sample[0] > 101325*math.Sqrt(4*math.Pi)]
	}
	s.Labels = filepath.Join(t.TempDir(), "labels.csv")
	require.NoError(t, os.WriteFile(s.Labels, []byte(text), 0o600))
	return s
}

func coefficientsOf(path string, variable string) (*dataset.Fields, []float64) {
	fields := must(dataset.Open(path, dataset.Options{Variable: variable}))
	coeffs, _, err := fields.Analyze(nil, 0, fields.Len(), band)
	return must(fields, err), must(coeffs, fields.Close())
}

func contents(s job.Settings, name string) string {
	return string(must(os.ReadFile(filepath.Join(s.Folder, name))))
}

// validated trains as a job would, and scores the model and its baselines on the validation examples.
func validated(t *testing.T, s job.Settings) []job.Result {
	source := s.Source
	source.OnValidation, s.Folder = true, ""
	chosen := s.OwnTask
	if chosen == nil {
		chosen = must(task.Named(s.Task))
	}
	examples := must(task.Open(chosen, source))
	defer func() { require.NoError(t, examples.Close()) }()
	_, report, err := job.Fit(t.Context(), examples, s)
	require.NoError(t, err)
	return report.Results
}

func TestEveryGradientModelBeatsThePlainBaselines(t *testing.T) {
	testkit.TakesSeconds(t)
	doubled := series()
	floats.Scale(-2, doubled)
	for _, model := range []string{"smha-equivariant", "smha", "mha", "static", "gated", "spin", "sfno", "local", "neighbourhood"} {
		for task, baselines := range map[string]string{"forecast": "persistence, mean, damped persistence, linear", "regress": "mean", "classify": "majority class"} {
			s := small(t, task)
			switch s.Model = model; task {
			case "forecast":
				s.Unroll = 1
			case "regress":
				grid := sphere.EquiangularPoles(7, 9)
				if must(models.Named(model)).Describe().OnGrid {
					grid = band.Grid()
				}
				s.Target.File = saveFields(t, doubled, grid, samples)
			case "classify":
				s = withLabels(t, s)
			}
			results, names := validated(t, s), []string{}
			for _, baseline := range results[1:] {
				if names = append(names, baseline.Model); task == "classify" {
					assert.Greater(t, results[0].Metrics["accuracy"], baseline.Metrics["accuracy"], model)
				} else if fitted := baseline.Model == "linear" || baseline.Model == "damped persistence"; !fitted {
					assert.Less(t, results[0].Metrics["mse"], 0.7*baseline.Metrics["mse"], "%s %s against %s", task, model, baseline.Model)
				}
			}
			require.Equal(t, baselines, strings.Join(names, ", "))
		}
	}
}

// On Gaussian fields no model can beat the Wiener filter, which is told the noise. One that guesses the noise beats the static filter.
func TestEveryDenoiserLiesBetweenTheStaticAndTheWienerFilter(t *testing.T) {
	testkit.TakesSeconds(t)
	const count = 400
	fields := saveFields(t, must(sphere.RandomCoefficients[float64](1, count, band, []float64{100, 10, 1, 0.1})), band.Grid(), count)
	for _, model := range []string{"smha-equivariant", "smha", "mha", "static"} {
		results := validated(t, job.Settings{
			Task:     "denoise",
			Model:    model,
			Epochs:   80,
			Source:   task.Source{Input: task.Input{File: fields}},
			Options:  models.Options{Width: 8, Depth: 1, Heads: 2},
			Training: job.Training{Seed: 1},
		})
		mse := map[string]float64{}
		for _, r := range results {
			mse[r.Model] = r.Metrics["mse"]
		}
		require.Len(t, mse, 5)
		assert.Less(t, mse[model], min(mse["static filter"], 0.7*mse["noisy input"], 0.7*mse["mean"]), "%s: %v", model, mse)
		assert.Greater(t, mse[model], mse["wiener"], model)
	}
}

func TestPredictionsAreInTheInputsUnitsOnAnyGrid(t *testing.T) {
	s := small(t, "forecast")
	report := must(job.Train(t.Context(), s))
	model, coeffs := must(job.Load(s.Folder)), series()
	want := must(model.Predict(graph.NewArray(coeffs, samples, 1, 4, 4, 2))).Data

	// The report's error is that of the saved model on the last samples.
	var square float64
	for i := (samples - report.Test) * band.Size(); i < len(coeffs); i++ {
		square += float64(min(1+i%8/2, 2)) * math.Pow(want[i-band.Size()]-coeffs[i], 2) / (4 * math.Pi * float64(report.Test))
	}
	require.InEpsilon(t, math.Sqrt(square), report.Results[0].Metrics["rmse field"], 1e-5)

	output := filepath.Join(t.TempDir(), "out.nc")
	for _, c := range []struct {
		grid    sphere.Grid
		leading []int
		count   int
	}{{sphere.HEALPix(3), []int{samples}, samples}, {sphere.DriscollHealy(9, 11), nil, 1}, {sphere.Lobatto(5, 7), []int{3, 2}, 6}} {
		must(model.PredictFile(t.Context(), task.Input{File: saveFields(t, coeffs[:c.count*band.Size()], c.grid, c.leading...)}, output))
		fields, got := coefficientsOf(output, "")
		require.Equal(t, c.grid, fields.Grid())
		require.Equal(t, c.leading, fields.Shape())
		testkit.Close(t, want[:len(got)], got, 1e-8)
	}
	coarse := filepath.Join(t.TempDir(), "coarse.nc")
	require.NoError(t, must(dataset.CreateFields(coarse, sphere.Gauss(3, 6))).Write(make([]float64, 18)))
	_, err := model.PredictFile(t.Context(), task.Input{File: coarse}, output)
	require.ErrorContains(t, err, "holds a band limit of up to 3, and the model needs 4")

	var users sync.WaitGroup
	for i := range 12 {
		users.Go(func() {
			part := coeffs[i*band.Size():][:(1+i)*band.Size()]
			assert.Less(t, testkit.Distance(want[i*band.Size():][:len(part)], must(model.Predict(graph.NewArray(part, 1+i, 1, 4, 4, 2))).Data), 1e-8)
		})
	}
	users.Wait()
}

func TestLevelsBecomeChannelsAndLargeDataStreams(t *testing.T) {
	s := small(t, "regress")
	s.Input.File, s.Target.File = saveFields(t, series(), band.Grid(), samples/3, 3), saveFields(t, series()[:samples/3*2*band.Size()], band.Grid(), samples/3, 2)
	s.Dtype, s.Epochs = "float64", 3
	kept := must(job.Train(t.Context(), s))
	require.Equal(t, []task.Variable{{Name: "field", Channels: 3}}, kept.Config.Inputs)

	var notes []string
	s.Memory, s.Overwrite, s.OnNote = 1, true, func(note string) { notes = append(notes, note) }
	require.InEpsilon(t, kept.Results[0].Metrics["mse"], must(job.Train(t.Context(), s)).Results[0].Metrics["mse"], 1e-9)
	require.Contains(t, notes[1], "streamed")

	model, output := must(job.Load(s.Folder)), filepath.Join(t.TempDir(), "out.nc")
	must(model.PredictFile(t.Context(), s.Input, output))
	fields, second := coefficientsOf(output, "field_1")
	require.Equal(t, []int{samples / 3}, fields.Shape())
	testkit.Close(t, must(model.Predict(graph.NewArray(series(), samples/3, 3, 4, 4, 2))).Data[3*band.Size():][:band.Size()], second[band.Size():][:band.Size()], 1e-12)
}

func TestHeldOutSamplesDoNotReachTraining(t *testing.T) {
	s, changed := small(t, "forecast"), series()
	report := must(job.Train(t.Context(), s))
	before := contents(s, job.ModelFile)
	floats.Scale(1.5, changed[(samples-report.Test)*band.Size():])
	s.Input.File, s.Overwrite = saveFields(t, changed, band.Grid(), samples), true
	require.NotEqual(t, report.Results, must(job.Train(t.Context(), s)).Results)
	require.Equal(t, before, contents(s, job.ModelFile))
}

func TestAResumedRunEndsWithTheSameBits(t *testing.T) {
	testkit.TakesSeconds(t)
	for _, model := range []string{"smha-equivariant", "mha", "quaternion-transport"} {
		straight := withLabels(t, small(t, "classify"))
		if model == "mha" {
			straight = small(t, "denoise")
		}
		straight.Model, straight.Epochs, straight.Patience = model, 12, 4
		want := must(job.Train(t.Context(), straight))

		s, steps, stops := straight, 0, 0
		s.Folder, s.Resume = filepath.Join(t.TempDir(), "run"), true
		for ; ; stops++ {
			ctx, cancel := context.WithCancel(t.Context())
			s.OnStep = func(train.Progress) {
				if steps++; steps%4 == 0 && stops < 6 {
					cancel()
				}
			}
			got, err := job.Train(ctx, s)
			if cancel(); err == nil {
				require.Equal(t, want, got)
				break
			}
			require.ErrorIs(t, err, context.Canceled)
		}
		require.Equal(t, 6, stops)
		for _, name := range []string{job.ModelFile, job.CheckpointFile, job.MetricsFile, job.ReportFile} {
			require.Equal(t, contents(straight, name), contents(s, name), "%s %s", model, name)
		}

		written := must(os.Stat(filepath.Join(s.Folder, job.ModelFile)))
		s.OnStep = func(train.Progress) { t.Error("a complete run took a step") }
		require.Equal(t, want, must(job.Train(t.Context(), s)))
		require.True(t, os.SameFile(written, must(os.Stat(filepath.Join(s.Folder, job.ModelFile)))))
	}
}

func TestClassesAreWrittenAsText(t *testing.T) {
	for _, name := range []string{"static", "quaternion-consume"} {
		s := withLabels(t, small(t, "classify"))
		s.Model, s.Epochs = name, 5
		must(job.Train(t.Context(), s))
		must(must(job.Load(s.Folder)).PredictFile(t.Context(), s.Input, filepath.Join(s.Folder, "out.csv")))
		require.Regexp(t, fmt.Sprintf(`^sample,label,p\(=high\),p\(low\)\n(\d+,('=high|low),[\d.e-]+,[\d.e-]+\n){%d}$`, samples), contents(s, "out.csv"))
	}
}

func TestAFolderIsNeverLost(t *testing.T) {
	s := small(t, "forecast")
	s.Epochs = 2
	s.OnEpoch = func(job.Epoch) {
		second := s
		second.Overwrite, second.OnEpoch = true, nil
		_, err := job.Train(t.Context(), second)
		assert.ErrorContains(t, err, "another run is using")
	}
	must(job.Train(t.Context(), s))
	s.OnEpoch = nil
	model, checkpoint, path := contents(s, job.ModelFile), contents(s, job.CheckpointFile), filepath.Join(s.Folder, job.CheckpointFile)
	shifted := series()
	shifted[0]++
	// Neither of these changes the mean of the training samples.
	swapped, lastChanged := series(), series()
	copy(swapped, lastChanged[band.Size():][:band.Size()])
	copy(swapped[band.Size():], lastChanged[:band.Size()])
	lastChanged[(samples-1)*band.Size()]++
	replace := func(old, with string) func(*job.Settings) {
		return func(*job.Settings) {
			require.NoError(t, os.WriteFile(path, []byte(strings.Replace(checkpoint, old, with, 1)), 0o600))
		}
	}
	for want, change := range map[string]func(*job.Settings){
		"already holds a run":                   func(s *job.Settings) { s.Resume = false },
		"its width is 4, not 8":                 func(s *job.Settings) { s.Width = 8 },
		"its number of epochs is 2, not 3":      func(s *job.Settings) { s.Epochs = 3 },
		"setting of history is 1, not 2":        func(s *job.Settings) { s.History = 2 },
		"trained on other data":                 func(s *job.Settings) { s.Input.File = saveFields(t, shifted, band.Grid(), samples) },
		"it was trained on other":               func(s *job.Settings) { s.Input.File = saveFields(t, swapped, band.Grid(), samples) },
		"was trained on other data":             func(s *job.Settings) { s.Input.File = saveFields(t, lastChanged, band.Grid(), samples) },
		`no model "mah"`:                        func(s *job.Settings) { s.Model, s.Resume, s.Overwrite = "mah", false, true },
		"holds a band limit of up to 4":         func(s *job.Settings) { s.BandLimit, s.Resume, s.Overwrite = 5, false, true },
		"its checksum does not match":           replace(checkpoint[len(checkpoint)-12:], "twelve bytes"),
		"cut off":                               replace(checkpoint[len(checkpoint)-12:], ""),
		"format version 4, and this release":    replace(`"sphaera.format":"3"`, `"sphaera.format":"4"`),
		"both a format version and a checksum":  replace(`sphaera.sha256`, `sphaera.sha255`),
		"results, but no checkpoint to resume ": func(*job.Settings) { require.NoError(t, os.Remove(path)) },
	} {
		require.NoError(t, os.WriteFile(path, []byte(checkpoint), 0o600))
		again := s
		again.Resume = true
		change(&again)
		_, err := job.Train(t.Context(), again)
		assert.ErrorContains(t, err, want)
		require.Equal(t, model, contents(s, job.ModelFile))
	}
}

func TestACompleteRunIsExtendedOnlyWhenAsked(t *testing.T) {
	s := small(t, "forecast")
	must(job.Train(t.Context(), s))
	before := contents(s, job.MetricsFile)
	s.Epochs, s.Extend = s.Epochs+2, true
	must(job.Train(t.Context(), s))
	after := contents(s, job.MetricsFile)
	require.True(t, strings.HasPrefix(after, before))
	require.Equal(t, 1+s.Epochs, strings.Count(after, "\n"))
	must(job.Train(t.Context(), s))
	require.Equal(t, after, contents(s, job.MetricsFile))
	s.Epochs--
	_, err := job.Train(t.Context(), s)
	require.ErrorContains(t, err, "its epochs is")
}

func TestARunThatBlowsUpNamesTheOpAndKeepsGoodWeights(t *testing.T) {
	s := small(t, "forecast")
	s.Model, s.Rate, s.Equivariant = "smha-equivariant", 1e30, true
	_, err := job.Train(t.Context(), s)
	require.ErrorIs(t, err, train.ErrNotFinite)
	require.ErrorContains(t, err, "first in EquivariantAttention of block0.mix")
	_, err = must(job.Load(s.Folder)).Predict(graph.NewArray(series(), samples, 1, 4, 4, 2))
	require.NoError(t, err)
}

// Every later release must pass this as it stands. Set WRITE_FORMAT to add a new version's folders, never to replace old ones.
func TestFormatVersion1StillOpens(t *testing.T) {
	testkit.TakesSeconds(t)
	for _, c := range []struct {
		task  string
		model string
	}{{"forecast", "smha-equivariant"}, {"denoise", "smha"}, {"forecast", "mha"}, {"classify", "static"}, {"classify", "quaternion-transport"}} {
		s, stored := small(t, c.task), filepath.Join("testdata", "format1", c.task+"-"+c.model)
		s.Vectors = c.model == "static"
		if s.Model, s.Epochs, s.Width, s.Resume = c.model, 3, 2, true; c.task == "classify" {
			s = withLabels(t, s)
		}
		inputs := graph.NewArray(series()[:band.Size()], 1, 1, 4, 4, 2)
		predict := func(folder string) train.Tensor { return train.TensorOf(must(must(job.Load(folder)).Predict(inputs))) }
		if _, err := os.Stat(stored); err != nil && os.Getenv("WRITE_FORMAT") != "" {
			ctx, cancel := context.WithCancel(t.Context())
			writing := s
			writing.Folder, writing.OnEpoch = stored, func(job.Epoch) { cancel() }
			_, err = job.Train(ctx, writing)
			require.ErrorIs(t, err, context.Canceled)
			must(job.Train(t.Context(), s))
			require.NoError(t, train.Archive{Tensors: map[string]train.Tensor{"stopped": predict(stored), "finished": predict(s.Folder)}}.Save(filepath.Join(stored, "expected.safetensors")))
			require.NoError(t, os.RemoveAll(s.Folder))
			require.NoError(t, os.Remove(filepath.Join(stored, ".lock")))
		}
		want := must(train.ReadArchive(filepath.Join(stored, "expected.safetensors"))).Tensors
		require.NoError(t, os.CopyFS(s.Folder, os.DirFS(stored)))
		// The first value of a field is nearly all mean, and would hide the rest.
		testkit.Close(t, want["stopped"].Data[1:], predict(s.Folder).Data[1:], 1e-4, c)
		must(job.Train(t.Context(), s))
		testkit.Close(t, want["finished"].Data[1:], predict(s.Folder).Data[1:], 1e-2, c)
	}
}

// Format 1 took a table's fields in the order of their first rows, and did not read their labels.
func TestARunOfFormat1ResumesOnATableWhoseTimesAreOutOfOrder(t *testing.T) {
	s, stored := small(t, "forecast"), "testdata/format1/forecast-smha-equivariant"
	s.Epochs, s.Width, s.Resume = 3, 2, true
	grid, values, text := band.Grid(), valuesIn(t, s.Input.File, dataset.Options{}), "date,lat,lon,field\n"
	for i := range grid.Size() {
		latitude, longitude := 90-grid.Rings()[i/grid.NLon()].Colatitude*180/math.Pi, 360*i/grid.NLon()%360
		for sample := range samples {
			day := sample * 7 % samples
			text += fmt.Sprintf("%d/%d/2001,%v,%v,%v\n", day%12+1, day/12+1, latitude, longitude, values[sample*grid.Size()+i])
		}
	}
	s.Input.File = filepath.Join(t.TempDir(), "fields.csv")
	require.NoError(t, errors.Join(os.WriteFile(s.Input.File, []byte(text), 0o600), os.CopyFS(s.Folder, os.DirFS(stored))))
	must(job.Train(t.Context(), s))
	got := must(must(job.Load(s.Folder)).Predict(graph.NewArray(series()[:band.Size()], 1, 1, 4, 4, 2)))
	testkit.Close(t, must(train.ReadArchive(stored + "/expected.safetensors")).Tensors["finished"].Data[1:], got.Data[1:], 1e-2)
}
