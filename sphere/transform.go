package sphere

import (
	"errors"

	"github.com/sphaera/sphaera/internal/engine"
)

// A transform is what all plans on a grid share: an engine behind the checks of its arguments.
type transform[T Float] struct {
	handle[T]
	engine     engine.Engine[T]
	grid       Grid
	band       Band
	components int
	// energy is, for each degree, the integral of the squared field that has a_l0 = 1.
	energy []float64
}

// A handle lets the CPU back end call the engine in layouts of its own.
type handle[T Float] = engine.Handle[T]

var errNoPlan = errors.New("sphere: a plan must come from NewPlan, NewVectorPlan or NewSpinPlan")

func newTransform[T Float](grid Grid, band Band, h engine.Harmonics, least engine.LeastTabled) (transform[T], error) {
	err := grid.CheckBand(band)
	if grid.Iterative() && band.LMax <= grid.mostSynthesized() {
		err = errors.Join(grid.Validate(), band.Validate())
	}
	if err != nil {
		return transform[T]{}, err
	}
	e := newEngine[T](grid, band, h, least)
	return transform[T]{engine.HandleOf(e), e, grid, band, h.Components(), h.Energies(engine.Band(band))}, nil
}

func (t *transform[T]) fieldSize() int  { return t.components * t.grid.Size() }
func (t *transform[T]) coeffsSize() int { return t.components * t.band.Size() }

func (t *transform[T]) batchOf(op string, dst []T, dstSize int, src []T, srcSize int) ([]T, int, error) {
	if t.engine == nil {
		return nil, 0, errNoPlan
	}
	return batchOf(op, dst, dstSize, src, srcSize)
}

func (t *transform[T]) toCoefficients(op string, dst, fields []T, w engine.Weighting) ([]T, error) {
	dst, count, err := t.batchOf(op, dst, t.coeffsSize(), fields, t.fieldSize())
	if err == nil {
		t.engine.ToCoefficients(dst, fields, count, w)
	}
	return dst, err
}

func (t *transform[T]) toFields(op string, dst, coeffs []T, w engine.Weighting) ([]T, error) {
	dst, count, err := t.batchOf(op, dst, t.fieldSize(), coeffs, t.coeffsSize())
	if err == nil {
		t.engine.ToFields(dst, coeffs, count, w)
	}
	return dst, err
}

func (t *transform[T]) analyze(dst, fields []T) ([]T, error) {
	dst, err := t.toCoefficients("Analyze", dst, fields, engine.Analysis)
	if err != nil || !t.grid.Iterative() {
		return dst, err
	}
	if err := t.solveFully(dst); err != nil {
		return nil, err
	}
	return dst, nil
}
