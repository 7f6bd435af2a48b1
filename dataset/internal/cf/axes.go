package cf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// LevelMark is the attribute of a level that cannot have CF's axis or positive. It has the latter's value, if any.
const LevelMark = "vertical"

// roleOfAttributes follows chapter 4 of the CF conventions.
func roleOfAttributes(v *stored.Variable) axis.Role {
	units := v.Text("units")
	letter := strings.ToUpper(v.Text("axis"))
	named := axis.RoleOfName(v.Text("standard_name"))
	switch {
	case calendar.Counts(units):
		return axis.Time
	case named != "":
		return named
	case letter == "T" && axis.RoleOfName(path.Base(v.Name)) != axis.Lead:
		return axis.Time
	case letter == "Z" || v.Text("positive")+v.Text(LevelMark) != "" || axis.IsPressure(units):
		return axis.Level
	case letter == "E":
		return axis.Member
	}
	return ""
}

func (c *Catalog) roleOfAxis(v *stored.Variable, a stored.Axis) axis.Role {
	if own := c.coordinateOf(v, a); own != nil {
		return cmp.Or(roleOfAttributes(own), axis.RoleOfName(a.Name), axis.Other)
	}
	return cmp.Or(axis.RoleOfName(a.Name), axis.Other)
}

// StackOf describes a variable, whose items lie along the given axes of it.
func (c *Catalog) StackOf(v *stored.Variable, leading []int) (axis.Stack, error) {
	s, err := c.asStored(v, leading)
	if err != nil {
		return s, err
	}
	if v.Listed {
		s.Axes[0].IsList = true
		return s, s.Rearrange(nil, false)
	}
	s.Settle()
	return s, nil
}

// asStored is [Catalog.StackOf] with the axes just as the file has them.
func (c *Catalog) asStored(v *stored.Variable, leading []int) (axis.Stack, error) {
	isSingle := func(t stored.Type) bool { return (t.Kind == stored.Float || t.Kind == stored.Complex) && t.Size <= 4 }
	s := axis.Stack{Name: v.Name, Units: v.Text("units"), Attributes: v.Attributes, Globals: c.file.Attributes}
	s.Single = isSingle(v.Type) || isSingle(v.Attributes["scale_factor"].Type)
	var axes []stored.Axis
	for _, k := range leading {
		along := v.Axes[k]
		a := axis.Axis{Name: along.Name, Role: c.roleOfAxis(v, along), Len: along.Len}
		if own := c.coordinateOf(v, along); own != nil {
			var err error
			a, err = c.axisOf(own)
			if err != nil {
				return s, err
			}
		}
		axes, s.Axes = append(axes, along), append(s.Axes, a)
	}
	terms := c.formulaTerms(v, axes)
	for _, other := range c.otherCoordinates(v, axes, terms) {
		a, err := c.axisOf(other)
		if err != nil {
			return s, err
		}
		if slices.Contains(terms, other) {
			a.Role = axis.Other // though it may be a pressure
		}
		coordinate := axis.Coordinate{Axis: a}
		for _, along := range other.Axes {
			coordinate.Along = append(coordinate.Along, slices.Index(axes, along))
		}
		if a.HasCoordinates() {
			s.Others = append(s.Others, coordinate)
		}
	}
	for k := 0; k < len(s.Axes) && !v.Listed; k++ {
		s.Axes[k] = withCompanions(s.Axes[k], s.Companions(k))
		if s.Axes[k].Undated != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("with no dates for %q, since %v", s.Axes[k].Name, s.Axes[k].Undated))
		}
	}
	return s, nil
}

// formulaTerms returns the variables that it takes to know where v's levels are, such as hybrid coefficients.
func (c *Catalog) formulaTerms(v *stored.Variable, axes []stored.Axis) (terms []*stored.Variable) {
	for _, along := range axes {
		own := c.coordinateOf(v, along)
		if own == nil {
			continue
		}
		for _, name := range TermsOf(own.Text("formula_terms")) {
			if term := c.named(own, name); term != nil {
				terms = append(terms, term)
			}
		}
	}
	return terms
}

// TermsOf returns the variables that an attribute such as "a: hyam b: hybm ps: PS" names.
func TermsOf(formula string) []string {
	return slices.DeleteFunc(strings.Fields(formula), func(word string) bool { return strings.HasSuffix(word, ":") })
}

// otherCoordinates returns those that v lists, some more, and the times that it plainly has though it does not
// list them. All lie along some of the given axes, or along none.
func (c *Catalog) otherCoordinates(
	v *stored.Variable, axes []stored.Axis, more []*stored.Variable,
) (others []*stored.Variable) {
	candidates := append(c.listed(v), more...)
	for _, along := range axes {
		hasOwn := c.coordinateOf(v, along) != nil
		for _, times := range c.coordinatesAlong(along).times {
			if path.Base(times.Name) == "valid_time" || !hasOwn && len(times.Axes) == 1 {
				candidates = append(candidates, times)
			}
		}
	}
	isForeign := func(a stored.Axis) bool { return a.Name == "" || !slices.Contains(axes, a) }
	for _, other := range candidates {
		isRepeat := other == v || isNamedAsItsAxis(other) || slices.Contains(others, other)
		isMapping := other.Text("grid_mapping_name") != "" || isHEALPix(other)
		if !isRepeat && !isMapping && !slices.ContainsFunc(other.Axes, isForeign) {
			others = append(others, other)
		}
	}
	return others
}

