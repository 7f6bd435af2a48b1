package dataset_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// amongEasilyMisread works in a folder with the files of tools/peers/identity.py.
func amongEasilyMisread(t *testing.T, needsGRIB bool) {
	inArchive(t, "testdata/identity.zip")
	if needsGRIB {
		_, err := dataset.Variables([]string{"one_run.grib"}, dataset.Options{})
		skipWithoutLibrary(t, err)
	}
}

// opening takes files, then perhaps a variable, and then selections: "a.nc b.nc t time=2000".
func opening(words string) (*dataset.Fields, error) {
	var paths []string
	options := dataset.Options{Select: map[string]string{}}
	for word := range strings.FieldsSeq(words) {
		if key, value, selects := strings.Cut(word, "="); selects {
			options.Select[key] = value
		} else if strings.Contains(word, ".") {
			paths = append(paths, word)
		} else {
			options.Variable = word
		}
	}
	return dataset.OpenSeries(paths, options)
}

func opened(t *testing.T, words string) *dataset.Fields {
	f, err := opening(words)
	require.NoError(t, err, words)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

// numbersOf returns the one number of each field, to three decimals.
func numbersOf(f *dataset.Fields) (numbers []float64) {
	for i := range f.Len() {
		values, _, err := f.ReadMasked(nil, i, 1)
		numbers = append(numbers, math.Round(1000*must(values, err)[0])/1000)
	}
	return numbers
}

// validHoursOf returns the hour of January 2020 that each field is valid for.
func validHoursOf(t *testing.T, f *dataset.Fields) (hours []float64) {
	valid, dated := f.ValidTimes()
	require.True(t, dated, f)
	for i := range f.Len() {
		date := valid.Dates[valid.PlaceOf(i)]
		require.Equal(t, []int{2020, 1}, []int{date.Year, date.Month})
		hours = append(hours, float64(24*(date.Day-1)+date.Hour))
	}
	return hours
}

func rolesOf(f *dataset.Fields) (roles string) {
	for _, a := range f.Axes() {
		roles += fmt.Sprint(" ", a.Role, a.Len)
	}
	return strings.TrimSpace(roles)
}

// rewritten copies variables to a NetCDF file.
func rewritten(t *testing.T, all ...*dataset.Fields) string {
	path := filepath.Join(t.TempDir(), "copy.nc")
	w := must(dataset.CreateOn(path, sphere.Grid{}, all...))
	for v, f := range all {
		for i := range f.Len() {
			require.NoError(t, w.WriteValues(v, i, must(f.Read(nil, i, 1))))
		}
	}
	return path
}

func TestAMeanBelongsWhereItsBoundsLie(t *testing.T) {
	amongEasilyMisread(t, false)
	copied := rewritten(t, opened(t, "at_end_2001.nc at_end_2000.nc"))
	for _, files := range []string{"at_end.nc", "in_middle.nc", "at_end_2001.nc at_end_2000.nc", copied} {
		for wanted, months := range map[string][]float64{
			"2000-03": {3}, "2000": steps(1, 1, 12), "2000-12..2001-01": {12, 13}, "2001-03-01": {15}, "..2000-02-01": {1, 2},
		} {
			assert.Equal(t, months, numbersOf(opened(t, files+" time="+wanted)), "%s in %s", wanted, files)
		}
	}
	march := opened(t, copied+" time=2000-03").Axes()[0]
	require.Equal(t, [][2]float64{{59, 90}}, march.Bounds)
	require.Equal(t, []string{"2000-03", "2000-04-01", "2000-03-16T12:00"}, []string{march.Label(0), march.Dates[0].String(), march.Middle(0).String()})
	require.Contains(t, string(must(os.ReadFile(copied))), "lat_bnds")

	april, _ := opened(t, "in_middle.nc time=2000-03").Axes()[0].Later(dataset.Step{Months: 1}, 1)
	require.Equal(t, []any{[][2]float64{{90, 120}}, []float64{105}}, []any{april.Bounds, april.Values})

	labels, _, err := opened(t, "at_end.nc time=2000-01..2000-02").Labels(saved(t, []byte("date,label\n2000-01,a\n2000-02,b\n2000-03,c\n")), "", 0)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, labels)
}

