package job_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/score"
	"github.com/sphaera/sphaera/train/task"
)

func skillOf(result score.Result, model string, lead int) score.Skill {
	return result.Results[slices.IndexFunc(result.Results, func(s score.Skill) bool { return s.Model == model && s.Lead == lead })]
}

// Each step keeps 0.7 of an isotropic field and adds Gaussian noise, so the best forecast after k steps is known.
func TestAnEnsembleLearnsAKnownDistribution(t *testing.T) {
	testkit.TakesSeconds(t)
	const count, memory = 500, 0.7
	spectrum := []float64{1, 1, 0.5, 0.25}
	coeffs := must(sphere.RandomCoefficients[float64](1, count, band, spectrum))
	for i := band.Size(); i < len(coeffs); i++ {
		coeffs[i] += memory * coeffs[i-band.Size()]
	}
	var variance float64
	for l, power := range spectrum {
		variance += power * float64(2*l+1) / (4 * math.Pi)
	}
	// With a band limit of 3, the last degree is detail, whose noise is drawn apart from the model's.
	for _, bandLimit := range []int{4, 3} {
		in := only(saveFields(t, coeffs, band.Grid(), count))
		model, _, _ := quickly(t, job.Settings{Epochs: 25, Source: task.Source{Input: in, Ensemble: true, BandLimit: bandLimit}})
		result := must(model.Evaluate(t.Context(), unseenIn(in, 3)))
		for _, lead := range []int{1, 3} {
			deviation := math.Sqrt(variance * (1 - math.Pow(memory, 2*float64(lead))) / (1 - memory*memory))
			skill := skillOf(result, "static", lead)
			require.InEpsilon(t, deviation/math.SqrtPi, *skill.CRPS, 0.07, lead)
			require.InDelta(t, 1, *skill.SpreadError, 0.1, lead)
		}
	}
}

func TestAnEnsembleOfAChaoticFlowThatIsPartlySeenHasSkillAndSpread(t *testing.T) {
	testkit.TakesSeconds(t)
	in := seriesOf(t, 600, chaos(600))
	model, _, _ := quickly(t, job.Settings{Model: "gated", Epochs: 4, Source: task.Source{Input: in, Ensemble: true, History: 2, BandLimit: 3}})
	result := must(model.Evaluate(t.Context(), unseenIn(in, 6)))
	require.Less(t, *skillOf(result, "gated", 1).CRPS, 0.6**skillOf(result, "damped persistence", 1).CRPS)
	require.InDelta(t, 1, *skillOf(result, "gated", 6).SpreadError, 0.25)
	require.Positive(t, result.Summary[0].BeatsUntil)
}

func TestMembersRepeatWithTheirSeedInAnyFamily(t *testing.T) {
	path := waveFile(t, steps(0, 16))
	for name, variable := range map[string]string{"mha": "w", "local": "w", "gated": "sea"} {
		in := only(path, variable)
		model, _, _ := quickly(t, job.Settings{Model: name, Epochs: 1, Source: task.Source{Input: in, Ensemble: true, BandLimit: 3}})
		draw := func(in task.Input, members int, seed uint64) (*dataset.Fields, []float64) {
			output := filepath.Join(t.TempDir(), "out.nc")
			must(model.ForecastFile(t.Context(), task.Request{Input: in, Steps: 2, Members: members, Seed: seed}, output))
			one := dataset.Options{Select: map[string]string{"member": "1", "lead": "12"}, Fill: dataset.FillValue(0)}
			values := valuesIn(t, output, one)
			return fieldsIn(t, output, dataset.Options{}), values[len(values)-84:]
		}
		fields, want := draw(in, 3, 7)
		var axes []string
		for _, axis := range fields.Axes() {
			axes = append(axes, fmt.Sprint(axis.Name, axis.Len))
		}
		require.ElementsMatch(t, []string{"time16", "lead2", "member3"}, axes)
		require.Equal(t, "time16", axes[0])
		_, alone := draw(from(in, "2000-01-04T18:00"), 2, 7)
		testkit.Close(t, want, alone, 1e-5, name)
		_, other := draw(in, 3, 8)
		require.Greater(t, floats.Distance(want, other, 2), 1e-3, name)
	}
}

