package main

import (
	"errors"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/library"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// amongSkies moves to a folder with the files of tools/peers/sky_and_weather.py.
func amongSkies(t *testing.T) {
	amongFilesOf(t, "files/sky_and_weather.zip")
	if _, err := dataset.Open("cosmo.fits", dataset.Options{}); errors.Is(err, library.ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func TestPolarizedSkiesGiveHealpysCoefficientsInEitherConvention(t *testing.T) {
	amongSkies(t)
	want := coefficientsIn(t, "teb.npy", "")
	for _, path := range []string{"cosmo.fits", "iau.fits"} {
		succeed(t, "regrid "+path+" --bandlimit 6 --nside 32 --overwrite -o finer.fits")
		succeed(t, "regrid "+path+" --bandlimit 6 --grid gauss --overwrite -o gauss.nc")
		for _, copied := range []string{path, "finer.fits", "gauss.nc"} {
			succeed(t, "analyze "+copied+" --polarized --bandlimit 6 --overwrite -o ours.npy")
			testkit.Close(t, want, coefficientsIn(t, "ours.npy", ""), 1e-11, path, copied)
		}
	}
}

func TestWMAPSpectraAgreeWithHealpy(t *testing.T) {
	path := installed(t, "/usr/share/healpy/test/data/wmap_band_iqumap_r9_7yr_W_v4_udgraded32.fits", "healpy-data")
	amongSkies(t)
	text, err := os.ReadFile("wmap_spectra.txt")
	require.NoError(t, err)
	theirs, worst := strings.Fields(string(text)), 0.0
	for column := range 6 {
		ours := columnOf(t, 1+column, "spectrum --polarized --bandlimit 64 "+path)
		require.Len(t, ours, len(theirs)/6)
		for l, power := range ours {
			want, err := strconv.ParseFloat(theirs[6*l+column], 64)
			require.NoError(t, err)
			require.InDelta(t, want, power, 1e-6*math.Abs(want), "column %d, degree %d", column, l)
			if want != 0 {
				worst = max(worst, math.Abs(power/want-1))
			}
		}
	}
	t.Logf("The worst relative difference is %.1e.", worst)
}

func TestTheSpectrumUnderTheCOADSMaskIsRightOnAverage(t *testing.T) {
	const fieldCount, lmax = 200, 90
	ocean, err := dataset.Open(ferretFolder(t)+"coads_climatology.cdf", dataset.Options{Variable: "SST"})
	require.NoError(t, err)
	_, missing, err := ocean.ReadMasked(nil, 0, 1)
	require.NoError(t, errors.Join(err, ocean.Close()))
	truth := make([]float64, lmax)
	for l := range truth {
		truth[l] = 1 / float64(1+l)
	}
	coeffs, err := sphere.RandomCoefficients[float64](1, fieldCount, sphere.BandLimit(lmax), truth)
	require.NoError(t, err)
	plan, err := sphere.NewPlan[float64](ocean.Grid(), sphere.BandLimit(lmax))
	require.NoError(t, err)
	fields, err := plan.Synthesize(nil, coeffs)
	require.NoError(t, err)
	estimator, err := sphere.NewMaskedSpectrum(ocean.Grid(), weightsOf(missing), lmax, 1)
	require.NoError(t, err)
	powers, err := estimator.Power(nil, fields)
	require.NoError(t, err)

	misses := make([]float64, lmax) // in standard errors
	for l := range misses {
		mean, deviation := stat.MeanStdDev(mat.Col(nil, l, mat.NewDense(fieldCount, lmax, powers)), nil)
		misses[l] = (mean - truth[l]) / stat.StdErr(deviation, fieldCount)
	}
	typical, worst := floats.Norm(misses, 2)/math.Sqrt(lmax), floats.Norm(misses, math.Inf(1))
	t.Logf("The degrees miss by %.2f standard errors in the root mean square, and by %.2f at most.", typical, worst)
	require.Less(t, typical, 1.25)
	require.Less(t, worst, 4.0)
}

func TestRefusalsOfMaskedFieldsNameTheFlagsThatHelp(t *testing.T) {
	inFolder(t)
	_, _, log := invoke(t.Context(), "analyze files/holes.nc -o a.npy")
	require.Contains(t, log, "--fit")
	_, _, log = invoke(t.Context(), "spectrum files/holes.nc")
	require.Contains(t, log, "--masked")
	succeed(t, "analyze files/holes.nc --fit --bandlimit 4 -o fitted.npy")
	succeed(t, "analyze files/cdf1.nc --bandlimit 4 -o whole.npy")
	want := coefficientsIn(t, "whole.npy", "")
	testkit.Close(t, want, coefficientsIn(t, "fitted.npy", "")[:len(want)], 1e-6)
	require.Len(t, columnOf(t, 1, "spectrum files/holes.nc --masked --bandlimit 3"), 3)
}
