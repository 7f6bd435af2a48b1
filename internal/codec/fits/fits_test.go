package fits

import (
	"archive/zip"
	"errors"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// amongFiles moves to a folder with those of tools/peers/zarr_and_fits.py.
func amongFiles(t *testing.T) {
	archive, err := zip.OpenReader("testdata/files.zip")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", archive))
	require.NoError(t, archive.Close())
	err = library.OnThread(func() error {
		_, err := cfitsio.Load()
		return err
	})
	if errors.Is(err, library.ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func firstOf(t *testing.T, path string) (*stored.Variable, []float64) {
	file, err := open(stored.Source{Path: path})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	v := file.Variables[0]
	values := make([]float64, v.Len())
	if v.Type.Kind == stored.Complex {
		values = make([]float64, 2*v.Len())
	}
	for first := 0; first < len(values); first += 7 {
		require.NoError(t, v.Read(values[first:min(first+7, len(values))], int64(first)))
	}
	return v, values
}

func TestBooleansAreZeroAndOne(t *testing.T) {
	amongFiles(t)
	_, values := firstOf(t, "odd.fits")
	require.Len(t, values, 48)
	for i, value := range values {
		require.Equal(t, float64(i%2), value)
	}
}

func TestUnseenIsMissingWithinHealpysTolerance(t *testing.T) {
	amongFiles(t)
	_, values := firstOf(t, "nearly_unseen.fits")
	require.True(t, math.IsNaN(values[0]))
	require.Equal(t, []float64{-1.6e30, 2}, values[1:3])
}

func TestAMapWithoutAnOrderingIsBare(t *testing.T) {
	amongFiles(t)
	v, values := firstOf(t, "no_ordering.fits")
	require.Empty(t, v.Text("grid_mapping"))
	require.Equal(t, 47.0, values[47])
	_, err := open(stored.Source{Path: "wrong_nside.fits"})
	require.ErrorContains(t, err, "an NSIDE of 1 has 12 pixels")
}

func TestHealpysCoefficientsAreAComplexArray(t *testing.T) {
	amongFiles(t)
	for path, shape := range map[string][]int{"alm.fits": {4, 4}, "teb.fits": {3, 4, 2}} {
		v, values := firstOf(t, path)
		require.Equal(t, shape, v.Shape())
		orders := shape[len(shape)-1]
		for i := range int(v.Len()) {
			factor, l, m := float64(1+i/orders/4), i/orders%4, i%orders
			if m > l {
				factor = 0
			}
			require.Equal(t, []float64{factor * float64(l), factor * float64(m)}, values[2*i:][:2], path)
		}
	}
}

func writeMaps(t *testing.T, path string, sources ...*stored.Variable) error {
	nside := map[string]stored.Attribute{"healpix_nside": {Numbers: []float64{2}}}
	contents := &stored.File{Variables: []*stored.Variable{{Attributes: nside}}}
	for _, v := range sources {
		copied := *v
		copied.Read = nil
		contents.Variables = append(contents.Variables, &copied)
	}
	file, err := os.Create(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	put, err := create(file, contents)
	for i := 0; i < len(sources) && err == nil; i++ {
		err = put(i, 0, make([]float64, 48))
	}
	return err
}

func TestTheFrameAndTheCardsAreKept(t *testing.T) {
	amongFiles(t)
	galactic, _ := firstOf(t, "galactic.fits")
	celestial, _ := firstOf(t, "celestial.fits")
	require.Equal(t, "galactic", galactic.Text(stored.SkyFrame))
	require.Equal(t, "equatorial", celestial.Text(stored.SkyFrame))
	require.Equal(t, []float64{143}, galactic.Numbers("FREQ"))
	require.Equal(t, []float64{7.25}, galactic.Numbers("BEAMSIZE"))
	require.Equal(t, "all", galactic.Text("DETECTOR SET"))
	require.NotContains(t, galactic.Attributes, "NSIDE")

	require.NoError(t, writeMaps(t, "copy.fits", galactic))
	copied, _ := firstOf(t, "copy.fits")
	require.Equal(t, galactic.Attributes, copied.Attributes)

	require.ErrorContains(t, writeMaps(t, "both.fits", galactic, celestial), "galactic and equatorial")
	delete(celestial.Attributes, stored.SkyFrame)
	require.NoError(t, writeMaps(t, "both.fits", galactic, celestial))
	both, _ := firstOf(t, "both.fits")
	require.NotContains(t, both.Attributes, "FREQ")
}

func TestACutOffFileIsAnError(t *testing.T) {
	amongFiles(t)
	for _, path := range []string{"galactic.fits", "odd.fits", "alm.fits"} {
		require.NoError(t, os.Truncate(path, 2*blockBytes+10))
		_, err := open(stored.Source{Path: path})
		require.ErrorContains(t, err, "cut off", path)
	}
}
