package output

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

func TestTimeComesFirstAndOnlyEqualCoordinatesAreShared(t *testing.T) {
	time, grid := axis.Counting("time", 2), sphere.Gauss(1, 1)
	time.Role = axis.Time
	var variables []Variable
	for i, name := range []string{"a/v", "b/v", "c/level"} {
		s := &axis.Stack{Name: name, Axes: []axis.Axis{axis.Counting("level", 3-i%2), time}}
		variables = append(variables, Variable{Stack: s, Origin: cf.StandardOrigin(grid, 0, false)})
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "a.nc"))
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	arrays, err := Create(file, netcdf.Classic, variables)
	require.NoError(t, err)
	for i, v := range variables {
		for index := range v.Stack.Len() {
			require.NoError(t, arrays.Put(i, index, []float64{float64(index)}))
		}
	}

	info, err := file.Stat()
	require.NoError(t, err)
	written, err := netcdf.Classic.Open(stored.Source{ReaderAt: file, Size: info.Size()})
	require.NoError(t, err)
	axes := map[string][]string{}
	for _, v := range written.Variables[len(written.Variables)-len(variables):] {
		axes[v.Name] = []string{v.Axes[0].Name, v.Axes[1].Name, v.Axes[2].Name}
	}
	require.Equal(t, map[string][]string{
		"a_v": {"time", "level_2", "lat"}, "b_v": {"time", "level_3", "lat"}, "level": {"time", "level_2", "lat"},
	}, axes)
	values, err := cf.ReadAll(written.Variables[len(written.Variables)-1].Read, 6)
	require.NoError(t, err)
	require.Equal(t, []float64{0, 2, 4, 1, 3, 5}, values)
}
