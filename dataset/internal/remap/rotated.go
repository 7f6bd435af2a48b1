package remap

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Where the grids have different poles, the overlaps are found by sampling each cell of the target at many points.

// sampleStep returns the distance between samples in radians. Small grids can afford more of them.
func (m *Map) sampleStep() float64 {
	const affordable, fewest, most = 1 << 20, 5, 32
	points := float64(max(m.source.Size(), m.target.Size()))
	acrossCell := min(max(math.Sqrt(affordable/points), fewest), most)
	return math.Sqrt(4*math.Pi/points) / acrossCell
}

// sample hands on the overlaps of a ring within a zone, along one circle of latitude at a time.
func (s *sweep) sample(ring, zone int, visit func([]overlap)) {
	step, own, circle := s.sampleStep(), s.to.rings[ring], &s.target[0]
	north, south := colatitudeOf(s.to.edges[zone]), colatitudeOf(s.to.edges[zone+1])
	circles := math.Ceil((south - north) / step)
	for i := range int(circles) {
		top := depthOf(north + (south-north)*float64(i)/circles)
		bottom := depthOf(north + (south-north)*float64(i+1)/circles)
		s.to.cutAt(circle, zone, (top+bottom)/2)
		s.found = s.found[:0]
		sin, cos := math.Sincos(colatitudeOf((top + bottom) / 2))
		for k, owner := range circle.owners {
			column, width := owner-int32(own.Start), circle.start(k+1)-circle.start(k)
			if column < 0 || int(column) >= own.Points {
				continue
			}
			samples := math.Ceil(2 * math.Pi * width * sin / step)
			for n := range int(samples) {
				point := pointAt(sin, cos, 2*math.Pi*(circle.start(k)+width*(float64(n)+0.5)/samples))
				s.add(overlap{s.from.cellAt(s.turn.apply(point)), column, (bottom - top) * width / samples})
			}
		}
		visit(s.found)
	}
}

func (s *sweep) add(o overlap) {
	last := len(s.found) - 1
	if last >= 0 && s.found[last].source == o.source && s.found[last].column == o.column {
		s.found[last].area += o.area
	} else {
		s.found = append(s.found, o)
	}
}

// cellAt returns the place in a field of the cell that holds a point. On HEALPix it takes that of the nearest centre.
func (c cells) cellAt(point vector) int32 {
	if c.nside > 0 {
		return int32(c.nearest(point))
	}
	ring := c.rings[c.zoneAt(1-point[2])]
	return int32(ring.Start + nearestColumn(ring, math.Atan2(point[1], point[0])))
}

func (c cells) integral(field []float64) (sum float64) {
	for j, ring := range c.rings {
		sum += c.area(j) * floats.Sum(field[ring.Start:][:ring.Points])
	}
	return sum
}

// restoreIntegral makes up for the error of sampling, and keeps the field from low to high. It moves
// the values that lie between those, so that dry cells stay dry, and the others only if that is not enough.
func (c cells) restoreIntegral(field []float64, wanted, low, high float64) {
	// spread adds a multiple of each value's room, up to all of it. It reports whether that was enough.
	spread := func(room func(v float64) float64) bool {
		var total float64
		for j, ring := range c.rings {
			for _, v := range field[ring.Start:][:ring.Points] {
				total += c.area(j) * room(v)
			}
		}
		if total == 0 {
			return false
		}
		share := (wanted - c.integral(field)) / total
		for i, v := range field {
			field[i] = min(max(v+min(max(share, -1), 1)*room(v), low), high)
		}
		return math.Abs(share) <= 1
	}
	if low == high || spread(func(v float64) float64 { return (v - low) * ((high - v) / (high - low)) }) {
		return
	}
	if wanted > c.integral(field) {
		spread(func(v float64) float64 { return high - v })
	} else {
		spread(func(v float64) float64 { return v - low })
	}
}