func TestForcingsAreGivenAndDiagnosticsArePredicted(t *testing.T) {
	testkit.TakesSeconds(t)
	const count = 120
	// Neither of these can be foreseen, and the next state is made of both.
	co2, heat := testkit.Normal[float64](1, count+2), testkit.Normal[float64](2, count+2)
	heating := func(at map[string]float64) float64 { return heat[int(at["time"]/6)] * math.Sin(at["lat"]*degree) }
	state := func(at map[string]float64) float64 { return co2[int(at["time"]/6)] + heating(at) }
	axes := []axis{times(steps(0, count)), lat, lon}
	in := only(saveNetCDF(t, variable{"w", axes, state}, variable{"flux", axes, func(at map[string]float64) float64 { return 50 - 10*state(at) }}), "w")
	table := "time,co2 (ppm)\n"
	for i, v := range co2 {
		table += fmt.Sprintf("2000-01-%02dT%02d:00,%v\n", 1+i/4, i%4*6, 400+v)
	}
	fields := saveNetCDF(t, variable{"heat", []axis{times(steps(0, count+2)), lat, lon}, heating})
	forcing := task.Input{File: fields, More: []string{saveText(t, table)}, Variables: []string{"heat", "co2"}}

	model, report, _ := quickly(t, job.Settings{Epochs: 100, Source: task.Source{Input: in, Forcing: forcing, Diagnostics: []string{"flux"}, BandLimit: 3}})
	require.Equal(t, []int{1, 2}, []int{len(report.Config.Inputs), len(report.Config.Outputs)})
	require.Less(t, report.Results[0].Metrics["mse"], 0.02)
	forcing.Variables = nil
	result := must(model.Evaluate(t.Context(), task.Evaluation{Request: task.Request{Input: in, Forcing: forcing, Steps: 2}}))
	last := result.Results[slices.IndexFunc(result.Results, func(s score.Skill) bool { return s.Variable == "flux" && s.Lead == 2 })]
	require.Less(t, last.RMSE, 2.0)

	output, latest := filepath.Join(t.TempDir(), "out.nc"), from(in, "2000-01-30T18:00")
	must(model.ForecastFile(t.Context(), task.Request{Input: latest, Forcing: forcing, Steps: 2}, output))
	equator := valuesIn(t, output, dataset.Options{Variable: "flux"})[84+40]
	require.InDelta(t, 50-10*co2[count+1], equator, 2)
	_, err := model.ForecastFile(t.Context(), task.Request{Input: latest, Forcing: forcing, Steps: 3}, output)
	require.ErrorIs(t, err, task.ErrNoForcing)
	require.ErrorIs(t, predictionError(t, model, in), task.ErrInForcing)

	leaking := task.Source{Input: in, Forcing: only("", "w")}
	require.ErrorContains(t, refused(t, job.Settings{Task: "forecast", Source: leaking}), "its own answer")
}

func TestAFaultyForcingIsRefusedWithOneCause(t *testing.T) {
	in := seriesOf(t, 12, wave)
	for table, want := range map[string]string{
		"date,co2\n2000-01-01,\n2000-01-02,\n":                                                       `the column "co2" is empty`,
		"date,co2,n2o\n2000-01-01,,1\n2000-01-02,,2\n":                                               `the column "co2" is empty`,
		"date,n2o\n2000-01-01,1\n2000-01-02,2\n":                                                     `no single variable "co2"`,
		"time,co2\n36526,1\n36527,2\n":                                                               "a spreadsheet's numbers of days",
		"date,lat,lon,co2\n2000-01-01,1,1,3\n2000-01-01,1,2,3\n2000-01-01,2,1,3\n2000-01-01,2,2,3\n": "regional",
	} {
		source := task.Source{Input: in, Forcing: only(saveText(t, table), "co2")}
		err := refused(t, job.Settings{Task: "forecast", Source: source})
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "NetCDF")
	}
}

