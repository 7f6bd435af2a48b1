package cf

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// mostPoints bounds the latitudes or the longitudes of a file.
const mostPoints = MaxValuesInMemory / 4

// RoleOf tells a latitude or a longitude. It trusts units before names.
func RoleOf(v *stored.Variable) stored.Role {
	if len(v.Axes) < 1 || len(v.Axes) > 2 || v.Type.Kind == stored.Complex {
		return stored.NoRole
	}
	units := strings.ToLower(v.Text("units"))
	if role := stored.RoleOfUnits(units); role != stored.NoRole {
		return role
	}
	if units != "" && !strings.HasPrefix(units, "deg") && !geometry.SaysRadians(units) {
		return stored.NoRole
	}
	byStandardName := stored.RoleOfName(v.Text("standard_name"))
	byName := stored.RoleOfName(path.Base(v.Name))
	return cmp.Or(byStandardName, byName, stored.RoleOfName(v.Text("long_name")))
}

// A pairing is a variable's latitude and longitude variables, and for each the variable's axes that it lies along.
type pairing struct {
	variables [2]*stored.Variable
	axes      [2][]int
}

// pair finds v's coordinates among the file's. It prefers those of the nearest group, then those that are named
// as their axis, and then those of one axis.
func (c *Catalog) pair(v *stored.Variable) (p pairing, found bool) {
	var angles []*stored.Variable
	for _, a := range v.Axes {
		angles = append(angles, c.coordinatesAlong(a).angles...)
	}
	if slices.Contains(angles, v) {
		return p, false
	}
	rank := func(angle *stored.Variable) int {
		if isNamedAsItsAxis(angle) {
			return 3 * distanceTo(v, angle)
		}
		return 3*distanceTo(v, angle) + len(angle.Axes)
	}
	// Longitude goes first, so that an array whose axes are equally long is taken as (latitude, longitude).
	for _, slot := range []int{1, 0} {
		for _, angle := range angles {
			if (RoleOf(angle) == stored.Longitude) != (slot == 1) {
				continue
			}
			axes := axesAlong(v, angle, p.axes[1])
			if axes != nil && (p.variables[slot] == nil || rank(angle) < rank(p.variables[slot])) {
				p.variables[slot], p.axes[slot] = angle, axes
			}
		}
	}
	return p, p.variables[0] != nil && p.variables[1] != nil
}

// axesAlong returns the axes of v that are c's, or nil. NumPy's axes match by
// their length alone, so the last ones that are not taken are preferred.
func axesAlong(v, c *stored.Variable, taken []int) []int {
	if len(c.Axes) > 1 {
		taken = nil
	}
	axes := make([]int, len(c.Axes))
	var used []int
	for _, k := range slices.Backward(presented(c)) {
		axes[k] = permute.Absent
		for _, i := range slices.Backward(presented(v)) {
			isOpen := axes[k] == permute.Absent || slices.Contains(taken, axes[k])
			if v.Axes[i] == c.Axes[k] && !slices.Contains(used, i) && isOpen {
				axes[k] = i
			}
		}
		if axes[k] == permute.Absent {
			return nil
		}
		used = append(used, axes[k])
	}
	return axes
}

// unlabelled pairs v with the variables that are named as its last two axes, like GMT's x and y.
func (c *Catalog) unlabelled(v *stored.Variable) (p pairing, found bool) {
	for slot := range min(2, len(v.Axes)) {
		k := len(v.Axes) - min(2, len(v.Axes)) + slot
		own := c.coordinateOf(v, v.Axes[k])
		if own != nil && own != v && own.Read != nil && roleOfAttributes(own) == "" {
			p.variables[slot], p.axes[slot] = own, []int{k}
		}
	}
	return p, p.variables[0] != nil && p.variables[1] != nil
}

// degrees reads the latitudes and the longitudes. Those without units may be radians, as in meshes of MPAS.
func (p pairing) degrees() (angles [2][]float64, notes []string, err error) {
	for slot, c := range p.variables {
		if c.Len() > mostPoints {
			return angles, nil, fmt.Errorf("coordinate %q has %d values, above the limit of %d",
				c.Name, c.Len(), mostPoints)
		}
		angles[slot], err = unpackedValues(c)
		if err != nil {
			return angles, nil, err
		}
	}
	units := [2]string{p.variables[0].Text("units"), p.variables[1].Text("units")}
	if units == [2]string{} && geometry.SpanTheSphereInRadians(angles[0], angles[1]) {
		units, notes = [2]string{"radians", "radians"}, []string{"with coordinates in radians"}
	}
	for slot, c := range p.variables {
		angles[slot] = geometry.InDegrees(angles[slot], RoleOf(c), units[slot])
	}
	return angles, notes, nil
}

