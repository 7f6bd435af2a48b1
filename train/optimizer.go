package train

import (
	"cmp"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// An Optimizer is [SGD], [Adam], [AdamW] or [Muon], which follow PyTorch's definitions, or a [Custom] one.
// The rate is not theirs: it comes from a [Schedule].
type Optimizer interface{ rule() rule }

// Zero asks for zero in a setting whose zero value means the default: Adam{Beta1: train.Zero} has no momentum.
const Zero = math.SmallestNonzeroFloat64

func orDefault(v, usual float64) float64 {
	if v == Zero {
		return 0
	}
	return cmp.Or(v, usual)
}

// SGD is gradient descent with momentum.
type SGD struct {
	// Momentum is in [0, 1). Zero is none.
	Momentum float64
	// WeightDecay times the weights is added to the gradient.
	WeightDecay float64
}

// Adam scales each element's step by running moments of its gradient.
type Adam struct {
	// The defaults are 0.9, 0.999 and 1e-8. For a beta of zero, write [Zero].
	Beta1, Beta2, Epsilon float64
	// WeightDecay times the weights is added to the gradient.
	WeightDecay float64
}

// AdamW is [Adam] whose decay shrinks the weights directly.
type AdamW struct {
	// The defaults are 0.9, 0.999 and 1e-8. For a beta of zero, write [Zero].
	Beta1, Beta2, Epsilon float64
	// WeightDecay times the rate is the share that weights lose on each step. Zero is none.
	WeightDecay float64
}

type rule = descent.Rule

func (o SGD) rule() rule { return rule{Beta1: o.Momentum, Coupled: o.WeightDecay} }

func (o Adam) rule() rule {
	return rule{
		Adaptive: true, Coupled: o.WeightDecay,
		Beta1: orDefault(o.Beta1, 0.9), Beta2: orDefault(o.Beta2, 0.999), Epsilon: cmp.Or(o.Epsilon, 1e-8),
	}
}

func (o AdamW) rule() rule {
	r := Adam(o).rule()
	r.Coupled, r.Decoupled = 0, o.WeightDecay
	return r
}

func validRule(o Optimizer) (rule, error) {
	r := o.rule()
	if !(r.Beta1 >= 0 && r.Beta1 < 1 && r.Beta2 >= 0 && r.Beta2 < 1) {
		return r, fmt.Errorf("train: momentum and betas must be in [0, 1), got %v and %v", r.Beta1, r.Beta2)
	}
	if !(r.Momentum >= 0 && r.Momentum < 1) {
		return r, fmt.Errorf("train: the momentum must be in [0, 1), got %v", r.Momentum)
	}
	if !nonNegative(r.Epsilon) || !nonNegative(r.Coupled) || !nonNegative(r.Decoupled) {
		return r, fmt.Errorf("train: Epsilon and WeightDecay must be finite and not negative, got %v and %v",
			r.Epsilon, r.Coupled+r.Decoupled)
	}
	return r, nil
}

func finite(v float64) bool      { return !math.IsNaN(v) && !math.IsInf(v, 0) }
func nonNegative(v float64) bool { return finite(v) && v >= 0 }

// builtIn is a rule as a Method, for gradients that are on the host. It is the twin of the rule's own Move.
type builtIn[T sphere.Float] struct{ descent.Rule }

func (b builtIn[T]) Move(m Move[T]) {
	const cost = 8
	if own := b.For(m.Parameter.Name, m.Parameter.Shape); own.Matrices.Count > 0 {
		moveMatrices(own, m)
		return
	}
	weights := m.Parameter.Data
	parallel.Ranges(len(weights), cost, func(from, to int) {
		if b.Adaptive {
			adam(b.Rule, m.Rate, m.Step, weights[from:to], m.Gradient[from:to], m.Moments[0][from:to],
				m.Moments[1][from:to])
		} else {
			descend(b.Rule, m.Rate, weights[from:to], m.Gradient[from:to], m.Moments[0][from:to])
		}
	})
}

func descend[T sphere.Float](r rule, rate float64, weights, gradient, velocity []T) {
	for i, w := range weights {
		velocity[i] = T(r.Beta1)*velocity[i] + gradient[i] + T(r.Coupled)*w
		weights[i] = w - T(rate)*velocity[i]
	}
}

// adam takes a step on few enough weights that they stay in cache between its kernels.
func adam[T sphere.Float](r rule, rate float64, steps int, weights, gradient, first, second []T) {
	k, work := kernel.Active[T](), scratch.Get[T](2*len(weights))
	defer work.Release()
	slope, change := work.Data[:len(weights)], work.Data[len(weights):]
	k.AddScaled(slope, gradient, weights, T(r.Coupled))
	follow := func(average []T, beta float64) {
		k.AddScaled(change, slope, average, -1)
		k.AddScaled(average, average, change, T(1-beta))
	}
	follow(first, r.Beta1)
	k.Apply(kernel.Mul, slope, slope, slope)
	follow(second, r.Beta2)

	k.Apply(kernel.Sqrt, change, second, nil)
	factors := r.Factors(rate, steps)
	k.Affine(change, change, T(factors[descent.Correction]), T(r.Epsilon))
	k.Apply(kernel.Div, change, first, change)
	k.Affine(weights, weights, T(factors[descent.Shrinking]), 0)
	k.AddScaled(weights, weights, change, T(-factors[descent.Stride]))
}
