package cf

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// ErrNoFields marks a file that holds coefficients.
var ErrNoFields = errors.New("the values are complex, like coefficients, and a field must be real")

// PartAxis is the last axis of complex values in NetCDF, which has no type for them.
const PartAxis = "complex"

// candidates are the variables of a file that could be fields.
type candidates struct {
	// usual are those on a grid or, if there are none, all that are shaped like fields. shaped has all those.
	usual  choice.List[*stored.Variable]
	shaped map[string]*stored.Variable
	// refused says why some others are no fields. first is the reason for the first of them.
	refused map[string]error
	first   error
}

// NameOf returns a variable's name.
func NameOf(v *stored.Variable) string { return v.Name }

func isComplex(v *stored.Variable) bool {
	return v.Type.Kind == stored.Complex || len(v.Axes) > 0 && v.Axes[len(v.Axes)-1].Name == PartAxis
}

// meshTable matches the tables of indices of MPAS, ICON and FESOM, which have no attribute that says so.
var meshTable = regexp.MustCompile(`^(?:(?:cells|edges|vertices|nEdges)On[A-Z]\w+|indexTo\w+ID|` +
	`(?:cells|edges?|vertex|vertices)_of_\w+|(?:neighbor_cell|adjacent_cell_of_edge|edge_vertices)(?:_index)?|` +
	`(?:face|edge|elem)_(?:nodes|edges|links))$`)

func (c *Catalog) findCandidates() candidates {
	found := candidates{shaped: map[string]*stored.Variable{}, refused: map[string]error{}}
	bounds, auxiliary, tables := c.namedByOthers()
	var located, shaped []*stored.Variable
	for _, v := range c.file.Variables {
		var why error
		switch {
		case isComplex(v):
			why = ErrNoFields
			found.first = why
		case RoleOf(v) != stored.NoRole || isNamedAsItsAxis(v) || isCellIndex(v) || bounds[v] || len(v.Axes) == 0:
		case tables[v] || strings.HasSuffix(v.Text("cf_role"), "_connectivity") ||
			meshTable.MatchString(path.Base(v.Name)):
			why = fmt.Errorf("%q is a mesh's table of indices, and no field", v.Name)
		case c.isLocated(v) && !auxiliary[v]:
			located = append(located, v)
			shaped = append(shaped, v)
			found.shaped[v.Name] = v
		case auxiliary[v] && c.isLocated(v):
			found.shaped[v.Name] = v
		case auxiliary[v]:
		case len(v.Axes) > 1:
			shaped, found.shaped[v.Name] = append(shaped, v), v
		case c.knownAs(v, v.Axes[0]) != "":
			why = fmt.Errorf("%q is no field: its one axis, %q, is %s", v.Name, v.Axes[0].Name, c.knownAs(v, v.Axes[0]))
		case geometry.IsHEALPix(v.Axes[0].Len) || geometry.IsOctahedral(v.Axes[0].Len) && len(c.file.Variables) == 1:
			shaped, found.shaped[v.Name] = append(shaped, v), v
		}
		found.refused[v.Name] = why
		if found.first == nil {
			found.first = why
		}
	}
	if located == nil {
		located = shaped
	}
	found.usual = choice.Among(located, NameOf)
	return found
}

// namedByOthers returns the variables that others name as their bounds, their coordinates, or a mesh's tables.
func (c *Catalog) namedByOthers() (bounds, auxiliary, tables map[*stored.Variable]bool) {
	bounds = map[*stored.Variable]bool{}
	auxiliary = map[*stored.Variable]bool{}
	tables = map[*stored.Variable]bool{}
	for _, v := range slices.Concat(c.file.Variables, c.file.Texts) {
		bounds[c.named(v, v.Text("bounds"))], bounds[c.named(v, v.Text("climatology"))] = true, true
		for _, listed := range c.listed(v) {
			auxiliary[listed] = true
		}
		for name := range v.Attributes {
			if strings.HasSuffix(name, "_connectivity") {
				tables[c.named(v, v.Text(name))] = true
			}
		}
	}
	return bounds, auxiliary, tables
}

func (c *Catalog) isLocated(v *stored.Variable) bool {
	_, paired := c.pair(v)
	return paired || v.Text("grid_mapping") != "" || isHEALPix(c.mappingOf(v))
}

func (c candidates) check() error {
	switch {
	case c.usual.Names() != nil:
		return nil
	case c.first != nil:
		return c.first
	}
	return errors.New("no array has two axes for latitude and longitude, or one of 12·nside² HEALPix pixels")
}

// Names lists the variables that lie on a grid.
func (c *Catalog) Names() ([]string, error) {
	return c.candidates().usual.Names(), c.candidates().check()
}

// choose returns the variable that is wanted, or the only one. By its exact name, one without coordinates can be had.
func (c *Catalog) choose(wanted string) (*stored.Variable, error) {
	all := c.candidates()
	switch {
	case wanted != "" && all.shaped[wanted] != nil:
		return all.shaped[wanted], nil
	case wanted != "" && all.refused[wanted] != nil:
		return nil, all.refused[wanted]
	case all.check() != nil:
		return nil, all.check()
	}
	return all.usual.Choose(wanted)
}
