package cf

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

var (
	time = stored.Axis{Name: "time", Len: 2}
	lat  = stored.Axis{Name: "lat", ID: 1, Len: 3}
	lon  = stored.Axis{Name: "lon", ID: 2, Len: 4}
)

func array(name string, axes []stored.Axis, values []float64, attributes ...string) *stored.Variable {
	return &stored.Variable{Name: name, Axes: axes, Type: stored.Float64, Attributes: stored.Texts(attributes...), Read: stored.InMemory(values)}
}

func catalogOf(variables ...*stored.Variable) *Catalog {
	return NewCatalog(&stored.File{Variables: append(variables,
		array("lat", []stored.Axis{lat}, []float64{-90, 0, 90}), array("lon", []stored.Axis{lon}, []float64{0, 90, 180, 270}))})
}

func TestVariablesShareTheirGridAndAreReadInItsOrder(t *testing.T) {
	values := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	c := catalogOf(array("a", []stored.Axis{lat, lon}, values), array("b", []stored.Axis{time, lat, lon}, slices.Repeat(values, 2)),
		array("turned", []stored.Axis{lon, lat}, values))
	var grids []*Grid
	for name, want := range map[string][]float64{"a": {8, 9, 10, 11}, "b": {8, 9, 10, 11}, "turned": {2, 5, 8, 11}} {
		v, err := c.Fields(name, Options{})
		require.NoError(t, err)
		field := make([]float64, len(values))
		require.NoError(t, v.Read(field, v.Stack.Len()-1))
		require.Equal(t, want, field[:lon.Len], name)
		if name != "turned" {
			grids = append(grids, v.Origin.Grid)
		}
	}
	require.Same(t, grids[0], grids[1])
}

func TestBoundsAreTakenOnlyIfTheyMakeSense(t *testing.T) {
	const units = "days since 2000-01-01"
	for _, c := range []struct {
		ends        []float64
		units, want string
	}{
		{[]float64{0, 31, 31, 60}, "", "2000-01"},
		{[]float64{31, 0, 60, 31}, "", "2000-01"},
		{[]float64{-744, 0, 0, 696}, "hours since 2000-02-01", "2000-01"},
		{[]float64{0, 0, 0, 0}, "", "2000-02-01"},
		{[]float64{9000, 9031, 9031, 9060}, "", "2000-02-01"},
		{[]float64{0, 31, 31, math.NaN()}, "", "2000-02-01"},
	} {
		v, err := catalogOf(
			array("v", []stored.Axis{time, lat, lon}, make([]float64, 24)),
			array("time", []stored.Axis{time}, []float64{31, 60}, "units", units, "bounds", "ends"),
			array("ends", []stored.Axis{time, {Name: "two", Len: 2}}, c.ends, "units", c.units),
		).Fields("", Options{})
		require.NoError(t, err)
		require.Equal(t, c.want, v.Stack.Axes[0].Label(0), c.ends)
	}
}

func TestARangeMarksValuesAsMissingOnlyIfItHoldsAny(t *testing.T) {
	for _, c := range []struct{ valid, want []float64 }{
		{[]float64{0, 5}, []float64{math.NaN(), 3}}, {[]float64{0, 0}, []float64{-2, 3}}, {[]float64{0, -1}, []float64{254, 3}},
	} {
		v := array("v", []stored.Axis{time}, []float64{-2, 3})
		v.Type = stored.Type{Kind: stored.Signed, Size: 1}
		v.Attributes["valid_range"] = stored.Attribute{Numbers: c.valid, Type: v.Type}
		values, err := ReadAll(Physical(v, nil), 2)
		require.NoError(t, err)
		require.Zero(t, slices.Compare(c.want, values), "%v gave %v", c.valid, values)
	}
}
