package job_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/score"
	"github.com/sphaera/sphaera/train/task"
)

func TestTheDefaultModelHasAnEast(t *testing.T) {
	testkit.TakesSeconds(t)
	s := job.Settings{
		Task:     "forecast",
		Source:   task.Source{Input: only(waveFile(t, steps(0, 120)), "w")},
		Training: job.Training{Seed: 1},
	}
	require.Less(t, validated(t, s)[0].Metrics["rmse w"], 0.02)
	// The best equivariant forecast is cos(0.5) times the wave, whose mean square is 4/15.
	s.Equivariant, s.Model, s.Epochs, s.Unroll = true, "static", 60, 1
	require.InEpsilon(t, math.Sin(0.5)*math.Sqrt(4.0/15), validated(t, s)[0].Metrics["rmse w"], 0.05)
}

func TestPairsComeFromTheTimes(t *testing.T) {
	weights := func(s job.Settings) string {
		_, report, _ := quickly(t, s)
		// The fitted baselines add their samples up in the order of the file.
		return fmt.Sprintf("%v %v %.9v", report.Training, report.Results[:2], report.Results[2:])
	}
	backwards := steps(0, 30)
	slices.Reverse(backwards)
	for _, name := range []string{"forecast", "denoise"} {
		want := weights(job.Settings{Task: name, Source: task.Source{Input: only(waveFile(t, steps(0, 30)), "w")}})
		for _, order := range [][]float64{backwards, slices.Concat(steps(20, 30), steps(0, 20))} {
			require.Equal(t, want, weights(job.Settings{Task: name, Source: task.Source{Input: only(waveFile(t, order), "w")}}))
		}
	}
	regress := func(input, target []float64) job.Settings {
		return job.Settings{
			Task:   "regress",
			Source: task.Source{Input: only(waveFile(t, input), "w"), Target: only(waveFile(t, target), "w")},
		}
	}
	require.Equal(t, weights(regress(steps(3, 30), steps(3, 30))), weights(regress(backwards, steps(3, 33))))
	require.ErrorContains(t, refused(t, regress(steps(0, 9), steps(9, 18))), "no sample in common")

	for history, pairs := range map[int]int{1: 9 + 4 + 9, 3: 7 + 2 + 7} {
		_, report, notes := quickly(t, job.Settings{
			Source: task.Source{Input: only(waveFile(t, slices.Concat(steps(0, 10), steps(11, 16), steps(30, 40))), "w"), History: history},
		})
		require.Equal(t, pairs, report.Training+report.Validation+report.Test)
		require.Contains(t, notes, "Left out 2 pairs")
	}
	repeated := job.Settings{Task: "forecast", Source: task.Source{Input: only(waveFile(t, append(steps(0, 9), 4)), "w")}}
	require.ErrorContains(t, refused(t, repeated), "the time 2000-01-02 is repeated")
}

func TestMembersAreSeparateSeriesAndMonthsAreEvenSteps(t *testing.T) {
	dates := axis{name: "date"}
	for month := range 24 {
		dates.values = append(dates.values, float64((2000+month/12)*10000+(month%12+1)*100+1))
	}
	in := only(saveNetCDF(t, variable{"w", []axis{{"number", steps(0, 5), []string{"standard_name", "realization"}}, dates, lat, lon}, func(at map[string]float64) float64 {
		at["time"] = 6*float64(slices.Index(dates.values, at["date"])) + 31*at["number"]
		return wave(at)
	}}))
	model, report, _ := quickly(t, job.Settings{Epochs: 40, Source: task.Source{Input: in}})
	require.Equal(t, 5*23, report.Training+report.Validation+report.Test)
	require.Equal(t, dataset.Step{Months: 1}, report.Config.Traits.Step)
	require.Equal(t, 1, report.Config.Inputs[0].Channels)
	require.InEpsilon(t, 2*math.Sin(0.25)*math.Sqrt(4.0/15), report.Results[1].Metrics["rmse w"], 1e-9, "persistence")

	out := fieldsIn(t, predicted(t, model, in, 1), dataset.Options{})
	require.Equal(t, []int{24, 5}, out.Shape())
	require.Equal(t, []string{"2000-02-01", "2000-03-01", "2002-01-01"}, []string{out.Axes()[0].Label(0), out.Axes()[0].Label(1), out.Axes()[0].Label(23)})
}

// coordinatesIn returns a file's variables by their standard names.
func coordinatesIn(path string) map[string][]float64 {
	text, found := string(must(os.ReadFile(path))), map[string][]float64{}
	for _, v := range must(netcdf.Classic.Open(stored.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))})).Variables {
		values := make([]float64, v.Len())
		found[v.Text("standard_name")] = must(values, v.Read(values, 0))
	}
	return found
}

