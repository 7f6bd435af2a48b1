package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// inFolder moves to an empty folder, in which files/ and reference/ lead to the test data.
func inFolder(t *testing.T) {
	folder := t.TempDir()
	for name, path := range map[string]string{"files": "../../dataset/testdata", "reference": "../../testdata"} {
		require.NoError(t, os.CopyFS(filepath.Join(folder, name), os.DirFS(path)))
	}
	t.Chdir(folder)
}

func succeed(t *testing.T, args string) (out, log string) {
	t.Helper()
	status, out, log := invoke(t.Context(), args)
	require.Zero(t, status, "%s: %s", args, log)
	return out, log
}

func coefficientsIn(t *testing.T, path, variable string) []float64 {
	coeffs, err := dataset.ReadCoefficients(path, variable)
	require.NoError(t, err)
	return coeffs.Data
}

func TestAnalyzeAndSynthesizeUndoEachOther(t *testing.T) {
	inFolder(t)
	_, log := succeed(t, "analyze reference/sht_equiangular_poles.npz --grid equiangular-poles -o a.npy")
	require.Contains(t, log, "19 × 36 equiangular-poles grid")
	want := coefficientsIn(t, "reference/sht_equiangular_poles.npz", "")
	testkit.Close(t, want, coefficientsIn(t, "a.npy", ""), 1e-13)
	for _, grid := range []string{"--nlat 21 --nlon 37", "--nside 9", "--grid lobatto", "--grid driscoll-healy --nlat 20", "--grid healpix", "--grid octahedral"} {
		succeed(t, "synthesize a.npy --overwrite -o field.nc "+grid)
		succeed(t, "analyze field.nc --bandlimit 18 --overwrite -o b.npy")
		testkit.Close(t, want, coefficientsIn(t, "b.npy", ""), 1e-12, grid)
	}
}

func TestSpectrumPrintsCSV(t *testing.T) {
	inFolder(t)
	out, log := succeed(t, "spectrum files/longitude_first.nc --bandlimit 2 --plot plot.svg")
	require.Contains(t, log, "mean of 2 spectra")
	require.FileExists(t, "plot.svg")
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	require.Equal(t, []string{"degree", "power"}, rows[0])
	// The fields are 1 and 2 times 5 + z + 2x′ + ..., whose degrees have the mean squares 25 and 5/3.
	for l, meanSquare := range []float64{25, 5.0 / 3} {
		power, err := strconv.ParseFloat(rows[1+l][1], 64)
		require.NoError(t, err)
		require.InEpsilon(t, 2.5*meanSquare*4*math.Pi/float64(2*l+1), power, 1e-12)
	}
	out, _ = succeed(t, "spectrum files/holes.nc --fill -1 --each --bandlimit 1")
	require.Regexp(t, `^field,degree,power,time\n0,0,.*,0\n1,0,.*,1\n$`, out)
}

