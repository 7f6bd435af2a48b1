package remap

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/sphaera/sphaera/sphere"
)

type vector [3]float64

func pointAt(sinColatitude, cosColatitude, longitude float64) vector {
	sin, cos := math.Sincos(longitude)
	return vector{sinColatitude * cos, sinColatitude * sin, cosColatitude}
}

func (a vector) dot(b vector) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

func (a vector) cross(b vector) vector {
	return vector{a[1]*b[2] - a[2]*b[1], a[2]*b[0] - a[0]*b[2], a[0]*b[1] - a[1]*b[0]}
}

func (a vector) times(factor float64) vector {
	return vector{factor * a[0], factor * a[1], factor * a[2]}
}

// A Frame says how a grid lies on the earth. It is the matrix that takes a point to the grid's own coordinates,
// which turns it, and may mirror it too.
type Frame [3]vector

// Upright is the frame of package sphere.
var Upright = Frame{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}

// FrameOf takes a function that gives a place's latitude and longitude on the grid, all in degrees.
func FrameOf(toGrid func(latitude, longitude float64) (float64, float64)) Frame {
	const radian = math.Pi / 180
	var images Frame
	for axis, place := range [3][2]float64{{0, 0}, {0, 90}, {90, 0}} {
		latitude, longitude := toGrid(place[0], place[1])
		images[axis] = pointAt(math.Cos(latitude*radian), math.Sin(latitude*radian), longitude*radian)
	}
	return images.inverse()
}

// After returns the frame that a grid has for fields which are first turned by a rotation.
func (f Frame) After(r sphere.Rotation) Frame {
	var images Frame
	for axis, p := range Upright {
		turned := r3.Rotation(r.Quaternion()).Rotate(r3.Vec{X: p[0], Y: p[1], Z: p[2]})
		images[axis] = f.apply(vector{turned.X, turned.Y, turned.Z})
	}
	return images.inverse()
}

func (f Frame) apply(p vector) vector { return vector{f[0].dot(p), f[1].dot(p), f[2].dot(p)} }

func (f Frame) inverse() (transposed Frame) {
	for i := range f {
		transposed[i] = vector{f[0][i], f[1][i], f[2][i]}
	}
	return transposed
}

// from returns the frame as it is seen from another.
func (f Frame) from(other Frame) Frame {
	return Frame{other.apply(f[0]), other.apply(f[1]), other.apply(f[2])}
}

// handedness is −1 for a frame that mirrors, and otherwise 1.
func (f Frame) handedness() float64 { return math.Copysign(1, f[0].cross(f[1]).dot(f[2])) }

// keepsRings reports whether circles of latitude stay such, and run the same way.
func (f Frame) keepsRings() bool {
	const rounding = 1e-12
	return math.Hypot(f[2][0], f[2][1]) < rounding && f.handedness()*f[2][2] > 0
}

// shift is the longitude in turns at which a frame that keepsRings has its own longitude 0.
func (f Frame) shift() float64 { return math.Atan2(f[0][1], f[0][0]) / (2 * math.Pi) }
