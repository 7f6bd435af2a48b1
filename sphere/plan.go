package sphere

import (
	"github.com/sphaera/sphaera/internal/engine"
)

// A Plan transforms between one grid and one band. Build it once and share it:
// it is safe for concurrent use, and each call runs on all cores.
//
// Every method takes a batch of any size, writes to dst and returns it. A nil
// dst is allocated. It is an error if the input is not a whole, positive number
// of fields or coefficient sets, if dst has another length than the result, or
// if they overlap. A NaN spoils the result of its own field, and no other.
type Plan[T Float] struct {
	transform[T]
	fitter *fitter[T]
}

// NewPlan returns an error if the grid or the band is not valid, or if the grid cannot hold the band.
// On an [Grid.Iterative] grid a plan may go past [Grid.MaxBand], to LMax = 3·nside on HEALPix and NLat on the others,
// but then Analyze and its adjoint refuse.
func NewPlan[T Float](grid Grid, band Band) (*Plan[T], error) {
	return newPlan[T](grid, band, engine.WhereTablesPay)
}

func newPlan[T Float](grid Grid, band Band, least engine.LeastTabled) (*Plan[T], error) {
	t, err := newTransform[T](grid, band, engine.Harmonics{}, least)
	if err != nil {
		return nil, err
	}
	return &Plan[T]{t, &fitter[T]{engine: t.engine, band: band, areas: grid.areas}}, nil
}

// Grid returns the plan's grid.
func (p *Plan[T]) Grid() Grid { return p.core().grid }

// Band returns the plan's band.
func (p *Plan[T]) Band() Band { return p.core().band }

// Analyze returns the coefficients of fields. It inverts Synthesize. On an iterative grid
// it is [Plan.Fit] with the default settings.
func (p *Plan[T]) Analyze(dst, fields []T) ([]T, error) { return p.core().analyze(dst, fields) }

// Synthesize returns the fields that have the coefficients.
func (p *Plan[T]) Synthesize(dst, coeffs []T) ([]T, error) {
	return p.core().toFields("Synthesize", dst, coeffs, engine.Synthesis)
}

// AdjointAnalyze applies the transpose of Analyze, taken as a real matrix. It is Analyze's backward pass.
func (p *Plan[T]) AdjointAnalyze(dst, coeffs []T) ([]T, error) {
	return p.core().adjointAnalyze(dst, coeffs)
}

// AdjointSynthesize applies the transpose of Synthesize, taken as a real matrix. It is Synthesize's backward pass.
func (p *Plan[T]) AdjointSynthesize(dst, fields []T) ([]T, error) {
	return p.core().toCoefficients("AdjointSynthesize", dst, fields, engine.AdjointSynthesis)
}

// Fit is Analyze with a report of how much of the fields the band leaves out.
// On an iterative grid it finds the coefficients of least squared error by conjugate
// gradients. Running out of iterations is then no error: the report tells.
func (p *Plan[T]) Fit(dst, fields []T, settings FitSettings) ([]T, FitReport, error) {
	return p.core().fit(dst, fields, settings)
}

func (p *Plan[T]) core() *transform[T] {
	if p == nil {
		return &transform[T]{}
	}
	return &p.transform
}
