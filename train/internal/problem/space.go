package problem

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/sphaera/sphaera/sphere"
)

// A Space is the form of a problem's fields: values on a grid if any model needs those or if points
// are missing, and otherwise coefficients. Its methods let a task work in either without knowing which.
type Space struct {
	onGrid bool
	shape  []int
	// band is that of the coefficients, or on a grid that of the model.
	band sphere.Band
	// weights make a sum of squares the mean square over the sphere, and one is the field that is 1 everywhere.
	weights, one []float64
	// plan has all the degrees that a grid usually holds, and bandPlan those of the band.
	plan, bandPlan func() (*sphere.Plan[float64], error)
}

func coefficientSpace(band sphere.Band) *Space {
	s := &Space{
		band:    band,
		shape:   []int{band.LMax, band.MMax, 2},
		weights: make([]float64, band.Size()),
		one:     make([]float64, band.Size()),
	}
	for l := range band.LMax {
		s.weights[band.Index(l, 0)] = 1 / (4 * math.Pi)
		for i := band.Index(l, 1); i < band.Index(l, band.Orders(l)); i++ {
			s.weights[i] = 2 / (4 * math.Pi) // each order stands for its negative too
		}
	}
	s.one[0] = math.Sqrt(4 * math.Pi)
	s.plan = sync.OnceValues(func() (*sphere.Plan[float64], error) {
		return sphere.NewPlan[float64](band.Grid(), band)
	})
	return s
}

func gridSpace(grid sphere.Grid) *Space {
	s := &Space{onGrid: true, shape: grid.Shape(), one: slices.Repeat([]float64{1}, grid.Size())}
	for _, ring := range grid.Rings() {
		s.weights = append(s.weights, slices.Repeat([]float64{ring.Weight / (4 * math.Pi)}, ring.Points)...)
	}
	s.plan = sync.OnceValues(func() (*sphere.Plan[float64], error) {
		return sphere.NewPlan[float64](grid, grid.UsualBand())
	})
	return s
}

// numberSpace takes a plain number for a field.
func numberSpace() *Space { return &Space{weights: []float64{1}, one: []float64{1}} }

func spaceOf(l Layout) *Space {
	if l.OnGrid() {
		s := gridSpace(l.Grid)
		s.band = l.Band
		s.bandPlan = sync.OnceValues(func() (*sphere.Plan[float64], error) {
			return sphere.NewPlan[float64](l.Grid, l.Band)
		})
		return s
	}
	return coefficientSpace(l.Band)
}

// Size returns the number of values in one field.
func (s *Space) Size() int { return len(s.Weights()) }

// OnGrid reports whether fields are values on a grid.
func (s *Space) OnGrid() bool { return s != nil && s.onGrid }

// Weights returns the w for which Σ w·f·g is the mean of the product of two fields over the sphere. Do not change them.
func (s *Space) Weights() []float64 {
	if s == nil {
		return nil
	}
	return s.weights
}

// product returns the integral of f·g over the points where both are known, and the share of the
// sphere that those cover.
func (s *Space) product(f, g []float64) (integral, area float64) {
	area = 1
	for i, w := range s.weights {
		if term := f[i] * g[i]; !math.IsNaN(term) || !s.onGrid {
			integral += w * term
		} else {
			area -= w
		}
	}
	const rounding = 1e-12
	if area < rounding {
		return 0, 0
	}
	return integral, area
}

// mean returns that of f·g over the points where both are known. It is NaN if there are none.
func (s *Space) mean(f, g []float64) float64 {
	integral, area := s.product(f, g)
	return integral / area
}

// AsCoefficients lets change work on the coefficients of some fields, in place.
// Fields on a grid lose what its usual band cannot hold.
func (s *Space) AsCoefficients(fields []float64, change func(coeffs []float64, band sphere.Band) error) error {
	plan, err := s.planFor(fields, change == nil)
	switch {
	case err != nil:
		return err
	case !s.onGrid:
		return change(fields, plan.Band())
	}
	coeffs, err := plan.Analyze(nil, withoutMissing(fields))
	if err == nil {
		err = change(coeffs, plan.Band())
	}
	if err == nil {
		_, err = plan.Synthesize(fields, coeffs)
	}
	return err
}

// AsValues lets change work on the values of some fields on a grid, in place.
// Coefficients lose what it puts above their band.
func (s *Space) AsValues(fields []float64, change func(values []float64, grid sphere.Grid) error) error {
	plan, err := s.planFor(fields, change == nil)
	switch {
	case err != nil:
		return err
	case s.onGrid:
		return change(fields, plan.Grid())
	}
	values, err := plan.Synthesize(nil, fields)
	if err == nil {
		err = change(values, plan.Grid())
	}
	if err == nil {
		_, err = plan.Analyze(fields, values)
	}
	return err
}

// coefficientsOf returns those of the band. It takes missing points for 0, and may set them so.
func (s *Space) coefficientsOf(fields []float64) ([]float64, error) {
	if !s.onGrid {
		return fields, nil
	}
	plan, err := s.bandPlan()
	if err != nil {
		return nil, err
	}
	return plan.Analyze(nil, withoutMissing(fields))
}

func (s *Space) planFor(fields []float64, lacksFunction bool) (*sphere.Plan[float64], error) {
	if s == nil || s.plan == nil || lacksFunction || len(fields) == 0 || len(fields)%s.Size() != 0 {
		return nil, fmt.Errorf("task: need a function and whole fields of %d values, got %d", s.Size(), len(fields))
	}
	return s.plan()
}

// withoutMissing puts 0 in place of NaN.
func withoutMissing(values []float64) []float64 {
	for i, v := range values {
		if math.IsNaN(v) {
			values[i] = 0
		}
	}
	return values
}

// DegreeSquares returns each degree's share of one field's mean square over the sphere.
// It is nil unless the field fits the band.
func DegreeSquares(coeffs []float64, band sphere.Band) []float64 {
	if len(coeffs) != band.Size() {
		return nil
	}
	squares, _ := sphere.PowerSpectrum(nil, coeffs, band)
	for l := range squares {
		squares[l] *= float64(2*l+1) / (4 * math.Pi)
	}
	return squares
}
