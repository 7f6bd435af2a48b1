package local

import (
	"cmp"
	"fmt"
	"math"
)

// A Basis is some functions on a disc. Package ops describes them.
type Basis struct {
	Smooth         bool
	Rings, Sectors int
}

func (b Basis) withDefaults() Basis { return Basis{b.Smooth, cmp.Or(b.Rings, 2), cmp.Or(b.Sectors, 4)} }

// Size returns the number of functions.
func (b Basis) Size() int {
	b = b.withDefaults()
	if b.Smooth {
		return (b.Rings + 1) * (b.Rings + 2) / 2
	}
	return 1 + b.Rings*b.Sectors
}

func (b Basis) check() error {
	const most = 32
	if b.Rings < 0 || b.Sectors < 0 || max(b.Rings, b.Sectors) > most || b.Smooth && b.Sectors != 0 {
		return fmt.Errorf("a basis has up to %d Rings and Sectors, and a smooth one has no Sectors, "+
			"got %d and %d", most, b.Rings, b.Sectors)
	}
	return nil
}

// evaluate sets the functions' values at a distance from 0 to 1, and in a direction as [Polar] gives it.
func (b Basis) evaluate(values []float64, distance, direction float64) {
	if b.Smooth {
		b.withDefaults().windowedPolynomials(values, distance, direction)
	} else {
		b.withDefaults().hats(values, distance, direction)
	}
}

func (b Basis) hats(values []float64, distance, direction float64) {
	hat := func(t float64) float64 { return max(0, 1-math.Abs(t)) }
	circle, step := distance*float64(b.Rings+1), 2*math.Pi/float64(b.Sectors)
	values[0] = hat(circle)
	for i := range values[1:] {
		// A lone sector is the whole circle.
		values[1+i] = hat(circle - float64(1+i/b.Sectors))
		if b.Sectors > 1 {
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
			values = append(values, radial*cos)
			if n > 0 {
				values = append(values, radial*sin)
			}
		}
		radial *= distance
	}
}