// withCompanions lets an axis without coordinates borrow those of a companion, and knows the lists that we write.
func withCompanions(a axis.Axis, companions []axis.Axis) axis.Axis {
	if a.HasCoordinates() {
		a.IsList = a.Name == "field" && a.Labels != nil && len(companions) > 1
		return a
	}
	for _, companion := range companions {
		if companion.Role == axis.Other && companion.Labels == nil {
			continue
		}
		if companion.Role == axis.Other {
			companion.Role = a.Role
		}
		companion.Name, companion.Borrowed = a.Name, true
		return companion
	}
	return a
}

// axisOf reads a coordinate variable, once.
func (c *Catalog) axisOf(v *stored.Variable) (axis.Axis, error) {
	if known, found := c.axes[v]; found {
		return known, nil
	}
	a, err := readAxis(v)
	if err != nil {
		return a, fmt.Errorf("coordinate %q: %w", v.Name, err)
	}
	if a.Role == axis.Time {
		a.IsStart = axis.NamesStart(cmp.Or(v.Text("standard_name"), a.Name))
		a.Undated = decodeTimes(&a, v)
	}
	if err := c.addBounds(&a, v); err != nil {
		return a, fmt.Errorf("the bounds of %q: %w", v.Name, err)
	}
	c.axes[v] = a
	return a, nil
}

func readAxis(v *stored.Variable) (a axis.Axis, err error) {
	a = axis.Axis{
		Name: path.Base(v.Name), Len: int(v.Len()), Units: v.Text("units"), Attributes: v.Attributes, StoredAs: v.Type,
	}
	a.Role = cmp.Or(roleOfAttributes(v), axis.RoleOfName(a.Name), axis.Other)
	switch {
	case v.Len() > axis.MaxLen:
		return a, fmt.Errorf("it has %d values, above the limit of %d", v.Len(), axis.MaxLen)
	case v.Strings != nil:
		a.Labels, err = v.Strings()
		if len(a.Labels) != a.Len {
			a.Labels = nil
		}
	case v.Read != nil && v.Type.Kind != stored.Complex:
		a.Values, err = unpackedValues(v)
		if packingOf(v).scales() {
			a.StoredAs = stored.Float64
		}
	}
	return a, err
}

func decodeTimes(a *axis.Axis, v *stored.Variable) error {
	if v.Numbers("month_lengths") != nil {
		return errors.New("the file defines a calendar of its own")
	}
	if a.Values != nil && calendar.Counts(a.Units) {
		// A fill value would pass for a date in some far year.
		known, err := ReadAll(Physical(withoutRange(v), nil), v.Len())
		if missing := slices.IndexFunc(known, math.IsNaN); err == nil && missing >= 0 && a.Values[missing] != 0 {
			return fmt.Errorf("time %d is missing", missing)
		}
	}
	return a.DecodeTimes(v.Text("calendar"), 0)
}

// boundsOf returns the variable with the ends of a coordinate's cells, or nil.
func (c *Catalog) boundsOf(v *stored.Variable) *stored.Variable {
	bounds := c.named(v, cmp.Or(v.Text("bounds"), v.Text("climatology")))
	if bounds == nil && v.Text("bounds") == "" { // some tools drop the attribute, and keep the variable
		bounds = cmp.Or(c.byPath[v.Name+"_bnds"], c.byPath[v.Name+"_bounds"])
	}
	if bounds == nil || bounds.Read == nil || len(bounds.Axes) != len(v.Axes)+1 || bounds.Len() != 2*v.Len() {
		return nil
	}
	if !slices.Equal(bounds.Axes[:len(v.Axes)], v.Axes) || bounds.Type.Kind == stored.Complex {
		return nil
	}
	return bounds
}

func (c *Catalog) addBounds(a *axis.Axis, v *stored.Variable) error {
	// An end this large stands for a missing one.
	const leastMarker = 1e30
	bounds := c.boundsOf(v)
	if bounds == nil || a.Values == nil {
		return nil
	}
	ends, err := unpackedValues(bounds)
	if err != nil || slices.ContainsFunc(ends, func(end float64) bool { return !(math.Abs(end) < leastMarker) }) {
		return err
	}
	dated := axis.Axis{Len: len(ends), Values: ends, Units: v.Text("units")}
	if calendar.Counts(bounds.Text("units")) {
		dated.Units = bounds.Text("units")
	}
	if a.Dates != nil {
		_ = dated.DecodeTimes(v.Text("calendar"), 0) // ends that are no dates make no intervals
		if dated.Dates == nil || !a.SetIntervals(pairs(dated.Dates)) {
			return nil
		}
		if dated.Units != a.Units {
			a.CountDates()
			return nil
		}
	}
	a.Bounds = pairs(ends)
	for i := 0; i < a.Len && a.Dates != nil; i++ {
		slices.Sort(a.Bounds[i][:])
	}
	return nil
}

func pairs[T any](ends []T) (all [][2]T) {
	for pair := range slices.Chunk(ends, 2) {
		all = append(all, [2]T(pair))
	}
	return all
}
