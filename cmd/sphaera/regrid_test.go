package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// writeWeather writes a table on the grid of 10° without its poles.
func writeWeather(t *testing.T) {
	var text strings.Builder
	text.WriteString("lat,lon,t,rain,cover,sst,u,v\n")
	for degreesNorth := -80.0; degreesNorth <= 80; degreesNorth += 10 {
		for degreesEast := -175.0; degreesEast < 180; degreesEast += 10 {
			lat, lon := degreesNorth*math.Pi/180, degreesEast*math.Pi/180
			wave := math.Cos(lat) * math.Sin(lon)
			sst := 1 + 0*math.Sqrt(lat+0.1) // missing in the south
			fmt.Fprintf(&text, "%v,%v,%v,%v,%v,%v,%v,%v\n", degreesNorth, degreesEast,
				280+math.Cos(16*lat), max(wave, 0), math.Round(wave+1), sst, math.Sin(lat)*math.Cos(lon), -math.Sin(lon))
		}
	}
	require.NoError(t, os.WriteFile("weather.csv", []byte(text.String()), 0o600))
}

func eachValueOf(t *testing.T, path, variable string, visit func(value, lat, lon float64)) {
	f, err := dataset.Open(path, dataset.Options{Variable: variable})
	require.NoError(t, err)
	values, _, err := f.ReadMasked(nil, 0, 1)
	require.NoError(t, err)
	require.NoError(t, f.Close())
	for _, ring := range f.Grid().Rings() {
		for k, value := range values[ring.Start:][:ring.Points] {
			visit(value, math.Pi/2-ring.Colatitude, ring.Longitude+2*math.Pi*float64(k)/float64(ring.Points))
		}
	}
}

func TestRegridChoosesEachMethodAndSaysSo(t *testing.T) {
	inFolder(t)
	writeWeather(t)
	_, log := succeed(t, "regrid weather.csv --grid equiangular-poles --nlat 25 -o out.nc")
	require.Contains(t, log, sphere.EquiangularInterior(17, 36).String())
	for _, said := range []string{
		`"t".*\n.*spectral method`, `"rain".*\n.*conservative method`, `"cover".*\n.*dominant method`,
		`"sst".*\n.*conservative method`, `"v".*\n.*one vector, by the spectral method`,
	} {
		require.Regexp(t, said, log)
	}
	for variable, check := range map[string]func(value, lat, lon float64){
		"t":     func(value, lat, _ float64) { require.InDelta(t, 280+math.Cos(16*lat), value, 1e-10) },
		"rain":  func(value, _, _ float64) { require.GreaterOrEqual(t, value, 0.0) },
		"cover": func(value, _, _ float64) { require.Contains(t, []float64{0, 1, 2}, value) },
		"sst": func(value, lat, _ float64) {
			require.True(t, lat < -0.1 && math.IsNaN(value) || lat > -0.1 && value == 1)
		},
		"v": func(value, _, lon float64) { require.InDelta(t, -math.Sin(lon), value, 1e-13) },
	} {
		eachValueOf(t, "out.nc", variable, check)
	}

	// A sixth of each cell at 7.5°S is valid.
	succeed(t, "regrid weather.csv --var sst --grid equiangular-poles --nlat 25 --min-valid 0 -o wider.nc")
	eachValueOf(t, "wider.nc", "sst", func(value, lat, _ float64) { require.Equal(t, lat < -0.2, math.IsNaN(value)) })
	_, log = succeed(t, "regrid weather.csv --var t --nlat 8 --method nearest -o nearest.nc")
	require.Contains(t, log, sphere.EquiangularInterior(8, 18).String())
	eachValueOf(t, "nearest.nc", "t", func(value, lat, _ float64) { require.InDelta(t, 280+math.Cos(16*lat), value, 1e-10) })
}

func TestPartsInTheWrongOrderAreRefused(t *testing.T) {
	inFolder(t)
	writeWeather(t)
	for _, command := range []string{"regrid -o out.nc", "analyze -o out.npy", "spectrum"} {
		status, _, log := invoke(t.Context(), command+" weather.csv --vector v,u")
		require.NotZero(t, status)
		require.Contains(t, log, `the eastward part comes first, and that is "u"`)
	}
}
