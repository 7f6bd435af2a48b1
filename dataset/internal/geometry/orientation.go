package geometry

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

// ToEarth refers the coefficients of fields as they are read to longitude 0, with north up.
func (l *Layout) ToEarth(coeffs []float64, band sphere.Band) error {
	l.reorient(sphere.Complex128(coeffs), band, -1)
	return rotate(coeffs, band, l.Rotation)
}

// FromEarth undoes [Layout.ToEarth].
func (l *Layout) FromEarth(coeffs []float64, band sphere.Band) error {
	err := rotate(coeffs, band, l.Rotation.Inverse())
	l.reorient(sphere.Complex128(coeffs), band, 1)
	return err
}

func rotate(coeffs []float64, band sphere.Band, r sphere.Rotation) error {
	if r == (sphere.Rotation{}) {
		return nil
	}
	rotated, err := sphere.Rotate(nil, coeffs, band, r)
	copy(coeffs, rotated)
	return err
}

// reorient goes from the file's orientation to the library's with a way of −1, and back with 1.
func (l *Layout) reorient(coeffs []complex128, band sphere.Band, way float64) {
	if l.Longitude == 0 && !l.UpsideDown {
		return
	}
	phases := make([]complex128, band.MMax)
	for m := range phases {
		phases[m] = cmplx.Rect(1, way*float64(m)*l.Longitude*math.Pi/180)
	}
	for row := range len(coeffs) / band.MMax {
		degree := row % band.LMax
		for m, phase := range phases[:band.Orders(degree)] {
			if l.UpsideDown && (degree+m)%2 == 1 {
				phase = -phase
			}
			coeffs[row*band.MMax+m] *= phase
		}
	}
}

// IsRotated reports whether the grid's pole is not the earth's.
func (l *Layout) IsRotated() bool { return l.Rotation != sphere.Rotation{} }

// ToGrid returns where a place on the earth lies for the fields as they are read. All is in degrees.
func (l *Layout) ToGrid(latitude, longitude float64) (float64, float64) {
	if r := l.Rotation; l.IsRotated() {
		sinLat, cosLat := math.Sincos(latitude * radian)
		sinLon, cosLon := math.Sincos(longitude*radian - r.Alpha)
		sinTilt, cosTilt := math.Sincos(r.Beta)
		x := cosTilt*cosLat*cosLon - sinTilt*sinLat
		y := cosLat * sinLon
		z := sinTilt*cosLat*cosLon + cosTilt*sinLat
		latitude = math.Atan2(z, math.Hypot(x, y)) / radian
		longitude = (math.Atan2(y, x) - r.Gamma) / radian
	}
	if l.UpsideDown {
		latitude = -latitude
	}
	return latitude, longitude - l.Longitude
}

// MirrorPart negates one half of the values of a grid that is upside down.
// A mirror does that to the northward part of a vector, and to its vorticity.
func (l *Layout) MirrorPart(both []float64, part int) {
	if l.UpsideDown {
		floats.Scale(-1, both[part*len(both)/2:][:len(both)/2])
	}
}

// A Compass has, for each point of a rotated grid, the earth's east in the grid's own east and north.
type Compass []complex128

// Compass returns that of the layout. At the earth's poles, north is as it is on the meridian of Greenwich.
func (l *Layout) Compass() Compass {
	const atPole = 1e-9
	poleLat, poleLon := l.ToGrid(90, 0)
	gulfLat, gulfLon := l.ToGrid(0, 0)
	var compass Compass
	for _, ring := range l.Grid.Rings() {
		lat := 90 - ring.Colatitude/radian
		for k := range ring.Points {
			lon := ring.Longitude/radian + 360*float64(k)/float64(ring.Points)
			north, nearness := bearing(lat, lon, poleLat, poleLon)
			if cmplx.Abs(north) < atPole {
				north, _ = bearing(lat, lon, gulfLat, gulfLon)
				north *= complex(-nearness, 0)
			}
			if l.UpsideDown {
				north = cmplx.Conj(north)
			}
			compass = append(compass, north*complex(0, -1/cmplx.Abs(north)))
		}
	}
	return compass
}

// bearing returns the direction from one place to another as east + i·north, with the sine of their distance for its
// length. It also returns the cosine of that distance.
func bearing(lat, lon, toLat, toLon float64) (complex128, float64) {
	sin, cos := math.Sincos(lat * radian)
	toSin, toCos := math.Sincos(toLat * radian)
	east, ahead := math.Sincos((toLon - lon) * radian)
	return complex(toCos*east, cos*toSin-sin*toCos*ahead), sin*toSin + cos*toCos*ahead
}

// ToGrid turns the two parts of a vector field from the earth's east and north to the grid's. A nil Compass does not.
func (c Compass) ToGrid(both []float64) { c.turn(both, 1) }

// ToEarth undoes [Compass.ToGrid].
func (c Compass) ToEarth(both []float64) { c.turn(both, -1) }

func (c Compass) turn(both []float64, way float64) {
	east, north := both[:len(both)/2], both[len(both)/2:]
	for i, turn := range c {
		turned := complex(east[i], north[i]) * complex(real(turn), way*imag(turn))
		east[i], north[i] = real(turned), imag(turned)
	}
}