func TestForecastsAreStampedAndRollOut(t *testing.T) {
	model, _, _ := quickly(t, job.Settings{Epochs: 150, Source: task.Source{Input: only(waveFile(t, steps(0, 60)), "w"), Unroll: 3}})
	daily := only(waveFile(t, []float64{8, 0, 4}), "w")
	one := predicted(t, model, daily, 1)
	found := coordinatesIn(one)
	require.Equal(t, [][]float64{{54, 6, 30}, {48, 0, 24}, {6}}, [][]float64{found["time"], found["forecast_reference_time"], found["forecast_period"]})
	testkit.Close(t, valuesIn(t, waveFile(t, []float64{9, 1, 5}), dataset.Options{Variable: "w"}), valuesIn(t, one, dataset.Options{}), 0.02)

	three := predicted(t, model, daily, 3)
	found = coordinatesIn(three)
	require.Equal(t, [][]float64{{54, 60, 66, 6, 12, 18, 30, 36, 42}, {48, 0, 24}, {6, 12, 18}}, [][]float64{found["time"], found["forecast_reference_time"], found["forecast_period"]})
	twice := predicted(t, model, only(one), 1)
	require.Equal(t, []float64{60, 12, 36}, coordinatesIn(twice)["time"])
	testkit.Close(t, valuesIn(t, twice, dataset.Options{}), valuesIn(t, three, dataset.Options{Select: map[string]string{"lead": "12"}}), 1e-5)
}

// The loss of an unrolled step is the mean error of the rollout that PredictFile makes from the same weights.
func TestUnrolledTrainingIsTheRolloutOfPrediction(t *testing.T) {
	// The envelope would clear the degrees that the wave lacks, so this has all those of its band.
	full := saveNetCDF(t, variable{"w", []axis{times(steps(0, 12)), lat, lon}, func(at map[string]float64) float64 {
		return wave(at) + math.Cos(at["time"]/5)*math.Sin(at["lat"]*degree) + math.Sin(at["time"]/7)
	}})
	for name, path := range map[string]string{"w": full, "sea": waveFile(t, steps(0, 12))} {
		var loss float64
		s := job.Settings{
			Epochs:   1,
			Source:   task.Source{Input: only(path, name), Static: only("", "relief"), History: 2, Unroll: 3, Clock: true},
			Options:  models.Options{Dtype: "float64"},
			Training: job.Training{Rate: 1e-30},
		}
		s.BandLimit, s.Static.File = 3, waveFile(t, steps(0, 1))
		s.OnStep = func(p train.Progress) { loss = p.Loss }
		model, report, _ := quickly(t, s)
		require.Equal(t, 4, report.Training, "6 of the 10 examples, less the 2 whose later steps are held out")
		s.Input.Options.Select = map[string]string{"time": "..2000-01-02T18:00"}
		got, truth := valuesIn(t, predicted(t, model, s.Input, 3), dataset.Options{}), valuesIn(t, path, dataset.Options{Variable: name})
		require.True(t, math.IsNaN(got[50]), "the first start has no past")
		var square, area float64
		for lead := range 3 {
			for start := 1; start <= 4; start++ {
				for j, ring := range sphere.EquiangularPoles(7, 12).Rings() {
					for k := range 12 {
						if miss := got[(start*3+lead)*84+12*j+k] - truth[(start+lead+1)*84+12*j+k]; !math.IsNaN(miss) {
							square, area = square+ring.Weight*miss*miss, area+ring.Weight
						}
					}
				}
			}
		}
		scale := report.Results[0].Metrics["rmse "+name] / math.Sqrt(report.Results[0].Metrics["mse"])
		// The file's seven rings integrate the square of a field within the band nearly, and the valid points' own sum exactly.
		require.InEpsilon(t, loss, square/area/scale/scale, map[string]float64{"w": 1e-3, "sea": 1e-9}[name], name)
	}
}

func TestEvaluationMatchesTheWavesOwnErrors(t *testing.T) {
	// Four whole turns of the wave make the training mean zero.
	period := func(count int) task.Input {
		return only(saveNetCDF(t, variable{"w", []axis{times(steps(0, count)), lat, lon}, func(at map[string]float64) float64 {
			at["time"] *= math.Pi / 2
			return 3 + wave(at)
		}}))
	}
	model, report, _ := quickly(t, job.Settings{Epochs: 100, Source: task.Source{Input: period(45)}})
	require.Equal(t, 30, report.Training)
	e := must(model.Evaluate(t.Context(), allIn(period(60), 3)))
	e.Results = slices.DeleteFunc(e.Results, func(s score.Skill) bool {
		return !slices.Contains([]string{"static", "persistence", "climatology", "mean"}, s.Model)
	})
	require.Len(t, e.Results, 9)
	require.Contains(t, strings.Join(e.Notes, " "), "even any that training or validation used")
	size := math.Sqrt(4.0 / 15)
	for i, s := range e.Results {
		turn := float64(s.Lead) * math.Pi / 4
		require.Equal(t, []any{1 + i/3, 59 - i/3, fmt.Sprint(6+6*(i/3), " hours")}, []any{s.Lead, s.Forecasts, s.LeadTime})
		require.InDelta(t, 0, s.Bias, 0.01)
		switch s.Model {
		case "persistence":
			require.InEpsilon(t, 2*math.Sin(turn/2)*size, s.RMSE, 1e-9)
			require.InDelta(t, math.Cos(turn), *s.ACC, 0.01)
		case "climatology", "mean":
			require.InEpsilon(t, size, s.RMSE, 0.01)
			require.Nil(t, s.ACC)
		default:
			require.Less(t, s.RMSE, 0.1*size)
			require.Greater(t, *s.ACC, 0.99)
		}
	}
	model, _, _ = quickly(t, job.Settings{Source: task.Source{Input: only(waveFile(t, steps(0, 41)), "w")}})
	require.Equal(t, 6+9, must(model.Evaluate(t.Context(), unseenIn(only(waveFile(t, steps(0, 50)), "w"), 1))).Results[0].Forecasts)
	daily := only(waveFile(t, []float64{100, 104, 108}), "w")
	e = must(model.Evaluate(t.Context(), allIn(daily, 5)))
	last := e.Results[len(e.Results)-1]
	require.Equal(t, []any{"24 hours", "24 hours", 2}, []any{e.Results[0].LeadTime, last.LeadTime, last.Forecasts})
	_, err := model.Evaluate(t.Context(), allIn(daily, 3))
	require.ErrorContains(t, err, "no field that is up to 18 hours after another")
}

