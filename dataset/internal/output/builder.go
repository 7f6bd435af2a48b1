// Package output writes fields and coefficients with all that labels them: as arrays by the CF conventions,
// or as the rows of the table that they came from.
package output

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A builder puts together the variables of a file. Variables share the coordinates that are the same,
// and those that only have the same name get a number after it.
type builder struct {
	stored.File
	// taken has the names so far, each with the last number that it was given.
	taken map[string]int
	// coordinates and grids have those that are written, by their contents. described has grids by their address.
	coordinates map[fingerprint][]*coordinate
	grids       map[fingerprint]*writtenGrid
	described   map[*cf.Grid]*writtenGrid
	// formulas has the formula_terms that coordinates had. ends is the last axis of all bounds.
	formulas map[*stored.Variable]string
	ends     stored.Axis
}

func newBuilder(globals map[string]stored.Attribute) *builder {
	b := &builder{
		formulas: map[*stored.Variable]string{},
		taken:    map[string]int{}, coordinates: map[fingerprint][]*coordinate{},
		grids: map[fingerprint]*writtenGrid{}, described: map[*cf.Grid]*writtenGrid{},
	}
	b.Attributes = portable(globals)
	b.Attributes["Conventions"] = stored.Attribute{Text: "CF-1.8"}
	return b
}

// notPortable matches the attributes that name other variables, or that tell how the source stored its values or its
// grid.
var notPortable = regexp.MustCompile(`^(?:_.*|scale_factor|add_offset|missing_value|` +
	`(?:valid|actual|unpacked_valid)_(?:min|max|range)|coordinates|grid_mapping|bounds|edges|climatology|` +
	`ancillary_variables|cell_measures|formula_terms|external_variables|geometry|mesh|location|compress|` +
	`healpix_\w+|indexing_scheme|refinement_level|nest|nside|ordering|NSIDE|ORDERING|` +
	`CDI_grid\w+|GRIB_(?:N[xy]?|grid\w+|numberOfPoints|missingValue|\w+InDegrees|\w+Scans\w+))$`)

func portable(attributes map[string]stored.Attribute) map[string]stored.Attribute {
	kept := map[string]stored.Attribute{}
	for name, attribute := range attributes {
		if !notPortable.MatchString(name) && name == legalName(name) {
			kept[name] = attribute
		}
	}
	return kept
}

var illegalInName = regexp.MustCompile(`^[^\pL\pN_]|[/\p{Cc}]|\s$`)

func legalName(name string) string { return illegalInName.ReplaceAllString(name, "_") }

// coordinateName has no blanks, since those separate the names in an attribute.
func coordinateName(name string) string {
	return strings.Join(strings.Fields(legalName(path.Base(name))), "_")
}

// claim returns a name that nothing else in the file has: the wanted one if it is free.
func (b *builder) claim(wanted string) string {
	name := wanted
	for b.taken[name] > 0 {
		b.taken[wanted]++
		name = fmt.Sprint(wanted, "_", b.taken[wanted])
	}
	b.taken[name] = 1
	return name
}

// nameVariables leaves out their groups, which classic NetCDF does not have, unless those tell them apart.
func (b *builder) nameVariables(variables []Variable) (names []string, err error) {
	paths, namesakes := map[string]bool{}, map[string]int{}
	for _, v := range variables {
		name := cmp.Or(v.Stack.Name, "field")
		if paths[name] {
			return nil, fmt.Errorf("two variables would be named %q", name)
		}
		paths[name] = true
		namesakes[path.Base(name)]++
	}
	for _, v := range variables {
		name := cmp.Or(v.Stack.Name, "field")
		if namesakes[path.Base(name)] == 1 {
			name = path.Base(name)
		}
		names = append(names, b.claim(legalName(name)))
	}
	return names, nil
}

// add adds a variable whose values are known.
func (b *builder) add(v *stored.Variable, values []float64) {
	v.Read = stored.InMemory(values)
	b.Variables = append(b.Variables, v)
}

// addBounds gives a coordinate the two ends of each of its cells. The attribute is "bounds" or "climatology".
func (b *builder) addBounds(v *stored.Variable, attribute string, ends []float64) {
	if b.ends.Name == "" {
		b.ends = stored.Axis{Name: b.claim("bnds"), Len: 2}
	}
	bounds := &stored.Variable{
		Name: b.claim(v.Name + "_bnds"), Axes: append(slices.Clone(v.Axes), b.ends), Type: stored.Float64,
	}
	v.Attributes[attribute] = stored.Attribute{Text: bounds.Name}
	b.add(bounds, ends)
}

// data returns a variable whose values come later.
func data(name string, v Variable, single bool, others []string) *stored.Variable {
	data := &stored.Variable{Name: name, Type: stored.Float64, Attributes: portable(v.Stack.Attributes)}
	if single {
		data.Type = stored.Float32
	}
	data.Attributes["_FillValue"] = stored.Attribute{Numbers: []float64{math.NaN()}, Type: data.Type}
	maps.Copy(data.Attributes, stored.Texts("units", v.Stack.Units, "coordinates", strings.Join(others, " ")))
	return data
}