func TestMeansPairHoweverTheyAreStamped(t *testing.T) {
	amongEasilyMisread(t, false)
	for _, own := range []string{"at_end.nc", "in_middle.nc", "at_start.nc"} {
		for _, other := range []string{"at_end.nc", "in_middle.nc", "at_start.nc"} {
			spring, all := opened(t, own+" time=2000-03..2000-05").Axes()[0], opened(t, other).Axes()[0]
			assert.Equal(t, []int{2, 3, 4}, must(spring.PlacesIn(all)), "%s in %s", own, other)
		}
	}
}

func TestTimesWithoutDatesAreNotTakenForSome(t *testing.T) {
	amongEasilyMisread(t, false)
	_, err := opening("martian.nc time=1990..2030")
	require.ErrorContains(t, err, `the calendar "mars" is not one of CF's`)
	require.Equal(t, []float64{1, 2}, numbersOf(opened(t, "martian.nc time=1990.0..2030.0")))
	_, err = opened(t, "at_start.nc").Axes()[0].PlacesIn(opened(t, "martian.nc").Axes()[0])
	require.ErrorContains(t, err, "no dates to pair by")
	_, _, err = fieldsAt(t, "Q1 2001", "Q2 2000").Axes()[0].Runs()
	require.ErrorContains(t, err, "write them as year-month-day")
	require.Equal(t, []string{"2000-01-01", "2000-01-02", "2000-01-10"}, labelsOf(fieldsAt(t, "2000-001", "2000-002", "2000-010").Axes()[0]))

	months := opened(t, rewritten(t, opened(t, "in_months.nc"))).Axes()[0]
	require.Equal(t, []string{"days since 0001-01-01", "0002-12-01"}, []string{months.Units, months.Label(23)})
}

// Each of these fields is the hour that it is valid for, plus a thousandth of its lead.
func TestForecastsGoByTheirValidTimes(t *testing.T) {
	amongEasilyMisread(t, true)
	for files, roles := range map[string]string{
		"day5.grib": "time20", "one_run.grib": "time8", "lagged.grib": "member4", "step_9.grib step_3.grib step_6.grib 2t": "time3",
		"runs.grib": "time3 lead3", "run_24.grib run_0.grib run_12.grib": "time3 lead3", "runs.grib short_run.grib": "other11",
		"cfgrib.nc": "time3 lead3", "weatherbench.nc": "time3 lead3", "cfgrib_one_run.nc": "time3", "cfgrib_one_lead.nc": "time3",
		"reanalysis.grib tp": "time24", "reanalysis.grib 2t": "time24",
	} {
		f := opened(t, files)
		assert.Equal(t, roles, rolesOf(f), files)
		for _, f := range []*dataset.Fields{f, opened(t, rewritten(t, f))} {
			hours := numbersOf(f)
			for i := range hours {
				hours[i] = math.Floor(hours[i])
			}
			assert.Equal(t, hours, validHoursOf(t, f), files)
		}
	}
	for _, box := range []string{"runs.grib", "run_24.grib run_0.grib run_12.grib", "cfgrib.nc", "weatherbench.nc"} {
		for selection, want := range map[string][]float64{
			"time=2020-01-02T00:00": {24, 24.012, 24.024}, "valid_time=2020-01-03": {48.024}, "lead=12": {12.012, 24.012, 36.012},
			"lead=1day time=2020-01-02": {24.024, 36.024}, "start=2020-01-01T12:00": {12, 24.012, 36.024},
		} {
			assert.Equal(t, want, numbersOf(opened(t, box+" "+selection)), "%s in %s", selection, box)
		}
		assert.Equal(t, "2020-01-01T12:00", opened(t, box+" lead=12").Axes()[0].Label(0), box)
	}
	byStart := opened(t, "reanalysis.grib tp")
	require.NoError(t, byStart.PadLeads())
	require.Equal(t, []any{"time2 lead12", steps(7, 1, 24)}, []any{rolesOf(byStart), validHoursOf(t, byStart)})
	require.Equal(t, []float64{120.12}, numbersOf(opened(t, "day5.grib time=2020-01-06")))
	require.Equal(t, []float64{2}, numbersOf(opened(t, "monthly.grib time=2020-02")))

	both := must(dataset.OpenVariables([]string{"reanalysis.grib"}, []string{"tp", "2t"}, dataset.Options{Select: map[string]string{"time": "2020-01-02"}}))
	copied := rewritten(t, both...)
	for _, f := range both {
		require.Equal(t, steps(24, 1, 7), numbersOf(f))
		require.Equal(t, "time", opened(t, copied+" "+f.Name()).Axes()[0].Name)
		require.NoError(t, f.Close())
	}
	require.Equal(t, "[2020-01-01T23:00 2020-01-02]", fmt.Sprint(opened(t, copied+" tp").Axes()[0].Intervals[0]))
}

