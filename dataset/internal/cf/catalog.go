// Package cf works out what the arrays of a file mean, by the CF conventions and by what files do in their place:
// which of them are fields, on what grid, along which axes, and in what units.
package cf

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A Catalog is the index of an open file. With it, describing a variable takes a time that does not depend on how
// many others there are, and variables share their grids and coordinates. It is not safe for concurrent use.
type Catalog struct {
	file   *stored.File
	byPath map[string]*stored.Variable
	// firstNamed has the first variable of each name, in whichever group.
	firstNamed map[string]*stored.Variable
	// along has the coordinates by their first axis.
	along map[stored.Axis]*coordinates
	// mappings are the scalars that describe a grid.
	mappings []*stored.Variable
	// anyNested says that some variable is in HEALPix's nested order.
	anyNested bool

	candidates func() candidates
	axes       map[*stored.Variable]axis.Axis
	grids      map[string]located
}

// coordinates are the variables along an axis that may describe it, though no attribute names them.
type coordinates struct {
	own, cellIndex *stored.Variable
	angles, times  []*stored.Variable
}

// NewCatalog indexes a file.
func NewCatalog(file *stored.File) *Catalog {
	c := &Catalog{
		file: file, byPath: map[string]*stored.Variable{}, firstNamed: map[string]*stored.Variable{},
		along: map[stored.Axis]*coordinates{}, axes: map[*stored.Variable]axis.Axis{}, grids: map[string]located{},
	}
	for _, v := range slices.Backward(slices.Concat(file.Variables, file.Texts)) {
		c.byPath[v.Name], c.firstNamed[path.Base(v.Name)] = v, v
	}
	for _, v := range slices.Concat(file.Variables, file.Texts) {
		c.add(v)
	}
	c.candidates = sync.OnceValue(c.findCandidates)
	return c
}

func (c *Catalog) add(v *stored.Variable) {
	c.anyNested = c.anyNested || isNested(v)
	if len(v.Axes) == 0 {
		if isHEALPix(v) || isRotated(v) {
			c.mappings = append(c.mappings, v)
		}
		return
	}
	if c.along[v.Axes[0]] == nil {
		c.along[v.Axes[0]] = &coordinates{}
	}
	found := c.along[v.Axes[0]]
	if v.Strings == nil && RoleOf(v) != stored.NoRole {
		found.angles = append(found.angles, v)
	}
	if found.own == nil && isNamedAsItsAxis(v) {
		found.own = v
	}
	if found.cellIndex == nil && isCellIndex(v) {
		found.cellIndex = v
	}
	if len(v.Axes) <= 2 && calendar.Counts(v.Text("units")) {
		found.times = append(found.times, v)
	}
}

func (c *Catalog) coordinatesAlong(a stored.Axis) coordinates {
	if found := c.along[a]; found != nil {
		return *found
	}
	return coordinates{}
}

func isNamedAsItsAxis(v *stored.Variable) bool {
	return len(v.Axes) == 1 && v.Name != "" && path.Base(v.Name) == v.Axes[0].Name
}

// inScope looks for a name in a variable's group and then in those above it, as CF says. It returns nil if none fits.
func (c *Catalog) inScope(v *stored.Variable, name string, fits func(*stored.Variable) bool) *stored.Variable {
	for group := path.Dir(v.Name); ; group = path.Dir(group) {
		if found := c.byPath[path.Join(group, name)]; found != nil && fits(found) {
			return found
		}
		if group == path.Dir(group) {
			return nil
		}
	}
}

// named returns the variable that one of v's attributes means by a name, or nil.
func (c *Catalog) named(v *stored.Variable, name string) *stored.Variable {
	if name == "" {
		return nil
	}
	if found := c.byPath[strings.TrimPrefix(name, "/")]; found != nil && strings.Contains(name, "/") {
		return found
	}
	if found := c.inScope(v, name, func(*stored.Variable) bool { return true }); found != nil {
		return found
	}
	return c.firstNamed[path.Base(name)]
}

// listed returns the variables that v names as its coordinates.
func (c *Catalog) listed(v *stored.Variable) (all []*stored.Variable) {
	for name := range strings.FieldsSeq(v.Text("coordinates")) {
		if found := c.named(v, name); found != nil && found != v && !slices.Contains(all, found) {
			all = append(all, found)
		}
	}
	return all
}

// coordinateOf returns the variable that is named as one of v's axes and lies along it, or nil.
func (c *Catalog) coordinateOf(v *stored.Variable, a stored.Axis) *stored.Variable {
	liesAlong := func(found *stored.Variable) bool { return isNamedAsItsAxis(found) && found.Axes[0] == a }
	if found := c.inScope(v, a.Name, liesAlong); found != nil {
		return found
	}
	return c.coordinatesAlong(a).own
}

// distanceTo counts the groups from a variable up to another's. Variables in other branches come after all those.
func distanceTo(v, other *stored.Variable) int {
	const elsewhere = 1 << 20
	for distance, group := 0, path.Dir(v.Name); ; distance, group = distance+1, path.Dir(group) {
		if group == path.Dir(other.Name) {
			return distance
		}
		if group == path.Dir(group) {
			return elsewhere
		}
	}
}
