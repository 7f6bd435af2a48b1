package geometry

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// Listed is an angle for each of some points. If it has codes, those give each point's place in degrees.
type Listed struct {
	Degrees []float64
	Codes   []int32
}

func (l Listed) count() int { return cmp.Or(len(l.Codes), len(l.Degrees)) }

func (l Listed) at(point int) float64 {
	if l.Codes == nil {
		return l.Degrees[point]
	}
	return l.Degrees[l.Codes[point]]
}

// PlacePoints recognises a grid from points that are listed one by one, and returns each
// one's place in a field. For a point on a repeated longitude that is absent, and the layout's repeats has it.
func PlacePoints(lats, lons Listed, kind sphere.Kind) (Layout, []int32, error) {
	if err := CheckAngles(lats.Degrees, lons.Degrees); err != nil {
		return Layout{}, nil, err
	}
	distinctLats, distinctLons := distinct(lats.Degrees), distinct(lons.Degrees)
	if kind == "" || kind == sphere.KindHEALPix {
		grid := sphere.HEALPix((len(distinctLats) + 1) / 4)
		if places := placePixels(grid, lats, lons); places != nil {
			return Layout{Grid: grid}, places, nil
		}
	}
	l, err := OfAxes(distinctLats, distinctLons, kind)
	if err != nil {
		grid := reducedGridOf(distinctLats, lats, lons)
		if places := placePixels(grid, lats, lons); places != nil && (kind == "" || kind == grid.Kind()) {
			return Layout{Grid: grid}, places, nil
		}
		if crossings := len(distinctLats) * len(distinctLons); crossings > 2*lats.count() {
			err = fmt.Errorf("the grid is %w: its %d points, from latitude %.6g° to %.6g°, lie in no rows and "+
				"columns, or the file is cut off",
				graticule.ErrIrregular, lats.count(), distinctLats[0], distinctLats[len(distinctLats)-1])
		}
		return l, nil, err
	}
	// The order of a list says nothing.
	l.Notes = slices.DeleteFunc(l.Notes, func(note string) bool { return note == graticule.SouthFirst })
	ringOf := permute.Inverse(l.Rows, len(distinctLats))
	columnOf := l.ColumnsOf(len(distinctLons))
	places, repeats := make([]int32, lats.count()), map[int]int{}
	for i := range places {
		lon := clusterOf(distinctLons, lons.at(i))
		place := ringOf[clusterOf(distinctLats, lats.at(i))]*l.Grid.NLon() + columnOf[lon]
		if _, repeated := l.Repeats[lon]; repeated {
			repeats[i], place = place, permute.Absent
		}
		places[i] = int32(place)
	}
	l.Repeats = repeats
	return l, places, nil
}

// reducedGridOf returns the reduced Gauss grid that has as many longitudes on each ring as the points do.
// It may well not fit them.
func reducedGridOf(distinctLats []float64, lats, lons Listed) sphere.Grid {
	if len(distinctLats) > sphere.MaxRings {
		return sphere.Grid{}
	}
	rings, lengths := make([][]float64, len(distinctLats)), make([]int, len(distinctLats))
	for i := range lats.count() {
		j := len(rings) - 1 - clusterOf(distinctLats, lats.at(i))
		rings[j] = append(rings[j], lons.at(i))
	}
	for j, longitudes := range rings {
		lengths[j] = len(distinct(longitudes))
	}
	if grid := sphere.ReducedGauss(lengths); grid.Ragged() && slices.Min(lengths) > 2 {
		return grid
	}
	return sphere.Grid{}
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

// placePixels returns nil unless every point is the centre of a pixel of a ragged grid.
func placePixels(grid sphere.Grid, lats, lons Listed) []int32 {
	const mostStepsOff = 0.1
	rings := grid.Rings()
	if rings == nil {
		return nil
	}
	allowed, places := 90/float64(grid.NLat())/5, make([]int32, lats.count())
	for i := range places {
		lat := lats.at(i)
		j := sort.Search(len(rings), func(j int) bool { return graticule.LatitudeOf(rings[j]) <= lat+allowed })
		if j == len(rings) || lat-graticule.LatitudeOf(rings[j]) > allowed {
			return nil
		}
		ring := rings[j]
		steps := (lons.at(i)/360 + 4 - ring.Longitude/(2*math.Pi)) * float64(ring.Points)
		if math.Abs(steps-math.Round(steps)) > mostStepsOff {
			return nil
		}
		places[i] = int32(ring.Start + int(math.Round(steps))%ring.Points)
	}
	return places
}

// ScatterPoints is like [PlacePoints] for a list that may repeat its points, and makes no grid.
func ScatterPoints(lats, lons Listed) (l Layout, places []int32, err error) {
	known := map[sphere.Point]int32{}
	for i := range lats.count() {
		known[PointAt(lats.at(i), lons.at(i))] = 0
	}
	// The order of the rows must not matter.
	l.Points = slices.SortedFunc(maps.Keys(known), func(a, b sphere.Point) int {
		return cmp.Or(cmp.Compare(a.Colatitude, b.Colatitude), cmp.Compare(a.Longitude, b.Longitude))
	})
	for place, point := range l.Points {
		known[point] = int32(place)
	}
	for i := range lats.count() {
		places = append(places, known[PointAt(lats.at(i), lons.at(i))])
	}
	return l, places, CheckAngles(lats.Degrees, lons.Degrees)
}
