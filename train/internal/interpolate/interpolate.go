// Package interpolate takes fields on any grid of rings to other points, by cubics along the
// rings and then across them.
package interpolate

import (
	"math"
	"sort"

	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A cubic goes through four nodes, so a point depends on sixteen values.
const nodes = 4

// A Place is in radians, on the grid that is interpolated.
type Place struct{ Colatitude, Longitude float64 }

// A Bicubic is safe for concurrent use.
type Bicubic struct {
	rings  []sphere.Ring
	places []Place
}

// NewBicubic keeps the places.
func NewBicubic(from sphere.Grid, places []Place) *Bicubic {
	return &Bicubic{rings: overThePoles(from.Rings()), places: places}
}

// overThePoles adds the rings that a meridian meets once it has crossed each pole, where it is
// half a turn further east.
func overThePoles(rings []sphere.Ring) []sphere.Ring {
	const atPole = 1e-9
	var north, south []sphere.Ring
	for i := range rings {
		mirrored := rings[len(rings)-1-i]
		mirrored.Longitude += math.Pi
		if own := mirrored.Colatitude; own > atPole {
			mirrored.Colatitude = -own
			north = append(north, mirrored)
		}
		if own := rings[len(rings)-1-i].Colatitude; own < math.Pi-atPole {
			mirrored.Colatitude = 2*math.Pi - own
			south = append(south, mirrored)
		}
	}
	return append(append(north, rings...), south...)
}

// Apply fills dst with a value for each place. Beside missing values it is linear in those around the place that
// are known, and NaN where most of their weight is missing.
func (b *Bicubic) Apply(dst, field []float64) {
	const cost = 200
	parallel.Ranges(len(b.places), cost, func(from, to int) {
		for i := from; i < to; i++ {
			dst[i] = b.at(field, b.places[i], nodes)
			if math.IsNaN(dst[i]) {
				dst[i] = b.at(field, b.places[i], nodes/2)
			}
		}
	})
}

// at uses a polynomial through so many nodes each way. The linear one passes over missing values.
func (b *Bicubic) at(field []float64, place Place, count int) float64 {
	skipsMissing := count < nodes
	var sum, known float64
	b.eachNode(place, count, func(point int, weight float64) {
		if value := field[point]; !skipsMissing || !math.IsNaN(value) {
			sum += weight * value
			known += weight
		}
	})
	if known < leastKnown {
		return math.NaN()
	}
	return sum / known
}

// leastKnown is the share of a place's weight that must not be missing.
const leastKnown = 0.5

func (b *Bicubic) eachNode(place Place, count int, visit func(point int, weight float64)) {
	count = min(count, len(b.rings))
	next := sort.Search(len(b.rings), func(j int) bool { return b.rings[j].Colatitude > place.Colatitude })
	rings := b.rings[min(max(next-count/2, 0), len(b.rings)-count):][:count]
	for j, ring := range rings {
		across := lagrange(j, count, place.Colatitude, func(k int) float64 { return rings[k].Colatitude })
		position := (place.Longitude - ring.Longitude) / (2 * math.Pi) * float64(ring.Points)
		first := int(math.Floor(position)) - (count-1)/2
		for i := range count {
			weight := across * lagrange(i, count, position, func(k int) float64 { return float64(first + k) })
			visit(ring.Start+((first+i)%ring.Points+ring.Points)%ring.Points, weight)
		}
	}
}

// lagrange is the polynomial that is 1 at node i and 0 at the others.
func lagrange(i, count int, x float64, node func(int) float64) float64 {
	weight := 1.0
	for k := range count {
		if k != i {
			weight *= (x - node(k)) / (node(i) - node(k))
		}
	}
	return weight
}
