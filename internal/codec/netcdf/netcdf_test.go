package netcdf

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

func TestEveryVersionIsReadBackHereAndByTheLibrary(t *testing.T) {
	axes := []stored.Axis{{Name: "time", Len: 2}, {Name: "y", ID: 1, Len: 3}, {Name: "x", ID: 2, Len: 4}}
	attributes := map[string]stored.Attribute{"units": {Text: "kelvin"}, "scale_factor": {Numbers: []float64{0.5}}}
	values := floats.Span(make([]float64, 26), -2, 23)
	contents := &stored.File{Attributes: attributes, Variables: []*stored.Variable{
		{Name: "time", Axes: axes[:1], Read: stored.InMemory(values)}, {Name: "t", Axes: axes, Type: stored.Float32, Attributes: attributes},
	}}
	check := func(file *stored.File) {
		found := file.Variables
		require.Len(t, found, 2)
		require.Equal(t, axes, found[1].Axes)
		require.Equal(t, 4, found[1].Type.Size)
		require.Equal(t, "kelvin", file.Attributes["units"].Text)
		require.Equal(t, []float64{0.5}, found[1].Numbers("scale_factor"))
		for first := range 24 {
			for end := first + 1; end <= 24; end++ {
				run := make([]float64, end-first)
				require.NoError(t, found[1].Read(run, int64(first)))
				require.Equal(t, values[2+first:2+end], run)
			}
		}
		require.NoError(t, file.Close())
	}
	for _, version := range []byte{1, 2, 5} {
		path := filepath.Join(t.TempDir(), "a.nc")
		w, err := os.Create(path)
		require.NoError(t, err)
		put, err := createVersion(w, contents, version)
		require.NoError(t, err)
		require.NoError(t, errors.Join(put(0, 0, values[2:]), w.Close()))
		raw, err := os.ReadFile(path)
		require.NoError(t, err)
		file, err := openClassic(bytes.NewReader(raw), int64(len(raw)))
		require.NoError(t, err)
		check(file)

		file, err = openInLibrary(path)
		if errors.Is(err, library.ErrMissing) && os.Getenv("CI") == "" {
			continue
		}
		require.NoError(t, err)
		check(file)
	}
}

type headerOnly []byte

func (h *headerOnly) WriteAt(p []byte, _ int64) (int, error) {
	*h = p
	return len(p), nil
}

func TestLargeVariablesGetALaterVersion(t *testing.T) {
	for version, fields := range map[byte]int{1: 200, 2: 400, 5: 600} {
		var header headerOnly
		_, err := create(&header, &stored.File{Variables: []*stored.Variable{{Axes: []stored.Axis{{Name: "a", Len: fields}, {Name: "b", Len: 1 << 20}}}}})
		require.NoError(t, err)
		require.Equal(t, version, header[3])
	}
}
