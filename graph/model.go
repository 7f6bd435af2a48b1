package graph

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/sphaera/sphaera/internal/descent"
	"github.com/sphaera/sphaera/sphere"
)

// A Layer maps a batch to a batch. A whole model is one too.
type Layer func(s *Scope, x *Node) *Node

// A Network is a model with any number of inputs and outputs.
type Network func(s *Scope, inputs Named) (outputs Named)

// A Model is a [Layer] or a [Network] with its parameters.
type Model[T sphere.Float] struct {
	parameters *Parameters[T]
	forward    Network
	frozen     bool
	predictors *predictors[T]
	noise      *noiseSource
}

// NewModel returns a model whose parameters start from the seed. Where names are needed, its output is
// "output", and its input may have any.
func NewModel[T sphere.Float](seed uint64, forward Layer) *Model[T] {
	if forward == nil {
		return NewNamedModel[T](seed, nil)
	}
	return NewNamedModel[T](seed, func(s *Scope, inputs Named) Named {
		return Named{outputName: forward(s, inputs.only("input", "make the model with NewNamedModel"))}
	})
}

// NewNamedModel is [NewModel] for several inputs or outputs.
func NewNamedModel[T sphere.Float](seed uint64, forward Network) *Model[T] {
	return &Model[T]{
		parameters: NewParameters[T](seed), forward: forward,
		predictors: &predictors[T]{}, noise: &noiseSource{seed: seed},
	}
}

var errNoModel = errors.New("graph: a Model must come from NewModel, with a function")

func (m *Model[T]) made() bool { return m != nil && m.forward != nil && m.parameters != nil }

// Parameters returns the model's parameters. They exist once it has been compiled, trained or has predicted.
func (m *Model[T]) Parameters() *Parameters[T] {
	if m == nil {
		return nil
	}
	return m.parameters
}

// Apply adds the model to a graph that is being built. It makes the Model a [Layer].
//
// Inside another model, its parameters become that one's, under the scope's name. They start as copies of the weights
// that it has by then, and are trained and saved with the outer model, unless [Parameters.Freeze] stops that.
// This model's own do not change. If it has no weights yet, they start from the outer model's seed.
func (m *Model[T]) Apply(s *Scope, x *Node) *Node {
	return m.ApplyNamed(s, Named{inputName: x}).only("output", "use ApplyNamed")
}

// ApplyNamed is [Model.Apply] for several inputs or outputs.
func (m *Model[T]) ApplyNamed(s *Scope, inputs Named) Named {
	if !m.made() {
		s.Failf("%w", errNoModel)
	}
	// The model is the same function wherever it is applied.
	s = &Scope{builder: s.builder, notes: s.notes, path: s.path, shared: s.shared, nesting: s.nesting}
	isItself := s.weights() == store(m.parameters) && s.path == ""
	if !m.frozen && (isItself || len(m.parameters.All()) == 0) {
		outputs := m.forward(s, inputs)
		if isItself {
			s.check(m.parameters.checkComplete())
		}
		return outputs
	}
	inner := *s
	inner.nesting = &nesting{weights: m.parameters, root: s.path, frozen: m.frozen}
	if !m.frozen {
		inner.nesting.outer = s.nesting
	}
	outputs := m.forward(&inner, inputs.in(&inner))
	s.check(cmp.Or(m.parameters.checkAssigned(true), m.parameters.checkComplete()))
	return outputs.in(s)
}

// Frozen returns the model as a fixed function, for use inside another model or in a loss. There it runs as in
// evaluation, and passes gradients to its inputs alone. Its weights stay its own: the outer model neither trains
// nor saves them, and reads them as they are on each run.
func (m *Model[T]) Frozen() *Model[T] {
	if m == nil {
		return nil
	}
	frozen := *m
	frozen.frozen, frozen.predictors = true, &predictors[T]{}
	return &frozen
}

// Probe returns a model on the same parameters, whose output is what this one
// exposes under a full name, such as "block0.attention.pattern". See [Scope.Expose].
func (m *Model[T]) Probe(name string) *Model[T] {
	if m == nil {
		return nil
	}
	probe := *m
	probe.predictors = &predictors[T]{}
	probe.forward = func(s *Scope, inputs Named) Named {
		if !m.made() {
			s.Failf("%w", errNoModel)
		}
		m.forward(s, inputs)
		if own := s.qualify(name); s.exposed[own] != nil {
			return Named{outputName: s.Exposed(own)}
		}
		return Named{outputName: s.Exposed(name)}
	}
	return &probe
}

// Compile returns the evaluation step that gives the model's outputs.
// Its Run takes the inputs in the order of their names.
func (m *Model[T]) Compile(inputs Shapes) (*Step[T], error) {
	return m.compile(Evaluation, m.withInputs(inputs), nil)
}

func (m *Model[T]) withInputs(inputs Shapes) func(*Scope) Named {
	return func(s *Scope) Named { return m.ApplyNamed(s, inputs.declare(s, asItIs)) }
}

func asItIs(name string) string { return name }

// CompileLoss returns the training step whose Run takes an input and a target of the given shapes.
func (m *Model[T]) CompileLoss(loss Loss, inputShape, targetShape []int) (*Step[T], error) {
	return m.CompileNamedLoss(Training, loss.Named(), Shapes{inputName: inputShape}, Shapes{targetName: targetShape})
}

// CompileNamedLoss returns the step that gives a loss.
// Its Run takes the inputs and then the targets, each in the order of their names.
func (m *Model[T]) CompileNamedLoss(mode Mode, loss NamedLoss, inputs, targets Shapes) (*Step[T], error) {
	return m.compileLoss(mode, loss, inputs, targets, nil)
}

func (m *Model[T]) compileLoss(
	mode Mode, loss NamedLoss, inputs, targets Shapes, update descent.Update,
) (*Step[T], error) {
	step, err := m.compile(mode, m.withLoss(loss, inputs, targets), update)
	if err != nil {
		return nil, err
	}
	step.division = sync.OnceValue(func() division {
		return m.divide(mode, func(m *Model[T], batch int) func(*Scope) Named {
			return m.withLoss(loss, inputs.withBatch(batch), targets.withBatch(batch))
		})
	})
	return step, nil
}

func (m *Model[T]) withLoss(loss NamedLoss, inputs, targets Shapes) func(*Scope) Named {
	return func(s *Scope) Named {
		given := inputs.declare(s, asItIs)
		wanted := targets.declare(s, func(name string) string {
			if _, taken := inputs[name]; taken {
				return targetName + "." + name
			}
			return name
		})
		outputs := m.ApplyNamed(s, given)
		if loss == nil {
			s.Failf("the loss is nil")
		}
		for name, node := range outputs {
			if node.Raw() == nil {
				s.Failf("the model returned nil for %q", name)
			}
			s.judged = append(s.judged, node.raw)
		}
		return Named{"loss": loss(outputs.in(s), wanted)}
	}
}

// compile builds the whole model, and so can tell that an assigned parameter or a frozen prefix is not among its own.
func (m *Model[T]) compile(mode Mode, define func(*Scope) Named, update descent.Update) (*Step[T], error) {
	if !m.made() {
		return nil, errNoModel
	}
	step, err := compileNamed(m.parameters, mode, define, update)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(m.parameters.checkAssigned(true), m.parameters.checkFreezes()); err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	return step, nil
}