func TestARunGoesOnFromAnotherAndKnowsWhatThatHasSeen(t *testing.T) {
	whole := seriesOf(t, 80, chaos(80))
	parent := job.Settings{Task: "forecast", Model: "static", Folder: t.TempDir(), Epochs: 20, Options: models.Options{Width: 4, Depth: 1}}
	parent.Source = task.Source{Input: whole, History: 2, Clock: true, BandLimit: 3}
	first := must(job.Train(t.Context(), parent))

	child := job.Settings{Task: "forecast", From: parent.Folder, Folder: t.TempDir(), Epochs: 1, Training: job.Training{Rate: 1e-9}}
	child.Source = task.Source{Input: whole, Unroll: 2}
	second := must(job.Train(t.Context(), child))
	require.InEpsilon(t, first.Results[0].Metrics["rmse w"], second.Results[0].Metrics["rmse w"], 1e-5)

	// The parent used the fields up to 17 January at 18:00, and the child now uses only those from the 13th on.
	child.Overwrite, child.Input, child.SplitAt = true, from(whole, "2000-01-13.."), []string{"2000-01-16", "2000-01-17"}
	third := must(job.Train(t.Context(), child))
	require.Equal(t, []int{4, first.Test}, []int{third.Validation, third.Test})
	require.Equal(t, first.Test, must(must(job.Load(child.Folder)).Evaluate(t.Context(), unseenIn(whole, 1))).Results[0].Forecasts)

	child.Input, child.SplitAt = from(whole, "..2000-01-10"), nil
	require.ErrorContains(t, refused(t, child), "has seen every field of the test")
	child.Input, child.Width = whole, 8
	require.ErrorContains(t, refused(t, child), "leave out the model's settings")
	child.Width, child.Folder = 0, parent.Folder
	_, err := job.Train(t.Context(), child)
	require.ErrorContains(t, err, "is the input")
}

func TestAVariableWithoutWeightIsNotLearnt(t *testing.T) {
	axes := []axis{times(steps(0, 60)), lat, lon}
	back := func(at map[string]float64) float64 {
		return math.Sin(at["lat"]*degree) * math.Cos(at["time"]*math.Pi/6)
	}
	in := only(saveNetCDF(t, variable{"w", axes, wave}, variable{"flip", axes, back}), "w", "flip")
	errorWith := func(weights map[string]float64) float64 {
		_, report, _ := quickly(t, job.Settings{Epochs: 60, Source: task.Source{Input: in, Weights: weights, Unroll: 1}})
		return report.Results[0].Metrics["rmse flip"]
	}
	require.Greater(t, errorWith(map[string]float64{"flip": 0}), 10*errorWith(nil))
	require.ErrorContains(t, refused(t, job.Settings{Task: "forecast", Source: task.Source{Input: in, Weights: map[string]float64{"u": 2}}}), `"u" has a weight`)
}

func TestAFinerTargetIsLearntScoredAndWrittenOnItsOwnGrid(t *testing.T) {
	weather := drifting(1)
	field := func(at map[string]float64) float64 {
		return weather(at) + math.Pow(math.Cos(at["lat"]*degree), 9)*math.Cos(9*at["lon"]*degree)
	}
	fineLat, fineLon := axis{"lat", floats.Span(make([]float64, 18), -85, 85), lat.attributes}, axis{"lon", floats.Span(make([]float64, 36), 5, 355), lon.attributes}
	coarse, fine := labelled(t, "w", "", field), labelled(t, "w", "", field, fineLat, fineLon)
	model, report, _ := quickly(t, job.Settings{Task: "regress", Epochs: 30, Source: task.Source{Input: coarse, Target: fine, BandLimit: 6}})
	own, interpolation := report.Results[0], report.Results[len(report.Results)-1]
	require.Equal(t, "interpolation", interpolation.Model)
	require.Less(t, own.Metrics["rmse w"], 0.2*interpolation.Metrics["rmse w"])

	output := predicted(t, model, coarse, 1)
	written, truth := fieldsIn(t, output, dataset.Options{}), fieldsIn(t, fine.File, dataset.Options{})
	require.Equal(t, fmt.Sprint(truth.Grid(), fmt.Sprint(truth.Orientation())), fmt.Sprint(written.Grid(), fmt.Sprint(written.Orientation())))
	got, want, square := valuesIn(t, output, dataset.Options{}), valuesIn(t, fine.File, dataset.Options{}), 0.0
	for i := (60 - report.Test) * truth.Grid().Size(); i < len(want); i++ {
		square += truth.Grid().Rings()[i/36%18].Weight * (got[i] - want[i]) * (got[i] - want[i]) / (4 * math.Pi * float64(report.Test))
	}
	require.InEpsilon(t, math.Sqrt(square), own.Metrics["rmse w"], 0.01)
	require.ErrorContains(t, predictionError(t, model, fine), "refines only the very points")

	for want, target := range map[string]task.Input{"gated": fine, models.Default().Describe().Name: coarse} {
		examples := must(task.Open(task.Regress{}, task.Source{Input: coarse, Target: target}))
		require.Equal(t, want, must(job.Settings{}.Config(examples)).Model)
		require.NoError(t, examples.Close())
	}
}
