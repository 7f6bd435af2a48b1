package table

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const monthly = "# Carbon dioxide\nyear,month,ppm\n2000,1,369.5\n2000,2,369.75\n"

func TestASeriesIsFoundUnderItsTitle(t *testing.T) {
	spreadsheet := "\ufeff" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(monthly)
	for _, text := range []string{monthly, spreadsheet} {
		columns, err := ParseSeries(strings.NewReader(text))
		require.NoError(t, err)
		last := columns[len(columns)-1]
		require.Equal(t, "ppm", last.Name)
		require.Equal(t, []float64{369.5, 369.75}, last.Values)
	}
}

func FuzzTables(f *testing.F) {
	f.Add(monthly)
	f.Add("lat;lon;t\n10°N;20°E;1.234,5\n\"-10\";20;n/a\n")
	f.Add("\xff\xfet\x00i\x00m\x00e\x00\t\x00x\x00\n\x001\x00\t\x002\x00")
	f.Fuzz(func(t *testing.T, text string) {
		columns, _ := ParseSeries(strings.NewReader(text))
		for _, column := range columns {
			require.LessOrEqual(t, len(column.Values), len(text))
		}
		_, _ = Parse(strings.NewReader(text), int64(len(text)))
	})
}
