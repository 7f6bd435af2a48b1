package models

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

// A stackRun takes the batches, the schedule and the hooks of a gradient model's run.
// The loss that it reports is the error rate.
//
// It takes seconds, so its checkpoint has only the rates of the steps so far.
// A resumed run repeats those in silence, to the same bits.
type stackRun struct {
	stacks   *stacks
	points   []quat.Number
	labels   []int
	settings train.Settings

	rates                     []float64
	done                      int
	epochMisses, epochSamples float64
}

const ratesName = "rates"

func (r *stackRun) Continue(ctx context.Context) error {
	batches, err := r.settings.Batches(len(r.points))
	if err != nil || ctx == nil {
		return cmp.Or(err, errors.New("the context is nil"))
	}
	for batch := range batches {
		if batch.Step < r.done {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.take(batch); errors.Is(err, train.ErrStop) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *stackRun) take(batch train.Batch) error {
	isNew := batch.Step >= len(r.rates)
	if isNew {
		r.rates = append(r.rates, r.settings.Rate(batch.Step, batch.Steps))
	}
	misses, err := r.stacks.learn(r.points, r.labels, batch.Indices, r.rates[batch.Step])
	r.done++
	r.epochMisses += misses
	r.epochSamples += float64(len(batch.Indices))
	progress := train.Progress{
		Batch:     batch,
		Rate:      r.rates[batch.Step],
		Loss:      misses / float64(len(batch.Indices)),
		EpochLoss: r.epochMisses / r.epochSamples,
	}
	if batch.EndsEpoch {
		r.epochMisses, r.epochSamples = 0, 0
	}
	for i := 0; isNew && err == nil && i < len(r.settings.Hooks); i++ {
		err = r.settings.Hooks[i](progress)
	}
	return err
}

func (r *stackRun) Checkpoint() (train.Archive, error) {
	a := train.NewArchive()
	if len(r.rates) > 0 {
		a.Tensors[ratesName] = train.TensorOf(graph.NewArray(r.rates, len(r.rates)))
	}
	return a, nil
}

func (r *stackRun) Restore(a train.Archive) error {
	if r.done > 0 {
		return errors.New("the stacks can only be restored before their first step")
	}
	r.rates = slices.Clone(a.Tensors[ratesName].Data)
	return nil
}
