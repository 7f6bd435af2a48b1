package geometry

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

const radian = math.Pi / 180

var radians = regexp.MustCompile(`(?i)(?:^|[^a-z])rad(?:ians?)?(?:[^a-z]|$)`)

// SaysRadians reports whether units, or a column's name, mention radians.
func SaysRadians(units string) bool { return radians.MatchString(units) }

// InDegrees returns a coordinate in degrees north or east.
func InDegrees(values []float64, role stored.Role, units string) []float64 {
	inRadians, backwards := SaysRadians(units), stored.RunsBackwards(units)
	if !inRadians && !backwards && role != stored.Colatitude {
		return values
	}
	degrees := slices.Clone(values)
	for i := range degrees {
		if inRadians {
			degrees[i] *= 180 / math.Pi
		}
		if role == stored.Colatitude {
			degrees[i] = 90 - degrees[i]
		} else if backwards {
			degrees[i] = 0 - degrees[i]
		}
	}
	return degrees
}

// SpanTheSphereInRadians reports whether angles would cover the sphere as radians, and no more.
// As degrees they would lie within 400 km or so of one spot in the Gulf of Guinea.
func SpanTheSphereInRadians(lats, lons []float64) bool {
	const rounding, leastShare = 1e-3, 0.6
	spans := func(angles []float64, whole float64) bool {
		if len(angles) == 0 {
			return false
		}
		low, high := floats.Min(angles), floats.Max(angles)
		inRange := low > -whole/2-rounding && high < whole+rounding
		return inRange && high-low > leastShare*whole && high-low < whole+rounding
	}
	return spans(lats, math.Pi) && spans(lons, 2*math.Pi)
}

// CheckAngles returns an error unless there are latitudes and longitudes, and all could be degrees.
func CheckAngles(lats, lons []float64) error {
	const threeTurns = 1080
	const roundedPole = 90.1
	if len(lats) == 0 || len(lons) == 0 {
		return errors.New("there are no coordinates")
	}
	for _, lat := range lats {
		if !(math.Abs(lat) <= roundedPole) {
			return fmt.Errorf("there is a latitude of %g, outside −90 to 90", lat)
		}
	}
	for _, lon := range lons {
		if !(math.Abs(lon) <= threeTurns) {
			return fmt.Errorf("there is a longitude of %g, outside −1080 to 1080", lon)
		}
	}
	return nil
}

// PointAt allows for a pole that was rounded to just beyond itself.
func PointAt(latitude, longitude float64) sphere.Point {
	return sphere.LatLon(min(max(latitude, -90), 90), longitude)
}
