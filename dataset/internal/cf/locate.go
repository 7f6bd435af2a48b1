package cf

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// located is a grid, and the axes that it lies along. Those count from a variable's last, as −1.
type located struct {
	grid *Grid
	axes []int
}

// gridOf returns v's grid and the axes that it lies along: those of latitude and longitude, or one of points.
// Variables that agree in all that it depends on share one.
func (c *Catalog) gridOf(v *stored.Variable, options Options) (*Grid, []int, error) {
	key := c.gridKey(v)
	found, known := c.grids[key]
	if !known {
		grid := &Grid{Mapping: c.mappingOf(v)}
		axes, err := c.locate(grid, v, options)
		if err == nil && len(axes) == 2 && (isRotated(grid.Mapping) || c.hasRotatedAxis(v)) {
			err = rotate(&grid.Layout, grid.Mapping)
		}
		if err == nil {
			err = c.describeGrid(grid, v, axes)
		}
		if err != nil {
			return nil, nil, err
		}
		found = located{grid, shifted(axes, -len(v.Axes))}
		c.grids[key] = found
	}
	return found.grid, shifted(found.axes, len(v.Axes)), nil
}

func shifted(axes []int, by int) []int {
	axes = slices.Clone(axes)
	for i := range axes {
		axes[i] += by
	}
	return axes
}

func (c *Catalog) gridKey(v *stored.Variable) string {
	p, paired := c.pair(v)
	mapping, axes, group := c.mappingOf(v), v.Axes, path.Dir(v.Name)
	if paired && !isHEALPix(mapping) {
		axes, group = axes[slices.Min(slices.Concat(p.axes[0], p.axes[1])):], ""
	}
	key := fmt.Sprintf("%v %v %q %p %p %p %q %v", axes, v.Reversed, group, p.variables[0], p.variables[1], mapping,
		schemeOf(v), isOnMesh(v))
	for _, listed := range c.listed(v) {
		if len(listed.Axes) > 0 && slices.Contains(axes, listed.Axes[0]) {
			key += fmt.Sprintf(" %p", listed)
		}
	}
	return key
}

// locate sets the grid's layout, from the best evidence that there is.
func (c *Catalog) locate(grid *Grid, v *stored.Variable, options Options) (axes []int, err error) {
	mapping := grid.Mapping
	if isHEALPix(mapping) {
		grid.Layout, axes, err = c.locateCells(v, mapping, options)
		return axes, err
	}
	// The true latitudes of a rotated grid vary along both axes, so only its own are of use.
	if p, found := c.pair(v); found && (!isRotated(mapping) || len(p.axes[0]) < 2) {
		grid.Layout, axes, err = p.locate(options.Grid)
		if err != nil && options.Fit && !isRotated(mapping) {
			grid.Layout, axes, err = p.scatter()
			return axes, err
		}
		return axes, geometry.SuggestFit(err, options.Grid)
	}
	if mapping != nil && !isRotated(mapping) && mapping.Text("grid_mapping_name") != "latitude_longitude" {
		return nil, fmt.Errorf("the grid is %w: it is the projection %.60q",
			graticule.ErrIrregular, mapping.Text("grid_mapping_name"))
	}
	if p, found := c.unlabelled(v); found {
		grid.Layout, axes, err = p.locateEitherWay(options.Grid)
		if err == nil || options.Grid == "" {
			return axes, err
		}
	}
	return c.locateBare(grid, v, options)
}

func (p pairing) locateEitherWay(kind sphere.Kind) (geometry.Layout, []int, error) {
	l, axes, err := p.locate(kind)
	if err == nil {
		return l, axes, nil
	}
	swapped := pairing{[2]*stored.Variable{p.variables[1], p.variables[0]}, [2][]int{p.axes[1], p.axes[0]}}
	if l, axes, err := swapped.locate(kind); err == nil {
		return l, axes, nil
	}
	return l, nil, fmt.Errorf("no coordinates are in degrees north and east, and with %q and %q in their place, %w",
		p.variables[0].Name, p.variables[1].Name, err)
}

