package sphere

import (
	"errors"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/internal/so3"
)

// The limits of a transform on the rotations, whose time grows as the fourth power of these.
const (
	maxRotationBandLimit = 256
	maxRotationRings     = 384
)

// A RotationGrid is a grid of Euler angles: Rings Gauss nodes of Beta, from near 0 to near π, and twice as many even
// steps of Alpha and of Gamma, from 0. Values on it are (Beta, Alpha, Gamma).
// Its weights integrate the degrees below 2·Rings exactly.
type RotationGrid struct{ Rings int }

// Shape returns the three lengths.
func (g RotationGrid) Shape() []int { return []int{g.Rings, 2 * g.Rings, 2 * g.Rings} }

// Size returns the number of rotations.
func (g RotationGrid) Size() int { return 4 * g.Rings * g.Rings * g.Rings }

// Check returns an error unless the grid and a band limit are within the limits.
func (g RotationGrid) Check(lmax int) error {
	if g.Rings < 1 || g.Rings > maxRotationRings || lmax < 1 || lmax > maxRotationBandLimit {
		return fmt.Errorf("sphere: a transform on the rotations takes 1 to %d rings and a band limit of 1 to %d, "+
			"got %d and %d",
			maxRotationRings, maxRotationBandLimit, g.Rings, lmax)
	}
	return nil
}

// Rotations returns a function that gives the rotation at an index, and its weight. The weights add up to 1.
// It returns nil if the grid is not valid.
func (g RotationGrid) Rotations() func(index int) (r Rotation, weight float64) {
	if g.Check(1) != nil {
		return nil
	}
	cosines, shares := so3.Rings(g.Rings)
	steps, step := 2*g.Rings, math.Pi/float64(g.Rings)
	return func(index int) (Rotation, float64) {
		ring, alpha, gamma := index/steps/steps, index/steps%steps, index%steps
		return Rotation{step * float64(alpha), math.Acos(cosines[ring]), step * float64(gamma)}, shares[ring]
	}
}

// A RotationPlan is the transform on the group of rotations. It takes batches and destinations as a [Plan] does.
//
// [Rotate] multiplies the stored row of each degree l, 2·LMax real numbers, by a real matrix W_l(R). A function of R
// has a matrix C_l of coefficients for each degree, so (LMax, 2·LMax, 2·LMax) in all, and its value is Σ_l Σ_ij
// C_l[i][j]·W_l(R)[i][j]. The rows and columns of a degree's ignored entries are ignored on input, and zero on output.
type RotationPlan[T Float] struct{ engine *so3.Engine[T] }

// NewRotationPlan serves the degrees below lmax.
func NewRotationPlan[T Float](grid RotationGrid, lmax int) (*RotationPlan[T], error) {
	if err := grid.Check(lmax); err != nil {
		return nil, err
	}
	return &RotationPlan[T]{so3.New[T](lmax, grid.Rings, true)}, nil
}

var errNoRotationPlan = errors.New("sphere: a RotationPlan must come from NewRotationPlan")

func (p *RotationPlan[T]) made() bool { return p != nil && p.engine != nil }

func (p *RotationPlan[T]) gridSize() int { return RotationGrid{p.engine.Rings}.Size() }

// Synthesize returns the values of functions on the grid.
func (p *RotationPlan[T]) Synthesize(dst, coeffs []T) ([]T, error) {
	if !p.made() {
		return nil, errNoRotationPlan
	}
	dst, count, err := batchOf("Synthesize", dst, p.gridSize(), coeffs, p.engine.MatricesSize())
	outer, inner := parallel.Nested(count)
	outer(count, func(i int) {
		p.synthesize(item(dst, i, p.gridSize()), item(coeffs, i, p.engine.MatricesSize()), inner)
	})
	return dst, err
}

func (p *RotationPlan[T]) synthesize(values, matrices []T, loop parallel.Loop) {
	e := p.engine
	halves := scratch.Get[T](e.HalvesSize())
	defer halves.Release()
	e.Split(halves.Data, matrices)
	loop(e.Rings, func(i int) {
		ring := e.NewRing()
		defer ring.Release()
		ring.MoveTo(i)
		ring.Synthesize(item(values, i, e.PlaneSize()), halves.Data, so3.Bias{})
	})
}

// AdjointSynthesize returns Σ_R values(R)·W_l(R) for each degree. If the values are probabilities, that is the mean
// rotation: its product with a degree's row is the mean of that row over the rotations.
func (p *RotationPlan[T]) AdjointSynthesize(dst, values []T) ([]T, error) {
	if !p.made() {
		return nil, errNoRotationPlan
	}
	e := p.engine
	dst, count, err := batchOf("AdjointSynthesize", dst, e.MatricesSize(), values, p.gridSize())
	parallel.For(count, func(i int) {
		halves, ring := scratch.Get[T](e.HalvesSize()), e.NewRing()
		defer halves.Release()
		defer ring.Release()
		clear(halves.Data)
		for j := range e.Rings {
			ring.MoveTo(j)
			ring.AddAdjoint(halves.Data, item(values, i*e.Rings+j, e.PlaneSize()))
		}
		matrices := item(dst, i, e.MatricesSize())
		clear(matrices)
		e.Join(matrices, halves.Data, 1)
	})
	return dst, err
}

// Correlate returns, for each rotation R of the grid, the integral over the sphere of a times b turned by
// R. It takes two equally long batches of samples with some channels each, in the band [BandLimit](lmax),
// and sums over the channels.
func (p *RotationPlan[T]) Correlate(dst, a, b []T, channels int) ([]T, error) {
	if !p.made() {
		return nil, errNoRotationPlan
	}
	e, band := p.engine, BandLimit(p.engine.LMax)
	if len(a) != len(b) || channels < 1 || channels > len(a) {
		return nil, fmt.Errorf("sphere: Correlate needs two batches of one length and some channels, "+
			"got %d and %d values and %d channels",
			len(a), len(b), channels)
	}
	size := channels * band.Size()
	dst, count, err := batchOf("Correlate", dst, p.gridSize(), a, size)
	if err == nil {
		dst, count, err = batchOf("Correlate", dst, p.gridSize(), b, size)
	}
	outer, inner := parallel.Nested(count)
	outer(count, func(i int) {
		doubled, matrices := scratch.Get[T](size), scratch.Get[T](e.MatricesSize())
		defer doubled.Release()
		defer matrices.Release()
		own := item(a, i, size)
		e.Affine(doubled.Data, own, 2, 0)
		for orderZero := 0; orderZero < size; orderZero += 2 * band.MMax {
			doubled.Data[orderZero] = own[orderZero]
		}
		e.Correlation(matrices.Data, doubled.Data, item(b, i, size))
		p.synthesize(item(dst, i, p.gridSize()), matrices.Data, inner)
	})
	return dst, err
}
