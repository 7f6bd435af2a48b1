package sphere

import (
	"github.com/sphaera/sphaera/internal/engine"
)

// A VectorPlan is a [Plan] for tangent vector fields on the unit sphere, and
// follows the same rules. One item is two fields, u eastward and then v
// northward, or two sets of coefficients, of the vorticity and then of the
// divergence. Neither has a degree 0, so that is ignored on input and zero on
// output. On a sphere of radius R, divide both by R.
//
// On a ring at a pole, u and v follow each point's own meridian.
type VectorPlan[T Float] struct{ transform[T] }

// NewVectorPlan fails where [NewPlan] does.
func NewVectorPlan[T Float](grid Grid, band Band) (*VectorPlan[T], error) {
	return newVectorPlan[T](grid, band, engine.WhereTablesPay)
}

func newVectorPlan[T Float](grid Grid, band Band, least engine.LeastTabled) (*VectorPlan[T], error) {
	t, err := newTransform[T](grid, band, engine.Harmonics{Spin: 1, Vector: true}, least)
	if err != nil {
		return nil, err
	}
	return &VectorPlan[T]{t}, nil
}

// Grid returns the plan's grid.
func (p *VectorPlan[T]) Grid() Grid { return p.core().grid }

// Band returns the plan's band.
func (p *VectorPlan[T]) Band() Band { return p.core().band }

// Analyze returns the vorticity and divergence of (u, v). It inverts Synthesize.
func (p *VectorPlan[T]) Analyze(dst, vectors []T) ([]T, error) { return p.core().analyze(dst, vectors) }

// Synthesize returns the (u, v) that have the vorticity and divergence.
func (p *VectorPlan[T]) Synthesize(dst, coeffs []T) ([]T, error) {
	return p.core().toFields("Synthesize", dst, coeffs, engine.Synthesis)
}

// AdjointAnalyze applies the transpose of Analyze.
func (p *VectorPlan[T]) AdjointAnalyze(dst, coeffs []T) ([]T, error) {
	return p.core().adjointAnalyze(dst, coeffs)
}

// AdjointSynthesize applies the transpose of Synthesize.
func (p *VectorPlan[T]) AdjointSynthesize(dst, vectors []T) ([]T, error) {
	return p.core().toCoefficients("AdjointSynthesize", dst, vectors, engine.AdjointSynthesis)
}

// Fit is [Plan.Fit] for vectors.
func (p *VectorPlan[T]) Fit(dst, vectors []T, settings FitSettings) ([]T, FitReport, error) {
	return p.core().fit(dst, vectors, settings)
}

// Gradient returns the eastward and northward slope of each scalar field, given by one set of coefficients.
func (p *VectorPlan[T]) Gradient(dst, coeffs []T) ([]T, error) {
	t := p.core()
	size := t.band.Size()
	dst, count, err := t.batchOf("Gradient", dst, t.fieldSize(), coeffs, size)
	if err != nil {
		return nil, err
	}
	// A gradient has no vorticity, and its divergence is the Laplacian.
	inChunks(count, 2*size, func(first, count int, both []T) {
		for i := range count {
			clear(item(both, 2*i, size))
			scaleDegrees(item(both, 2*i+1, size), item(coeffs, first+i, size), t.band, laplacianGain)
		}
		t.engine.ToFields(dst[first*t.fieldSize():], both, count, engine.Synthesis)
	})
	return dst, nil
}

// AdjointGradient applies the transpose of Gradient.
func (p *VectorPlan[T]) AdjointGradient(dst, vectors []T) ([]T, error) {
	t := p.core()
	size := t.band.Size()
	dst, count, err := t.batchOf("AdjointGradient", dst, size, vectors, t.fieldSize())
	if err != nil {
		return nil, err
	}
	inChunks(count, 2*size, func(first, count int, both []T) {
		t.engine.ToCoefficients(both, vectors[first*t.fieldSize():], count, engine.AdjointSynthesis)
		for i := range count {
			scaleDegrees(item(dst, first+i, size), item(both, 2*i+1, size), t.band, laplacianGain)
		}
	})
	return dst, nil
}

func (p *VectorPlan[T]) core() *transform[T] {
	if p == nil {
		return &transform[T]{}
	}
	return &p.transform
}
