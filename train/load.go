package train

import (
	"iter"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/sphere"
)

type loaded[T sphere.Float] struct {
	Batch
	inputs, targets graph.Array[T]
	err             error
}

// loadAhead loads each batch while the one before it is in use. No Load is under way once it has ended.
func loadAhead[T sphere.Float](data Data[T], settings Settings, batches iter.Seq[Batch]) iter.Seq[*loaded[T]] {
	return func(yield func(*loaded[T]) bool) {
		var slots [2]loaded[T]
		var ready *loaded[T]
		for batch := range batches {
			next, done := &slots[batch.Step%2], make(chan struct{})
			next.Batch, next.err = batch, nil
			go func() {
				defer close(done)
				defer machine.Recover(&next.err)
				next.err = data.Load(&next.inputs, &next.targets, slices.Clone(batch.Indices), settings.generator(dataStream, batch.Step))
			}()
			more := ready == nil || yield(ready)
			if <-done; !more {
				return
			}
			ready = next
		}
		if ready != nil {
			yield(ready)
		}
	}
}
