package sphere

import (
	"errors"
	"fmt"
	"sync"

	"github.com/sphaera/sphaera/internal/kernel"
)

// A Plan transforms between one grid and one band. Build it once and share it:
// it is safe for concurrent use, and each call runs on all cores.
//
// Every method takes a batch of any size, writes to dst and returns it. A nil
// dst is allocated. It is an error if the input is not a whole, positive number
// of fields or coefficient sets, if dst has another length than the result, or
// if they overlap. A NaN spoils the result of its own field, and no other.
type Plan[T Float] struct {
	grid Grid
	band Band

	// Each engine is built when it is first needed.
	tabled, streamed func() engine[T]
	leastTabled      int // the smallest batch for the tabled engine, or 0 if it has none
}

// An engine computes the two sums that all four transforms are made of.
type engine[T Float] interface {
	toCoefficients(coeffs, fields []T, count int, w weighting)
	toFields(fields, coeffs []T, count int, w weighting)
}

// A weighting tells a transform from the adjoint of the opposite one.
type weighting struct {
	quadrature   bool    // whether rings are multiplied by their weights
	higherOrders float64 // the factor at m > 0
}

// scales returns the factors at m = 0 and at m > 0.
func (w weighting) scales(ring Ring) (zeroth, higher float64) {
	if w.quadrature {
		return ring.Weight, ring.Weight * w.higherOrders
	}
	return 1, w.higherOrders
}

// NewPlan returns an error if the grid or the band is not valid, or if the grid cannot hold the band.
func NewPlan[T Float](grid Grid, band Band) (*Plan[T], error) {
	if err := errors.Join(grid.Validate(), band.Validate()); err != nil {
		return nil, err
	}
	if most := grid.MaxBand(); band.LMax > most.LMax || band.MMax > most.MMax {
		return nil, fmt.Errorf("sphere: a %v holds at most LMax %d and MMax %d, not LMax %d and MMax %d",
			grid, most.LMax, most.MMax, band.LMax, band.MMax)
	}
	kernels, doubles := kernel.Active[T](), kernel.Active[float64]()
	return &Plan[T]{
		grid:        grid,
		band:        band,
		tabled:      sync.OnceValue(func() engine[T] { return newTabled(kernels, grid, band) }),
		streamed:    sync.OnceValue(func() engine[T] { return newStreamed[T](doubles, grid, band) }),
		leastTabled: leastTabledBatch(kernels, grid, band),
	}, nil
}

// Grid returns the plan's grid.
func (p *Plan[T]) Grid() Grid { return p.grid }

// Band returns the plan's band.
func (p *Plan[T]) Band() Band { return p.band }

// Analyze returns the coefficients of fields. It inverts Synthesize.
func (p *Plan[T]) Analyze(dst, fields []T) ([]T, error) {
	return p.toCoefficients("Analyze", dst, fields, weighting{true, 1})
}

// Synthesize returns the fields that have the coefficients.
func (p *Plan[T]) Synthesize(dst, coeffs []T) ([]T, error) {
	return p.toFields("Synthesize", dst, coeffs, weighting{false, 1})
}

// AdjointAnalyze applies the transpose of Analyze, taken as a real matrix. It is Analyze's backward pass.
func (p *Plan[T]) AdjointAnalyze(dst, coeffs []T) ([]T, error) {
	return p.toFields("AdjointAnalyze", dst, coeffs, weighting{true, 0.5})
}

// AdjointSynthesize applies the transpose of Synthesize, taken as a real matrix. It is Synthesize's backward pass.
func (p *Plan[T]) AdjointSynthesize(dst, fields []T) ([]T, error) {
	return p.toCoefficients("AdjointSynthesize", dst, fields, weighting{false, 2})
}

var errNoPlan = errors.New("sphere: a Plan must come from NewPlan")

func (p *Plan[T]) toCoefficients(op string, dst, fields []T, w weighting) ([]T, error) {
	if p == nil || p.tabled == nil {
		return nil, errNoPlan
	}
	dst, count, err := batchOf(op, dst, p.band.Size(), fields, p.grid.Size())
	if err == nil {
		p.engineFor(count).toCoefficients(dst, fields, count, w)
	}
	return dst, err
}

func (p *Plan[T]) toFields(op string, dst, coeffs []T, w weighting) ([]T, error) {
	if p == nil || p.tabled == nil {
		return nil, errNoPlan
	}
	dst, count, err := batchOf(op, dst, p.grid.Size(), coeffs, p.band.Size())
	if err == nil {
		p.engineFor(count).toFields(dst, coeffs, count, w)
	}
	return dst, err
}

func (p *Plan[T]) engineFor(count int) engine[T] {
	if p.leastTabled > 0 && count >= p.leastTabled {
		return p.tabled()
	}
	return p.streamed()
}