// forecastOf writes, for each start, step and member, the hour that it is valid for.
func forecastOf(t *testing.T, f *dataset.Fields, name string, steps, members int) string {
	path := filepath.Join(t.TempDir(), name)
	w := must(f.CreateResults(path, dataset.Results{
		Variables: []dataset.Variable{{Name: f.Name(), Units: f.Units()}},
		Forecast:  dataset.Forecast{Step: dataset.Step{Seconds: 6 * 3600}, Steps: steps, Members: members},
	}))
	for forecast := range steps * members {
		for i, hour := range validHoursOf(t, f) {
			field := slices.Repeat([]float64{hour + float64(6*(forecast%steps+1))}, f.Grid().Size())
			require.NoError(t, w.WriteValues(0, forecast*f.Len()+i, field))
		}
	}
	return path
}

func TestForecastsAreStampedFromValidTimesAndReadBack(t *testing.T) {
	amongEasilyMisread(t, true)
	for files, roles := range map[string][2]string{
		"day5.grib": {"time20", "time20 member2 lead3"}, "one_run.grib": {"time8", "time8 member2 lead3"},
		"step_9.grib 2t": {"", "time3 member2"}, "era5.nc": {"time20 level1", "time20 member2 lead3"},
		"runs.grib": {"time3 lead3", "time3 member2 lead3 other3"}, "runs.grib short_run.grib": {"other11", "member2 lead3 other11"},
		"runs.grib lead=12": {"time3 other1", "time3 member2 lead3"}, "lagged.grib": {"member4", "member2 time3 member4"},
	} {
		from := opened(t, files)
		for i, size := range [][2]int{{1, 1}, {3, 2}} {
			f := opened(t, forecastOf(t, from, "out.nc", size[0], size[1]))
			assert.ElementsMatch(t, strings.Fields(roles[i]), strings.Fields(rolesOf(f)), files)
			assert.Equal(t, numbersOf(f), validHoursOf(t, f), files)
			assert.Regexp(t, `\(level\) 2 `, f.String(), files)
		}
	}
	require.Equal(t, "time20 member2 lead3", rolesOf(opened(t, forecastOf(t, opened(t, "era5.nc"), "out.nc", 3, 2))))

	table := fieldsAt(t, "2020-01-01T00:00", "2020-01-01T06:00", "2020-01-01T12:00")
	for steps, roles := range map[int]string{1: "time3", 2: "time3 lead2"} {
		f := opened(t, forecastOf(t, table, "out.csv", steps, 1))
		require.Equal(t, roles, rolesOf(f))
		require.Equal(t, numbersOf(f), validHoursOf(t, f))
	}
}

func TestAResultKeepsItsOwnLevel(t *testing.T) {
	amongEasilyMisread(t, true)
	path, other := filepath.Join(t.TempDir(), "out.nc"), opened(t, "one_run.grib")
	from := opened(t, "era5.nc time=2020-01-01")
	w := must(from.CreateResults(path, dataset.Results{Variables: []dataset.Variable{{Name: "a", Like: other}, {Name: "b", Level: "500"}, {Name: "c"}}}))
	for v := range 3 {
		require.NoError(t, w.WriteValues(v, 0, make([]float64, from.Grid().Size())))
	}
	require.Contains(t, opened(t, path+" a").String(), "heightAboveGround (level) 2 m")
	require.Contains(t, opened(t, path+" b").String(), "level 500")
	require.NotContains(t, opened(t, path+" c").String(), "level")
}
