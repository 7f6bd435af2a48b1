package testkit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"github.com/stretchr/testify/require"
)

// An Array is a reference value. A complex one has a trailing axis of 2.
type Array struct {
	Shape []int
	Data  []float64
}

// Reference reads the real, complex and Boolean arrays of testdata/NAME.npz, from any package.
func Reference(t testing.TB, name string) map[string]Array {
	t.Helper()
	path := filepath.Join("..", "testdata", name+".npz")
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join("..", path)
	}
	file, err := npz.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()

	arrays := map[string]Array{}
	for _, key := range file.Keys() {
		description := file.Header(key).Descr
		array := Array{Shape: description.Shape}
		switch strings.Trim(description.Type, "'") {
		case "<f8":
			require.NoError(t, file.Read(key, &array.Data))
		case "<c16":
			var values []complex128
			require.NoError(t, file.Read(key, &values))
			array.Shape = append(array.Shape, 2)
			for _, v := range values {
				array.Data = append(array.Data, real(v), imag(v))
			}
		case "|b1":
			var values []bool
			require.NoError(t, file.Read(key, &values))
			for _, v := range values {
				number := 0.0
				if v {
					number = 1
				}
				array.Data = append(array.Data, number)
			}
		default:
			continue
		}
		arrays[strings.TrimSuffix(key, ".npy")] = array
	}
	return arrays
}
