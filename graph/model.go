package graph

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime"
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

	lock sync.Mutex
	idle []*predictor[T] // as many as there have been calls at once
}

// A predictor has the graphs for one shape of sample, and serves one call at a time.
type predictor[T sphere.Float] struct {
	sampleShape []int
	bySize      map[int]*Step[T]
}

// NewModel returns a model whose parameters start from the seed.
func NewModel[T sphere.Float](seed uint64, forward Layer) *Model[T] {
	return &Model[T]{parameters: NewParameters[T](seed), forward: forward}
}

// Parameters returns the model's parameters. They exist once it has been trained or has predicted.
func (m *Model[T]) Parameters() *Parameters[T] {
	if m == nil {
		return nil
	}
	return m.parameters
}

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
// Any number of goroutines may call it at once.
func (m *Model[T]) Predict(samples Array[T]) (Array[T], error) {
	if m == nil || m.forward == nil {
		return Array[T]{}, errNoModel
	}
	if err := samples.validateBatch(); err != nil {
		return Array[T]{}, fmt.Errorf("graph: %w", err)
	}
	p := m.borrow(samples.Shape[1:])
	defer m.giveBack(p)

	var all Array[T]
	for done := 0; done < samples.Len(); {
		// Powers of two keep the number of graphs small.
		const largestBatch = 32
		batch := samples.samples(done, min(largestBatch, 1<<(bits.Len(uint(samples.Len()-done))-1)))
		output, err := m.predictBatch(p, batch)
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

func (m *Model[T]) borrow(sampleShape []int) *predictor[T] {
	m.lock.Lock()
	defer m.lock.Unlock()
	if last := len(m.idle) - 1; last >= 0 {
		p := m.idle[last]
		if m.idle = m.idle[:last]; slices.Equal(p.sampleShape, sampleShape) {
			return p
		}
	}
	return &predictor[T]{slices.Clone(sampleShape), map[int]*Step[T]{}}
}

// giveBack keeps no more graphs than there are cores to run them.
func (m *Model[T]) giveBack(p *predictor[T]) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if len(m.idle) < 2*runtime.GOMAXPROCS(0) {
		m.idle = append(m.idle, p)
	}
}

func (m *Model[T]) predictBatch(p *predictor[T], batch Array[T]) (Array[T], error) {
	step := p.bySize[batch.Len()]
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
		p.bySize[batch.Len()] = step
	}
	return step.Run(batch)
}
