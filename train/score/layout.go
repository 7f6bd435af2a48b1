package score

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

const (
	bytesPerValue = 8
	radian        = math.Pi / 180
	// largest bounds a value, so that sums of squares stay finite.
	largest = 1e100
)

// A Channel is one variable at one level.
type Channel struct {
	Variable string `json:"variable"`
	Level    string `json:"level,omitempty"`
	Units    string `json:"units,omitempty"`
}

func (c Channel) name() string { return strings.TrimSpace(c.Variable + " " + c.Level) }

// A Layout describes samples.
type Layout struct {
	Grid sphere.Grid
	// ToGrid is [dataset.Fields.ToGrid], or nil if the grid's latitudes and longitudes are the true ones.
	ToGrid   func(latitude, longitude float64) (gridLatitude, gridLongitude float64)
	Channels []Channel
	// Calendar has one of CF's names, and is the standard one by default.
	Calendar string
	// Step is the time from one sample to the next, in which leads are counted.
	Step dataset.Step
}

func (l Layout) size() int { return len(l.Channels) * l.Grid.Size() }

// channel returns one channel of a sample.
func (l Layout) channel(sample []float64, c int) []float64 {
	points := l.Grid.Size()
	return sample[c*points:][:points]
}

func (l Layout) validate() error {
	if err := l.Grid.Validate(); err != nil {
		return err
	}
	if len(l.Channels) == 0 {
		return errors.New("score: there are no channels")
	}
	if !l.orientation().rigid() {
		return errors.New("score: ToGrid must turn or mirror the sphere")
	}
	_, err := calendar.Named(l.Calendar)
	return err
}

// checkSample returns an error unless the values are one sample, and each is finite or missing.
func (l Layout) checkSample(what string, values []float64) error {
	if len(values) != l.size() {
		return fmt.Errorf("score: %s has %d values, and a sample has %d", what, len(values), l.size())
	}
	for _, v := range values {
		if math.Abs(v) > largest {
			return fmt.Errorf("score: %s has the value %g", what, v)
		}
	}
	return nil
}

// SamePoints reports whether two layouts have the same points of the earth, in the same order.
func (l Layout) SamePoints(other Layout) bool {
	// Coordinates that were stored as float32 agree to this many radians.
	const tolerance = 1e-5
	own, others := l.orientation(), other.orientation()
	return l.Grid == other.Grid && slices.EqualFunc(own[:], others[:], func(a, b r3.Vec) bool {
		return r3.Norm(r3.Sub(a, b)) < tolerance
	})
}

// areas returns each point's share of the sphere.
func (l Layout) areas() []float64 {
	areas := make([]float64, 0, l.Grid.Size())
	for _, ring := range l.Grid.Rings() {
		for range ring.Points {
			areas = append(areas, ring.Weight/(4*math.Pi))
		}
	}
	return areas
}

// An orientation is where the earth's x, y and z axes lie on the grid.
type orientation [3]r3.Vec

func (l Layout) orientation() (o orientation) {
	for axis, place := range [3][2]float64{{0, 0}, {0, 90}, {90, 0}} {
		latitude, longitude := place[0], place[1]
		if l.ToGrid != nil {
			latitude, longitude = l.ToGrid(latitude, longitude)
		}
		o[axis] = direction(latitude, longitude)
	}
	return o
}

func (o orientation) rigid() bool {
	const tolerance = 1e-6
	return math.Abs(math.Abs(r3.Dot(o[0], r3.Cross(o[1], o[2])))-1) < tolerance
}

func (o orientation) toGrid(latitude, longitude float64) (float64, float64) {
	p := direction(latitude, longitude)
	return degreesOf(r3.Add(r3.Scale(p.X, o[0]), r3.Add(r3.Scale(p.Y, o[1]), r3.Scale(p.Z, o[2]))))
}

func (o orientation) toEarth(latitude, longitude float64) (float64, float64) {
	p := direction(latitude, longitude)
	return degreesOf(r3.Vec{X: r3.Dot(p, o[0]), Y: r3.Dot(p, o[1]), Z: r3.Dot(p, o[2])})
}

func direction(latitude, longitude float64) r3.Vec {
	z, radius := math.Sincos(latitude * radian)
	y, x := math.Sincos(longitude * radian)
	return r3.Vec{X: radius * x, Y: radius * y, Z: z}
}

func degreesOf(p r3.Vec) (latitude, longitude float64) {
	return math.Atan2(p.Z, math.Hypot(p.X, p.Y)) / radian, math.Atan2(p.Y, p.X) / radian
}
