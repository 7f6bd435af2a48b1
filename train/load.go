package train

import (
	"iter"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/machine"
	"github.com/sphaera/sphaera/sphere"
)

type loaded[T sphere.Float] struct {
	Batch
	inputs, targets graph.Array[T]
	err             error
}

// samplesOf returns this rank's share of a batch.
func (r *Run[T]) samplesOf(batch Batch) []Sample {
	own, seeds := shareOf(r.team, len(batch.Indices)), r.settings.generator(dataStream, batch.Step)
	samples := make([]Sample, 0, own.to-own.from)
	for place, index := range batch.Indices[:own.to] {
		if first, second := seeds.Uint64(), seeds.Uint64(); place >= own.from {
			samples = append(samples, Sample{index, rand.New(rand.NewPCG(first, second))})
		}
	}
	return samples
}

// loadAhead loads each batch while the one before it is in use. No Load is under way once it has ended.
func loadAhead[T sphere.Float](data Data[T], samplesOf func(Batch) []Sample, batches iter.Seq[Batch]) iter.Seq[*loaded[T]] {
	return func(yield func(*loaded[T]) bool) {
		var slots [2]loaded[T]
		var ready *loaded[T]
		for batch := range batches {
			next, done := &slots[batch.Step%2], make(chan struct{})
			next.Batch, next.err = batch, nil
			go func() {
				defer close(done)
				defer machine.Recover(&next.err)
				next.err = data.Load(&next.inputs, &next.targets, samplesOf(batch))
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
