package main

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/score"
)

// A scoredFile has one variable, whose value is a function of the coordinates and the point.
type scoredFile struct {
	variable dataset.Variable
	grid     sphere.Grid
	axes     []dataset.Axis
	value    func(at map[string]float64, point int) float64
}

func (f scoredFile) write(t *testing.T, path string) {
	t.Helper()
	w, err := dataset.CreateVariables(path, f.grid, f.axes, f.variable)
	require.NoError(t, err)
	defer w.Close()
	count := 1
	for _, axis := range f.axes {
		count *= axis.Len
	}
	for index := range count {
		at, stride := map[string]float64{}, count
		for _, axis := range f.axes {
			stride /= axis.Len
			at[axis.Name] = axis.Values[index/stride%axis.Len]
		}
		field := make([]float64, f.grid.Size())
		for point := range field {
			field[point] = f.value(at, point)
		}
		require.NoError(t, w.Write(index, field))
	}
}

func evenAxis(name string, role dataset.Role, units string, first, step float64, count int) dataset.Axis {
	axis := dataset.Axis{Name: name, Role: role, Units: units, Len: count}
	for i := range count {
		axis.Values = append(axis.Values, first+step*float64(i))
	}
	return axis
}

func hoursAxis(first, step float64, count int) dataset.Axis {
	return evenAxis("time", dataset.Time, "hours since 2000-01-01", first, step, count)
}

// scoredFiles are a truth of 30 days, which is white noise about a daily cycle, and forecasts that are 1 too high for
// each day of their lead.
func scoredFiles(t *testing.T) (truth, forecasts scoredFile) {
	t.Chdir(t.TempDir())
	noise := testkit.Normal[float64](1, 200*32)
	at := func(hours float64, point int) float64 {
		return noise[int(hours)/6*32+point] + 5*math.Cos(2*math.Pi*hours/24)
	}
	truth = scoredFile{dataset.Variable{Name: "t", Units: "K"}, sphere.Gauss(4, 8), []dataset.Axis{hoursAxis(0, 6, 120)},
		func(c map[string]float64, point int) float64 { return at(c["time"], point) }}
	forecasts = truth
	forecasts.axes = []dataset.Axis{evenAxis("lead", dataset.Lead, "hours", 0, 12, 4), hoursAxis(480, 6, 38)}
	forecasts.value = func(c map[string]float64, point int) float64 {
		return at(c["time"]+c["lead"], point) + c["lead"]/24 + c["number"]
	}
	truth.write(t, "truth.nc")
	forecasts.write(t, "forecasts.nc")
	return truth, forecasts
}

// scoresOf returns the rows by their model and lead.
func scoresOf(t *testing.T, args string) (rows map[string]score.Skill, result score.Result) {
	t.Helper()
	out, _ := succeed(t, "score --json "+args)
	require.NoError(t, json.Unmarshal([]byte(out), &result))
	rows = map[string]score.Skill{}
	for _, row := range result.Results {
		rows[row.Model+" "+row.LeadTime] = row
	}
	return rows, result
}

