package train

import (
	"errors"
	"fmt"
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// An Updater applies an [Optimizer] and keeps its state. [Fit] makes its own;
// use one directly in a loop of your own round a [graph.Step].
type Updater[T sphere.Float] struct {
	rule    rule
	moments map[*graph.Parameter[T]]*moments[T]
}

type moments[T sphere.Float] struct {
	steps         int
	first, second []T
}

// NewUpdater returns an error if a setting is out of range. A nil optimizer is Adam.
func NewUpdater[T sphere.Float](optimizer Optimizer) (*Updater[T], error) {
	if optimizer == nil {
		optimizer = Adam{}
	}
	r, err := validRule(optimizer)
	if err != nil {
		return nil, err
	}
	return &Updater[T]{r, map[*graph.Parameter[T]]*moments[T]{}}, nil
}

// Update moves each parameter by one step. After an error, such as a gradient that is not finite, none has moved.
func (u *Updater[T]) Update(gradients []graph.Gradient[T], rate float64) error {
	if u == nil || u.moments == nil {
		return errors.New("train: an Updater must come from NewUpdater")
	}
	if !nonNegative(rate) {
		return fmt.Errorf("train: the rate must be finite and not negative, got %v", rate)
	}
	for i, g := range gradients {
		if g.Parameter == nil || len(g.Data) != len(g.Parameter.Data) {
			return fmt.Errorf("train: gradient %d does not match its parameter", i)
		}
		if !finite(sumOfSquares(g.Data)) {
			return fmt.Errorf("train: the gradient of %q is not finite: check the data, or lower the rate", g.Parameter.Name)
		}
	}
	for _, g := range gradients {
		weights, m := g.Parameter.Data, u.momentsOf(g.Parameter)
		m.steps++
		const cost = 4
		parallel.Ranges(len(weights), cost, func(from, to int) {
			if u.rule.adaptive {
				adam(u.rule, rate, m.steps, weights[from:to], g.Data[from:to], m.first[from:to], m.second[from:to])
			} else {
				descend(u.rule, rate, weights[from:to], g.Data[from:to], m.first[from:to])
			}
		})
	}
	return nil
}

func (u *Updater[T]) momentsOf(p *graph.Parameter[T]) *moments[T] {
	m := u.moments[p]
	if m == nil {
		m = &moments[T]{first: make([]T, len(p.Data))}
		if u.rule.adaptive {
			m.second = make([]T, len(p.Data))
		}
		u.moments[p] = m
	}
	return m
}

func descend[T sphere.Float](r rule, rate float64, weights, gradient, velocity []T) {
	for i, w := range weights {
		velocity[i] = T(r.beta1)*velocity[i] + gradient[i] + T(r.coupled)*w
		weights[i] = w - T(rate)*velocity[i]
	}
}

func adam[T sphere.Float](r rule, rate float64, steps int, weights, gradient, first, second []T) {
	stride := T(rate / (1 - math.Pow(r.beta1, float64(steps))))
	unbias := T(1 / math.Sqrt(1-math.Pow(r.beta2, float64(steps))))
	share1, share2, kept := T(1-r.beta1), T(1-r.beta2), T(1-rate*r.decoupled)
	coupled, epsilon := T(r.coupled), T(r.epsilon)
	for i, w := range weights {
		g := gradient[i] + coupled*w
		first[i] += share1 * (g - first[i])
		second[i] += share2 * (g*g - second[i])
		weights[i] = kept*w - stride*first[i]/(T(math.Sqrt(float64(second[i])))*unbias+epsilon)
	}
}
