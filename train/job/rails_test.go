package job_test

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// chaos is Lorenz's ring of 1996. Its twelve variables drive the field, which shows only the first eight.
func chaos(count int) func(at map[string]float64) float64 {
	const variables, shown, forcing, substeps, dt = 12, 8, 8, 20, 0.005
	state, states := make([]float64, variables), [][]float64{}
	state[0] = 1
	for step := -100; step < count; step++ {
		for range substeps {
			now := slices.Clone(state)
			around := func(k int) float64 { return now[(k+variables)%variables] }
			for k := range state {
				state[k] += dt * ((around(k+1)-around(k-2))*around(k-1) - now[k] + forcing)
			}
		}
		if step >= 0 {
			states = append(states, slices.Clone(state[:shown]))
		}
	}
	return func(at map[string]float64) float64 {
		z, cos := math.Sincos(at["lat"] * degree)
		y, x := math.Sincos(at["lon"] * degree)
		x, y = x*cos, y*cos
		return floats.Dot(states[int(at["time"]/6)], []float64{x, y, z, 2 * x * y, 2 * x * z, 2 * y * z, x*x - y*y, 1.5*z*z - 0.5})
	}
}

func seriesOf(t *testing.T, count int, value func(map[string]float64) float64) task.Input {
	return only(saveNetCDF(t, variable{"w", []axis{times(steps(0, count)), lat, lon}, value}))
}

func from(in task.Input, times string) task.Input {
	in.Options.Select = map[string]string{"time": times}
	return in
}

func TestEveryFamilyStaysBoundedAndAUsersToo(t *testing.T) {
	testkit.TakesSeconds(t)
	in := seriesOf(t, 40, chaos(40))
	largest := floats.Norm(valuesIn(t, in.File, dataset.Options{}), math.Inf(1))
	explosive := func(onGrid bool) models.Family {
		return models.Network{About: models.About{Name: "own", OnGrid: onGrid}, Fields: func(s *graph.Scope, x *graph.Node, _ models.Design) *graph.Node {
			return x.Slice(1, 0, 1).Scale(3).Mul(s.Param("gain", graph.Constant(1), 1))
		}}
	}
	for _, family := range append(models.All(), explosive(false), explosive(true)) {
		if family.Describe().OnlyClasses {
			continue
		}
		s := job.Settings{OwnFamily: family, Epochs: 1, Options: models.Options{Width: 4, Depth: 1}, Training: job.Training{Rate: 1e-9}}
		examples := must(task.Open(task.Forecast{}, task.Source{Input: in, BandLimit: 3, Unroll: 1}))
		model, _, err := job.Fit(t.Context(), examples, s)
		require.NoError(t, err)
		require.NoError(t, examples.Close())
		values := valuesIn(t, predicted(t, model, from(in, "2000-01-02T00:00"), 300), dataset.Options{})
		require.Less(t, floats.Norm(values, math.Inf(1)), 3*largest, family.Describe().Name)
	}
}

func TestTrainingLengthensItsRolloutsAndValidatesOnThem(t *testing.T) {
	var lengths []int
	counting := models.Network{About: models.About{Name: "own"}, Fields: func(s *graph.Scope, x *graph.Node, _ models.Design) *graph.Node {
		if s.Training() && x.Dim(0) == 5 {
			lengths[len(lengths)-1]++
		}
		return s.DegreeMix("filter", x, 1)
	}}
	var last job.Epoch
	s := job.Settings{OwnFamily: counting, Task: "forecast", Folder: t.TempDir(), Epochs: 10, Training: job.Training{BatchSize: 5}}
	s.Input, lengths = seriesOf(t, 51, chaos(51)), []int{0}
	s.OnStep = func(train.Progress) { lengths = append(lengths, 0) }
	s.OnEpoch = func(e job.Epoch) { last = e }
	must(job.Train(t.Context(), s))
	// A graph is built when its shape first comes, and the long one comes after three fifths of the 70 steps.
	require.Equal(t, 42, 1+slices.IndexFunc(lengths[1:], func(built int) bool { return built > 0 }))
	require.Zero(t, lengths[42]%8)
	require.Contains(t, last.Validation, "rollout loss")
}

func TestAForecastThatOnlyMemorisesSkipsItsLongRollouts(t *testing.T) {
	testkit.TakesSeconds(t)
	rng := rand.New(rand.NewPCG(1, 1))
	noise := seriesOf(t, 40, func(map[string]float64) float64 { return rng.NormFloat64() })
	s := job.Settings{Task: "forecast", Folder: t.TempDir(), Epochs: 20, Options: models.Options{Width: 8, Depth: 1}}
	s.Source = task.Source{Input: noise, Clock: true}
	report := must(job.Train(t.Context(), s))
	require.True(t, report.StoppedEarly)
	require.Equal(t, 12, report.Epochs)

	// A run that is interrupted just then does not go on either.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.Folder, s.Resume = t.TempDir(), true
	s.OnEpoch = func(e job.Epoch) {
		if e.Epoch == report.Epochs {
			cancel()
		}
	}
	_, err := job.Train(ctx, s)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, report, must(job.Train(t.Context(), s)))

	s.Folder, s.OnEpoch, s.Patience = t.TempDir(), nil, s.Epochs
	require.Equal(t, s.Epochs, must(job.Train(t.Context(), s)).Epochs)
}

