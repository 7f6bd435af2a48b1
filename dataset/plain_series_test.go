package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
)

func TestPlainSeriesAreReadAsTheyAreSaved(t *testing.T) {
	read := func(text, variable string) (string, error) {
		path := filepath.Join(t.TempDir(), "co2.csv")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		s, err := dataset.ReadPlainSeries(path, dataset.Options{Variable: variable})
		return fmt.Sprint(s.Units, s.Times.Dates, s.Values), err
	}
	for text, want := range map[string]string{
		"date,co2 (ppm)\n2000-02-01,370.5\n2000-01-01,369.25\n":                                     "ppm[2000-02-01 2000-01-01] [370.5 369.25]",
		"Mauna Loa\r\n\r\ntime;co2\r\n2000-01-01 06:00;369,25\r\n2000-01-02;NA\r\n2000-01-03;1\r\n": "[2000-01-01T06:00 2000-01-03] [369.25 1]",
		"# a comment on the year\nyear,co2,unc\n1999,368.54,0.12\n2000,369.71,0.12\n":               "[1999-07-02 2000-07-02] [368.54 369.71]",
		"date,n2o,co2\n36526,,369\n36527,,370\n":                                                    "[2000-01-01 2000-01-02] [369 370]",
		"year month co2\n2000 1 369.4\n2000 2 369.7\nSource: a survey\n":                            "[2000-01-01 2000-02-01] [369.4 369.7]",
	} {
		got, err := read(text, "co2")
		require.NoError(t, err, text)
		require.Equal(t, want, got)
	}
	for text, want := range map[string]string{
		"date,co2\n2000-01-01,\n2000-01-02,NA\n":         "no column of numbers",
		"time,co2\n36526,369\n36527,370\n":               `name the column "date"`,
		"date,lat,lon,co2\n2000-01-01,1,1,3\n":           "a latitude and a longitude",
		"a,b\n1,2\n":                                     "needs a header",
		"year,a,b\n2000,1,2\n":                           "choose a variable",
		"year,co2\n2000,369\n2001,-99.99\n2002,371.25\n": "the value -99.99",
	} {
		_, err := read(text, "")
		require.ErrorContains(t, err, want)
	}
}
