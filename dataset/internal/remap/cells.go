package remap

import (
	"math"
	"slices"
	"sort"

	"github.com/sphaera/sphaera/sphere"
)

// Places are given by their depth, 1 − cos θ, and their longitude in turns. Area is uniform in those.
const southPole = 2.0

func depthOf(colatitude float64) float64 {
	sin := math.Sin(colatitude / 2)
	return 2 * sin * sin
}

func colatitudeOf(depth float64) float64 { return 2 * math.Asin(math.Sqrt(depth/2)) }

// cells divide the sphere among the points of a grid. Circles of latitude cut it into zones, within which the cells
// lie side by side. On HEALPix a zone runs from one ring to the next, and has triangles of both. On the other
// grids it is one ring, whose cells have meridians for sides.
type cells struct {
	rings []sphere.Ring
	// edges has the depth at which each zone begins, and last the south pole.
	edges []float64
	// nside is 0 unless the grid is HEALPix.
	nside int
	// shift moves all cells east, in turns.
	shift float64
}

func cellsOf(grid sphere.Grid) cells {
	c := cells{rings: grid.Rings(), edges: []float64{0}}
	last := len(c.rings) - 1
	switch grid.Kind() {
	case sphere.KindHEALPix:
		c.nside = grid.NLon() / 4
		for _, ring := range c.rings {
			c.edges = append(c.edges, depthOf(ring.Colatitude))
		}
	case sphere.KindGauss, sphere.KindOctahedral, sphere.KindReducedGauss, sphere.KindLobatto:
		// A cell has the area of its weight, so that the mean is the one that a transform finds.
		for j, ring := range c.rings[:last] {
			c.edges = append(c.edges, c.edges[j]+ring.Weight*float64(ring.Points)/(2*math.Pi))
		}
	default:
		for j, ring := range c.rings[:last] {
			c.edges = append(c.edges, depthOf((ring.Colatitude+c.rings[j+1].Colatitude)/2))
		}
	}
	c.edges = append(c.edges, southPole)
	return c
}

// mirrored exchanges north and south. It is not for HEALPix.
func (c cells) mirrored() cells {
	c.rings, c.edges = slices.Clone(c.rings), slices.Clone(c.edges)
	slices.Reverse(c.rings)
	slices.Reverse(c.edges)
	for i, edge := range c.edges {
		c.edges[i] = southPole - edge
	}
	return c
}

// area is that of each cell of a ring. The sphere's is 2.
func (c cells) area(ring int) float64 {
	if c.nside > 0 {
		return southPole / float64(12*c.nside*c.nside)
	}
	return (c.edges[ring+1] - c.edges[ring]) / float64(c.rings[ring].Points)
}

// zonesOf returns the first and the last zone that a ring's cells reach.
func (c cells) zonesOf(ring int) (first, last int) {
	if c.nside > 0 {
		return ring, ring + 1
	}
	return ring, ring
}

func (c cells) zoneAt(depth float64) int {
	return sort.Search(len(c.edges)-2, func(zone int) bool { return c.edges[zone+1] > depth })
}

// A cut is a circle of latitude, divided among the cells. The cuts of one zone have the same owners.
type cut struct {
	// starts has the longitude at which each piece begins, rising through less than a turn.
	starts []float64
	// owners has the place in a field of each piece's cell.
	owners []int32
}

func (c *cut) add(start float64, owner int) {
	c.starts, c.owners = append(c.starts, start), append(c.owners, int32(owner))
}

// start goes on round the circle for any piece, either way.
func (c *cut) start(piece int) float64 {
	if piece >= 0 && piece < len(c.starts) {
		return c.starts[piece]
	}
	within := wrapped(piece, len(c.starts))
	return c.starts[within] + float64((piece-within)/len(c.starts))
}

func wrapped(i, n int) int { return (i%n + n) % n }

func (c cells) cutAt(dst *cut, zone int, depth float64) {
	dst.starts, dst.owners = dst.starts[:0], dst.owners[:0]
	switch {
	case c.nside == 0:
		ring := c.rings[zone]
		for k := range ring.Points {
			dst.add(c.shift+(float64(k)-0.5)/float64(ring.Points), ring.Start+k)
		}
	case zone < c.nside:
		c.cutCap(dst, zone, depth, c.rings[max(zone-1, 0)], c.rings[zone])
	case zone >= 3*c.nside:
		inner := c.rings[min(zone, len(c.rings)-1)]
		c.cutCap(dst, len(c.rings)-zone, southPole-depth, inner, c.rings[zone-1])
	default:
		c.cutBelt(dst, zone, depth)
	}
}

// cutCap is for a polar zone of HEALPix, at a depth below its own pole. Measured in rings from the pole, a quarter of
// the circle at distance σ has length σ, and pixels have their sides at whole distances from either of its ends.
func (c cells) cutCap(dst *cut, innerPixels int, depth float64, inner, outer sphere.Ring) {
	grown := min(max(float64(c.nside)*math.Sqrt(3*depth)-float64(innerPixels), 0), 1)
	length := max(float64(innerPixels)+grown, math.SmallestNonzeroFloat64)
	for quarter := range 4 {
		for k := range innerPixels + 1 {
			dst.add(c.shift+(float64(quarter)+float64(k)/length)/4, outer.Start+quarter*(innerPixels+1)+k)
			if k < innerPixels {
				dst.add(c.shift+(float64(quarter)+(float64(k)+grown)/length)/4, inner.Start+quarter*innerPixels+k)
			}
		}
	}
}

// cutBelt is for an equatorial zone of HEALPix, where the upper ring's pixels narrow as the lower ring's widen.
func (c cells) cutBelt(dst *cut, zone int, depth float64) {
	upper, lower := c.rings[zone-1], c.rings[zone]
	halfWidth := (c.edges[zone+1] - depth) / (c.edges[zone+1] - c.edges[zone]) / 2
	halfSteps := 0
	if upper.Longitude > 0 {
		halfSteps = 1
	}
	for k := range upper.Points {
		centre := float64(k) + float64(halfSteps)/2
		dst.add(c.shift+(centre-halfWidth)/float64(upper.Points), upper.Start+k)
		dst.add(c.shift+(centre+halfWidth)/float64(upper.Points), lower.Start+(k+halfSteps)%lower.Points)
	}
}