func TestMapShowsNorthAtTheTopAndEastOnTheRight(t *testing.T) {
	inFolder(t)
	// z + y is largest at 45°N, 90°E.
	w, err := dataset.CreateCoefficients("a.npy", sphere.BandLimit(2))
	require.NoError(t, err)
	require.NoError(t, w.Write([]float64{0, 0, 0, 0, 1, 0, 0, math.Sqrt(0.5)}))
	for _, grid := range []string{"", "--nside 4"} {
		succeed(t, "synthesize a.npy --overwrite -o map.png "+grid)
		file, err := os.Open("map.png")
		require.NoError(t, err)
		picture, err := png.Decode(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		redness := func(x, y float64) int {
			r, _, b, _ := picture.At(int(x*float64(picture.Bounds().Dx())), int(y*float64(picture.Bounds().Dy()))).RGBA()
			return (int(r) - int(b)) >> 8
		}
		require.Greater(t, redness(0.67, 0.3), 100)
		require.Less(t, redness(0.28, 0.68), -100)
	}
}

func TestFileFailuresNameTheRemedyAndLeaveNoTrace(t *testing.T) {
	inFolder(t)
	succeed(t, "analyze files/cdf1.nc -o kept.npy")
	before := coefficientsIn(t, "kept.npy", "")
	for args, want := range map[string]string{
		"analyze files/holes.nc --overwrite -o kept.npy":              "4 of the 168 values are missing or not finite: choose how to fill them with --fill",
		"analyze files/half.npy --overwrite -o kept.npy":              "choose a grid with --grid",
		"analyze reference/mha_self.npz --overwrite -o kept.npy":      "choose a variable with --var",
		"analyze files/cdf1.nc --bandlimit 7 --overwrite -o kept.npy": "holds band limits from 1 to 6",
		"analyze files/cdf1.nc --fill zero --overwrite -o kept.npy":   "--fill takes a number or mean",
		"analyze files/cdf1.nc -o new.txt":                            "must end in .npy",
		"analyze none.nc -o new.npy":                                  "none.nc: ",
		"spectrum files/cdf1.nc --plot new.gif":                       ".png or .svg",
		"synthesize kept.npy -o kept.npy":                             "is the input",
		"synthesize kept.npy --nlat 4 -o new.nc":                      "choose a finer grid, or --bandlimit 4",
		"synthesize kept.npy --nlat 99999999 -o new.nc":               "1 to 16384 rings",
		"synthesize kept.npy --grid cube -o new.nc":                   `no grid of kind "cube"`,
		"synthesize kept.npy --index 1 -o new.png":                    "--index must be from 0 to 0",
		"synthesize files/cdf1.nc -o new.nc":                          "there are no coefficients",
	} {
		status, out, log := invoke(t.Context(), args)
		assert.Equal(t, failed, status, args)
		assert.Empty(t, out)
		assert.Contains(t, log, want)
		assert.Equal(t, 1, strings.Count(log, "\n"), log)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	status, _, _ := invoke(ctx, "analyze files/time_last.nc --overwrite -o kept.npy")
	require.Equal(t, interrupted, status)

	require.Equal(t, before, coefficientsIn(t, "kept.npy", ""))
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Len(t, entries, 3)
}

// installed skips a test whose data is not there, except in CI.
func installed(t *testing.T, path, debianPackage string) string {
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs Debian's", debianPackage)
	}
	return path
}

func ferretFolder(t *testing.T) string {
	return installed(t, "/usr/share/ferret-vis/data/", "ferret-datasets")
}

func TestFerretFilesAgreeWithDucc(t *testing.T) {
	folder := ferretFolder(t)
	inFolder(t)
	for name, variable := range map[string]string{"etopo60": "ROSE", "etopo20": "ROSE", "etopo5": "ROSE", "monthly_navy_winds": "UWND"} {
		succeed(t, fmt.Sprintf("analyze %s%s.cdf --var %s --bandlimit 32 --overwrite -o a.npy", folder, name, variable))
		want := coefficientsIn(t, "reference/ferret.npz", name)
		require.Less(t, floats.Distance(want, coefficientsIn(t, "a.npy", "")[:len(want)], 2)/floats.Norm(want, 2), 1e-3, name)
	}
	_, _, log := invoke(t.Context(), "spectrum "+folder+"coads_climatology.cdf --var SST")
	require.Contains(t, log, "89622 of the 194400 values are missing")
	succeed(t, "spectrum "+folder+"coads_climatology.cdf --var SST --fill mean")
}

func TestListsOfNumbersMayBeNegative(t *testing.T) {
	inFolder(t)
	writeTable(t, "field.csv", func(lat, _ float64) string {
		if lat > 60 {
			return "-999"
		}
		return fmt.Sprint(lat / 10)
	})
	succeed(t, "plot field.csv --projection globe --centre -30,-90 --limits -5,-1 --missing -999 -o spaced.png")
	succeed(t, "plot field.csv --projection globe --centre=-30,-90 --limits=-5,-1 --missing=-999 -o joined.png")
	spaced, err := os.ReadFile("spaced.png")
	require.NoError(t, err)
	joined, err := os.ReadFile("joined.png")
	require.NoError(t, err)
	require.Equal(t, joined, spaced)

	status, _, log := invoke(t.Context(), "plot field.csv --limits -5,high -o map.png")
	require.Equal(t, misused, status)
	require.Contains(t, log, `--limits: expected a number but got "high"`)
}
