package problem

import (
	"archive/zip"
	"errors"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/system/library"
)

// amongForecasts works in a folder with the files of tools/peers/identity.py, and returns what opens those.
func amongForecasts(t *testing.T) func(arrange arranger, path string, variables ...string) *Series {
	archive, err := zip.OpenReader("../../../dataset/testdata/identity.zip")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, errors.Join(os.CopyFS(".", archive), archive.Close()))
	return func(arrange arranger, path string, variables ...string) *Series {
		s, err := openSeries(Input{File: path, Variables: variables}, func(string, ...any) {}, arrange)
		if errors.Is(err, library.ErrMissing) && os.Getenv("CI") == "" {
			t.Skip(err)
		}
		require.NoError(t, err, path)
		t.Cleanup(func() { require.NoError(t, s.close()) })
		return s
	}
}

// numberOf returns the whole part of a sample's first value, which in these files is its valid hour or its month.
func numberOf(t *testing.T, s *Series, sample int) float64 {
	values, err := s.parts[0].fields.Read(nil, s.parts[0].samples[sample], 1)
	require.NoError(t, err)
	return math.Floor(values[0] + 1e-4)
}

func TestSamplesPairByTheirValidTimesAndIntervals(t *testing.T) {
	open := amongForecasts(t)
	for files, pairs := range map[[2]string]int{
		{"day5.grib", "analyses.grib"}: 15, {"one_run.grib", "analyses.grib"}: 2, {"runs.grib", "analyses.grib"}: 5,
		{"weatherbench.nc", "one_run.grib"}: 8, {"cfgrib.nc", "runs.grib"}: 9, {"lagged.grib", "analyses.grib"}: 4,
		{"at_end.nc", "at_start.nc"}: 24, {"at_start.nc", "in_middle.nc"}: 24, {"in_middle.nc", "at_end_2001.nc"}: 12,
	} {
		input, target := open(byCoordinates, files[0]), open(byCoordinates, files[1])
		examples, err := input.With(target)
		require.NoError(t, err, files)
		require.Len(t, examples, pairs, files)
		for _, e := range examples {
			require.Equal(t, numberOf(t, input, e.Inputs[0]), numberOf(t, target, e.Targets[0]), files)
		}
	}
	_, err := open(byCoordinates, "martian.nc").With(open(byCoordinates, "at_start.nc"))
	require.ErrorContains(t, err, "no dates to pair by")

	sequences, step, err := open(byCoordinates, "reanalysis.grib", "2t", "tp").Sequences()
	require.NoError(t, err)
	require.Equal(t, []any{1, 24, "1 hour"}, []any{len(sequences), len(sequences[0]), step.String()})
}

func TestTheLevelsThatFormat2RecordedStillMatch(t *testing.T) {
	open := amongForecasts(t)
	leads := []string{"1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12"}
	for _, c := range []struct {
		path, variable string
		levels         []string
		samples        int
	}{
		{"level_150.grib", "t", []string{"1"}, 12}, {"soil.grib", "t", []string{"0", "0.1"}, 1},
		{"ragged.grib", "t", []string{"500", "850"}, 12}, {"runs.grib", "2t", []string{"0", "12", "24"}, 3},
		{"reanalysis.grib", "tp", leads, 2},
	} {
		l := Layout{Inputs: []Variable{{Name: c.variable, Channels: len(c.levels)}}}
		l.InputLevels = [][]string{c.levels}
		require.Equal(t, c.samples, open(asTrained(l, Origin{}), c.path, c.variable).Len(), c.path)
	}
}

func TestARunOfFormat2GoesOnAlongStartsAndLeads(t *testing.T) {
	open := amongForecasts(t)
	start, _ := open(asInFormat2, "day5.grib").Date(0)
	require.Equal(t, "2020-01-01", start.String())
	_, dated := open(asInFormat2, "one_run.grib").Date(0)
	require.False(t, dated)
	require.Equal(t, [][]string{{"0", "12", "24"}}, open(asInFormat2, "runs.grib").levels())
	require.Equal(t, [][]string{{"1"}}, open(asInFormat2, "level_150.grib").levels())
}

func TestAMonthlyMeanHasTheSeasonOfItsBounds(t *testing.T) {
	open := amongForecasts(t)
	for _, path := range []string{"at_end.nc", "at_start.nc", "in_middle.nc"} {
		s := open(byCoordinates, path)
		for sample := range s.Len() {
			date, _ := s.Date(sample)
			require.Equal(t, [2]int{2000 + sample/12, 1 + sample%12}, [2]int{date.Year, date.Month}, path)
		}
	}
	stamp, _ := open(asInFormat2, "at_end.nc").Date(0)
	require.Equal(t, 2, stamp.Month)
}
