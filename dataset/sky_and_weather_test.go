package dataset_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// amongSkiesAndForecasts works in a folder with the files of tools/peers/sky_and_weather.py, if the library for a sample of them is installed.
func amongSkiesAndForecasts(t *testing.T, sample string) {
	inArchive(t, "testdata/sky_and_weather.zip")
	_, _, err := analyze(sample, dataset.Options{})
	skipWithoutLibrary(t, err)
	require.NoError(t, err)
}

func TestFITSMapsGiveTheirCoefficients(t *testing.T) {
	amongSkiesAndForecasts(t, "ring.fits")
	// CFITSIO would take the brackets as a filter.
	require.NoError(t, os.Rename("one_in_a_row.fits", "one[1] in a row.fits"))
	for _, path := range []string{"ring.fits", "nested.fits.gz", "many_in_a_row.fits", "one[1] in a row.fits"} {
		require.Equal(t, []float64{1}, multiplesIn(t, must(dataset.Open(path, dataset.Options{}))), path)
	}
	require.Equal(t, []float64{2}, multiplesIn(t, must(dataset.Open("columns.fits", dataset.Options{Variable: "second"}))))
	_, err := dataset.Open("image.fits", dataset.Options{})
	require.ErrorContains(t, err, "no binary table of HEALPix pixels")
}

func requireHoles(t *testing.T, path string, count int) {
	_, _, err := analyze(path, dataset.Options{})
	require.ErrorIs(t, err, dataset.ErrMissingValues, path)
	require.ErrorContains(t, err, fmt.Sprint(": ", count, " of the "), path)
	require.Equal(t, []float64{1}, multiplesIn(t, must(dataset.Open(path, dataset.Options{Fit: true}))), path)
}

func TestUnseenAndUnlistedPixelsAreMissing(t *testing.T) {
	amongSkiesAndForecasts(t, "ring.fits")
	for _, path := range []string{"unseen.fits", "explicit.fits", "explicit_nested.fits"} {
		requireHoles(t, path, 4)
	}
}

func TestGRIBFieldsGiveTheirCoefficients(t *testing.T) {
	amongSkiesAndForecasts(t, "whole_gauss.grib1")
	paths := must(filepath.Glob("whole_*"))
	require.Len(t, paths, 33)
	for _, path := range paths {
		fields, coeffs, err := analyze(path, dataset.Options{})
		require.NoError(t, err)
		require.Equal(t, "K", fields.Units())
		testkit.Close(t, knownCoefficients(1, 1), coeffs, 0x1p-23, path)
	}
	require.Equal(t, sphere.Octahedral(16), must(dataset.Open("whole_octahedral.grib2", dataset.Options{})).Grid())
	require.Equal(t, []float64{1, 2}, multiplesIn(t, must(dataset.Open("two_in_one.grib2", dataset.Options{}))))
	requireHoles(t, "bitmap.grib1", 2)
	requireHoles(t, "bitmap.grib2", 2)
	for _, path := range []string{"regional.grib1", "regional.grib2", "polar.grib2"} {
		_, _, err := analyze(path, dataset.Options{})
		require.ErrorContains(t, err, "regional", path)
	}
}

func TestShuffledGRIBMessagesFallOnTheirAxes(t *testing.T) {
	amongSkiesAndForecasts(t, "whole_gauss.grib1")
	f := must(dataset.Open("series.grib2", dataset.Options{Variable: "z"}))
	found := map[dataset.Role][]string{}
	for _, axis := range f.Axes() {
		found[axis.Role] = labelsOf(axis)
	}
	require.Equal(t, map[dataset.Role][]string{
		dataset.Time: {"2000-02-28T12:00", "2000-02-29T12:00"}, dataset.Member: {"0", "1"}, dataset.Lead: {"0", "6"}, dataset.Level: {"500", "850"},
	}, found)
	require.Equal(t, steps(-1, -1, 16), multiplesIn(t, f))

	once := must(os.ReadFile("whole_scan_0000.grib2"))
	_, _, err := analyze(saved(t, slices.Repeat(once, 2)), dataset.Options{})
	require.ErrorContains(t, err, "at the same time, lead, level and member")
}

func TestCutOffFITSAndGRIBAreRefused(t *testing.T) {
	for _, path := range []string{"ring.fits", "nested.fits.gz", "whole_scan_0000.grib1", "two_in_one.grib2"} {
		t.Run(path, func(t *testing.T) {
			amongSkiesAndForecasts(t, path)
			whole := must(os.ReadFile(path))
			// The end of a FITS file is padding, and that of a gzip file a checksum.
			last := len(whole) - map[string]int{".fits": 1345, ".gz": 40}[filepath.Ext(path)] - 1
			for size := last; size >= 120; size -= 1 + len(whole)/60 {
				_, _, err := analyze(saved(t, whole[:size]), dataset.Options{})
				require.ErrorContains(t, err, "cut off", size)
			}
		})
	}
}

func TestStationsAreFittedOnlyWhenAsked(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var stations [][2]float64
	for range 150 {
		stations = append(stations, [2]float64{math.Asin(2*rng.Float64()-1) * 180 / math.Pi, 360*rng.Float64() - 180})
	}
	text := "lat,lon,t\n"
	for _, p := range stations {
		text += fmt.Sprintf("%v,%v,%v\n", p[0], p[1], known(p[0], p[1]))
	}
	path := saved(t, []byte(text))
	_, _, err := analyze(path, dataset.Options{})
	require.ErrorIs(t, err, dataset.ErrNoGrid)
	f := must(dataset.Open(path, dataset.Options{Fit: true}))
	require.Len(t, f.Points(), len(stations))
	_, _, err = f.Analyze(nil, 0, 1, sphere.BandLimit(13))
	require.ErrorIs(t, err, sphere.ErrUndetermined)
	require.Equal(t, []float64{1}, multiplesIn(t, f))
}
