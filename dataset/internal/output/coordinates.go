package output

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A fingerprint is the same for equal contents.
type fingerprint [sha256.Size]byte

func fingerprintOf(description string, values ...[]float64) fingerprint {
	hash := sha256.New()
	_, _ = hash.Write([]byte(description)) // a hash takes all that it is given
	for _, some := range values {
		_ = binary.Write(hash, binary.LittleEndian, some)
	}
	return fingerprint(hash.Sum(nil))
}

// A coordinate has been written. Its variable is nil for an axis that has no coordinates of its own.
type coordinate struct {
	name     string
	variable *stored.Variable
	bounds   [][2]float64
}

// addAxis writes an axis with its coordinates, unless the file has it already.
func (b *builder) addAxis(a axis.Axis, place int) stored.Axis {
	a.Name = cmp.Or(a.Name, fmt.Sprint("axis", place))
	return stored.Axis{Name: b.addCoordinate(a, nil, true), Len: a.Len}
}

// addCoordinate writes coordinates along some axes or as one, unless the file has them already, and returns their name.
// Variables at the same times share those even if only some have bounds, since cdo knows only one axis of time.
func (b *builder) addCoordinate(a axis.Axis, along []stored.Axis, isAxis bool) string {
	a = inUsualUnits(a)
	description := fmt.Sprintf("%q %v %v %d %q %q %q %q",
		a.Name, isAxis, along, a.Len, a.Units, a.Calendar, a.Attributes[cf.LevelMark].Text, a.Labels)
	key := fingerprintOf(description, a.Values)
	at := slices.IndexFunc(b.coordinates[key], func(c *coordinate) bool {
		return c.bounds == nil || a.Bounds == nil || slices.Equal(c.bounds, a.Bounds)
	})
	if at < 0 {
		c := &coordinate{name: b.claim(coordinateName(a.Name))}
		if isAxis {
			along = []stored.Axis{{Name: c.name, Len: a.Len}}
		}
		if a.HasCoordinates() && (!a.Borrowed || !isAxis) {
			c.variable = b.writeCoordinate(c.name, a, along)
		}
		at, b.coordinates[key] = len(b.coordinates[key]), append(b.coordinates[key], c)
	}
	c := b.coordinates[key][at]
	if c.variable != nil && c.bounds == nil && a.Bounds != nil {
		c.bounds = a.Bounds
		var ends []float64
		for _, pair := range a.Bounds {
			ends = append(ends, pair[:]...)
		}
		attribute := "bounds"
		if a.Attributes["climatology"].Text != "" {
			attribute = "climatology"
		}
		b.addBounds(c.variable, attribute, ends)
	}
	return c.name
}

// usualUnits matches the units of time that every reader takes as we do.
var usualUnits = regexp.MustCompile(`^(?:day|hour|minute|second)s? since \d{4}-\d\d?-\d\d?(?:[ T][\d:.]+)?$`)

// inUsualUnits counts dates anew if they are in months, in a time zone, written as digits or the like.
func inUsualUnits(a axis.Axis) axis.Axis {
	if a.Dates != nil && !usualUnits.MatchString(a.Units) {
		a.CountDates()
	}
	return a
}

func (b *builder) writeCoordinate(name string, a axis.Axis, along []stored.Axis) *stored.Variable {
	v := &stored.Variable{Name: name, Axes: along, Type: a.StoredAs, Attributes: portable(a.Attributes)}
	maps.Copy(v.Attributes, stored.Texts("units", a.Units))
	if a.Dates != nil && calendar.Counts(a.Units) {
		maps.Copy(v.Attributes, stored.Texts("calendar", string(a.Calendar)))
	}
	if a.IsStart && v.Text("standard_name") == "" {
		maps.Copy(v.Attributes, stored.Texts("standard_name", "forecast_reference_time"))
	}
	if formula := a.Attributes["formula_terms"].Text; formula != "" && name == a.Name {
		b.formulas[v] = formula
	}
	if a.Labels == nil {
		b.add(v, a.Values)
		return v
	}
	v.Strings = func() ([]string, error) { return a.Labels, nil }
	b.Texts = append(b.Texts, v)
	return v
}

// addOthers writes the coordinates beside a stack's axes, and returns their names.
// The file has axis k of the stack as axes[places[k]].
func (b *builder) addOthers(s *axis.Stack, axes []stored.Axis, places []int) (names []string) {
	isThird := func(a axis.Axis) bool { return a.Role != axis.Time }
	for _, c := range s.Others {
		if c.Role == axis.Level && len(c.Along) == 0 && slices.ContainsFunc(s.Axes, isThird) {
			c.Attributes = asNoAxis(c.Attributes)
		}
		if len(c.Along) > 1 {
			inFile := slices.SortedFunc(slices.Values(c.Along), func(j, k int) int { return places[j] - places[k] })
			c = s.Relaid(c, inFile)
		}
		var along []stored.Axis
		for _, k := range c.Along {
			along = append(along, axes[places[k]])
		}
		names = append(names, b.addCoordinate(c.Axis, along, false))
	}
	return names
}

// asNoAxis marks a single level in another way than CF's axis and positive. cdo has room for one axis beside time
// and the grid, and would give it to that level rather than to the leads or the members.
func asNoAxis(attributes map[string]stored.Attribute) map[string]stored.Attribute {
	direction, own := attributes["positive"].Text, portable(attributes)
	if direction == "" && attributes["axis"].Text == "" {
		return attributes
	}
	delete(own, "axis")
	delete(own, "positive")
	own[cf.LevelMark] = stored.Attribute{Text: cmp.Or(direction, "true")}
	return own
}

// addFormulas says how levels follow from other variables, where the file has all of those.
func (b *builder) addFormulas() {
	for v, formula := range b.formulas {
		if !slices.ContainsFunc(cf.TermsOf(formula), func(name string) bool { return b.taken[name] != 1 }) {
			v.Attributes["formula_terms"] = stored.Attribute{Text: formula}
		}
	}
}