// locateBare takes an array without latitudes and longitudes to be in the layout of package sphere.
func (c *Catalog) locateBare(grid *Grid, v *stored.Variable, options Options) (_ []int, err error) {
	axes := presented(v)
	last := axes[len(axes)-1]
	points, global := v.Axes[last].Len, &stored.Variable{Attributes: c.file.Attributes}
	saysHEALPix := schemeOf(v) != "" || (schemeOf(global) != "" || c.anyNested) && geometry.IsHEALPix(points)
	switch known := c.knownAs(v, v.Axes[last]); {
	case options.Grid == sphere.KindHEALPix || options.Grid == "" && (len(axes) == 1 || options.Nested || saysHEALPix):
		return c.guessCells(grid, v, cmp.Or(schemeOf(v), schemeOf(global)), options)
	case !options.Grid.Ragged() && c.endsInChannels(v):
		return locatePicture(grid, v, axes[len(axes)-3:len(axes)-1], options)
	case known != "" && (known != "longitude" || options.Grid.Ragged()) && !strings.HasPrefix(known, "in "):
		return nil, fmt.Errorf("%q is no field: it has no latitudes and longitudes, and its last axis, %q, is %s",
			v.Name, v.Axes[last].Name, known)
	case options.Grid == sphere.KindOctahedral:
		grid.Layout, err = geometry.Octahedral(points)
		return []int{last}, err
	case len(axes) == 1:
		return nil, fmt.Errorf("a %s grid needs two axes, and the array has one", options.Grid)
	case c.isList(v) && known == "longitude":
		return nil, fmt.Errorf("%q is no field: it has longitudes, and no axis of latitude", v.Name)
	case c.isList(v) && geometry.IsHEALPix(points):
		return nil, fmt.Errorf("there are no coordinates, and the %d points lie along one axis, as only those of "+
			"healpix do: %w",
			points, geometry.ErrWhichGrid)
	case c.isList(v):
		return nil, geometry.Unstructured(points)
	}
	rings := axes[len(axes)-2]
	if options.Panoramas {
		return locatePicture(grid, v, []int{rings, last}, options)
	}
	grid.Layout, err = geometry.Bare(v.Axes[rings].Len, points, options.Grid)
	return []int{rings, last}, err
}

// guessCells locates HEALPix cells that have no mapping, and gives them one. The scheme is what the file says, if any.
func (c *Catalog) guessCells(grid *Grid, v *stored.Variable, scheme string, options Options) (axes []int, err error) {
	isGuess := scheme == "" && !options.Nested && !c.anyNested
	switch {
	case isGuess:
		scheme = "ring"
	case scheme == "":
		scheme = "nested"
	}
	mapping := &stored.Variable{Attributes: stored.Texts("indexing_scheme", scheme)}
	for _, name := range []string{"refinement_level", "healpix_nside", "nside"} {
		mapping.Attributes[name] = v.Attributes[name]
	}
	grid.Layout, axes, err = c.locateCells(v, mapping, options)
	if err != nil {
		return nil, err
	}
	if isGuess {
		grid.Layout.Notef("taken to be in ring order")
	}
	if isNested(mapping) {
		scheme = "nested"
	}
	grid.Mapping = healpixMapping(grid.Layout.Grid, scheme)
	return axes, nil
}

var meshAxis = regexp.MustCompile(`(?i)^(?:n_?)?(?:cell|node|face|edge|col|elem|point|vert(?:ex|ices))s?$|` +
	`^values$|^nod2$|^nmesh`)

func isOnMesh(v *stored.Variable) bool {
	return v.Text("mesh") != "" || strings.EqualFold(v.Text("CDI_grid_type"), "unstructured")
}

// isList reports whether a variable's points lie along its last axis alone, so that the one before cannot be latitude.
func (c *Catalog) isList(v *stored.Variable) bool {
	axes := presented(v)
	before, last := v.Axes[axes[len(axes)-2]], v.Axes[axes[len(axes)-1]]
	isMeshAxis := meshAxis.MatchString(last.Name) && !strings.Contains(strings.ToLower(before.Name), "row")
	return isOnMesh(v) || isMeshAxis || c.roleOfAxis(v, before) != axis.Other
}
