package train

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// A Sample is one that a step needs.
type Sample struct {
	Index int
	// Rand is for its noise or augmentation. It depends on the seed, the step and the place in the batch alone.
	Rand *rand.Rand
	// Step is that of the run which it is for, so that data can grow harder as training goes on. It is 0 in evaluation.
	Step int
}

// Data supplies training samples.
type Data[T sphere.Float] interface {
	// Len returns the number of samples.
	Len() int
	// Load sets inputs and targets to the given samples. They arrive empty or as an
	// earlier call left them, so that their memory can be used again.
	// Each call runs on another goroutine during the step before its own, one at a time.
	Load(inputs, targets *graph.Array[T], samples []Sample) error
}

// InMemory pairs each sample of inputs with that of targets. For classes, see [graph.Labels].
func InMemory[T sphere.Float](inputs, targets graph.Array[T]) Data[T] {
	return inMemory[T]{inputs, targets}
}

type inMemory[T sphere.Float] struct{ inputs, targets graph.Array[T] }

func (d inMemory[T]) Len() int { return d.inputs.Len() }

func (d inMemory[T]) Load(inputs, targets *graph.Array[T], samples []Sample) (err error) {
	if inputs == nil || targets == nil {
		return errors.New("there are no arrays to load into")
	}
	indices := make([]int, len(samples))
	for i, sample := range samples {
		indices[i] = sample.Index
	}
	if d.inputs.Len() != d.targets.Len() {
		return fmt.Errorf("there are %d inputs but %d targets", d.inputs.Len(), d.targets.Len())
	}
	*inputs, err = d.inputs.Gather(inputs.Data, indices)
	if err != nil {
		return fmt.Errorf("inputs: %w", err)
	}
	*targets, err = d.targets.Gather(targets.Data, indices)
	if err != nil {
		return fmt.Errorf("targets: %w", err)
	}
	return nil
}

// InMemoryNamed is [InMemory] for several inputs or targets. An array with a single sample serves for all.
// There may be no targets.
func InMemoryNamed[T sphere.Float](inputs, targets graph.Arrays[T]) Data[T] {
	all := graph.Arrays[T]{}
	for role, arrays := range map[string]graph.Arrays[T]{"input ": inputs, "target ": targets} {
		for name, array := range arrays {
			all[role+name] = array
		}
	}
	count, err := all.Len()
	return named[T]{count: count, invalid: err, load: func(
		intoInputs, intoTargets graph.Arrays[T], samples []Sample,
	) error {
		return errors.Join(gather(intoInputs, inputs, samples), gather(intoTargets, targets, samples))
	}}
}

func gather[T sphere.Float](into, from graph.Arrays[T], samples []Sample) (err error) {
	indices := make([]int, len(samples))
	for name, array := range from {
		for i, sample := range samples {
			indices[i] = min(sample.Index, array.Len()-1)
		}
		into[name], err = array.Gather(into[name].Data, indices)
		if err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

// NamedData is a [Data] of count samples with several inputs or targets, which load puts into the maps
// under their names. It is called as [Data.Load] is, and finds the arrays of an earlier call there.
func NamedData[T sphere.Float](count int, load func(inputs, targets graph.Arrays[T], samples []Sample) error) Data[T] {
	if load == nil {
		return named[T]{invalid: errors.New("NamedData needs a function")}
	}
	return named[T]{count: count, load: load}
}

type named[T sphere.Float] struct {
	count   int
	invalid error
	load    func(inputs, targets graph.Arrays[T], samples []Sample) error
}

func (d named[T]) Len() int { return d.count }

func (named[T]) Load(_, _ *graph.Array[T], _ []Sample) error {
	return errors.New("named data cannot be loaded as two arrays: give it to the run as it is, " +
		"or wrap its arrays with NamedData")
}

// namedOf presents any data by name.
func namedOf[T sphere.Float](data Data[T]) (named[T], error) {
	switch d := data.(type) {
	case nil:
		return named[T]{}, errors.New("train: the data is nil")
	case named[T]:
		if d.invalid != nil {
			return d, fmt.Errorf("train: %w", d.invalid)
		}
		return d, nil
	}
	return named[T]{count: data.Len(), load: func(inputs, targets graph.Arrays[T], samples []Sample) error {
		input, target := inputs["input"], targets["target"]
		err := data.Load(&input, &target, samples)
		inputs["input"], targets["target"] = input, target
		return err
	}}, nil
}
