package cf

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// schemeOf returns the order of HEALPix cells that some attributes give, or nothing. It knows CF's appendix F,
// the healpix_order from before it, the nest of xdggs and healpy, and the ORDERING of FITS.
func schemeOf(v *stored.Variable) string {
	if scheme := cmp.Or(v.Text("indexing_scheme"), v.Text("healpix_order")); scheme != "" {
		return strings.ToLower(scheme)
	}
	for _, name := range []string{"ordering", "ORDERING", "order", "healpix_ordering"} {
		if scheme := strings.ToLower(v.Text(name)); scheme == "ring" || scheme == "nest" || scheme == "nested" {
			return scheme
		}
	}
	for _, name := range []string{"nest", "nested", "healpix_nest"} {
		switch {
		case strings.EqualFold(v.Text(name), "true") || slices.Equal(v.Numbers(name), []float64{1}):
			return "nested"
		case strings.EqualFold(v.Text(name), "false") || slices.Equal(v.Numbers(name), []float64{0}):
			return "ring"
		}
	}
	return ""
}

func isNested(v *stored.Variable) bool { return strings.HasPrefix(schemeOf(v), "nest") }

func isHEALPix(mapping *stored.Variable) bool {
	if mapping == nil {
		return false
	}
	name := cmp.Or(mapping.Text("grid_mapping_name"), mapping.Text("grid_name"))
	return strings.EqualFold(name, "healpix") || name == "" && schemeOf(mapping) != ""
}

var cellIndexName = regexp.MustCompile(`(?:^|/)(?:cell_?ids?|ipix|healpix_index)$`)

func isCellIndex(v *stored.Variable) bool {
	saysSo := v.Text("standard_name") == "healpix_index" || cellIndexName.MatchString(v.Name) && isHEALPix(v)
	return len(v.Axes) == 1 && v.Read != nil && saysSo
}

var otherAxis = regexp.MustCompile(`(?i)^n?_?(?:station|site|region|country|basin|band|channel|wavelength|` +
	`freq(?:uency)?|category|class|season|tile|layer|variable|feature)s?(?:_|$)`)

// knownAs says what one of v's axes is, if the file shows that it is no axis of HEALPix cells.
func (c *Catalog) knownAs(v *stored.Variable, a stored.Axis) string {
	own, role := c.coordinateOf(v, a), c.roleOfAxis(v, a)
	along := c.coordinatesAlong(a)
	hasOneAxis := func(v *stored.Variable) bool { return len(v.Axes) == 1 }
	switch {
	case a.Name == "" || along.cellIndex != nil || isHEALPix(own):
		return ""
	case role != axis.Other:
		return string(role)
	case own == nil && slices.ContainsFunc(along.times, hasOneAxis):
		return string(axis.Time)
	case own != nil && RoleOf(own) == stored.Longitude, stored.RoleOfName(a.Name) == stored.Longitude:
		return "longitude"
	case own != nil && RoleOf(own) != stored.NoRole, stored.RoleOfName(a.Name) != stored.NoRole:
		return "latitude"
	case own != nil && own.Strings != nil:
		return "a list of names"
	case own != nil && own.Text("units") != "" && own.Text("units") != "1":
		return fmt.Sprintf("in %.40s", own.Text("units"))
	case otherAxis.MatchString(a.Name):
		return "not one of cells"
	}
	return ""
}

// cellAxisOf returns the axis that HEALPix cells would lie along, or −1, and any variable of their indices.
// Unless that variable says otherwise, it is the last axis that is not known to be something else.
func (c *Catalog) cellAxisOf(v *stored.Variable) (k int, index *stored.Variable) {
	for k, a := range v.Axes {
		if index := c.coordinatesAlong(a).cellIndex; index != nil && index != v {
			return k, index
		}
	}
	for _, k := range slices.Backward(presented(v)) {
		if c.knownAs(v, v.Axes[k]) != "" {
			continue
		}
		if own := c.coordinateOf(v, v.Axes[k]); own != nil && own.Read != nil && own != v {
			return k, own
		}
		return k, nil
	}
	return -1, nil
}

