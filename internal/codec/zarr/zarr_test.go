package zarr

import (
	"archive/zip"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// unpacked returns a folder with the stores of tools/peers/zarr_and_fits.py.
func unpacked(t *testing.T) string {
	archive, err := zip.OpenReader("testdata/files.zip")
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, archive))
	require.NoError(t, archive.Close())
	return folder
}

func arraysOf(t *testing.T, folder, store string) map[string]*stored.Variable {
	source := stored.Source{Path: filepath.Join(folder, store)}
	require.True(t, Format.Holds(source))
	file, err := Format.Open(source)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	arrays := map[string]*stored.Variable{}
	for _, v := range file.Variables {
		arrays[v.Name] = v
	}
	return arrays
}

// valuesOf reads in pieces that fit neither rows nor chunks.
func valuesOf(t *testing.T, v *stored.Variable) []float64 {
	values := make([]float64, v.Len())
	for first := 0; first < len(values); first += 5 {
		require.NoError(t, v.Read(values[first:min(first+5, len(values))], int64(first)))
	}
	return values
}

func TestEveryCodecGivesTheSameValues(t *testing.T) {
	folder, read := unpacked(t), 0
	for _, store := range []string{"second.zarr", "third.zarr", "netcdf.zarr"} {
		for name, v := range arraysOf(t, folder, store) {
			if !strings.HasPrefix(name, "counting") {
				continue
			}
			require.Equal(t, []int{4, 6}, v.Shape())
			for i, value := range valuesOf(t, v) {
				require.Equal(t, float64(i), value, name)
			}
			read++
		}
	}
	require.Equal(t, 11, read)
}

func TestBooleansAreZeroAndOne(t *testing.T) {
	folder := unpacked(t)
	for _, store := range []string{"second.zarr", "third.zarr"} {
		arrays := arraysOf(t, folder, store)
		odd, truths := valuesOf(t, arrays["odd"]), valuesOf(t, arrays["true"])
		for i := range odd {
			require.Equal(t, []float64{float64(i % 2), 1}, []float64{odd[i], truths[i]})
		}
		require.Nil(t, arrays["true"].Numbers("_FillValue"))
	}
}

func TestTheDefaultFillValueMarksNothing(t *testing.T) {
	arrays := arraysOf(t, unpacked(t), "second.zarr")
	require.Nil(t, arrays["counting_zlib"].Numbers("_FillValue"))
	require.Equal(t, []float64{-99}, arrays["marked"].Numbers("_FillValue"))
}

func TestAnAbsentChunkWithoutAFillValueIsMissing(t *testing.T) {
	folder := unpacked(t)
	arrays := arraysOf(t, folder, "second.zarr")
	for _, name := range []string{"gap_i2", "gap_f4"} {
		for i, value := range valuesOf(t, arrays[name]) {
			if i/6 < 3 && i%6 >= 4 {
				require.True(t, math.IsNaN(value), name)
			} else {
				require.Equal(t, float64(i), value, name)
			}
		}
	}
	// xarray wrote these zeros, and zarr-python left them out.
	require.NoFileExists(t, filepath.Join(folder, "zeros.zarr/time/0"))
	zeros := arraysOf(t, folder, "zeros.zarr")
	require.Equal(t, []float64{0}, valuesOf(t, zeros["time"]))
	require.Equal(t, []float64{0, 0, 0}, valuesOf(t, zeros["mask"]))
}

func TestACutOffChunkIsAnError(t *testing.T) {
	folder := unpacked(t)
	for name, v := range arraysOf(t, folder, "second.zarr") {
		if strings.HasPrefix(name, "counting") {
			require.NoError(t, os.Truncate(filepath.Join(folder, "second.zarr", name, "0.0"), 10))
			require.ErrorContains(t, v.Read(make([]float64, 24), 0), "cut off or damaged", name)
		}
	}
}
