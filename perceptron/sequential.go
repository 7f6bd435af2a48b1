package perceptron

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/num/quat"
	"gorgonia.org/gorgonia"
)

// MaxDepth is the most layers in a stack.
const MaxDepth = 100

// Sequential is a stack of layers. It is not safe for concurrent use.
//
// Inputs are scaled to length 1. One that is zero or not finite, or a label
// other than ±1, is an error that leaves the weights as they were.
type Sequential struct {
	layers  []*Layer
	program *program
	acted   bool
}

// NewSequential stacks the layers, first to last. It keeps them, and learning changes them.
func NewSequential(settings Settings, layers ...*Layer) (*Sequential, error) {
	return newStack(settings, inSeries, layers)
}

func newStack(settings Settings, w wiring, layers []*Layer) (*Sequential, error) {
	settings, err := settings.withDefaults()
	if err != nil {
		return nil, err
	}
	if len(layers) < 1 || len(layers) > MaxDepth {
		return nil, fmt.Errorf("perceptron: a stack needs 1 to %d layers", MaxDepth)
	}
	for i, layer := range layers {
		if layer == nil || *layer == (Layer{}) {
			return nil, fmt.Errorf("perceptron: layer %d must come from NewLayer or RandomLayers", i)
		}
	}
	p, err := newProgram(settings, w, len(layers))
	if err != nil {
		return nil, fmt.Errorf("perceptron: %w", err)
	}
	return &Sequential{layers: slices.Clone(layers), program: p}, nil
}

// Graph returns the stack's op graph, for inspection.
func (s *Sequential) Graph() *gorgonia.ExprGraph {
	if s == nil || s.program == nil {
		return nil
	}
	return s.program.graph
}

// SetRate changes the rate, for a schedule. It must be in (0, 1].
func (s *Sequential) SetRate(rate float64) error {
	if s == nil || s.program == nil {
		return errNoStack
	}
	err := checkRate(rate)
	if err == nil {
		s.program.settings.Rate = rate
	}
	return err
}

// Forward returns the last layer's output.
func (s *Sequential) Forward(x quat.Number) (quat.Number, error) {
	if err := s.setInput(x); err != nil {
		return quat.Number{}, err
	}
	err := s.program.run(s.program.forward, s.layers)
	return s.program.forward.result(0), err
}

// PredictLabel returns the sign of the output's real part. Zero counts as +1.
func (s *Sequential) PredictLabel(x quat.Number) (int, error) {
	output, err := s.Forward(x)
	switch {
	case err != nil:
		return 0, err
	case output.Real < 0:
		return -1, nil
	}
	return 1, nil
}

// LearnMode sends an error forward through the stack, and hands each layer's
// correction to its optimiser. The error is output⁻¹·target. Under [Transport]
// it belongs to the last input that the stack was given.
func (s *Sequential) LearnMode(miss quat.Number, optimizers []Optimizer) error {
	miss, err := unit("the error", miss)
	if err := errors.Join(err, s.checkOptimizers(optimizers)); err != nil {
		return err
	}
	if s.program.settings.Rule == Transport && !s.acted {
		return errors.New("perceptron: LearnMode needs a Forward first, to know the layers' outputs")
	}
	store(s.program.miss, miss)
	return s.learn(s.program.learnMode, optimizers)
}

// LearnStep acts on x, observes the error against the label ±1, and corrects
// the layers. It returns the output from before the correction.
func (s *Sequential) LearnStep(x quat.Number, label int, optimizers []Optimizer) (quat.Number, error) {
	if label != 1 && label != -1 {
		return quat.Number{}, fmt.Errorf("perceptron: a label must be 1 or -1, got %d", label)
	}
	if err := s.checkOptimizers(optimizers); err != nil {
		return quat.Number{}, err
	}
	if err := s.setInput(x); err != nil {
		return quat.Number{}, err
	}
	store(s.program.target, quat.Number{Real: float64(label)})
	err := s.learn(s.program.learnStep, optimizers)
	return s.program.learnStep.result(2 * len(s.layers)), err
}

var errNoStack = errors.New("perceptron: a stack must come from NewSequential or NewProduct")

func (s *Sequential) setInput(x quat.Number) error {
	if s == nil || s.program == nil {
		return errNoStack
	}
	x, err := unit("an input", x)
	if err == nil {
		store(s.program.x, x)
		s.acted = true
	}
	return err
}

func (s *Sequential) checkOptimizers(optimizers []Optimizer) error {
	if s == nil || s.program == nil {
		return errNoStack
	}
	if len(optimizers) != len(s.layers) {
		return fmt.Errorf("perceptron: each of the %d layers needs an optimiser, got %d",
			len(s.layers), len(optimizers))
	}
	for i, optimizer := range optimizers {
		if optimizer == nil || optimizer.Layer() != s.layers[i] {
			return fmt.Errorf("perceptron: optimiser %d does not serve layer %[1]d", i)
		}
	}
	return nil
}

func (s *Sequential) learn(r routine, optimizers []Optimizer) error {
	if err := s.program.run(r, s.layers); err != nil {
		return err
	}
	for i, optimizer := range optimizers {
		if err := optimizer.Step(Correction{Bias: r.result(2 * i), Action: r.result(2*i + 1)}); err != nil {
			return err
		}
	}
	return nil
}
