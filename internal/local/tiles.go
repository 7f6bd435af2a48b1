package local

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A Tile is a patch of centres, with every point that any of them sees. Attention within it is then dense products.
type Tile[T kernel.Float] struct {
	Centres, Points []Run
	// Bias is (points, centres). It has the logarithm of the point's area where the centre sees it, and −∞ elsewhere.
	// Tiles that are alike share it.
	Bias                    []T
	CentreCount, PointCount int
}

// A patch of tileRings × tilePlaces fills two vectors.
// It sees about twice as many points as one centre does, and its products are several times as fast.
const tileRings, tilePlaces = 4, 8

// tileWaste is about how many values of the tiles' biases there are for each pair of a centre and a point that it sees.
const tileWaste = 4 * tilePlaces

// Tiles covers the centres.
func Tiles[T kernel.Float](s Search) []Tile[T] {
	bands := make([][]Tile[T], (len(s.Centres)+tileRings-1)/tileRings)
	parallel.For(len(bands), func(band int) {
		first, last := band*tileRings, min((band+1)*tileRings, len(s.Centres))
		longest, biases := 0, map[string][]T{}
		for _, ring := range s.Centres[first:last] {
			longest = max(longest, ring.Points)
		}
		sectors := (longest + tilePlaces - 1) / tilePlaces
		for sector := range sectors {
			bands[band] = append(bands[band], tileOf(s, first, last, sector, sectors, biases))
		}
	})
	return slices.Concat(bands...)
}

func tileOf[T kernel.Float](s Search, firstRing, lastRing, sector, sectors int, biases map[string][]T) (t Tile[T]) {
	var seen [][]Arc
	for ring := firstRing; ring < lastRing; ring++ {
		points := s.Centres[ring].Points
		from, to := sector*points/sectors, (sector+1)*points/sectors
		t.Centres = append(t.Centres, Run{s.Centres[ring].Start + from, to - from})
		for place := from; place < to; place++ {
			seen = append(seen, s.withArea(s.Arcs(nil, ring, place)))
		}
	}
	spans := s.spansOf(seen, 2*math.Pi*(float64(sector)+0.5)/float64(sectors))
	columns := map[int]int{}
	for _, span := range spans {
		runs := s.Runs(span)
		t.Points = append(t.Points, runs[:]...)
		columns[span.Ring] = t.PointCount
		t.PointCount += span.Count
	}
	t.CentreCount = len(seen)

	// Each arc is described by its place within the tile, which is the same in tiles that are alike.
	type seenRun struct{ ring, centre, point, count int }
	var runs []seenRun
	key := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(t.CentreCount)), uint64(t.PointCount))
	for row, arcs := range seen {
		for _, arc := range arcs {
			span := spans[slices.IndexFunc(spans, func(span Arc) bool { return span.Ring == arc.Ring })]
			points := s.Points[arc.Ring].Points
			start, offset := columns[arc.Ring], (arc.First-span.First+points)%points
			count := min(arc.Count, points-offset)
			runs = append(runs, seenRun{arc.Ring, row, start + offset, count},
				seenRun{arc.Ring, row, start, arc.Count - count})
			for _, n := range [...]int{arc.Ring, row, start + offset, count, arc.Count} {
				key = binary.AppendUvarint(key, uint64(n))
			}
		}
	}
	t.Bias = biases[string(key)]
	if t.Bias == nil {
		t.Bias = slices.Repeat([]T{T(math.Inf(-1))}, t.CentreCount*t.PointCount)
		for _, run := range runs {
			logArea := T(math.Log(s.Points[run.ring].Weight))
			for point := run.point; point < run.point+run.count; point++ {
				t.Bias[point*t.CentreCount+run.centre] = logArea
			}
		}
		biases[string(key)] = t.Bias
	}
	return t
}

// spansOf returns, for each ring, one arc that covers all the arcs on it, which lie round a longitude.
func (s Search) spansOf(seen [][]Arc, middle float64) (spans []Arc) {
	bounds := map[int][2]int{}
	for _, arc := range slices.Concat(seen...) {
		// Places are counted from the far side of the ring, which only an arc that goes nearly
		// all the way round passes.
		points := s.Points[arc.Ring].Points
		farSide := int(math.Floor((middle/(2*math.Pi)-0.5)*float64(points) + 0.25))
		from := farSide + ((arc.First-farSide)%points+points)%points
		own, known := bounds[arc.Ring]
		if !known {
			own = [2]int{from, from}
		}
		bounds[arc.Ring] = [2]int{min(own[0], from), max(own[1], from+arc.Count)}
		if from+arc.Count > farSide+points {
			bounds[arc.Ring] = [2]int{farSide, farSide + points}
		}
	}
	for _, ring := range slices.Sorted(maps.Keys(bounds)) {
		points := s.Points[ring].Points
		spans = append(spans, Arc{ring, (bounds[ring][0] + points) % points, bounds[ring][1] - bounds[ring][0]})
	}
	return spans
}
