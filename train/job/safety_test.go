package job_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// drifting is smooth weather that forgets its past slowly, at any point and at steps of six hours.
func drifting(seed uint64) func(at map[string]float64) float64 {
	const modes, length, memory = 12, 400, 0.9
	rng, amplitudes := rand.New(rand.NewPCG(seed, 0)), [length][modes]float64{}
	for step := 1; step < length; step++ {
		for k := range modes {
			amplitudes[step][k] = memory*amplitudes[step-1][k] + rng.NormFloat64()/2
		}
	}
	return func(at map[string]float64) (sum float64) {
		sin, cos := math.Sincos(at["lat"] * degree)
		for k, amplitude := range amplitudes[20+int(at["time"]/6)] {
			order := float64(k / 4)
			sum += amplitude * math.Pow(cos, order) * math.Pow(sin, float64(k%2)) * math.Cos(order*at["lon"]*degree+float64(k/2%2))
		}
		return sum
	}
}

// labelled gives a file's only variable a name and units.
func labelled(t *testing.T, name, units string, value func(map[string]float64) float64, grid ...axis) task.Input {
	if grid == nil {
		grid = []axis{lat, lon}
	}
	in := only(saveNetCDF(t, variable{name, append([]axis{times(steps(0, 60))}, grid...), value}))
	if units != "" {
		in.Units = map[string]string{name: units}
	}
	return in
}

func predictionError(t *testing.T, model *job.Model, in task.Input) error {
	_, err := model.PredictFile(t.Context(), in, filepath.Join(t.TempDir(), "out.nc"))
	return err
}

func TestAModelIsAppliedOnlyToWhatItWasTrainedOn(t *testing.T) {
	weather := drifting(1)
	pascals := func(at map[string]float64) float64 { return 101325 + 800*weather(at) }
	hectopascals := func(at map[string]float64) float64 { return pascals(at) / 100 }
	model, _, _ := quickly(t, job.Settings{Source: task.Source{Input: labelled(t, "sp", "Pa", pascals)}})
	want := valuesIn(t, predicted(t, model, labelled(t, "SP", "N m**-2", pascals), 1), dataset.Options{})

	require.ErrorIs(t, predictionError(t, model, labelled(t, "sp", "hPa", hectopascals)), task.ErrOtherUnits)
	require.ErrorIs(t, predictionError(t, model, labelled(t, "sp", "", hectopascals)), task.ErrOtherUnits)
	other := labelled(t, "psfc", "", pascals)
	require.ErrorIs(t, predictionError(t, model, other), task.ErrOtherVariable)
	other.Variables = []string{"psfc"}
	require.ErrorIs(t, predictionError(t, model, other), task.ErrOtherVariable)
	other.Variables, other.Renamed = nil, map[string]string{"sp": "psfc"}
	require.Equal(t, want, valuesIn(t, predicted(t, model, other, 1), dataset.Options{}))

	both := func(u, temperature string) string {
		axes := []axis{times(steps(0, 20)), lat, lon}
		return saveNetCDF(t, variable{u, axes, wave}, variable{temperature, axes, pascals})
	}
	model, _, _ = quickly(t, job.Settings{Source: task.Source{Input: only(both("u", "t"), "u", "t")}})
	renamed := only(both("u10", "t2m"), "t2m", "u10")
	require.ErrorIs(t, predictionError(t, model, renamed), task.ErrOtherVariable)
	renamed.Variables, renamed.Renamed = nil, map[string]string{"t": "t2m", "u": "u10"}
	require.Equal(t,
		valuesIn(t, predicted(t, model, only(both("u", "t")), 1), dataset.Options{Variable: "u"}),
		valuesIn(t, predicted(t, model, renamed, 1), dataset.Options{Variable: "u10"}))
}

func TestEvaluationScoresTheVeryFieldsOfTheTest(t *testing.T) {
	weather := drifting(1)
	packed := func(at map[string]float64) float64 { return math.Round(weather(at)*500) / 500 }
	finer := []axis{{"lat", []float64{-75, -45, -15, 15, 45, 75}, lat.attributes}, {"lon", []float64{0, 40, 80, 120, 160, 200, 240, 280, 320}, lon.attributes}}
	for _, unroll := range []int{1, 3} {
		model, report, _ := quickly(t, job.Settings{Source: task.Source{Input: labelled(t, "w", "", weather), BandLimit: 4, Unroll: unroll}})
		for name, in := range map[string]task.Input{
			"the same": labelled(t, "w", "", weather), "packed": labelled(t, "w", "", packed), "regridded": labelled(t, "w", "", weather, finer...),
		} {
			result := must(model.Evaluate(t.Context(), unseenIn(in, 1))).Results[0]
			require.Equal(t, report.Test, result.Forecasts, name)
			require.InEpsilon(t, report.Results[0].Metrics["rmse w"], result.RMSE, 0.01, name)
		}
		require.Equal(t, 59, must(model.Evaluate(t.Context(), unseenIn(labelled(t, "w", "", drifting(2)), 1))).Results[0].Forecasts)
	}
}

func TestFilledPointsAreNotScored(t *testing.T) {
	sea := only(waveFile(t, steps(0, 40)), "sea")
	_, masked, _ := quickly(t, job.Settings{Source: task.Source{Input: sea}})
	sea.Options.Fill = dataset.FillValue(0)
	_, filled, _ := quickly(t, job.Settings{Source: task.Source{Input: sea}})
	require.Equal(t, masked.Results, filled.Results)

	// A model that has never met a gap takes the filling as its input, and is still judged on the sea alone.
	whole := labelled(t, "sea", "", func(at map[string]float64) float64 { return 290 + wave(at) })
	model, _, _ := quickly(t, job.Settings{Source: task.Source{Input: whole}})
	sea.Options.Fill = dataset.FillMean()
	sea.Options.Select = map[string]string{"time": "2000-01-09T06:00.."}
	persistence := must(model.Evaluate(t.Context(), allIn(sea, 1))).Results[1]
	require.InEpsilon(t, masked.Results[1].Metrics["rmse sea"], persistence.RMSE, 1e-9)
}

