package train

import (
	"errors"
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// An Updater applies an [Optimizer] and keeps its state. [Fit] makes its own;
// use one directly in a loop of your own round a [graph.Step].
type Updater[T sphere.Float] struct {
	method      Method[T]
	description string
	moments     map[*graph.Parameter[T]]*moments[T]
}

type moments[T sphere.Float] struct {
	steps  int
	arrays [][]T
}

// NewUpdater returns an error if a setting is out of range. A nil optimizer is Adam.
func NewUpdater[T sphere.Float](optimizer Optimizer) (*Updater[T], error) {
	method, description, err := methodOf[T](optimizer)
	if err != nil {
		return nil, err
	}
	return &Updater[T]{method, description, map[*graph.Parameter[T]]*moments[T]{}}, nil
}

// Update moves each parameter by one step. After an error in what
// it is given, such as a gradient that is not finite, none has moved.
func (u *Updater[T]) Update(gradients []graph.Gradient[T], rate float64) (err error) {
	if u == nil || u.moments == nil {
		return errors.New("train: an Updater must come from NewUpdater")
	}
	if err := checkRate(rate); err != nil {
		return err
	}
	for i, g := range gradients {
		if g.Parameter == nil || len(g.Data) != len(g.Parameter.Data) {
			return fmt.Errorf("train: gradient %d does not match its parameter", i)
		}
		if !finite(sumOfSquares(g.Data)) {
			return fmt.Errorf("train: the gradient of %q is not finite: check the data, or lower the rate",
				g.Parameter.Name)
		}
	}
	defer ir.Recover(&err)
	for _, g := range gradients {
		m := u.momentsOf(g.Parameter)
		m.steps++
		u.method.Move(Move[T]{Parameter: g.Parameter, Gradient: g.Data, Moments: m.arrays, Step: m.steps, Rate: rate})
	}
	return nil
}

func checkRate(rate float64) error {
	if !nonNegative(rate) {
		return fmt.Errorf("train: the rate must be finite and not negative, got %v", rate)
	}
	return nil
}

func (u *Updater[T]) momentsOf(p *graph.Parameter[T]) *moments[T] {
	m := u.moments[p]
	if m == nil {
		m = &moments[T]{}
		for range u.method.Moments() {
			m.arrays = append(m.arrays, make([]T, len(p.Data)))
		}
		u.moments[p] = m
	}
	return m
}
