// Package descent writes the end of a training step in the tensor algebra: clipping, the optimiser and the running
// average. So all of that is part of the compiled step, and no array has to leave the back end between two steps.
package descent

import (
	"math"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/ir"
)

// An Update adds itself to a step's graph. It returns the norm of the gradients before clipping, which carries all
// its assignments, and a function that binds its own leaves before each run.
type Update func(all []Weights) (norm ir.Term, bind Binder)

// A Binder gives the leaves of an [Update] their buffers.
type Binder func(b backend.Backend, e backend.Executable) error

// Weights are one parameter of a step.
type Weights struct {
	Name string
	Leaf ir.Term
	// Start has the values from before the step, if the step may change them. Gradient is set if they are trained.
	Start, Gradient ir.Term
}

// A Rule is the numbers that SGD, Adam, AdamW and Muon all come down to.
type Rule struct {
	Adaptive              bool
	Beta1, Beta2, Epsilon float64
	// Coupled times the weights is added to the gradient, and Decoupled times the rate is the share that they lose.
	Coupled, Decoupled float64
	// Orthogonal is Muon, with a Momentum of its own for the parameters that [Rule.For] finds to be Matrices.
	Orthogonal bool
	Momentum   float64
	Matrices   Matrices
}

// Moments returns how many arrays of state a parameter needs.
func (r Rule) Moments() int {
	if r.Adaptive {
		return 2
	}
	return 1
}

// The numbers of a move that change from one step to the next, by their places.
const (
	// Stride multiplies the change, Correction the root of the second moment, and Shrinking the weights.
	Stride = iota
	Correction
	Shrinking
	FactorCount
)

// Factors returns those of a parameter's move, counted from 1.
func (r Rule) Factors(rate float64, step int) [FactorCount]float64 {
	if !r.Adaptive {
		return [FactorCount]float64{Stride: rate}
	}
	if r.Matrices.Count > 0 {
		return [FactorCount]float64{Stride: rate * r.Matrices.stride(), Shrinking: 1 - rate*r.Decoupled}
	}
	unbiased := func(beta float64) float64 { return 1 - math.Pow(beta, float64(step)) }
	return [FactorCount]float64{rate / unbiased(r.Beta1), 1 / math.Sqrt(unbiased(r.Beta2)), 1 - rate*r.Decoupled}
}

// Move returns the new weights, and as many of the moments as it changes.
// factors is a vector of those of [Rule.Factors].
func (r Rule) Move(weights, gradient, factors ir.Term, moments []ir.Term) (moved ir.Term, newMoments []ir.Term) {
	factor := func(i int) ir.Term { return factors.Slice(0, i, i+1).Reshape() }
	if r.Coupled != 0 {
		gradient = gradient.Add(weights.Scale(r.Coupled))
	}
	if !r.Adaptive {
		velocity := moments[0].Scale(r.Beta1).Add(gradient)
		return weights.Sub(velocity.Mul(factor(Stride))), []ir.Term{velocity}
	}
	if r.Matrices.Count > 0 {
		momentum := Follow(moments[0], gradient, weights.Number(1-r.Momentum))
		change := r.Matrices.orthogonalized(Follow(gradient, momentum, weights.Number(r.Momentum)))
		return weights.Mul(factor(Shrinking)).Sub(change.Mul(factor(Stride))), []ir.Term{momentum}
	}
	first := Follow(moments[0], gradient, weights.Number(1-r.Beta1))
	second := Follow(moments[1], gradient.Square(), weights.Number(1-r.Beta2))
	change := first.Div(second.Sqrt().Mul(factor(Correction)).Shift(r.Epsilon))
	if r.Decoupled != 0 {
		weights = weights.Mul(factor(Shrinking))
	}
	return weights.Sub(change.Mul(factor(Stride))), []ir.Term{first, second}
}

// Follow moves a running average a share of the way towards a value.
func Follow(average, value, share ir.Term) ir.Term { return average.Add(value.Sub(average).Mul(share)) }

// Clipped returns the Euclidean norm of all the gradients together, and a function that scales one so that the norm is
// at most a limit. Zero is no limit.
func Clipped(gradients []ir.Term, limit float64) (norm ir.Term, clip func(gradient ir.Term) ir.Term) {
	normOf := func(f func(g ir.Term) ir.Term) ir.Term {
		sums := make([]ir.Term, len(gradients))
		for i, g := range gradients {
			sums[i] = f(g).Square().SumTo(nil).Reshape(1)
		}
		return ir.Concat(0, sums...).SumTo(nil).Sqrt()
	}
	unchanged := func(g ir.Term) ir.Term { return g }
	norm = normOf(unchanged)
	if limit == 0 {
		return norm, unchanged
	}
	// The gradients that most need clipping have squares too large for float32, so there is a second norm at a smaller
	// scale. Its floor is negligible beside those, and keeps ordinary values from becoming slow subnormal numbers.
	const scale, floor = 0x1p-66, 0x1p40
	huge := normOf(func(g ir.Term) ir.Term { return g.Abs().Maximum(g.Number(floor)).Scale(scale) }).Scale(1 / scale)
	norm = ir.Where(norm.IsFinite(), norm, huge)
	factor := norm.Number(limit).Div(norm).Minimum(norm.Number(1))
	return norm, func(g ir.Term) ir.Term { return g.Mul(factor) }
}
