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

func TestUnitsHaveTheYearFirst(t *testing.T) {
	for _, c := range []struct {
		calendar, units string
		value           float64
		want            string
	}{
		{"proleptic_gregorian", "days since 1-01-01 00:00:00", 730119, "2000-01-01"},
		{"360_day", "days since 20-03-01", 0, "0020-03-01"},
		{"360_day", "days since 1-2-30", 1, "0001-03-01"},
		{"noleap", "days since 850-1", 31, "0850-02-01"},
		{"julian", "days since -4712-01-01 12:00", 2451545, "1999-12-19T12:00"},
		{"tai", "days since 2000-01-01", 0, "2000-01-01"},
		{"", "seconds since 1992-10-8 15:15:42.5 -6:00", 0, "1992-10-08T21:15:42.5"},
		{"", "hours since 1970-01-01 00:00:00 0:00", 1, "1970-01-01T01:00"},
		{"", "hours since 1970-01-01T06:00:00+0530", 0, "1970-01-01T00:30"},
		{"", "h @ 1970-01-01 00:00 UTC", 24, "1970-01-02"},
		{"", "days since 19700101", 1, "1970-01-02"},
		{"", "days since 19700101T1200", 1, "1970-01-02T12:00"},
		{"", "days since 15-JAN-1901 00:00:00", 1, "1901-01-16"},
		{"", "days since 1990", 1, "1990-01-02"},
		// The 27 leap seconds fell between 1972 and 2017, the last of them just before that year.
		{"utc", "seconds since 1972-01-01", 16437*86400 + 27, "2017-01-01"},
		{"utc", "seconds since 2017-01-01", -16437*86400 - 27, "1972-01-01"},
		{"utc", "seconds since 2016-12-31 23:59:58", 3, "2017-01-01"},
	} {
		calendar, err := Named(c.calendar)
		require.NoError(t, err)
		dates, err := calendar.Decode([]float64{c.value}, c.units)
		require.NoError(t, err)
		require.Equal(t, c.want, dates[0].String(), c.units)
	}
	for _, units := range []string{"days since 01-02-1900", "days since 2001-02-29", "days since 1 Jan 05", "days since launch"} {
		_, err := Standard.Decode([]float64{0}, units)
		require.ErrorContains(t, err, "do not end in a date", units)
	}
}

func TestDatesAreReadAsTheyAreWritten(t *testing.T) {
	for want, texts := range map[string][]string{
		"2000-01-10": {
			"2000-010", "2000-W02-1", "2000W02", "20000110", "2000/1/10", "10.1.00", "10JAN2000", "10-Jan-00",
			"Monday, January 10th, 2000", "2000-Jan-10", "2000-01-10 12:00 AM", "2000-01-10T01+01",
		},
		"2000-09-01":            {"Sept. 2000", "2000-09", "09/2000", "200009"},
		"2000-03-13T18:30":      {"3/13/2000 6:30 PM", "20000313T183000Z", "2000-073T18:30", "Mar 13, 2000, 13:30 GMT-0500"},
		"2000-03-13T18:30:01.5": {"2000-03-13T18:30:01,5", "2000-03-13_18:30:01.500 UTC"},
		"2000-02-30T06:00":      {"2000-02-30 06:00", "2000023006"},
		"0850-01-16":            {"850-01-16", "0850-01-16"},
	} {
		for _, text := range texts {
			dates, _, err := ParseAll([]string{text}, 0)
			require.NoError(t, err, text)
			require.Len(t, dates, 1, text)
			require.Equal(t, want, dates[0].String(), text)
		}
	}
	for _, texts := range [][]string{{"01/02/2000"}, {"20-03-13", "20-03-14"}} {
		_, _, err := ParseAll(texts, 0)
		require.ErrorIs(t, err, ErrAmbiguous)
	}
	for _, text := range []string{"2001-366", "2000-13", "2000-01-01 06:00 CET", "2001-W53"} {
		_, _, err := ParseAll([]string{"2000-01-01", text}, 0)
		require.ErrorContains(t, err, "is not a date like the others", text)
	}
}

func FuzzDates(f *testing.F) {
	f.Add("2000-02-30T12:00:00+01:00", "days since 1-1-1 0:0:0.0", "360_day", 59.5)
	f.Add("1 Feb 2000 3 pm", "months since 1990-01-15", "standard", -3.0)
	f.Add("01/02/2000", "day as %Y%m%d.%f", "noleap", 20000228.0)
	f.Fuzz(func(t *testing.T, text, units, name string, value float64) {
		if dates, c, err := ParseAll([]string{text}, 0); err == nil && dates != nil {
			require.True(t, c.Has(dates[0]), dates[0])
		}
		c, err := Named(name)
		if err != nil {
			return
		}
		decoded, _ := c.Decode([]float64{value}, units)
		for _, date := range append(decoded, c.FromDigits([]float64{value}, units)...) {
			require.True(t, c.Has(date), date)
		}
	})
}
