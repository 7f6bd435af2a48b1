// Package local finds the points of one grid that lie near those of another, for the local layers.
//
// Both grids are rings of evenly spaced points. So the neighbours of a point are one arc on each of a few rings, and
// turning the point by a whole number of steps of every ring concerned only shifts the arcs. On a regular grid that
// leaves one pattern for each ring.
package local

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/sphaera/sphaera/sphere"
)

// A Search looks for the points of one grid within a radius of the centres on another.
type Search struct {
	Centres, Points []sphere.Ring
	Radius          float64
}

// An Arc is Count points eastward from place First of a ring. It may pass the ring's end and go on from its start.
type Arc struct{ Ring, First, Count int }

// Near returns the range of the rings that come within the radius of a ring of centres.
func (s Search) Near(ring int) (from, to int) {
	colatitude := s.Centres[ring].Colatitude
	from = sort.Search(len(s.Points), func(i int) bool { return s.Points[i].Colatitude >= colatitude-s.Radius-slack })
	to = sort.Search(len(s.Points), func(i int) bool { return s.Points[i].Colatitude > colatitude+s.Radius+slack })
	return from, to
}

// slack counts a point that lies on the edge as inside, whichever way rounding goes.
const slack = 1e-12

// Period returns the number of centres on a ring after which the patterns repeat.
func (s Search) Period(ring int) int {
	return s.periodWith(ring, func(other int) int { return s.Points[other].Points })
}

// periodWith is Period for patterns that also depend on something that repeats some times round each ring of points.
func (s Search) periodWith(ring int, repeatsOf func(pointRing int) int) int {
	repeats := s.Centres[ring].Points
	from, to := s.Near(ring)
	for other := from; other < to; other++ {
		for rest := repeatsOf(other); rest != 0; {
			repeats, rest = rest, repeats%rest
		}
	}
	return s.Centres[ring].Points / repeats
}

func longitude(ring sphere.Ring, place int) float64 {
	return ring.Longitude + 2*math.Pi*float64(place)/float64(ring.Points)
}

// Arcs appends the neighbours of one centre, from north to south.
func (s Search) Arcs(arcs []Arc, ring, place int) []Arc {
	centre := s.Centres[ring]
	from, to := s.Near(ring)
	haversine := func(angle float64) float64 { return math.Pow(math.Sin(min(angle, math.Pi)/2), 2) }
	for i := from; i < to; i++ {
		// hav r = hav Δθ + sin θ·sin θ'·hav Δφ keeps its digits at small distances.
		other := s.Points[i]
		room := max(0, haversine(s.Radius+slack)-haversine(other.Colatitude-centre.Colatitude))
		sines := math.Sin(centre.Colatitude) * math.Sin(other.Colatitude)
		if room >= sines || s.Radius >= math.Pi {
			arcs = append(arcs, Arc{i, 0, other.Points})
			continue
		}
		step := 2 * math.Pi / float64(other.Points)
		middle := (longitude(centre, place) - other.Longitude) / step
		reach := 2 * math.Asin(math.Sqrt(room/sines)) / step
		if first, last := int(math.Ceil(middle-reach)), int(math.Floor(middle+reach)); first <= last {
			arcs = append(arcs, Arc{i, (first + other.Points) % other.Points, min(last-first+1, other.Points)})
		}
	}
	return arcs
}

// Shifted returns the arc of the centre that lies a whole number of periods further east, which
// is steps along its ring.
func (s Search) Shifted(a Arc, ring, steps int) Arc {
	points := s.Points[a.Ring].Points
	a.First = (a.First + steps*points/s.Centres[ring].Points) % points
	return a
}

// Runs returns an arc's places in a field, as one run from start and a second, perhaps empty,
// from the ring's own start.
func (s Search) Runs(a Arc) [2]Run {
	ring := &s.Points[a.Ring]
	count := min(a.Count, ring.Points-a.First)
	return [2]Run{{ring.Start + a.First, count}, {ring.Start, a.Count - count}}
}

// A Run is some places of a field that lie side by side.
type Run struct{ Start, Count int }

// Polar returns the distance of a point from a centre, and its direction: 0 to the south and π/2 to the east.
func Polar(centre sphere.Ring, centrePlace int, point sphere.Ring, place int) (distance, direction float64) {
	sinCentre, cosCentre := math.Sincos(centre.Colatitude)
	sin, cos := math.Sincos(point.Colatitude)
	sinEast, cosEast := math.Sincos(longitude(point, place) - longitude(centre, centrePlace))
	south := cosCentre*sin*cosEast - sinCentre*cos
	east := sin * sinEast
	up := sinCentre*sin*cosEast + cosCentre*cos
	return math.Atan2(math.Hypot(south, east), up), math.Atan2(east, south)
}

// maxTable is the most values that the weights of a local layer's patterns may take.
const maxTable = 1 << 28

// checkSize returns an error at once if the patterns, with some values for each pair of a centre and a point,
// would be past [maxTable].
func (s Search) checkSize(values int) error {
	var total float64
	var arcs []Arc
	for ring := range s.Centres {
		period := s.Period(ring)
		for _, arc := range s.Arcs(arcs[:0], ring, 0) {
			total += float64(values) * float64(period) * float64(arc.Count)
		}
		if total > maxTable {
			return fmt.Errorf("the patterns of a radius of %g on these grids would take over %d values: "+
				"make it smaller", s.Radius, maxTable)
		}
	}
	return nil
}

// patterns yields the neighbours of one period of each ring of centres.
func (s Search) patterns(yield func([]Arc) bool) {
	var arcs []Arc
	for ring := range s.Centres {
		for place := range s.Period(ring) {
			arcs = s.Arcs(arcs[:0], ring, place)
			if !yield(arcs) {
				return
			}
		}
	}
}

// withArea drops the arcs whose points count for nothing.
func (s Search) withArea(arcs []Arc) []Arc {
	return slices.DeleteFunc(arcs, func(a Arc) bool { return s.Points[a.Ring].Weight <= 0 })
}
