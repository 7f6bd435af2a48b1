package dataset_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// openRotated gives a wind that goes round the grid's own pole, at 0°N 0°E. On the earth it is the flow across the poles.
func openRotated(t *testing.T, prefix string, east, north formula) []*dataset.Fields {
	grid := sphere.EquiangularCentres(60, 120)
	axes := []stored.Axis{{Name: "rlat", Len: 60}, {Name: "rlon", Len: 120}}
	variable := func(name string, axes []stored.Axis, values []float64, attributes ...string) *stored.Variable {
		return &stored.Variable{Name: name, Axes: axes, Type: stored.Float64, Attributes: stored.Texts(attributes...), Read: stored.InMemory(values)}
	}
	contents := stored.File{Variables: []*stored.Variable{
		variable("rlat", axes[:1], floats.Span(make([]float64, 60), 88.5, -88.5), "standard_name", "grid_latitude", "units", "degrees"),
		variable("rlon", axes[1:], floats.Span(make([]float64, 120), 0, 357), "standard_name", "grid_longitude", "units", "degrees"),
		variable("pole", nil, []float64{0}, "grid_mapping_name", "rotated_latitude_longitude",
			"grid_north_pole_latitude", "0", "grid_north_pole_longitude", "0"),
		variable("u", axes, valuesOfFormula(grid, 1, east), "grid_mapping", "pole", "standard_name", prefix+"eastward_wind"),
		variable("v", axes, valuesOfFormula(grid, 1, north), "grid_mapping", "pole", "standard_name", prefix+"northward_wind"),
	}}
	file, err := os.Create(filepath.Join(t.TempDir(), "rotated.nc"))
	require.NoError(t, err)
	_, err = netcdf.Classic.Create(file, &contents)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	return openAllOf(t, file.Name(), dataset.Options{}, "u", "v")
}

func TestWindsOnARotatedGridAreTurnedIfTheyFollowIt(t *testing.T) {
	// The grid's 0°N 0°E is the earth's north pole, and its 0°N 90°E is at 0°N 90°W.
	onEarth := func(f formula) formula {
		return func(i int, lat, lon float64) float64 {
			return f(i, math.Asin(math.Cos(lat)*math.Cos(lon)), math.Atan2(-math.Cos(lat)*math.Sin(lon), math.Sin(lat)))
		}
	}
	followingGrid := openRotated(t, "grid_",
		func(_ int, lat, _ float64) float64 { return -math.Cos(lat) },
		func(int, float64, float64) float64 { return 0 })
	followingEarth := openRotated(t, "", onEarth(acrossEast), onEarth(acrossNorth))
	to := sphere.Gauss(16, 32)
	for _, wind := range [][]*dataset.Fields{followingGrid, followingEarth} {
		for method, tolerance := range map[dataset.Method]float64{"": 1e-12, dataset.MethodConservative: 0.015} {
			_, values := regridded(t, dataset.RegridOptions{Grid: to, Method: method}, wind...)
			require.InDeltaSlice(t, valuesOfFormula(to, 1, acrossEast), values[0], tolerance, method)
			require.InDeltaSlice(t, valuesOfFormula(to, 1, acrossNorth), values[1], tolerance, method)
		}
	}
	_, err := dataset.Regrid(t.Context(), filepath.Join(t.TempDir(), "u.nc"), dataset.RegridOptions{Grid: to}, followingGrid[0])
	require.ErrorContains(t, err, "follows a rotated grid")
}
