package dataset

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/netcdf"
	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/sphere"
)

// An arrayOrigin is the variable that fields come from.
type arrayOrigin struct {
	variable    *stored.Variable
	gridAxes    []int
	coordinates []*stored.Variable
}

// leading returns the other axes, in the order that users see.
func (o *arrayOrigin) leading() []int {
	return slices.DeleteFunc(presented(o.variable), func(axis int) bool { return slices.Contains(o.gridAxes, axis) })
}

func (o *arrayOrigin) isTime(axis int) bool {
	along := o.variable.Axes[axis]
	return strings.Contains(strings.ToLower(along.Name), "time") || slices.ContainsFunc(o.coordinates, func(c *stored.Variable) bool {
		return along.Name != "" && slices.Equal(c.Axes, []stored.Axis{along}) && (strings.Contains(c.Text("units"), " since ") || c.Text("axis") == "T")
	})
}

// coordinatesOf returns v's latitude and longitude, and the variables that are named as its axes.
func coordinatesOf(v *stored.Variable, all, angles []*stored.Variable) []*stored.Variable {
	p, _ := pair(v, angles)
	return slices.DeleteFunc(slices.Clone(all), func(c *stored.Variable) bool {
		isAxis := len(c.Axes) == 1 && slices.Contains(v.Axes, c.Axes[0]) && c.Axes[0].Name == path.Base(c.Name)
		return c == v || !isAxis && !slices.Contains(p.variables[:], c)
	})
}

func texts(pairs ...string) map[string]stored.Attribute {
	attributes := map[string]stored.Attribute{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			attributes[pair[0]] = stored.Attribute{Text: pair[1]}
		}
	}
	return attributes
}

// standardOrigin describes fields in the library's own layout.
func standardOrigin(grid sphere.Grid, leading []int) *arrayOrigin {
	var lats, lons []float64
	for j, ring := range grid.Rings() {
		if grid.Kind() == sphere.KindHEALPix {
			lats = append(lats, slices.Repeat([]float64{latitudeOf(ring)}, ring.Points-1)...)
		}
		lats = append(lats, latitudeOf(ring))
		for k := 0; k < ring.Points && (j == 0 || grid.Kind() == sphere.KindHEALPix); k++ {
			lons = append(lons, ring.Longitude*180/math.Pi+360*float64(k)/float64(ring.Points))
		}
	}
	// Angles like 87.5 should read as that, and the grid's fit does not need the last digits.
	for i, lat := range lats {
		lats[i] = math.Round(lat*1e12) / 1e12
	}
	field := &stored.Variable{Name: "field"}
	for i, n := range leading {
		field.Axes = append(field.Axes, stored.Axis{Name: fmt.Sprint("axis", i), Len: n})
	}
	axes := []stored.Axis{{Name: "lat", Len: len(lats)}, {Name: "lon", Len: len(lons)}}
	if grid.Kind() == sphere.KindHEALPix {
		axes, field.Attributes = []stored.Axis{{Name: "cell", Len: len(lats)}}, texts("coordinates", "lat lon", "healpix_order", "ring")
	}
	field.Axes = append(field.Axes, axes...)
	return &arrayOrigin{field, counting(len(field.Axes))[len(leading):], []*stored.Variable{
		{Name: "lat", Axes: axes[:1], Type: stored.Float64, Attributes: texts("units", "degrees_north", "standard_name", "latitude"), Read: stored.InMemory(lats)},
		{Name: "lon", Axes: axes[len(axes)-1:], Type: stored.Float64, Attributes: texts("units", "degrees_east", "standard_name", "longitude"), Read: stored.InMemory(lons)},
	}}
}

// netcdfStart returns all of a file that comes before the values of its data variables.
func netcdfStart(coordinates, data []*stored.Variable) ([]byte, error) {
	var variables []*stored.Variable
	var values []float64
	for _, c := range coordinates {
		read, err := readAll(c.Read, c.Len())
		if err != nil {
			return nil, err
		}
		// These would point to variables that are not copied, or have the wrong type.
		attributes := maps.Clone(c.Attributes)
		maps.DeleteFunc(attributes, func(name string, _ stored.Attribute) bool {
			return strings.HasPrefix(name, "_") || slices.Contains([]string{"bounds", "edges", "climatology"}, name)
		})
		variables, values = append(variables, &stored.Variable{Name: path.Base(c.Name), Axes: c.Axes, Attributes: attributes}), append(values, read...)
	}
	variables = append(variables, data...)
	for i, v := range variables {
		if slices.ContainsFunc(variables[:i], func(earlier *stored.Variable) bool { return earlier.Name == v.Name }) {
			return nil, fmt.Errorf("two variables would be named %q", v.Name)
		}
	}
	return stored.AppendFloat64s(netcdf.Header(netcdf.VersionFor(variables), texts("Conventions", "CF-1.8"), variables), binary.BigEndian, values), nil
}