// locate recognises a grid, and returns the variable's axes that it lies along.
func (p pairing) locate(kind sphere.Kind) (l geometry.Layout, axes []int, err error) {
	angles, notes, err := p.degrees()
	along := [2]int{p.axes[0][0], p.axes[1][0]}
	for slot, c := range p.variables {
		if len(c.Axes) == 2 && err == nil {
			angles[slot], along[slot], err = alongOneAxis(angles[slot], c.Axes[1].Len, p.axes[slot])
		}
	}
	switch {
	case err != nil:
		return l, nil, err
	case along[0] == along[1]:
		l, err = ofList(angles[0], angles[1], kind)
		axes = along[:1]
	default:
		l, err = geometry.OfAxes(angles[0], angles[1], kind)
		if along[1] < along[0] && p.variables[0].Axes[0].Name != "" {
			l.Notef("longitude before latitude")
		}
		axes = along[:]
	}
	l.Notes = append(l.Notes, notes...)
	return l, axes, err
}

// ofList recognises a grid whose points are listed along one axis.
func ofList(lats, lons []float64, kind sphere.Kind) (geometry.Layout, error) {
	const sparsest = 100
	l, places, err := geometry.PlacePoints(geometry.Listed{Degrees: lats}, geometry.Listed{Degrees: lons}, kind)
	if err == nil && l.Grid.Size() > sparsest*len(places) {
		err = fmt.Errorf("the grid is %w: %d points are too few for a %v", graticule.ErrIrregular, len(places), l.Grid)
	}
	if err != nil {
		return l, err
	}
	l.Rows, l.Cols = []int{0}, permute.Inverse(places, l.Size())
	if l.Repeats == nil {
		l.Repeats = map[int]int{}
	}
	for i, place := range places {
		if place != permute.Absent && l.Cols[place] != i {
			l.Repeats[i] = int(place)
		}
	}
	return l, nil
}

// alongOneAxis reduces a matrix of coordinates whose rows or whose columns are all alike.
func alongOneAxis(matrix []float64, cols int, axes []int) (degrees []float64, axis int, err error) {
	const noise = 1e-4
	rowsAlike, colsAlike := len(matrix) > 0, len(matrix) > 0
	var firstColumn []float64
	for i, v := range matrix {
		rowsAlike = rowsAlike && math.Abs(v-matrix[i%cols]) < noise
		colsAlike = colsAlike && math.Abs(v-matrix[i-i%cols]) < noise
		if i%cols == 0 {
			firstColumn = append(firstColumn, v)
		}
	}
	switch {
	case rowsAlike:
		return matrix[:cols], axes[1], nil
	case colsAlike:
		return firstColumn, axes[0], nil
	}
	return nil, 0, fmt.Errorf("the grid is %w: it is curvilinear, with latitudes and longitudes that vary "+
		"along both axes",
		graticule.ErrIrregular)
}

// scatter takes the points as they come, along one axis or two. Each coordinate may lie along either or both.
func (p pairing) scatter() (l geometry.Layout, axes []int, err error) {
	axes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.axes[0], p.axes[1]))))
	lengths := map[int]int{}
	for slot, c := range p.variables {
		for k, axis := range p.axes[slot] {
			lengths[axis] = c.Axes[k].Len
		}
	}
	last := axes[len(axes)-1]
	rows, columns := 1, lengths[last]
	if len(axes) == 2 {
		rows = lengths[axes[0]]
	}
	if len(axes) > 2 || stored.Times(int64(rows), int64(columns)) > mostPoints {
		return l, nil, fmt.Errorf("a fit takes up to %d points, along one axis or two", mostPoints)
	}
	angles, notes, err := p.degrees()
	if err := cmp.Or(err, geometry.CheckAngles(angles[0], angles[1])); err != nil {
		return l, nil, err
	}
	l = geometry.Layout{Rows: permute.Identity(rows), Cols: permute.Identity(columns), Notes: notes}
	angleAt := func(slot, row, column int) float64 {
		at := 0
		for _, axis := range p.axes[slot] {
			place := row
			if axis == last {
				place = column
			}
			at = at*lengths[axis] + place
		}
		return angles[slot][at]
	}
	for row := range rows {
		for column := range columns {
			l.Points = append(l.Points, geometry.PointAt(angleAt(0, row, column), angleAt(1, row, column)))
		}
	}
	return l, axes, nil
}
