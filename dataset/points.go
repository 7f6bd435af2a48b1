package dataset

import (
	"math"
	"slices"
	"sort"

	"github.com/sphaera/sphaera/sphere"
)

// placePoints recognises a grid from points that are listed one by one, and returns each
// one's place in a field. For a point on a repeated longitude that is absent, and the layout's repeats has it.
func placePoints(lats, lons []float64, kind sphere.Kind) (layout, []int, error) {
	if err := checkAngles(lats, lons); err != nil {
		return layout{}, nil, err
	}
	distinctLats, distinctLons := distinct(lats), distinct(lons)
	if kind == "" || kind == sphere.KindHEALPix {
		grid := sphere.HEALPix((len(distinctLats) + 1) / 4)
		if places := placePixels(grid, lats, lons); places != nil {
			return layout{grid: grid}, places, nil
		}
	}
	l, err := layoutOfAxes(distinctLats, distinctLons, kind)
	if err != nil {
		return l, nil, err
	}
	// The order of a list says nothing.
	l.notes = slices.DeleteFunc(l.notes, func(note string) bool { return note == southFirst })
	ringOf, columnOf := inverse(l.rows, len(distinctLats)), l.columnsOf(len(distinctLons))
	places, repeats := make([]int, len(lats)), map[int]int{}
	for i := range places {
		lon := clusterOf(distinctLons, lons[i])
		places[i] = ringOf[clusterOf(distinctLats, lats[i])]*l.grid.NLon() + columnOf[lon]
		if _, repeated := l.repeats[lon]; repeated {
			repeats[i], places[i] = places[i], absent
		}
	}
	l.repeats = repeats
	return l, places, nil
}

// distinct returns the least of each cluster of coordinates that differ by no more than float32 noise.
func distinct(coordinates []float64) (least []float64) {
	const noise = 1e-4
	for _, c := range slices.Sorted(slices.Values(coordinates)) {
		if len(least) == 0 || c > least[len(least)-1]+noise {
			least = append(least, c)
		}
	}
	return least
}

func clusterOf(least []float64, coordinate float64) int {
	i, found := slices.BinarySearch(least, coordinate)
	if found {
		return i
	}
	return i - 1
}

// inverse returns where each of n values stands in places: its first place, or absent.
func inverse(places []int, n int) []int {
	where := slices.Repeat([]int{absent}, n)
	for i, place := range slices.Backward(places) {
		if place != absent {
			where[place] = i
		}
	}
	return where
}

// placePixels returns nil unless every point is the centre of a pixel of the HEALPix grid.
func placePixels(grid sphere.Grid, lats, lons []float64) []int {
	rings := grid.Rings()
	if rings == nil {
		return nil
	}
	allowed, places := 90/float64(grid.NLat())/5, make([]int, len(lats))
	for i, lat := range lats {
		j := sort.Search(len(rings), func(j int) bool { return latitudeOf(rings[j]) <= lat+allowed })
		if j == len(rings) || lat-latitudeOf(rings[j]) > allowed {
			return nil
		}
		ring := rings[j]
		steps := (lons[i]/360 + 4 - ring.Longitude/(2*math.Pi)) * float64(ring.Points)
		if math.Abs(steps-math.Round(steps)) > 0.1 {
			return nil
		}
		places[i] = ring.Start + int(math.Round(steps))%ring.Points
	}
	return places
}
