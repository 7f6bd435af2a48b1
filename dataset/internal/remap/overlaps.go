package remap

import (
	"math"
	"sort"
)

// An overlap is an area that a cell of the source shares with one of the target. A pair of cells may have several.
type overlap struct {
	// source is a place in a field, and column one in the target's ring.
	source, column int32
	area           float64
}

// Edges that coincide differ by rounding error. The slivers between them are left out, so that dry cells stay dry.
const sliver = 1e-14

// A sweep finds the overlaps of one ring of the target after another. It is one thread's working memory.
type sweep struct {
	*Map
	// Each has the cuts at the top and at the bottom of a strip.
	source, target [2]cut
	found          []overlap
}

// eachPart hands on the overlaps of a ring, a few at a time.
func (s *sweep) eachPart(ring int, visit func([]overlap)) {
	first, last := s.to.zonesOf(ring)
	for zone := first; zone <= last; zone++ {
		if !s.aligned {
			s.sample(ring, zone, visit)
			continue
		}
		s.eachStrip(zone, func(sourceZone int, top, bottom float64) {
			visit(s.intersect(ring, zone, sourceZone, top, bottom))
		})
	}
}

// eachStrip divides a zone of the target among those of an aligned source.
func (m *Map) eachStrip(zone int, visit func(sourceZone int, top, bottom float64)) {
	top, bottom := m.to.edges[zone], m.to.edges[zone+1]
	for own := m.from.zoneAt(top); m.from.edges[own] < bottom; own++ {
		from, to := max(top, m.from.edges[own]), min(bottom, m.from.edges[own+1])
		if to-from > sliver {
			visit(own, from, to)
		}
	}
}

// intersect returns the exact overlaps within a strip, where the cells are trapezoids.
func (s *sweep) intersect(ring, zone, sourceZone int, top, bottom float64) []overlap {
	for end, depth := range [2]float64{top, bottom} {
		s.from.cutAt(&s.source[end], sourceZone, depth)
		s.to.cutAt(&s.target[end], zone, depth)
	}
	widths, height := s.straightened(top, bottom)
	// beyond is the mean width by which a side of the target's lies east of one of the source's.
	beyond := func(targetSide, sourceSide int) float64 {
		return meanAboveZero(
			widths[0]*(s.target[0].start(targetSide)-s.source[0].start(sourceSide)),
			widths[1]*(s.target[1].start(targetSide)-s.source[1].start(sourceSide)),
		)
	}
	s.found = s.found[:0]
	pieces, own := len(s.source[0].starts), s.to.rings[ring]
	// The shift is less than a turn, so the first overlap is within two turns of piece 0.
	first := sort.Search(4*pieces, func(i int) bool {
		return eastmost(&s.source, i-2*pieces+1) > westmost(&s.target, 0)
	}) - 2*pieces
	for k, owner := range s.target[0].owners {
		column := owner - int32(own.Start)
		if column < 0 || int(column) >= own.Points {
			continue
		}
		west, east := westmost(&s.target, k), eastmost(&s.target, k+1)
		for eastmost(&s.source, first+1) <= west {
			first++
		}
		before := beyond(k+1, first) - beyond(k, first)
		for i := first; westmost(&s.source, i) < east; i++ {
			after := beyond(k+1, i+1) - beyond(k, i+1)
			if before-after > sliver*max(widths[0], widths[1]) {
				source := s.source[0].owners[wrapped(i, pieces)]
				s.found = append(s.found, overlap{source, column, height * (before - after)})
			}
			before = after
		}
	}
	return s.found
}

func westmost(ends *[2]cut, side int) float64 { return min(ends[0].start(side), ends[1].start(side)) }
func eastmost(ends *[2]cut, side int) float64 { return max(ends[0].start(side), ends[1].start(side)) }

// straightened returns the width of a turn at the top and the bottom of a strip, and its height, in a plane of equal
// area where all sides of cells are straight. For the polar caps of HEALPix that is Collignon's projection.
func (m *Map) straightened(top, bottom float64) (widths [2]float64, height float64) {
	const capDepth = 1.0 / 3
	middle := (top + bottom) / 2
	switch {
	case m.from.nside == 0 && m.to.nside == 0, middle > capDepth && middle < southPole-capDepth:
		return [2]float64{1, 1}, bottom - top
	case middle < capDepth:
		widths = [2]float64{math.Sqrt(top), math.Sqrt(bottom)}
	default:
		widths = [2]float64{math.Sqrt(southPole - top), math.Sqrt(southPole - bottom)}
	}
	return widths, 2 * math.Abs(widths[1]-widths[0])
}

// meanAboveZero is the mean of max(f, 0), where f runs straight from a to b.
func meanAboveZero(a, b float64) float64 {
	low, high := min(a, b), max(a, b)
	switch {
	case low >= 0:
		return (a + b) / 2
	case high <= 0:
		return 0
	}
	return high * high / (2 * (high - low))
}
