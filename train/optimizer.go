package train

import (
	"cmp"
	"fmt"
	"math"
)

// An Optimizer is [SGD], [Adam] or [AdamW]. They follow PyTorch's definitions.
// The rate is not theirs: it comes from a [Schedule].
type Optimizer interface{ rule() rule }

// SGD is gradient descent with momentum.
type SGD struct {
	// Momentum is in [0, 1). Zero is none.
	Momentum float64
	// WeightDecay times the weights is added to the gradient.
	WeightDecay float64
}

// Adam scales each element's step by running moments of its gradient.
type Adam struct {
	// The defaults are 0.9, 0.999 and 1e-8.
	Beta1, Beta2, Epsilon float64
	// WeightDecay times the weights is added to the gradient.
	WeightDecay float64
}

// AdamW is [Adam] whose decay shrinks the weights directly.
type AdamW struct {
	// The defaults are 0.9, 0.999 and 1e-8.
	Beta1, Beta2, Epsilon float64
	// WeightDecay times the rate is the share that weights lose on each step. Zero is none.
	WeightDecay float64
}

// A rule is the numbers that all three optimisers come down to.
type rule struct {
	adaptive              bool
	beta1, beta2, epsilon float64
	coupled, decoupled    float64 // weight decay
}

func (o SGD) rule() rule { return rule{beta1: o.Momentum, coupled: o.WeightDecay} }

func (o Adam) rule() rule {
	return rule{
		adaptive: true, coupled: o.WeightDecay,
		beta1: cmp.Or(o.Beta1, 0.9), beta2: cmp.Or(o.Beta2, 0.999), epsilon: cmp.Or(o.Epsilon, 1e-8),
	}
}

func (o AdamW) rule() rule {
	r := Adam(o).rule()
	r.coupled, r.decoupled = 0, o.WeightDecay
	return r
}

func validRule(o Optimizer) (rule, error) {
	r := o.rule()
	if !(r.beta1 >= 0 && r.beta1 < 1 && r.beta2 >= 0 && r.beta2 < 1) {
		return r, fmt.Errorf("train: momentum and betas must be in [0, 1), got %+v", o)
	}
	if !nonNegative(r.epsilon) || !nonNegative(r.coupled) || !nonNegative(r.decoupled) {
		return r, fmt.Errorf("train: Epsilon and WeightDecay must be finite and not negative, got %+v", o)
	}
	return r, nil
}

func finite(v float64) bool      { return !math.IsNaN(v) && !math.IsInf(v, 0) }
func nonNegative(v float64) bool { return finite(v) && v >= 0 }