func TestAnUndeclaredMarkIsRefused(t *testing.T) {
	in := labelled(t, "w", "", func(at map[string]float64) float64 {
		if at["time"] == 30 && at["lat"] == 30 && at["lon"] == 45 {
			return -9999
		}
		return wave(at)
	})
	require.ErrorContains(t, refused(t, job.Settings{Task: "forecast", Source: task.Source{Input: in}}), "the value -9999")
	in.Options.Missing = []float64{-9999}
	quickly(t, job.Settings{Source: task.Source{Input: in}})
}

func TestClassesAreHeldOutFromTheEndOfEach(t *testing.T) {
	const count = 40
	var classes []string
	for i := range count {
		classes = append(classes, map[bool]string{true: "early", false: "late"}[i < 26])
	}
	source := task.Source{Samples: graph.NewArray(must(sphere.RandomCoefficients[float32](1, count, band, []float64{1, 1, 1, 1})), count, 1, 4, 4, 2), Classes: classes}
	examples := must(task.Open(task.Classify{}, source))
	require.NoError(t, examples.Read(t.Context(), nil))
	var trained []int
	require.NoError(t, examples.EachTraining(func(d *task.Draw) error {
		trained = append(trained, d.Inputs[0])
		return nil
	}))
	require.Equal(t, fmt.Sprint(slices.Concat(steps(0, 18), steps(26, 36))), fmt.Sprint(trained))

	_, report, err := job.Fit(t.Context(), examples, job.Settings{Model: "static", Epochs: 1, Options: models.Options{Width: 4, Depth: 1}})
	require.NoError(t, err)
	var table strings.Builder
	require.NoError(t, report.WriteTable(&table))
	require.Contains(t, table.String(), "On 6 held-out examples, the last of each class in the file's order")
}

type dimming struct{ gain float64 }

func (dimming) Describe() task.About { return task.About{Name: "dimming"} }

func (d dimming) Pose(*task.Data) (task.Problem, error) {
	return task.Problem{Alter: func(draw *task.Draw) error {
		for i := range draw.Input {
			draw.Input[i] *= d.gain
		}
		return nil
	}}, nil
}

func TestARunKnowsThatTheUsersCodeHasChanged(t *testing.T) {
	scaled := func(gain float64) models.Family {
		return models.Network{About: models.About{Name: "own"}, Fields: func(s *graph.Scope, x *graph.Node, d models.Design) *graph.Node {
			return s.DegreeMix("filter", x, d.OutputChannels()).Scale(gain)
		}}
	}
	s := small(t, "")
	s.OwnTask, s.OwnFamily, s.Epochs, s.Resume = dimming{0.5}, scaled(1), 2, true
	for range 2 {
		must(job.Train(t.Context(), s))
	}
	must(job.LoadWith(s.Folder, scaled(1)))
	_, err := job.LoadWith(s.Folder, scaled(1.1))
	require.ErrorContains(t, err, "now gives other results")

	otherFamily, otherTask := s, s
	otherFamily.OwnFamily, otherTask.OwnTask = scaled(1.1), dimming{0.6}
	for _, changed := range []job.Settings{
		otherFamily,
		otherTask,
	} {
		_, err = job.Train(t.Context(), changed)
		require.ErrorIs(t, err, job.ErrMismatch)
	}
}

func TestAModelOfFormat2KnowsOnlyExactFieldsUntilItIsResumed(t *testing.T) {
	in := only("testdata/format2/fields.nc", "w")
	s := job.Settings{
		Task:   "forecast",
		Source: task.Source{Input: in, History: 2, Unroll: 2, Clock: true, Static: only(in.File, "relief")},
	}
	s.Folder, s.Width, s.Heads, s.Depth, s.Epochs, s.BandLimit, s.Resume = t.TempDir(), 2, 2, 1, 3, 3, true
	require.NoError(t, os.CopyFS(s.Folder, os.DirFS("testdata/format2/forecast")))
	packed := only(saveNetCDF(t, variable{"w", []axis{times(steps(0, 24)), lat, lon}, func(at map[string]float64) float64 { return float64(float32(wave(at))) }}))
	must(must(job.Load(s.Folder)).Evaluate(t.Context(), unseenIn(in, 1)))
	_, err := must(job.Load(s.Folder)).Evaluate(t.Context(), unseenIn(packed, 1))
	require.ErrorIs(t, err, task.ErrUnknownPast)

	report := must(job.Train(t.Context(), s))
	require.Equal(t, report.Test, must(must(job.Load(s.Folder)).Evaluate(t.Context(), unseenIn(packed, 1))).Results[0].Forecasts)
}

func TestMembersAreNeverTakenForChannels(t *testing.T) {
	model, _, _ := quickly(t, job.Settings{Source: task.Source{Input: only(saveFields(t, series(), band.Grid(), samples/2, 2))}})
	members := axis{"number", steps(0, 2), []string{"standard_name", "realization"}}
	for _, axes := range [][]axis{{members, lat, lon}, {times(steps(0, 3)), members, lat, lon}} {
		in := only(saveNetCDF(t, variable{"field", axes, func(at map[string]float64) float64 { return 101325 + wave(at) }}))
		require.ErrorContains(t, predictionError(t, model, in), "has no levels or other channels")
	}
}
