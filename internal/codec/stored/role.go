package stored

import (
	"regexp"
	"strings"
)

// A Role is what a coordinate measures.
type Role int

// The roles. A colatitude is 90° less the latitude.
const (
	NoRole Role = iota
	Latitude
	Longitude
	Colatitude
)

var (
	unitsPattern = regexp.MustCompile(`(?:^|[^a-z])(?:deg(?:ree)?s?|°)[ _]?(n|north|e|east)(?:$|[^a-z])`)
	// A lone s needs something before it, or "degrees" would count as south.
	reversedPattern = regexp.MustCompile(`(?:^|[^a-z])(?:(?:deg(?:ree)?s?|°)[ _]?(w|west|south)|` +
		`(?:deg(?:ree)?s?[ _]|° ?)(s))(?:$|[^a-z])`)
	namePattern = regexp.MustCompile(
		`^(?:nav_|grid_|c|g\d_)?(?:(colat(?:itude)?)|(lat(?:itude?)?)|(lon(?:g|gitude?)?|lng))s?(?:[^a-z]|$)`)
	// meshSuffix is that of MPAS's latCell and its kin.
	meshSuffix   = regexp.MustCompile(`(?:Cell|Edge|Vertex)$`)
	boundPattern = regexp.MustCompile(`bnds|bounds|edges|vert|weight`)
)

// RoleOfUnits knows degrees_north, degreeE and their kin.
func RoleOfUnits(units string) Role {
	if match := reversedPattern.FindStringSubmatch(strings.ToLower(units)); match != nil &&
		strings.HasPrefix(match[1], "w") {
		return Longitude
	} else if match != nil {
		return Latitude
	}
	switch match := unitsPattern.FindStringSubmatch(strings.ToLower(units)); {
	case match == nil:
		return NoRole
	case match[1][0] == 'n':
		return Latitude
	}
	return Longitude
}

// RunsBackwards reports whether the units count degrees towards the west or the south.
func RunsBackwards(units string) bool { return reversedPattern.MatchString(strings.ToLower(units)) }

// RoleOfName knows lat, Longitude (°) and their kin.
func RoleOfName(name string) Role {
	name = strings.ToLower(meshSuffix.ReplaceAllString(strings.Trim(name, ` "'`), ""))
	switch match := namePattern.FindStringSubmatch(name); {
	case match == nil || boundPattern.MatchString(name):
		return NoRole
	case match[1] != "":
		return Colatitude
	case match[2] != "":
		return Latitude
	}
	return Longitude
}
