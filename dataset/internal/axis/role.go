package axis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A Role is what an axis counts.
type Role string

// The roles. A lead is the time since a forecast's start, and a member is one run of an ensemble.
const (
	Time   Role = "time"
	Level  Role = "level"
	Member Role = "member"
	Lead   Role = "lead"
	Other  Role = "other"
	// Channel is the colours of a picture, which are never samples. No name suggests it.
	Channel Role = "channel"
)

// CompareRoles gives the order of axes that a file leaves open.
func CompareRoles(a, b Role) int {
	order := []Role{Time, Member, Lead, Level, Other, Channel}
	return slices.Index(order, a) - slices.Index(order, b)
}

// The first pattern that matches gives the role.
var roleNames = []struct {
	role    Role
	pattern *regexp.Regexp
}{
	{Lead, regexp.MustCompile(`^(?:lead|forecast_(?:period|hour)|prediction_timedelta|` +
		`(?:step|fhr|fcst_hour)(?:[^a-z]|$))`)},
	{Time, regexp.MustCompile(`time|^(?:date|datum|year|month|day|hour)s?(?:[^a-z]|$)|^t$`)},
	{Member, regexp.MustCompile(`^(?:member|reali[sz]ation|ens(?:emble)?(?:[^a-z]|$)|number$)`)},
	{Level, regexp.MustCompile(`level|^(?:[pmi]?lev|isobaric|(?:air_)?pressure|pres$|depth|height|altitude|sigma|z$)|` +
		`^(?:atmosphere|ocean)_\w+_coordinate`)},
}

// RoleOfName returns the role that a name suggests, or nothing.
func RoleOfName(name string) Role {
	for _, named := range roleNames {
		if named.pattern.MatchString(strings.ToLower(name)) {
			return named.role
		}
	}
	return ""
}

var startName = regexp.MustCompile(`(?i)^(?:forecast_?ref|init|(?:ref|reference|base|start|issue)_?(?:time|date))`)

// NamesStart reports whether a name is one that the start of a forecast goes by.
func NamesStart(name string) bool { return startName.MatchString(name) }

var pascals = map[string]float64{
	"pa": 1, "pascal": 1, "pascals": 1, "kpa": 1e3, "atm": 101325, "bar": 1e5, "bars": 1e5,
	"hpa": 100, "mb": 100, "mbar": 100, "mbars": 100, "millibar": 100, "millibars": 100,
	"dbar": 1e4, "dbars": 1e4, "decibar": 1e4, "decibars": 1e4,
}

// IsPressure reports whether units are those of a pressure.
func IsPressure(units string) bool { return pascals[strings.ToLower(units)] > 0 }

// conversion returns the sizes of two units of pressure, or of two of time. They are 0 for any other pair.
func conversion(from, to string) (fromSize, toSize float64) {
	if IsPressure(from) && IsPressure(to) {
		return pascals[strings.ToLower(from)], pascals[strings.ToLower(to)]
	}
	if calendar.Seconds(from) > 0 && calendar.Seconds(to) > 0 {
		return calendar.Seconds(from), calendar.Seconds(to)
	}
	return 0, 0
}

// inUnits returns the axis in other units if it can be converted, and otherwise as it is.
func (a Axis) inUnits(units string) Axis {
	from, to := conversion(a.Units, units)
	if from == 0 {
		return a
	}
	a.Units = units
	if from == to {
		return a
	}
	a.Values = slices.Clone(a.Values)
	a.Bounds = slices.Clone(a.Bounds)
	a.StoredAs = stored.Float64
	for i, value := range a.Values {
		a.Values[i] = value * from / to
	}
	for i, ends := range a.Bounds {
		a.Bounds[i] = [2]float64{ends[0] * from / to, ends[1] * from / to}
	}
	return a
}
