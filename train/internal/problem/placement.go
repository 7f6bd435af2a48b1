package problem

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/interpolate"
)

// A placement says where a grid's points lie on the earth. A saved model keeps one in place of the file.
type placement struct {
	grid sphere.Grid
	// axes has the earth's x, y and z axes, as the grid sees them.
	axes [3]vector
}

type vector [3]float64

func vectorAt(colatitude, longitude float64) vector {
	sin, cos := math.Sincos(colatitude)
	return vector{sin * math.Cos(longitude), sin * math.Sin(longitude), cos}
}

func (v vector) dot(w vector) float64 { return v[0]*w[0] + v[1]*w[1] + v[2]*w[2] }

const degree = math.Pi / 180

func placementOf(f frame) placement {
	p := placement{grid: f.Grid()}
	for i, axis := range [3][2]float64{{0, 0}, {0, 90}, {90, 0}} {
		latitude, longitude := f.ToGrid(axis[0], axis[1])
		p.axes[i] = vectorAt((90-latitude)*degree, longitude*degree)
	}
	return p
}

func (p placement) text() string {
	text, _ := json.Marshal(storedPlacement{DescribeGrid(p.grid), p.axes}) // texts and finite numbers cannot fail
	return string(text)
}

type storedPlacement struct {
	GridDescription
	Axes [3]vector `json:"axes"`
}

// placementFrom returns the zero placement for no text.
func placementFrom(text string) (placement, error) {
	if text == "" {
		return placement{}, nil
	}
	var stored storedPlacement
	if json.Unmarshal([]byte(text), &stored) != nil {
		return placement{}, errMisfit
	}
	return placement{stored.Grid(), stored.Axes}, stored.Grid().Validate()
}

func (p placement) sameAs(other placement) bool {
	const rounding = 1e-9
	agree := p.grid == other.grid
	for i, axis := range p.axes {
		agree = agree && axis.dot(other.axes[i]) > 1-rounding
	}
	return agree
}

// onEarth returns the direction of each of the grid's points.
func (p placement) onEarth() (points []vector) {
	for _, ring := range p.grid.Rings() {
		for k := range ring.Points {
			points = append(points, p.directionOf(ring, k))
		}
	}
	return points
}

// directionOf returns the direction on the earth of a ring's point k.
func (p placement) directionOf(ring sphere.Ring, k int) vector {
	own := vectorAt(ring.Colatitude, ring.Longitude+2*math.Pi*float64(k)/float64(ring.Points))
	return vector{own.dot(p.axes[0]), own.dot(p.axes[1]), own.dot(p.axes[2])}
}

func (p placement) placeOf(onEarth vector) interpolate.Place {
	var own vector
	for k := range own {
		own[k] = onEarth.dot(vector{p.axes[0][k], p.axes[1][k], p.axes[2][k]})
	}
	return interpolate.Place{
		Colatitude: math.Atan2(math.Hypot(own[0], own[1]), own[2]),
		Longitude:  math.Atan2(own[1], own[0]),
	}
}

// toGrid is [dataset.Fields.ToGrid].
func (p placement) toGrid(latitude, longitude float64) (float64, float64) {
	place := p.placeOf(vectorAt((90-latitude)*degree, longitude*degree))
	return 90 - place.Colatitude/degree, place.Longitude / degree
}

// A mover takes fields to other points. It returns them as they are if the points are the same.
type mover func(fields []float64) []float64

func (p placement) moverTo(to placement) mover {
	if p.sameAs(to) {
		return func(fields []float64) []float64 { return fields }
	}
	var places []interpolate.Place
	for _, point := range to.onEarth() {
		places = append(places, p.placeOf(point))
	}
	bicubic := interpolate.NewBicubic(p.grid, places)
	return func(fields []float64) []float64 {
		moved := make([]float64, len(fields)/p.grid.Size()*len(places))
		for i, field := range slices.Collect(slices.Chunk(fields, p.grid.Size())) {
			bicubic.Apply(moved[i*len(places):][:len(places)], field)
		}
		return moved
	}
}

// orientation is [dataset.Fields.Orientation], for a grid whose poles are the earth's.
func (p placement) orientation() (longitude float64, upsideDown bool) {
	const decimals = 1e9
	middle := p.grid.Rings()[p.grid.NLat()/2]
	first := p.directionOf(middle, 0)
	turn := math.Atan2(first[1], first[0]) - middle.Longitude
	return math.Round(turn/degree*decimals)/decimals + 0, p.axes[2][2] < 0
}

func (p placement) isRotated() bool {
	const rounding = 1e-9
	return math.Abs(p.axes[2][2]) < 1-rounding
}
