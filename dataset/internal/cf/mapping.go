package cf

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// mappingOf returns the variable whose attributes describe v's grid, as in section 5.6 of the CF conventions, or nil.
func (c *Catalog) mappingOf(v *stored.Variable) *stored.Variable {
	for word := range strings.FieldsSeq(v.Text("grid_mapping")) {
		mapping := c.named(v, strings.TrimSuffix(word, ":"))
		if mapping != nil && (mapping.Text("grid_mapping_name") != "" || isHEALPix(mapping)) {
			return mapping
		}
	}
	// The rest are guesses, which must not overrule what v's own axes say.
	cells, index := c.cellAxisOf(v)
	p, paired := c.pair(v)
	mayBeCells := cells >= 0 && (!paired || slices.Equal(p.axes[0], []int{cells}) && slices.Equal(p.axes[1], p.axes[0]))
	if mayBeCells && isHEALPix(index) {
		return index
	}
	for _, mapping := range c.listed(v) {
		if isHEALPix(mapping) && mayBeCells || !isHEALPix(mapping) && mapping.Text("grid_mapping_name") != "" {
			return mapping
		}
	}
	// Some tools drop the attribute, and keep the variable that it named.
	var nearest *stored.Variable
	for _, mapping := range c.mappings {
		fits := isRotated(mapping) && c.hasRotatedAxis(v) ||
			isHEALPix(mapping) && mayBeCells && (len(v.Axes) == 1 || geometry.IsHEALPix(v.Axes[cells].Len))
		if fits && (nearest == nil || distanceTo(v, mapping) < distanceTo(v, nearest)) {
			nearest = mapping
		}
	}
	return nearest
}

func isRotated(mapping *stored.Variable) bool {
	return mapping != nil && mapping.Text("grid_mapping_name") == "rotated_latitude_longitude"
}

func (c *Catalog) hasRotatedAxis(v *stored.Variable) bool {
	return slices.ContainsFunc(v.Axes, func(a stored.Axis) bool {
		own := c.coordinateOf(v, a)
		return own != nil && (own.Text("standard_name") == "grid_latitude" || a.Name == "rlat")
	})
}

// rotate puts a rotated grid into its place on the earth.
func rotate(l *geometry.Layout, mapping *stored.Variable) error {
	if !isRotated(mapping) {
		return errors.New("the latitudes are those of a rotated pole, but no grid_mapping says where that is")
	}
	lat := mapping.Numbers("grid_north_pole_latitude")
	lon := mapping.Numbers("grid_north_pole_longitude")
	turn := append(slices.Clip(mapping.Numbers("north_pole_grid_longitude")), 0)
	if len(lat) != 1 || len(lon) != 1 || geometry.CheckAngles(lat, []float64{lon[0], turn[0]}) != nil {
		return fmt.Errorf("the grid mapping %q needs a grid_north_pole_latitude and a "+
			"grid_north_pole_longitude, in degrees",
			mapping.Name)
	}
	const radian = math.Pi / 180
	l.Rotation = sphere.Rotation{Alpha: lon[0] * radian, Beta: (90 - lat[0]) * radian, Gamma: (180 - turn[0]) * radian}
	l.Notef("rotated to have its pole at %v°N %v°E", lat[0], lon[0])
	return nil
}
