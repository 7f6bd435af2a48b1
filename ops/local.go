package ops

import (
	"cmp"
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/ops/internal/local"
	"github.com/sphaera/sphaera/sphere"
)

// A Neighbourhood links each point of the grid To with the points of the grid From that lie within a Radius of it, in radians.
// The grids may be of any kinds. The zero To stands for From.
type Neighbourhood struct {
	From, To sphere.Grid
	Radius   float64
}

func (n Neighbourhood) to() sphere.Grid { return cmp.Or(n.To, n.From) }

// search also refuses patterns that would be too large, with so many values for each pair of points.
func (n Neighbourhood) search(values int) (local.Search, error) {
	if err := cmp.Or(n.From.Validate(), n.to().Validate()); err != nil {
		return local.Search{}, err
	}
	if !(n.Radius > 0 && n.Radius <= math.Pi) {
		return local.Search{}, fmt.Errorf("the radius is in radians, above 0 and up to π, got %v", n.Radius)
	}
	s := local.Search{Centres: n.to().Rings(), Points: n.From.Rings(), Radius: n.Radius}
	return s, s.CheckSize(values)
}

// fieldsOn reports whether x is (batch, channels) fields of a grid.
func fieldsOn(x *gorgonia.Node, grid sphere.Grid) bool {
	return x.Dims() == 2+len(grid.Shape()) && endsWith(x, grid.Shape()...)
}

// A Basis is the functions on a disc that a local filter is a sum of. The zero Basis is torch-harmonics' piecewise-linear one of shape (5, 4), with nine functions.
//
// With r the distance from the centre as a share of the radius, and φ the direction, from the south towards the east:
//
//   - The piecewise-linear basis has a hat at the centre, and then for each of Rings circles a hat in each of Sectors directions, from the north on.
//   - The smooth basis is cos²(πr/2)·rᵈ·cos nφ, and the same with sin nφ if n > 0, for each degree d up to Rings and each n = d, d−2, … ≥ 0.
type Basis struct {
	Smooth bool
	// Rings and Sectors are 2 and 4 by default. The smooth basis has no use for Sectors.
	Rings, Sectors int
}

func (b Basis) withDefaults() Basis { return Basis{b.Smooth, cmp.Or(b.Rings, 2), cmp.Or(b.Sectors, 4)} }

// Size returns the number of functions.
func (b Basis) Size() int {
	if b = b.withDefaults(); b.Smooth {
		return (b.Rings + 1) * (b.Rings + 2) / 2
	}
	return 1 + b.Rings*b.Sectors
}

func (b Basis) functions() (local.Basis, error) {
	const most = 32
	if b.Rings < 0 || b.Sectors < 0 || max(b.Rings, b.Sectors) > most || b.Smooth && b.Sectors != 0 {
		return local.Basis{}, fmt.Errorf("a basis has up to %d Rings and Sectors, and a smooth one has no Sectors, "+
			"got %d and %d", most, b.Rings, b.Sectors)
	}
	if b = b.withDefaults(); b.Smooth {
		return local.Basis{Size: b.Size(), Evaluate: b.windowedPolynomials}, nil
	}
	return local.Basis{Size: b.Size(), Evaluate: b.hats}, nil
}

func (b Basis) hats(values []float64, distance, direction float64) {
	hat := func(t float64) float64 { return max(0, 1-math.Abs(t)) }
	circle, step := distance*float64(b.Rings+1), 2*math.Pi/float64(b.Sectors)
	values[0] = hat(circle)
	for i := range values[1:] {
		// A lone sector is the whole circle.
		if values[1+i] = hat(circle - float64(1+i/b.Sectors)); b.Sectors > 1 {
			values[1+i] *= hat(math.Remainder(direction+math.Pi-float64(i%b.Sectors)*step, 2*math.Pi) / step)
		}
	}
}

func (b Basis) windowedPolynomials(values []float64, distance, direction float64) {
	values = values[:0]
	radial := math.Pow(math.Cos(math.Pi*distance/2), 2)
	for degree := range b.Rings + 1 {
		for n := degree; n >= 0; n -= 2 {
			sin, cos := math.Sincos(float64(n) * direction)
			if values = append(values, radial*cos); n > 0 {
				values = append(values, radial*sin)
			}
		}
		radial *= distance
	}
}
