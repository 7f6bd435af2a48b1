package train

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// examples are some samples' inputs and targets.
type examples[T sphere.Float] struct{ inputs, targets graph.Arrays[T] }

// load uses the memory of the examples that were there before.
func (e *examples[T]) load(data named[T], samples []Sample) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("train: %w", err)
		}
	}()
	defer ir.Recover(&err)
	if e.inputs == nil {
		e.inputs, e.targets = graph.Arrays[T]{}, graph.Arrays[T]{}
	}
	return data.load(e.inputs, e.targets, samples)
}

// arrays lists them as a step takes them.
func (e examples[T]) arrays() []graph.Array[T] {
	return append(e.inputs.Sorted(), e.targets.Sorted()...)
}

// part returns count of the total samples, from first on, without copying.
func (e examples[T]) part(first, count, total int) (examples[T], error) {
	if count == total {
		return e, nil
	}
	part := examples[T]{graph.Arrays[T]{}, graph.Arrays[T]{}}
	for _, pair := range [][2]graph.Arrays[T]{{part.inputs, e.inputs}, {part.targets, e.targets}} {
		for name, whole := range pair[1] {
			if whole.Validate() != nil || whole.Len() != total {
				return part, fmt.Errorf("train: micro-batches need %d samples in %q, got %d values of shape %v",
					total, name, len(whole.Data), whole.Shape)
			}
			size := len(whole.Data) / total
			pair[0][name] = graph.NewArray(whole.Data[first*size:][:count*size],
				append([]int{count}, whole.Shape[1:]...)...)
		}
	}
	return part, nil
}

type loaded[T sphere.Float] struct {
	Batch
	examples[T]
	err error
}

// samplesOf returns this rank's shares of a batch, end to end.
func (r *Run[T]) samplesOf(batch Batch) (samples []Sample) {
	seeds := make([][2]uint64, len(batch.Indices))
	source := r.settings.generator(dataStream, batch.Step)
	for place := range seeds {
		seeds[place] = [2]uint64{source.Uint64(), source.Uint64()}
	}
	for _, own := range r.sharesOf(len(batch.Indices)) {
		for place := own.first; place < own.first+own.count; place++ {
			rng := rand.New(rand.NewPCG(seeds[place][0], seeds[place][1]))
			samples = append(samples, Sample{Index: batch.Indices[place], Rand: rng, Step: batch.Step})
		}
	}
	return samples
}

// A courier sends each batch to a device as soon as it is loaded, while the step before it runs.
type courier[T sphere.Float] struct {
	// withdrawals has those of the last batch in each of the loader's slots.
	withdrawals map[*examples[T]][]func()
}

func (c *courier[T]) send(e *examples[T]) {
	to, ok := backend.Chosen().(backend.Forwarder)
	if !ok {
		return
	}
	for _, array := range e.arrays() {
		if len(array.Data) > 0 {
			c.withdrawals[e] = append(c.withdrawals[e], to.SendAhead(value.BufferOf(array.Data)))
		}
	}
}

// withdraw must come before a slot's arrays are filled again.
func (c *courier[T]) withdraw(e *examples[T]) {
	for _, withdraw := range c.withdrawals[e] {
		withdraw()
	}
	delete(c.withdrawals, e)
}

// loadAhead loads each batch while the one before it is in use. No Load is under way once it has ended.
func loadAhead[T sphere.Float](load func(*examples[T], Batch) error, batches iter.Seq[Batch]) iter.Seq[*loaded[T]] {
	return func(yield func(*loaded[T]) bool) {
		var slots [2]loaded[T]
		var ready *loaded[T]
		for batch := range batches {
			next, done := &slots[batch.Step%2], make(chan struct{})
			next.Batch = batch
			go func() {
				defer close(done)
				next.err = load(&next.examples, batch)
			}()
			more := ready == nil || yield(ready)
			<-done
			if !more {
				return
			}
			ready = next
		}
		if ready != nil {
			yield(ready)
		}
	}
}
