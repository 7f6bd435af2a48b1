package dataset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
)

// fieldsAt has the same field at each of some times.
func fieldsAt(t *testing.T, times ...string) *dataset.Fields {
	text := "time,lat,lon,t\n"
	for _, time := range times {
		text += rowsOf(mesh(steps(-60, 60, 3), steps(0, 90, 4)), time+",%g,%g,%g")
	}
	f := must(dataset.Open(saved(t, []byte(text)), dataset.Options{}))
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func TestAStepLaterFollowsTheCalendar(t *testing.T) {
	for want, times := range map[string][]string{
		"6 hours 2000-02-29":       {"2000-02-28T06:00", "2000-02-28T12:00", "2000-02-28T18:00"},
		"1 month 2000-09-15":       {"2000-06-15", "2000-07-15", "2000-08-15"},
		"1 month 2000-10-01":       {"2000-07-01", "2000-08-01", "2000-09-01"},
		"1 month 2000-03-31":       {"1999-12-31", "2000-01-31", "2000-02-29"},
		"1 month 2001-05-16T12:00": {"2001-01-16T12:00", "2001-02-15T00:00", "2001-03-16T12:00", "2001-04-16T00:00"},
		"12 months 2004-01-01":     {"2001-01-01", "2002-01-01", "2003-01-01"},
		"720 hours 2001-04-01":     {"2001-01-01", "2001-01-31", "2001-03-02"},
		"0.5 12":                   {"10", "10.5", "11", "11.5"},
	} {
		axis := fieldsAt(t, times...).Axes()[0]
		runs, step, err := axis.Runs()
		require.NoError(t, err)
		later, known := axis.Later(step, 1)
		assert.True(t, known && len(runs) == 1, want)
		assert.Equal(t, want, step.String()+" "+later.Label(later.Len-1))
	}
	runs, _, err := fieldsAt(t, "2000-01", "2000-02", "2000-04", "2000-05", "2000-06").Axes()[0].Runs()
	require.NoError(t, err)
	require.Equal(t, [][]int{{0, 1}, {2, 3, 4}}, runs)
}

func TestATableOfForecastsHasTheirTimes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.csv")
	m := must(fieldsAt(t, "2001-02", "2001-01").CreateResults(path, dataset.Results{
		Variables: []dataset.Variable{{Name: "t"}}, Forecast: dataset.Forecast{Step: dataset.Step{Months: 1}, Steps: 2, Along: "time"},
	}))
	for i := range 4 {
		require.NoError(t, m.WriteValues(0, i, slices.Repeat([]float64{float64(i)}, 12)))
	}
	lines := strings.Split(string(must(os.ReadFile(path))), "\n")
	require.Equal(t, []string{
		"time,lat,lon,t,forecast_reference_time,forecast_period (hours)",
		"2001-03-01,-60,0,1,2001-02-01,672", "2001-02-01,-60,0,0,2001-01-01,744", "2001-04-01,-60,0,3,2001-02-01,1416", "2001-03-01,-60,0,2,2001-01-01,1416",
	}, []string{lines[0], lines[1], lines[13], lines[25], lines[37]})
}

func TestLabelsAreJoinedHoweverTheirKeysAreWritten(t *testing.T) {
	f := fieldsAt(t, "2000-01-16T12:00", "2000-02-15T00:00", "2000-03-16T12:00")
	for _, text := range []string{
		"time,label\n2000-03-16 12:00,c\n2000-01-16 12:00,a\n2000-02-15 00:00,b\n",
		"Phases, by month\n\nkind;Date\nc;16.03.2000\nb;15.02.2000\na;16.01.2000\n",
		"year,month,phase\n2000,3,c\n1999,12,z\n2000,1,a\n2000,2,b\n",
		"date\tclass\n20000215\tb\n20000116\ta\n20000316\tc\n",
		"sample,label,p(a),time\n0,b,0.1,2000-02-15\n1,a,0.9,2000-01-16T12:00\n2,c,0,2000-03-16T12:00\n",
		"Phases of the year\nkind\na\nb\nc\n", "My phases\nlabel\na\nb\nc\n", "a\nb\nc",
	} {
		labels, _, err := f.Labels(saved(t, []byte(text)), "", 0)
		assert.NoError(t, err, text)
		assert.Equal(t, []string{"a", "b", "c"}, labels, text)
	}
	for want, text := range map[string]string{
		"no label for time 2000-02-15":            "date,label\n2000-01,a\n2000-03,c\n2000-04,b\n",
		`have the same date, but are "b" and "d"`: "date,label\n2000-01,a\n2000-02,b\n2000-02,d\n2000-03,c\n",
		"there are 2 labels for 3 samples":        "Phases\nof 2000\nlabel\na\nb\n",
	} {
		_, _, err := f.Labels(saved(t, []byte(text)), "", 0)
		assert.ErrorContains(t, err, want)
	}
}
