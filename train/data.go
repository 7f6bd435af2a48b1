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
	if *inputs, err = d.inputs.Gather(inputs.Data, indices); err != nil {
		return fmt.Errorf("inputs: %w", err)
	}
	if *targets, err = d.targets.Gather(targets.Data, indices); err != nil {
		return fmt.Errorf("targets: %w", err)
	}
	return nil
}
