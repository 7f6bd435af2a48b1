package train

import (
	"fmt"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Data supplies training samples.
type Data[T sphere.Float] interface {
	// Len returns the number of samples.
	Len() int
	// Batch returns the given samples. Any noise or augmentation should come from
	// rng, which depends on the seed and the step alone.
	Batch(indices []int, rng *rand.Rand) (inputs, targets graph.Array[T], err error)
}

// InMemory pairs each sample of inputs with that of targets. For classes, see [graph.Labels].
func InMemory[T sphere.Float](inputs, targets graph.Array[T]) Data[T] {
	return inMemory[T]{inputs, targets}
}

type inMemory[T sphere.Float] struct{ inputs, targets graph.Array[T] }

func (d inMemory[T]) Len() int { return d.inputs.Len() }

func (d inMemory[T]) Batch(indices []int, _ *rand.Rand) (inputs, targets graph.Array[T], err error) {
	if d.inputs.Len() != d.targets.Len() {
		return inputs, targets, fmt.Errorf("there are %d inputs but %d targets", d.inputs.Len(), d.targets.Len())
	}
	if inputs, err = d.inputs.Gather(indices); err != nil {
		return inputs, targets, fmt.Errorf("inputs: %w", err)
	}
	if targets, err = d.targets.Gather(indices); err != nil {
		return inputs, targets, fmt.Errorf("targets: %w", err)
	}
	return inputs, targets, nil
}
