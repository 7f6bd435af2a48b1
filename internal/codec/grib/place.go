package grib

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A place is where a field lies among those of its quantity.
type place struct {
	// These are seconds since 1970. A sum or a mean is over the time between from and valid.
	start, from, valid int64
	member             float64
	hasMember          bool
	// level is that of a surface. A layer goes from top to bottom. Pressures are in pascals.
	level, top, bottom float64
	isLayer            bool
}

func (p place) hasInterval() bool { return p.from < p.valid }

const isobaric = 100 // the type of surface, in both editions

func placeOf(m message) place {
	p := place{start: m.seconds("dataDate", "dataTime"), valid: m.seconds("validityDate", "validityTime")}
	p.from = p.valid
	if after, found := m.startOfInterval(); found {
		p.from = min(p.start+after, p.valid)
	}
	p.member = m.number("number")
	p.hasMember = p.member != 0 || m.has("numberOfForecastsInEnsemble")
	p.level = m.number("level")
	p.top = m.number("topLevel")
	p.bottom = m.number("bottomLevel")
	first, second := m.surfaceTypes()
	p.isLayer = second != noSurface || p.top != p.bottom
	if first != isobaric {
		return p
	}
	// ecCodes cuts pressures down to whole hectopascals.
	if m.number("edition") == 1 {
		p.level *= 100
	} else {
		p.level = m.scaled("FirstFixedSurface")
	}
	p.top = p.level
	if second == isobaric {
		p.bottom = m.scaled("SecondFixedSurface")
	}
	return p
}

// scaled returns one of edition 2's decimal numbers.
func (m message) scaled(name string) float64 {
	value, factor := m.number("scaledValueOf"+name), m.number("scaleFactorOf"+name)
	if math.Abs(factor) > math.MaxInt8 { // it is left out
		factor = 0
	}
	if factor < 0 {
		return max(value, 0) * math.Pow10(int(-factor))
	}
	return max(value, 0) / math.Pow10(int(factor))
}

// The seconds in the units of table 4 of edition 1, and of table 4.4 of edition 2.
var secondsOfUnit = [2]map[int64]int64{
	{0: 60, 1: 3600, 2: 86400, 10: 3 * 3600, 11: 6 * 3600, 12: 12 * 3600, 13: 15 * 60, 14: 30 * 60, 254: 1},
	{0: 60, 1: 3600, 2: 86400, 10: 3 * 3600, 11: 6 * 3600, 12: 12 * 3600, 13: 1},
}

// startOfInterval returns the seconds from a forecast's start to that of a sum or a mean, if the field is one.
// ecCodes's own startStep is in units that depend on its version.
func (m message) startOfInterval() (seconds int64, found bool) {
	const firstRange, lastRange, month = 2, 5, 3 // of edition 1's table 5, and the unit of both editions
	unit, count := m.code("indicatorOfUnitOfTimeRange"), m.code("forecastTime")
	lengths, isRange := secondsOfUnit[1], m.defines("typeOfStatisticalProcessing")
	if m.number("edition") == 1 {
		kind := m.code("timeRangeIndicator")
		unit, count = m.code("unitOfTimeRange"), m.code("P1")
		lengths, isRange = secondsOfUnit[0], kind >= firstRange && kind <= lastRange
	}
	if unit == month {
		start := m.moment("dataDate", "dataTime")
		return start.AddDate(0, int(count), 0).Unix() - start.Unix(), isRange
	}
	return count * lengths[unit], isRange && (lengths[unit] > 0 || count == 0)
}

// coordinates makes those of a series's list of messages, as variables in a group of its own.
type coordinates struct {
	*file
	group  string
	along  stored.Axis
	fields []field
	listed []string
}

func coordinate(name string, axes []stored.Axis, values []float64, attributes ...string) *stored.Variable {
	return &stored.Variable{
		Name: name, Axes: axes, Type: stored.Float64, Attributes: stored.Texts(attributes...),
		Read: stored.InMemory(values),
	}
}

func (c *coordinates) add(name string, of func(place) float64, attributes ...string) *stored.Variable {
	values := make([]float64, len(c.fields))
	for i, f := range c.fields {
		values[i] = of(f.place)
	}
	v := coordinate(c.group+name, []stored.Axis{c.along}, values, attributes...)
	c.Variables, c.listed = append(c.Variables, v), append(c.listed, v.Name)
	return v
}