// pixelsOf returns the number of cells that a mapping has, or 0 if it does not tell.
func pixelsOf(mapping *stored.Variable) float64 {
	for _, name := range []string{"refinement_level", "healpix_nside", "nside", "NSIDE", "level"} {
		switch numbers := mapping.Numbers(name); {
		case len(numbers) != 1 || name == "level" && mapping.Text("grid_name") == "":
		case strings.HasSuffix(name, "level"):
			return 12 * math.Pow(4, numbers[0])
		default:
			return 12 * numbers[0] * numbers[0]
		}
	}
	return 0
}

// locateCells finds the order of v's HEALPix cells from the attributes of a mapping.
func (c *Catalog) locateCells(v, mapping *stored.Variable, options Options) (l geometry.Layout, axes []int, err error) {
	k, index := c.cellAxisOf(v)
	if k < 0 {
		last := v.Axes[presented(v)[len(v.Axes)-1]]
		return l, nil, fmt.Errorf("%q has no axis of HEALPix cells: %q is %s", v.Name, last.Name, c.knownAs(v, last))
	}
	cells, scheme := v.Axes[k].Len, schemeOf(mapping)
	pixels, nested := cmp.Or(pixelsOf(mapping), float64(cells)), isNested(mapping)
	switch {
	case options.Grid != "" && options.Grid != sphere.KindHEALPix:
		return l, nil, fmt.Errorf("the grid mapping is that of healpix, not %s", options.Grid)
	case !nested && scheme != "ring" && (scheme != "" || !options.Nested):
		return l, nil, fmt.Errorf("the HEALPix indexing scheme is %q, and only nested and ring are read", scheme)
	case float64(cells) < pixels:
		return l, nil, fmt.Errorf("the grid is %w: it has %d of HEALPix's %.0f cells, %.3g%% of the sphere",
			graticule.ErrRegional, cells, pixels, 100*float64(cells)/pixels)
	case float64(cells) != pixels:
		return l, nil, fmt.Errorf("there are %d cells, but the grid mapping has %.0f", cells, pixels)
	}
	l, err = geometry.HEALPix(cells, nested || scheme == "")
	if err == nil && index != nil {
		err = followIndex(&l, index)
	}
	return l, []int{k}, err
}

// followIndex allows for cells that a variable lists in any order.
func followIndex(l *geometry.Layout, index *stored.Variable) error {
	numbers, err := unpackedValues(index)
	if err != nil {
		return err
	}
	first := 0.0
	if slices.Min(numbers) == 1 && index.Text("standard_name") == "" { // as Fortran counts
		first = 1
	}
	where := slices.Repeat([]int{permute.Absent}, len(numbers))
	for i, number := range numbers {
		cell := number - first
		if !(cell >= 0 && cell < float64(len(where))) || cell != math.Trunc(cell) ||
			where[int(cell)] != permute.Absent {
			return fmt.Errorf("as HEALPix's, %q must have each cell from 0 to %d once, but its value %d is %v",
				index.Name, len(where)-1, i, number)
		}
		where[int(cell)] = i
	}
	for i, cell := range l.Cols {
		l.Cols[i] = where[cell]
	}
	return nil
}

// healpixMapping also has the attributes from before CF defined the mapping, which much software reads.
// CF's own need a power of two.
func healpixMapping(grid sphere.Grid, scheme string) *stored.Variable {
	nside := (grid.NLat() + 1) / 4
	attributes := stored.Texts("grid_mapping_name", "healpix", "indexing_scheme", scheme,
		"healpix_order", strings.TrimSuffix(scheme, "ed"))
	attributes["healpix_nside"] = stored.Attribute{Numbers: []float64{float64(nside)}, Type: stored.Int32}
	if level := math.Log2(float64(nside)); level == math.Trunc(level) {
		attributes["refinement_level"] = stored.Attribute{Numbers: []float64{level}, Type: stored.Int32}
	}
	return &stored.Variable{Name: "crs", Attributes: attributes}
}
