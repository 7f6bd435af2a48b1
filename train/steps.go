package train

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/sphere"
)

// steps keeps the graphs that were used last.
// Each shape of batch has its own, so a short batch's loss and statistics are exact.
type steps[T sphere.Float] struct {
	model *graph.Model[T]
	mode  graph.Mode
	loss  graph.NamedLoss
	// update, if set, is part of each training step.
	update descent.Update
	recent []keyedStep[T]
}

type keyedStep[T sphere.Float] struct {
	key  string
	step *graph.Step[T]
}

// of returns the step for such examples, whose loss is multiplied by a weight.
func (s *steps[T]) of(e examples[T], weight float64) (*graph.Step[T], error) {
	const mostKept = 8
	inputs, targets := e.inputs.Shapes(), e.targets.Shapes()
	found := keyedStep[T]{key: fmt.Sprint(inputs, targets, weight)}
	if i := slices.IndexFunc(s.recent, func(k keyedStep[T]) bool { return k.key == found.key }); i >= 0 {
		found = s.recent[i]
		s.recent = slices.Delete(s.recent, i, i+1)
	} else {
		var err error
		if s.update != nil {
			found.step, err = s.model.CompileDescent(s.weighted(weight), inputs, targets, s.update)
		} else {
			found.step, err = s.model.CompileNamedLoss(s.mode, s.weighted(weight), inputs, targets)
		}
		if err != nil {
			return nil, err
		}
	}
	s.recent = append(s.recent, found)
	if len(s.recent) > mostKept {
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	return found.step, nil
}

func (s *steps[T]) weighted(weight float64) graph.NamedLoss {
	return func(outputs, targets graph.Named) *graph.Node {
		loss := s.loss(outputs, targets)
		switch {
		case loss.Raw() == nil:
			return nil
		case len(loss.Shape()) > 0:
			loss.Scope().Failf("a loss must be a scalar, got shape %v", loss.Shape())
		case weight != 1:
			return loss.Scale(weight)
		}
		return loss
	}
}

// addWeights adds a step's sums of weights to the totals.
func addWeights[T sphere.Float](totals []float64, step *graph.Step[T], e examples[T], counts bool) ([]float64, error) {
	sums, err := step.Weigh(e.arrays()...)
	if totals == nil {
		totals = make([]float64, len(sums))
	}
	if err == nil && len(sums) != len(totals) {
		return nil, fmt.Errorf("train: the loss has %d weighted means for one batch, and %d for another",
			len(totals), len(sums))
	}
	for i := 0; i < len(sums) && counts; i++ {
		totals[i] += sums[i]
	}
	return totals, err
}

// divisorsOf makes the weighted means of a fraction of the samples count as their weights do in the totals.
func divisorsOf(totals []float64, fraction float64) (divisors []float64) {
	for _, total := range totals {
		divisors = append(divisors, total*fraction)
	}
	return divisors
}
