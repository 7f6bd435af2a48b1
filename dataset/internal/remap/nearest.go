package remap

import (
	"context"
	"math"
	"sort"

	"github.com/sphaera/sphaera/sphere"
)

// Nearest gives each point the value of the source's nearest, missing or not.
func (m *Map) Nearest(ctx context.Context, dst, field []float64) error {
	if m.Same() {
		copy(dst, field)
		return nil
	}
	unmoved := cells{rings: m.source.Rings()}
	return m.eachRing(ctx, func() func(int) {
		return func(ring int) {
			eachPoint(m.to.rings[ring], func(place int, point vector) {
				dst[place] = field[unmoved.nearest(m.turn.apply(point))]
			})
		}
	})
}

func longitudeOf(ring sphere.Ring, column int) float64 {
	return ring.Longitude + 2*math.Pi*float64(column)/float64(ring.Points)
}

// eachPoint moves those of a pole a little way down their meridians, so that they keep their longitudes.
func eachPoint(ring sphere.Ring, visit func(place int, point vector)) {
	const offPole = 1e-9
	sin, cos := math.Sincos(ring.Colatitude)
	for k := range ring.Points {
		visit(ring.Start+k, pointAt(max(sin, offPole), cos, longitudeOf(ring, k)))
	}
}

func nearestColumn(ring sphere.Ring, longitude float64) int {
	// Rounding error must not settle a tie, or a coarser grid would take its points unevenly.
	const tieToWest = 0.5 - 1e-7
	steps := (longitude - ring.Longitude) / (2 * math.Pi) * float64(ring.Points)
	return wrapped(int(math.Floor(steps+tieToWest)), ring.Points)
}

// nearest returns the place in a field of the point that is nearest to another.
func (c cells) nearest(point vector) (place int) {
	const ringsEachWay, rounding = 2, 1e-9
	colatitude := math.Atan2(math.Hypot(point[0], point[1]), point[2])
	longitude := math.Atan2(point[1], point[0])
	below := sort.Search(len(c.rings), func(j int) bool { return c.rings[j].Colatitude > colatitude })
	least := math.Inf(1)
	for _, ring := range c.rings[max(below-ringsEachWay, 0):min(below+ringsEachWay, len(c.rings))] {
		column := nearestColumn(ring, longitude)
		// The haversine formula: depthOf is twice the haversine.
		across := math.Sin(colatitude) * math.Sin(ring.Colatitude) * depthOf(longitude-longitudeOf(ring, column))
		distance := depthOf(colatitude-ring.Colatitude) + across
		if distance < (1-rounding)*least {
			least, place = distance, ring.Start+column
		}
	}
	return place
}
