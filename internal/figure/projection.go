package figure

import "math"

// A Projection lays the sphere in a rectangle.
type Projection string

// The projections. EqualArea is Mollweide's, and Globe is the orthographic view of one half.
const (
	EqualArea   Projection = "equal-area"
	Rectangular Projection = "rectangular"
	Globe       Projection = "globe"
)

const radian = math.Pi / 180

// A view is a projection about a centre, between places in degrees and x and y from −1 to 1.
// Only a globe's centre leaves the equator.
type view struct {
	Projection
	latitude, longitude float64
}

func (v view) place(x, y float64) (latitude, longitude float64, onSphere bool) {
	switch {
	case v.Projection == Rectangular:
		return 90 * y, v.longitude + 180*x, true
	case x*x+y*y > 1:
		return 0, 0, false
	case v.Projection == Globe:
		sin, cos := math.Sincos(v.latitude * radian)
		towards := math.Sqrt(1 - x*x - y*y)
		latitude = math.Asin(min(max(towards*sin+y*cos, -1), 1)) / radian
		east := math.Atan2(x, towards*cos-y*sin) / radian
		return latitude, v.longitude + east, true
	}
	angle := math.Asin(y)
	return math.Asin((2*angle+math.Sin(2*angle))/math.Pi) / radian, v.longitude + 180*x/math.Cos(angle), true
}

// point is the inverse of place, for the round projections. east is the longitude less the centre's.
func (v view) point(latitude, east float64) (x, y float64, visible bool) {
	sinLat, cosLat := math.Sincos(latitude * radian)
	if v.Projection == Globe {
		sin, cos := math.Sincos(v.latitude * radian)
		sinLon, cosLon := math.Sincos(east * radian)
		return cosLat * sinLon, cos*sinLat - sin*cosLat*cosLon, sin*sinLat+cos*cosLat*cosLon >= 0
	}
	low, high := -math.Pi/2, math.Pi/2
	for range 40 {
		if middle := (low + high) / 2; 2*middle+math.Sin(2*middle) < math.Pi*sinLat {
			low = middle
		} else {
			high = middle
		}
	}
	return east / 180 * math.Cos(low), math.Sin(low), true
}