func TestScorePairsByValidTime(t *testing.T) {
	truth, forecasts := scoredFiles(t)
	rows, result := scoresOf(t, "forecasts.nc --truth truth.nc")
	require.Len(t, rows, 3*6)
	last := rows["forecast 36 hours"]
	require.InDelta(t, 1.5, last.Bias, 1e-12)
	require.InDelta(t, 1.5, last.RMSE, 1e-12)
	require.Equal(t, []int{3, 34}, []int{last.Lead, last.Forecasts})
	require.InDelta(t, 1, rows["climatology 12 hours"].RMSE, 0.06)
	require.InDelta(t, 0, *rows["persistence 24 hours"].ACC, 0.1)
	require.Equal(t, 1, result.Summary[0].BeatsUntil)
	require.Contains(t, strings.Join(result.Notes, " "), "80 times from 2000-01-01 to 2000-01-20")

	// The truth may be in several files, and the members on any axis.
	truth.axes = []dataset.Axis{hoursAxis(0, 6, 50)}
	truth.write(t, "early.nc")
	truth.axes = []dataset.Axis{hoursAxis(300, 6, 70)}
	truth.write(t, "late.nc")
	forecasts.variable = dataset.Variable{Name: "air", Units: "kelvin"}
	forecasts.axes = []dataset.Axis{forecasts.axes[1], evenAxis("number", dataset.Member, "", -1, 1, 3), forecasts.axes[0]}
	forecasts.write(t, "members.nc")
	members, _ := scoresOf(t, "members.nc --truth late.nc early.nc --var air=t --region -90..0")
	require.InDelta(t, 1.5, members["forecast 36 hours"].RMSE, 1e-12)
	require.InDelta(t, 1, *members["forecast 36 hours"].Spread, 1e-12)
	require.InDelta(t, 1.5-2.0/3, *members["forecast 36 hours"].CRPS, 1e-12)

	for _, selection := range []string{"time=2000-01-22T06:00", "lead=36"} {
		one, _ := scoresOf(t, "forecasts.nc --truth=truth.nc --select "+selection)
		require.InDelta(t, 1.5, one["forecast 36 hours"].RMSE, 1e-12)
	}

	// An axis that is named so has the valid times.
	forecasts.axes[0].Name = "valid_time"
	forecasts.value = func(c map[string]float64, point int) float64 {
		return truth.value(map[string]float64{"time": c["valid_time"]}, point) + c["lead"]/24
	}
	forecasts.write(t, "valid.nc")
	rows, _ = scoresOf(t, "valid.nc --truth truth.nc --var air=t")
	require.InDelta(t, 1.5, rows["forecast 36 hours"].RMSE, 1e-12)
}

func TestScoreCountsMonths(t *testing.T) {
	truth, forecasts := scoredFiles(t)
	truth.axes = []dataset.Axis{evenAxis("time", dataset.Time, "months since 2000-01-15", 0, 1, 80)}
	truth.value = func(c map[string]float64, _ int) float64 { return math.Mod(c["time"], 12) }
	truth.write(t, "truth.nc")
	forecasts.axes = []dataset.Axis{
		evenAxis("time", dataset.Time, "months since 2000-01-15", 60, 1, 12), evenAxis("lead", dataset.Lead, "months", 2, 2, 3),
	}
	forecasts.value = func(c map[string]float64, _ int) float64 { return math.Mod(c["time"]+c["lead"], 12) + c["lead"] }
	forecasts.write(t, "forecasts.nc")
	rows, _ := scoresOf(t, "forecasts.nc --truth truth.nc")
	require.InDelta(t, 6, rows["forecast 6 months"].RMSE, 1e-12)
	require.InDelta(t, 0, rows["climatology 6 months"].RMSE, 1e-5)
}

func TestScoreFitsNothingToWhatItScores(t *testing.T) {
	truth, _ := scoredFiles(t)
	usual := truth.value
	truth.value = func(c map[string]float64, point int) float64 { return usual(c, point) + 100*math.Floor(c["time"]/480) }
	truth.write(t, "jump.nc")
	rows, _ := scoresOf(t, "forecasts.nc --truth jump.nc")
	require.InDelta(t, -100, rows["climatology 12 hours"].Bias, 0.2)

	rows, result := scoresOf(t, "forecasts.nc --truth truth.nc --truth-select time=2000-01-20..")
	require.Len(t, rows, 3*2)
	require.Nil(t, rows["forecast 12 hours"].ACC)
	require.Contains(t, strings.Join(result.Notes, " "), "linear model are left out")
}

func TestScoreTakesEveryFormOfClimatology(t *testing.T) {
	truth, _ := scoredFiles(t)
	cycle := func(c map[string]float64, _ int) float64 { return 5 * math.Cos(2*math.Pi*(c["hour"]+c["time"])/24) }
	days, hours := evenAxis("dayofyear", dataset.Other, "", 1, 1, 366), evenAxis("hour", dataset.Other, "", 0, 6, 4)
	byMonth := func(name string, first float64) func(map[string]float64, int) float64 {
		return func(c map[string]float64, _ int) float64 { return 2 + c[name] - first }
	}
	for name, c := range map[string]struct {
		axes       []dataset.Axis
		value      func(map[string]float64, int) float64
		rmse, bias float64
	}{
		"by hour": {[]dataset.Axis{hours, days}, cycle, 1, 0},
		"series":  {[]dataset.Axis{hoursAxis(-2400, 6, 100)}, cycle, 1, 0},
		// The times that are scored are on average in day 26.2 of the year.
		"by day":       {[]dataset.Axis{days}, func(c map[string]float64, _ int) float64 { return c["dayofyear"] - 26 }, 4.6, -0.1},
		"months":       {[]dataset.Axis{evenAxis("month", dataset.Other, "", 1, 1, 12)}, byMonth("month", 1), 4.2, 2},
		"dated months": {[]dataset.Axis{hoursAxis(360, 730, 12)}, byMonth("time", 360), 4.2, 2},
		"one field":    {nil, byMonth("", 0), 4.2, 2},
	} {
		scoredFile{truth.variable, truth.grid, c.axes, c.value}.write(t, "normals.nc")
		rows, _ := scoresOf(t, "forecasts.nc --truth truth.nc --climatology normals.nc")
		require.InDelta(t, c.rmse, rows["climatology 24 hours"].RMSE, 0.1, name)
		require.InDelta(t, c.bias, rows["climatology 24 hours"].Bias, 0.15, name)
	}
}

