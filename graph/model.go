package graph

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/sphere"
)

// A Layer maps a batch to a batch. A whole model is one too.
type Layer func(s *Scope, x *Node) *Node

// A Model is a [Layer] with its parameters.
type Model[T sphere.Float] struct {
	parameters *Parameters[T]
	forward    Layer

	lock        sync.Mutex
	sampleShape []int            // that the predictors were built for
	predictors  map[int]*Step[T] // by batch size
}

// NewModel returns a model whose parameters start from the seed.
func NewModel[T sphere.Float](seed uint64, forward Layer) *Model[T] {
	return &Model[T]{parameters: NewParameters[T](seed), forward: forward}
}

// Parameters returns the model's parameters. They exist once it has been trained or has predicted.
func (m *Model[T]) Parameters() *Parameters[T] { return m.parameters }

// Apply adds the model to a graph that is being built. It makes the Model a [Layer].
func (m *Model[T]) Apply(s *Scope, x *Node) *Node {
	if m == nil || m.forward == nil {
		s.Failf("%w", errNoModel)
	}
	return m.forward(s, x)
}

// Probe returns a model on the same parameters, whose output is what this one
// exposes under a full name, such as "block0.attention.pattern". See [Scope.Expose].
func (m *Model[T]) Probe(name string) *Model[T] {
	if m == nil {
		return nil
	}
	return &Model[T]{parameters: m.parameters, forward: func(s *Scope, x *Node) *Node {
		m.Apply(s, x)
		return s.Exposed(name)
	}}
}

var errNoModel = errors.New("graph: a Model must come from NewModel, with a function")

// CompileLoss returns the training step whose Run takes an input and a target of the given shapes.
func (m *Model[T]) CompileLoss(loss Loss, inputShape, targetShape []int) (*Step[T], error) {
	if m == nil || m.forward == nil {
		return nil, errNoModel
	}
	return Compile(m.parameters, Training, func(s *Scope) *Node {
		input, target := s.Input("input", inputShape...), s.Input("target", targetShape...)
		output := m.forward(s, input)
		switch {
		case loss == nil:
			s.Failf("the loss is nil")
		case output == nil:
			return nil
		}
		return loss(&Node{s, output.raw}, target)
	})
}

// Predict returns the model's output for any number of samples. It splits them
// into batches, so in evaluation the model must treat each sample on its own.
// Calls from several goroutines take turns.
func (m *Model[T]) Predict(samples Array[T]) (Array[T], error) {
	if m == nil || m.forward == nil {
		return Array[T]{}, errNoModel
	}
	if err := samples.validateBatch(); err != nil {
		return Array[T]{}, fmt.Errorf("graph: %w", err)
	}
	m.lock.Lock()
	defer m.lock.Unlock()

	var all Array[T]
	for done := 0; done < samples.Len(); {
		// Powers of two keep the number of graphs small.
		const largestBatch = 32
		batch := samples.samples(done, min(largestBatch, 1<<(bits.Len(uint(samples.Len()-done))-1)))
		output, err := m.predictBatch(batch)
		if err != nil {
			return Array[T]{}, err
		}
		if done == 0 {
			all = Array[T]{output.shapeOf(samples.Len()), make([]T, 0, len(output.Data)/batch.Len()*samples.Len())}
		}
		all.Data = append(all.Data, output.Data...)
		done += batch.Len()
	}
	return all, nil
}

func (m *Model[T]) predictBatch(batch Array[T]) (Array[T], error) {
	if m.predictors == nil || !slices.Equal(m.sampleShape, batch.Shape[1:]) {
		m.sampleShape, m.predictors = batch.Shape[1:], map[int]*Step[T]{}
	}
	step := m.predictors[batch.Len()]
	if step == nil {
		var err error
		step, err = Compile(m.parameters, Evaluation, func(s *Scope) *Node { return m.forward(s, s.Input("input", batch.Shape...)) })
		if err != nil {
			return Array[T]{}, err
		}
		if step.output.Len() != batch.Len() {
			return Array[T]{}, fmt.Errorf("graph: a model must keep the batch axis, but %v became %v",
				tensor.Shape(batch.Shape), tensor.Shape(step.output.Shape))
		}
		m.predictors[batch.Len()] = step
	}
	return step.Run(batch)
}
