package gradcheck

import (
	"cmp"
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// Settings tunes a check. The zero value suits the graph's dtype.
type Settings struct {
	// Step is the distance either side of an element x, times max(1, |x|).
	// The default is 1e-5 in float64 and 5e-3 in float32.
	Step float64
	// Tolerance is the largest error that passes. The default is 1e-6 in float64 and 5e-3 in float32.
	Tolerance float64
	// MaxElements, if positive, limits the check to that many randomly chosen
	// elements of each input. Each element costs two forward passes.
	MaxElements int
	// Seed sets the output's weights and the choice of elements.
	Seed uint64
	// SecondOrder checks the derivatives of the gradients, against differences of the gradients.
	// It is an error if the graph has a stock op, or an op without a second derivative.
	SecondOrder bool
}

// withDefaults also returns the spacing of T's numbers near 1.
func withDefaults[T sphere.Float](s Settings) (filled Settings, epsilon float64, err error) {
	if !(s.Step >= 0 && s.Tolerance >= 0 && s.MaxElements >= 0) || math.IsInf(s.Step+s.Tolerance, 0) {
		return s, 0, fmt.Errorf("the Step, Tolerance and MaxElements must be finite and not negative, "+
			"got %v, %v and %d", s.Step, s.Tolerance, s.MaxElements)
	}
	step, tolerance, epsilon := 1e-5, 1e-6, 0x1p-52
	if value.Dtype[T]() == tensor.Float32 {
		step, tolerance, epsilon = 5e-3, 5e-3, 0x1p-23
	}
	s.Step, s.Tolerance = cmp.Or(s.Step, step), cmp.Or(s.Tolerance, tolerance)
	return s, epsilon, nil
}