func TestScoreFindsLevelsByValue(t *testing.T) {
	truth, forecasts := scoredFiles(t)
	withLevels := func(f scoredFile, axis dataset.Axis, perHectopascal float64) scoredFile {
		flat := f.value
		f.axes = append(f.axes, axis)
		f.value = func(c map[string]float64, point int) float64 { return flat(c, point) + c["level"]/perHectopascal }
		return f
	}
	withLevels(truth, evenAxis("level", dataset.Level, "Pa", 90000, -20000, 3), 100).write(t, "truth.nc")
	withLevels(forecasts, evenAxis("level", dataset.Level, "hPa", 500, 200, 2), 1).write(t, "forecasts.nc")
	rows, _ := scoresOf(t, "forecasts.nc --truth truth.nc")
	require.Equal(t, "700", rows["forecast 24 hours"].Level)
	require.InDelta(t, 1, rows["forecast 24 hours"].RMSE, 1e-9)
}

func TestScoreCountsStartsThatFail(t *testing.T) {
	_, forecasts := scoredFiles(t)
	sound := forecasts.value
	forecasts.value = func(c map[string]float64, point int) float64 {
		if c["time"] == 480 || c["time"] == 600 && c["lead"] >= 24 {
			return math.NaN()
		}
		return sound(c, point)
	}
	forecasts.write(t, "forecasts.nc")
	rows, result := scoresOf(t, "forecasts.nc --truth truth.nc")
	require.Equal(t, []score.Loss{{Lead: 2, LeadTime: "24 hours", Starts: 1}}, result.Lost)
	require.Equal(t, 34, rows["persistence 24 hours"].Forecasts)
}

func TestScoreRefusesWhatDoesNotMatch(t *testing.T) {
	truth, _ := scoredFiles(t)
	for message, spoil := range map[string]func(*scoredFile){
		"is in degC":                    func(f *scoredFile) { f.variable.Units = "degC" },
		"FORECAST=TRUTH":                func(f *scoredFile) { f.variable.Name = "other" },
		"--grid gauss --nlat 2":         func(f *scoredFile) { f.grid = sphere.Gauss(2, 8) },
		"no forecast is for a time":     func(f *scoredFile) { f.axes = []dataset.Axis{hoursAxis(0, 6, 9)} },
		"choose one with --truth-selec": func(f *scoredFile) { f.axes = append(f.axes, evenAxis("number", dataset.Member, "", 0, 1, 2)) },
	} {
		other := truth
		spoil(&other)
		other.write(t, "other.nc")
		status, _, log := invoke(t.Context(), "score forecasts.nc --truth other.nc")
		require.Equal(t, failed, status)
		require.Contains(t, log, message)
	}
	_, _, log := invoke(t.Context(), "score truth.nc --truth truth.nc")
	require.Contains(t, log, "does not say when its forecasts start")
}

func TestScoreWritesItsFilesOnce(t *testing.T) {
	scoredFiles(t)
	const command = "score forecasts.nc --truth truth.nc --select lead=12 --out judged"
	out, _ := succeed(t, command)
	require.Contains(t, out, "forecast beats the best baseline up to 12 hours")
	page, err := os.ReadFile("judged/evaluation.html")
	require.NoError(t, err)
	require.Contains(t, string(page), "sphaera "+command)
	_, _, log := invoke(t.Context(), command)
	require.Contains(t, log, "--overwrite")
}
