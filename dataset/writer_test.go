package dataset_test

import (
	"os"
	"path/filepath"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

func TestWrittenFieldsComeBackOnEveryGrid(t *testing.T) {
	for _, kind := range sphere.Kinds() {
		for name, options := range map[string]dataset.Options{"a.nc": {}, "a.npy": {Grid: kind}} {
			path, grid := filepath.Join(t.TempDir(), name), kind.GridFor(band)
			w, field := must(dataset.CreateFields(path, grid, 2, 1)), knownOn(grid)
			require.NoError(t, w.Write(field))
			require.NoFileExists(t, path)
			floats.Scale(2, field)
			require.NoError(t, w.Write(field))
			w.Close()

			fields, coeffs, err := analyze(path, options)
			require.NoError(t, err)
			require.Equal(t, grid, fields.Grid())
			require.Equal(t, []int{2, 1}, fields.Shape())
			testkit.Close(t, knownCoefficients(2, 1), coeffs, 1e-13, kind)
		}
	}
}

func TestNestedArraysAreReordered(t *testing.T) {
	path, grid := filepath.Join(t.TempDir(), "a.npy"), sphere.HEALPix(4)
	require.NoError(t, must(dataset.CreateFields(path, grid)).Write(must(sphere.RingToNested(nil, knownOn(grid), grid))))
	_, coeffs, err := analyze(path, dataset.Options{Nested: true})
	require.NoError(t, err)
	testkit.Close(t, knownCoefficients(1, 1), coeffs, 1e-13)
}

func TestCoefficientFiles(t *testing.T) {
	path, coeffs := filepath.Join(t.TempDir(), "a.npy"), knownCoefficients(3, 1)
	require.NoError(t, must(dataset.CreateCoefficients(path, band, 3)).Write(coeffs))
	require.Equal(t, graph.NewArray(coeffs, 3, 4, 4, 2), must(dataset.ReadCoefficients(path, "")))

	file := must(os.Open(path))
	var independent []complex128
	require.NoError(t, npy.Read(file, &independent))
	require.NoError(t, file.Close())
	require.Equal(t, coeffs, sphere.Pairs128(independent))

	require.Equal(t, graph.NewArray([]float64{1, 0, 0, 0, 2, 0, 3, 4, 5, 0, 6, 7}, 3, 2, 2), must(dataset.ReadCoefficients("testdata/coefficients_fortran.npy", "")))
	require.Equal(t, graph.NewArray([]float64{1, 0, 0, 0, 2, 0, 3, 4}, 2, 2, 2), must(dataset.ReadCoefficients("testdata/coefficients_healpy.npy", "")))
	_, err := dataset.ReadCoefficients("testdata/half.npy", "")
	require.ErrorContains(t, err, "must be complex")

	require.NoError(t, must(dataset.CreateCoefficients(path, sphere.BandLimit(2))).Write([]float64{1, 0, 2, 0, 0, 0, 3, 4}))
	_, err = dataset.ReadCoefficients(path, "")
	require.ErrorContains(t, err, "the degree, then the order")
}

func TestAnUnfinishedFileLeavesTheOldOne(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a.npy")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	w := must(dataset.CreateCoefficients(path, band))
	require.NoError(t, w.Write(make([]float64, 5)))
	require.ErrorContains(t, w.Write(make([]float64, 28)), "room for 27 more")
	w.Close()
	require.ErrorContains(t, w.Write(nil), "closed")
	require.Equal(t, []byte("old"), must(os.ReadFile(path)))
	require.Len(t, must(os.ReadDir(folder)), 1)

	_, err := dataset.CreateFields(filepath.Join(folder, "none", "a.nc"), band.Grid())
	require.ErrorContains(t, err, "cannot write "+filepath.Join(folder, "none", "a.nc"))
}
