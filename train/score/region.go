package score

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const globalName = "global"

// A Region is a box of latitude and longitude, with its edges. The zero Region is the whole sphere.
type Region struct {
	name string
	// The box runs east from west, for width degrees.
	south, north, west, width float64
}

// ParseRegion reads SOUTH..NORTH[,WEST..EAST] in degrees, or "global". Longitudes run east, so 170..-170 crosses the
// date line. A number may end in N, S, E or W in place of a sign.
func ParseRegion(text string) (Region, error) {
	// Text that is pasted from a paper has degree signs and true minus signs.
	plain := strings.NewReplacer("°", "", "−", "-").Replace(strings.Join(strings.Fields(text), ""))
	if strings.EqualFold(plain, globalName) {
		return Region{}, nil
	}
	latitudes, longitudes, boxed := strings.Cut(strings.ToUpper(plain), ",")
	south, north, understood := parseRange(latitudes, "N", "S")
	west, east := 0.0, 360.0
	if boxed && understood {
		west, east, understood = parseRange(longitudes, "E", "W")
	}
	switch {
	case !understood:
		return Region{}, fmt.Errorf("a region is SOUTH..NORTH[,WEST..EAST] in degrees, as in -5..5,190..240, not %q",
			text)
	case south < -90 || north > 90 || south > north:
		return Region{}, fmt.Errorf("the region %q needs latitudes from -90 to 90, with the southern one first", text)
	case max(math.Abs(west), math.Abs(east), math.Abs(east-west)) > 360:
		return Region{}, fmt.Errorf("the region %q needs longitudes from -360 to 360 that go round once at most", text)
	}
	r := Region{fmt.Sprintf("%g..%g", south, north), south, north, west, east - west}
	if boxed {
		r.name += fmt.Sprintf(",%g..%g", west, east)
	}
	if r.width < 0 {
		r.width += 360
	}
	return r, nil
}

func parseRange(text, positive, negative string) (from, to float64, understood bool) {
	words := strings.Split(text, "..")
	// Three dots could be two and a decimal point.
	if len(words) != 2 || strings.Contains(text, "...") {
		return 0, 0, false
	}
	var ends [2]float64
	for i, word := range words {
		if number, found := strings.CutSuffix(word, negative); found {
			word = "-" + number
		} else if number, found := strings.CutSuffix(word, positive); found {
			word = "+" + number
		}
		value, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(value) {
			return 0, 0, false
		}
		ends[i] = value
	}
	return ends[0], ends[1], true
}

// String returns the region as [ParseRegion] reads it.
func (r Region) String() string {
	if r.name == "" {
		return globalName
	}
	return r.name
}

// areas returns each point's share of the sphere if it lies in the region, and else 0.
func (r Region) areas(l Layout) []float64 {
	// A point that is this many degrees outside is on the edge, but for rounding. One at a pole is moved off it by
	// less, so that it keeps its longitude.
	const edge, offPole = 1e-4, 1e-5
	areas, turn := l.areas(), l.orientation()
	if r.name == "" {
		return areas
	}
	for _, ring := range l.Grid.Rings() {
		gridLatitude := min(max(90-ring.Colatitude/radian, offPole-90), 90-offPole)
		for i := range ring.Points {
			latitude, longitude := turn.toEarth(gridLatitude, ring.Longitude/radian+360*float64(i)/float64(ring.Points))
			east := math.Mod(longitude-r.west+edge+2*360, 360)
			if latitude < r.south-edge || latitude > r.north+edge || east > r.width+2*edge {
				areas[ring.Start+i] = 0
			}
		}
	}
	return areas
}