func TestTheClimatologyIsTheCalendarMonthsMeanAndTheClockTellsTheTime(t *testing.T) {
	months := axis{"time", steps(0, 120), []string{"units", "months since 2000-01-01"}}
	seasons := only(saveNetCDF(t, variable{"t", []axis{months, lat, lon}, func(at map[string]float64) float64 {
		return math.Sin(at["lat"]*degree) * math.Cos(at["time"]*math.Pi/6)
	}}))
	_, report, _ := quickly(t, job.Settings{Source: task.Source{Input: seasons}})
	require.Equal(t, "climatology", report.Results[3].Model)
	require.Less(t, report.Results[3].Metrics["rmse t"], 1e-7, "the terms are kept as float32")

	// The sun's height is in no input, so only the clock can give it.
	axes := []axis{times(steps(0, 60)), lat, lon}
	path := saveNetCDF(t, variable{"w", axes, wave}, variable{"sun", axes, func(at map[string]float64) float64 {
		return math.Cos(at["lat"]*degree) * math.Cos((at["lon"]+15*(at["time"]-12))*degree)
	}})
	for clock, check := range map[bool]func(require.TestingT, any, any, ...any){true: require.Less, false: require.Greater} {
		s := job.Settings{
			Task:     "regress",
			Model:    "static",
			Epochs:   60,
			Source:   task.Source{Input: only(path, "w"), Target: only("", "sun"), Clock: clock},
			Options:  models.Options{Width: 4, Depth: 1},
			Training: job.Training{Rate: 0.03},
		}
		check(t, validated(t, s)[0].Metrics["mse"], map[bool]float64{true: 0.01, false: 0.5}[clock])
	}
}

func TestAClockHasSeasonsOnlyIfTrainingHasThemAll(t *testing.T) {
	for months, seasonless := range map[int]bool{12: true, 30: false} {
		axes := []axis{{"time", steps(0, months), []string{"units", "months since 2000-01-01"}}, lat, lon}
		source := task.Source{Input: only(saveNetCDF(t, variable{"w", axes, wave})), Clock: true, Unroll: 1}
		examples := must(task.Open(task.Forecast{}, source))
		require.NoError(t, examples.Read(t.Context(), nil))
		var b task.Batch
		require.NoError(t, examples.Load(&b, []train.Sample{{Index: 1, Rand: rand.New(rand.NewPCG(1, 1))}}))
		size := examples.Layout().Band.Size()
		year, day := b.Inputs.Data[size:3*size], b.Inputs.Data[3*size:]
		require.Equal(t, seasonless, floats.Norm(year, 2) == 0, months)
		require.Positive(t, floats.Norm(day, 2))
		require.NoError(t, examples.Close())
	}
}

func TestAForecastOfAnomaliesStartsAsDampedPersistenceAtEachPoint(t *testing.T) {
	// An anomaly lasts in the north, and is gone after a step in the south.
	const count, memory = 300, 0.9
	north, south := testkit.Normal[float64](1, count), testkit.Normal[float64](2, count)
	for i := 1; i < count; i++ {
		north[i] += memory * north[i-1]
	}
	in := seriesOf(t, count, func(at map[string]float64) float64 {
		z, i := math.Sin(at["lat"]*degree), int(at["time"]/6)
		return north[i]*(1+z)*(1+z)*(1+z) + 2*south[i]*(1-z)*(1-z)*(1-z)
	})
	s := job.Settings{Epochs: 1, Source: task.Source{Input: in, Clock: true, Unroll: 1}, Training: job.Training{Rate: 1e-9}}
	_, report, _ := quickly(t, s)
	damped := slices.IndexFunc(report.Results, func(r job.Result) bool { return r.Model == "damped persistence" })
	require.InEpsilon(t, report.Results[damped].Metrics["rmse w"], report.Results[0].Metrics["rmse w"], 0.02)
}
