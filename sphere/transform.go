package sphere

import "errors"

// A transform is what scalar and vector plans share: an engine behind the checks of its arguments.
type transform[T Float] struct {
	engine     engine[T]
	grid       Grid
	band       Band
	components int
	// energy is, for each degree, the integral of the squared field that has a_l0 = 1.
	energy []float64
}

var errNoPlan = errors.New("sphere: a plan must come from NewPlan or NewVectorPlan")

// checkPlan lets HEALPix go on to healpy's usual 3·nside degrees, which it can synthesise but not give back.
func checkPlan(grid Grid, band Band) error {
	if grid.kind == KindHEALPix && band.LMax <= 3*grid.nside() {
		return errors.Join(grid.Validate(), band.Validate())
	}
	return grid.CheckBand(band)
}

func (t *transform[T]) fieldSize() int  { return t.components * t.grid.Size() }
func (t *transform[T]) coeffsSize() int { return t.components * t.band.Size() }

// iterates reports whether the grid lacks an exact quadrature.
func (t *transform[T]) iterates() bool { return t.grid.kind == KindHEALPix }

func (t *transform[T]) batchOf(op string, dst []T, dstSize int, src []T, srcSize int) ([]T, int, error) {
	if t.engine == nil {
		return nil, 0, errNoPlan
	}
	return batchOf(op, dst, dstSize, src, srcSize)
}

func (t *transform[T]) toCoefficients(op string, dst, fields []T, w weighting) ([]T, error) {
	dst, count, err := t.batchOf(op, dst, t.coeffsSize(), fields, t.fieldSize())
	if err == nil {
		t.engine.toCoefficients(dst, fields, count, w)
	}
	return dst, err
}

func (t *transform[T]) toFields(op string, dst, coeffs []T, w weighting) ([]T, error) {
	dst, count, err := t.batchOf(op, dst, t.fieldSize(), coeffs, t.coeffsSize())
	if err == nil {
		t.engine.toFields(dst, coeffs, count, w)
	}
	return dst, err
}

func (t *transform[T]) analyze(dst, fields []T) ([]T, error) {
	dst, err := t.toCoefficients("Analyze", dst, fields, analysis)
	if err != nil || !t.iterates() {
		return dst, err
	}
	if err := t.solveFully(dst); err != nil {
		return nil, err
	}
	return dst, nil
}
