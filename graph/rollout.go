package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// A Rollout predicts step after step, and keeps its state where the model runs. So on a device only each step's own
// inputs and outputs cross over. It is not safe for concurrent use.
type Rollout[T sphere.Float] struct {
	model *Model[T]
	// state is out of date while the residence has it.
	state     Arrays[T]
	residence backend.Residence
	// predictor is nil until the first step.
	predictor *predictor[T]
}

// Rollout returns one for a model that gives the next value of each array of its state, under that array's own name:
//
//	rollout := model.Rollout()
//	err := rollout.Start(graph.Arrays[float32]{"state": first})
//	outputs, err := rollout.Step(graph.Arrays[float32]{"forcing": now})
func (m *Model[T]) Rollout() *Rollout[T] { return &Rollout[T]{model: m} }

// Start sets the state to a copy of some arrays, which all have the same samples. It may be called again.
func (r *Rollout[T]) Start(state Arrays[T]) error {
	if r == nil || !r.model.made() {
		return errNoModel
	}
	count, err := state.Len()
	if err != nil {
		return fmt.Errorf("graph: the state: %w", err)
	}
	if !slices.Equal(slices.Sorted(maps.Keys(state)), slices.Sorted(maps.Keys(r.state))) {
		r.predictor = nil
	}
	r.residence.Abandon()
	r.state = Arrays[T]{}
	for name, array := range state.part(0, count) {
		r.state[name] = Array[T]{array.Shape, slices.Clone(array.Data)}
	}
	return nil
}

// Step takes the model's other inputs, if it has any, and returns its other outputs.
func (r *Rollout[T]) Step(inputs Arrays[T]) (Arrays[T], error) {
	if r == nil || r.state == nil {
		return nil, errors.New("graph: a rollout needs a Start before its first Step")
	}
	all := maps.Clone(r.state)
	for name, input := range inputs {
		if _, isState := r.state[name]; isState {
			return nil, fmt.Errorf("graph: %q is a part of the state, which only Start sets", name)
		}
		all[name] = input
	}
	count, err := all.Len()
	if err != nil {
		return nil, fmt.Errorf("graph: the inputs: %w", err)
	}
	if own := r.state.Sorted()[0].Len(); count != own {
		return nil, fmt.Errorf("graph: the state has %d samples, and the inputs have %d", own, count)
	}
	// The state lies on the back end in the parts of one size of batch, so that size must not change under it.
	shapes := all.sampleShapes()
	if r.predictor == nil || !r.predictor.serves(shapes) {
		if err := r.residence.Fetch(); err != nil {
			return nil, fmt.Errorf("graph: %w", err)
		}
		r.predictor = newPredictor[T](shapes, r.model.predictors.chosenBatchSize())
		r.predictor.rollout = r
	}
	return r.model.predictWith(r.predictor, all, count)
}

// State returns a copy of the state as it is now.
func (r *Rollout[T]) State() (Arrays[T], error) {
	if r == nil || r.state == nil {
		return nil, errors.New("graph: a rollout has no state before its Start")
	}
	if err := r.residence.Fetch(); err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	state := Arrays[T]{}
	for name, array := range r.state {
		state[name] = Array[T]{slices.Clone(array.Shape), slices.Clone(array.Data)}
	}
	return state, nil
}

// carries reports whether an input is a part of the state. A nil rollout has none.
func (r *Rollout[T]) carries(name string) bool { return r != nil && r.state[name].Data != nil }

// withUpdates is the model's function, but for its outputs of the state, which become updates of those inputs.
func (r *Rollout[T]) withUpdates(shapes Shapes) func(*Scope) Named {
	return func(s *Scope) Named {
		inputs := shapes.declare(s, asItIs)
		outputs := r.model.ApplyNamed(s, inputs)
		// An op that is added after an update reads the new values, so all the outputs are read first.
		read, others := map[string]ir.Term{}, Named{}
		for _, name := range slices.Sorted(maps.Keys(outputs)) {
			read[name] = ir.Term{Node: s.translated(outputs.Get(name).raw)}.Alias()
			if !r.carries(name) {
				others[name] = s.Must(read[name].Node, nil)
			}
		}
		if len(others) == 0 {
			s.Failf("a rollout needs an output beside its state")
		}
		carrier := slices.Min(slices.Collect(maps.Keys(others)))
		for _, name := range slices.Sorted(maps.Keys(r.state)) {
			if next := outputs.Get(name); !slices.Equal(next.Shape(), inputs[name].Shape()) {
				s.Failf("the state %q is %v, and the model makes it %v", name, inputs[name].Shape(), next.Shape())
			}
			read[carrier] = read[carrier].Assigning(ir.Term{Node: inputs[name].raw}, read[name])
		}
		others[carrier] = s.Must(read[carrier].Node, nil)
		return others
	}
}
