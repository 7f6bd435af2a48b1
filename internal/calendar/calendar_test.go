package calendar

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTimesAreDecodedAsCftimeDoesAndComeBack(t *testing.T) {
	var cases []struct {
		Calendar Calendar
		Units    string
		Values   []float64
		Dates    [][Parts]int
	}
	raw, err := os.ReadFile("testdata/cftime.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(raw, &cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		dates, err := c.Calendar.Decode(c.Values, c.Units)
		require.NoError(t, err)
		for i, date := range dates {
			require.Equal(t, c.Dates[i], date.parts(), "%v %s in %s", c.Values[i], c.Units, c.Calendar)
		}
		again, err := c.Calendar.Decode(c.Calendar.Encode(dates))
		require.NoError(t, err)
		require.Equal(t, dates, again)
	}
}

func TestMonthsAreThoseOfTheCalendar(t *testing.T) {
	dates, err := NoLeap.Decode([]float64{1, 13.5}, "months since 1960-01-01")
	require.NoError(t, err)
	require.Equal(t, []Date{{Year: 1960, Month: 2, Day: 1}, {Year: 1961, Month: 2, Day: 15}}, dates)
}