func (c *coordinates) addBounds(v *stored.Variable, low, high func(place) float64) {
	var ends []float64
	for _, f := range c.fields {
		ends = append(ends, low(f.place), high(f.place))
	}
	bounds := coordinate(v.Name+"_bnds", []stored.Axis{c.along, c.newAxis("bnds", 2)}, ends)
	v.Attributes["bounds"] = stored.Attribute{Text: bounds.Name}
	c.Variables = append(c.Variables, bounds)
}

func (c *coordinates) any(holds func(place) bool) bool {
	return slices.ContainsFunc(c.fields, func(f field) bool { return holds(f.place) })
}

// addCoordinates returns the names of a series's coordinates, as its attribute lists them.
func (f *file) addCoordinates(group string, along stored.Axis, s *series) string {
	const since = "hours since 1970-01-01"
	hours := func(seconds int64) float64 { return float64(seconds) / 3600 }
	valid := func(p place) float64 { return hours(p.valid) }
	c := &coordinates{file: f, group: group, along: along, fields: s.fields}
	times := c.add("time", valid, "units", since, "standard_name", "time")
	if c.any(place.hasInterval) {
		c.addBounds(times, func(p place) float64 { return hours(p.from) }, valid)
	}
	c.add("forecast_reference_time", func(p place) float64 { return hours(p.start) },
		"units", since, "standard_name", "forecast_reference_time")
	if c.any(func(p place) bool { return p.hasMember }) {
		c.add("number", func(p place) float64 { return p.member }, "standard_name", "realization")
	}
	lead := func(p place) float64 { return hours(p.valid - p.start) }
	c.add("step", lead, "units", "hours", "standard_name", "forecast_period")
	c.addLevels(s.quantity)
	return strings.Join(c.listed, " ")
}

var levelUnits = map[string]string{
	"isobaricInhPa": "hPa", "isobaricInPa": "Pa",
	"isobaricLayer": "hPa", "heightAboveGround": "m", "heightAboveSea": "m",
	"heightAboveGroundLayer": "m", "depthBelowSea": "m", "theta": "K",
}

// addLevels gives a layer the value of one surface, with both for its bounds.
// If that does not tell the layers apart, they have labels such as "0.45-1".
func (c *coordinates) addLevels(q quantity) {
	name, units, scale := cmp.Or(q.levelType, q.surfaces), levelUnits[q.levelType], 1.0
	if q.inPascals && units == "hPa" {
		if c.any(func(p place) bool { return math.Mod(p.level, 100) != 0 }) {
			name, units = strings.Replace(name, "hPa", "Pa", 1), "Pa"
		} else {
			scale = 100
		}
	}
	top := func(p place) float64 { return p.top / scale }
	bottom := func(p place) float64 { return p.bottom / scale }
	layerAt := map[float64][2]float64{}
	isAmbiguous := c.any(func(p place) bool {
		earlier, known := layerAt[p.level]
		layerAt[p.level] = [2]float64{p.top, p.bottom}
		return p.isLayer && known && earlier != layerAt[p.level]
	})
	if !isAmbiguous {
		levels := c.add(name, func(p place) float64 { return p.level / scale }, "units", units, "axis", "Z")
		if c.any(func(p place) bool { return p.isLayer }) && !strings.Contains(q.surfaces, "to") {
			c.addBounds(levels, top, bottom)
		}
		return
	}
	var labels []string
	for _, f := range c.fields {
		labels = append(labels, fmt.Sprintf("%.10g-%.10g", top(f.place), bottom(f.place)))
	}
	v := &stored.Variable{Name: c.group + name, Axes: []stored.Axis{c.along}, Attributes: stored.Texts("axis", "Z")}
	v.Strings = func() ([]string, error) { return labels, nil }
	c.Texts, c.listed = append(c.Texts, v), append(c.listed, v.Name)
	c.add("top", top, "long_name", strings.TrimSpace("first surface "+units))
	c.add("bottom", bottom, "long_name", strings.TrimSpace("second surface "+units))
}
