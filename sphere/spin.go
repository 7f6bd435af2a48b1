package sphere

import (
	"fmt"

	"github.com/sphaera/sphaera/internal/engine"
)

// A SpinPlan is a [Plan] for fields of a spin s above 0, and follows the same rules.
// One item is two maps, Q and then U, or two sets of coefficients, of the gradient E and then of the curl B.
// Degrees below s are ignored on input and zero on output.
//
// The signs are those of ducc0, which at spin 2 are healpy's. At spin 1 the maps are a vector's southward and eastward
// parts. A rotation acts on each set of coefficients as on a scalar's.
type SpinPlan[T Float] struct{ transform[T] }

// NewSpinPlan fails where [NewPlan] does, and unless the spin is from 1 to [MaxBandLimit].
func NewSpinPlan[T Float](grid Grid, band Band, spin int) (*SpinPlan[T], error) {
	return newSpinPlan[T](grid, band, spin, engine.WhereTablesPay)
}

func newSpinPlan[T Float](grid Grid, band Band, spin int, least engine.LeastTabled) (*SpinPlan[T], error) {
	if spin < 1 || spin > MaxBandLimit {
		return nil, fmt.Errorf("sphere: the spin must be from 1 to %d, got %d: a Plan has spin 0, "+
			"and a negative spin is the positive one's conjugate", MaxBandLimit, spin)
	}
	t, err := newTransform[T](grid, band, engine.Harmonics{Spin: spin}, least)
	if err != nil {
		return nil, err
	}
	return &SpinPlan[T]{t}, nil
}

func (p *SpinPlan[T]) orEmpty() *SpinPlan[T] {
	if p == nil {
		return &SpinPlan[T]{}
	}
	return p
}

// Grid returns the plan's grid.
func (p *SpinPlan[T]) Grid() Grid { return p.orEmpty().grid }

// Band returns the plan's band.
func (p *SpinPlan[T]) Band() Band { return p.orEmpty().band }

// Analyze returns (E, B) of (Q, U). It inverts Synthesize.
func (p *SpinPlan[T]) Analyze(dst, maps []T) ([]T, error) { return p.orEmpty().analyze(dst, maps) }

// Synthesize returns the (Q, U) that have (E, B).
func (p *SpinPlan[T]) Synthesize(dst, coeffs []T) ([]T, error) {
	return p.orEmpty().toFields("Synthesize", dst, coeffs, engine.Synthesis)
}

// AdjointAnalyze applies the transpose of Analyze.
func (p *SpinPlan[T]) AdjointAnalyze(dst, coeffs []T) ([]T, error) {
	return p.orEmpty().adjointAnalyze(dst, coeffs)
}

// AdjointSynthesize applies the transpose of Synthesize.
func (p *SpinPlan[T]) AdjointSynthesize(dst, maps []T) ([]T, error) {
	return p.orEmpty().toCoefficients("AdjointSynthesize", dst, maps, engine.AdjointSynthesis)
}

// Fit is [Plan.Fit] for spin fields.
func (p *SpinPlan[T]) Fit(dst, maps []T, settings FitSettings) ([]T, FitReport, error) {
	return p.orEmpty().fit(dst, maps, settings)
}