func TestRolloutsAddNothingToTheWorkOfARun(t *testing.T) {
	in := seriesOf(t, 60, chaos(60))
	for unroll, want := range map[int]int{0: 8, 1: 32} {
		var largest int
		s := job.Settings{Epochs: 1, Source: task.Source{Input: in, BandLimit: 3, Unroll: unroll}}
		s.OnStep = func(p train.Progress) { largest = max(largest, len(p.Indices)) }
		quickly(t, s)
		require.Equal(t, want, largest)
	}
}

func TestRainIsNeverNegative(t *testing.T) {
	weather := drifting(1)
	in := seriesOf(t, 40, func(at map[string]float64) float64 { return max(weather(at), 0) })
	for _, name := range []string{"static", "local"} {
		s := job.Settings{Model: name, Epochs: 12, Source: task.Source{Input: in, BandLimit: 3}, Training: job.Training{BatchSize: 32}}
		model, _, _ := quickly(t, s)
		require.Zero(t, floats.Min(valuesIn(t, predicted(t, model, in, 4), dataset.Options{})), name)
	}
}

func TestWhatLiesAboveTheBandIsCarriedAndScored(t *testing.T) {
	// Degree 5 is above the band: some of it never changes, and the rest keeps 0.8 of itself in each step.
	const count, memory = 300, 0.8
	noise, amplitudes := testkit.Normal[float64](1, count), make([]float64, count)
	for i := 1; i < count; i++ {
		amplitudes[i] = memory*amplitudes[i-1] + noise[i]
	}
	in := seriesOf(t, count, func(at map[string]float64) float64 {
		fine := math.Pow(math.Cos(at["lat"]*degree), 5) * math.Cos(5*at["lon"]*degree)
		return wave(at)/100 + (20+amplitudes[int(at["time"]/6)])*fine
	})
	model, report, _ := quickly(t, job.Settings{Source: task.Source{Input: in, BandLimit: 3, Unroll: 1}})
	// The mean square of the pattern is 128/693.
	best := floats.Norm(noise[count-report.Test:], 2) * math.Sqrt(128.0/693/float64(report.Test))
	require.InEpsilon(t, best, report.Results[0].Metrics["rmse w"], 0.03)
	require.InEpsilon(t, report.Results[0].Metrics["rmse w"], must(model.Evaluate(t.Context(), unseenIn(in, 1))).Results[0].RMSE, 0.01)
}

func TestAnOldModelThatLeavesTheRailsKeepsItsEarlierSteps(t *testing.T) {
	a := must(train.ReadArchive("testdata/format2/forecast/model.safetensors"))
	floats.Scale(6, a.Tensors["static.filter"].Data)
	path, in := filepath.Join(t.TempDir(), "model.safetensors"), only("testdata/format2/fields.nc", "w")
	require.NoError(t, a.Save(path))
	model, output := must(job.Load(path)), filepath.Join(t.TempDir(), "out.nc")

	_, err := model.ForecastFile(t.Context(), task.Request{Input: in, Steps: 200}, output)
	require.ErrorIs(t, err, task.ErrLeftRails)
	require.Regexp(t, `from 2000-01-01T06:00 .* at step \d`, err.Error())
	values := valuesIn(t, output, dataset.Options{Select: map[string]string{"lead": "6"}})
	require.False(t, math.IsNaN(floats.Sum(values[84:])), "the first step of every start with a past")
	values = valuesIn(t, output, dataset.Options{Fill: dataset.FillValue(0)})
	require.Less(t, floats.Norm(values, math.Inf(1)), 100.0)
	require.NotContains(t, string(must(os.ReadFile(output))), "\x7f\xf0\x00\x00\x00\x00\x00\x00", "an infinity")

	result := must(model.Evaluate(t.Context(), allIn(in, 10)))
	require.NotEmpty(t, result.Lost)
	require.Equal(t, 22, result.Results[0].Forecasts)
}

// onHost hides that a family's models are graphs, so that the host feeds their forecasts back.
type onHost struct{ models.Family }

func (f onHost) New(d models.Design) (models.Model, error) {
	model, err := f.Family.New(d)
	return struct{ models.Model }{model}, err
}

func TestARolloutInTheGraphIsThatOnTheHost(t *testing.T) {
	whole := chaos(40)
	withLand := func(at map[string]float64) float64 {
		if at["lat"] > 20 && at["lon"] < 100 {
			return math.NaN()
		}
		return whole(at)
	}
	// It grows, so that the envelope has to hold it.
	growing := models.Network{About: models.About{Name: "own"}, Fields: func(s *graph.Scope, x *graph.Node, _ models.Design) *graph.Node {
		return s.DegreeMix("filter", x, 1).Add(x.Slice(1, 0, 1).Scale(2))
	}}
	for _, values := range []func(map[string]float64) float64{whole, withLand} {
		s := job.Settings{OwnFamily: growing, Task: "forecast", Folder: t.TempDir(), Epochs: 1, Options: models.Options{Dtype: "float64"}}
		s.Source = task.Source{Input: seriesOf(t, 40, values), BandLimit: 3, Unroll: 1, History: 2, Clock: true, Ensemble: true}
		must(job.Train(t.Context(), s))
		forecast := func(family models.Family) []float64 {
			path := filepath.Join(t.TempDir(), "forecast.nc")
			request := task.Request{Input: from(s.Input, "2000-01-02"), Steps: 12, Members: 3}
			must(must(job.LoadWith(s.Folder, family)).ForecastFile(t.Context(), request, path))
			return slices.DeleteFunc(valuesIn(t, path, dataset.Options{}), math.IsNaN)
		}
		testkit.Close(t, forecast(onHost{growing}), forecast(growing), 1e-6)
	}
}
