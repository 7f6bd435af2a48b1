package netcdf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/stored"
)

func TestEveryVersionIsReadBackHereAndByTheLibrary(t *testing.T) {
	axes := []stored.Axis{{Name: "time", Len: 2}, {Name: "y", ID: 1, Len: 3}, {Name: "x", ID: 2, Len: 4}}
	attributes := map[string]stored.Attribute{"units": {Text: "kelvin"}, "scale_factor": {Numbers: []float64{0.5}}}
	variables := []*stored.Variable{{Name: "time", Axes: axes[:1]}, {Name: "t", Axes: axes, Attributes: attributes}}
	values := floats.Span(make([]float64, 26), -2, 23)
	check := func(found []*stored.Variable) {
		require.Len(t, found, 2)
		require.Equal(t, axes, found[1].Axes)
		require.Equal(t, "kelvin", found[1].Text("units"))
		require.Equal(t, []float64{0.5}, found[1].Numbers("scale_factor"))
		for first := range 24 {
			for end := first + 1; end <= 24; end++ {
				run := make([]float64, end-first)
				require.NoError(t, found[1].Read(run, int64(first)))
				require.Equal(t, values[2+first:2+end], run)
			}
		}
	}
	for _, version := range []byte{1, 2, 5} {
		raw := stored.AppendFloat64s(Header(version, attributes, variables), binary.BigEndian, values)
		found, err := OpenClassic(bytes.NewReader(raw), int64(len(raw)))
		require.NoError(t, err)
		check(found)

		path := filepath.Join(t.TempDir(), "a.nc")
		require.NoError(t, os.WriteFile(path, raw, 0o600))
		file, err := openInLibrary(path)
		if errors.Is(err, ErrNoLibrary) && os.Getenv("CI") == "" {
			continue
		}
		require.NoError(t, err)
		check(file.Variables)
		require.NoError(t, file.Close())
	}
}

func TestLargeVariablesGetALaterVersion(t *testing.T) {
	for version, fields := range map[byte]int{1: 200, 2: 400, 5: 600} {
		require.Equal(t, version, VersionFor([]*stored.Variable{{Axes: []stored.Axis{{Len: fields}, {Len: 1 << 20}}}}))
	}
}
