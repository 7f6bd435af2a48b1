package train

import (
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A Group is the processes that train one model together, each on its share of every batch.
// Package train/mpi has one, and docs/clusters.md says when the result equals that of one process.
//
// All ranks make the same calls in the same order, one at a time, with slices of the same length.
type Group interface {
	// Rank counts from 0, and is below Size.
	Rank() int
	Size() int
	// AllReduce32 and AllReduce64 replace values by their sums over the ranks. Every rank must get the same bits.
	AllReduce32(values []float32) error
	AllReduce64(values []float64) error
	// Broadcast fills data with that of one rank.
	Broadcast(data []byte, from int) error
}

// A share is this rank's places in a batch. A rank for which no sample is left is idle:
// it runs on the first, so as to meet the others at each batch norm, and counts for nothing.
type share struct {
	from, to int
	weight   float64
}

func shareOf(t *team.Team, samples int) share {
	from, to := t.Share(samples)
	if from == to {
		return share{0, 1, 0}
	}
	return share{from, to, float64(to-from) / float64(samples)}
}

// compile returns the step whose loss and gradients add up, over the ranks, to those of the whole batch.
func (r *Run[T]) compile(batch *loaded[T]) (*graph.Step[T], error) {
	if r.team.Size() == 1 {
		return r.model.CompileLoss(r.settings.Loss, batch.inputs.Shape, batch.targets.Shape)
	}
	own := shareOf(r.team, len(batch.Indices))
	weighted := func(output, target *graph.Node) *graph.Node {
		if loss := r.settings.Loss(output, target); loss != nil {
			return loss.Scale(own.weight)
		}
		return nil
	}
	step, err := r.model.CompileLoss(weighted, batch.inputs.Shape, batch.targets.Shape)
	if err != nil {
		return nil, err
	}
	return step, step.SetShare(graph.Share{First: own.from, Count: own.to - own.from, Pool: func(name string, sums []float64) {
		if own.weight == 0 {
			clear(sums)
		}
		_ = team.Sum(r.team, "the statistics of "+name, sums) // the team keeps an error for its next meeting
	}})
}

// align gives all ranks the parameters of rank 0.
func (r *Run[T]) align() error {
	if r.team.Size() == 1 {
		return nil
	}
	weights, err := team.Tell(r.team, "the parameters", Weights(r.model.Parameters()), 0)
	if err != nil {
		return err
	}
	return Assign(r.model.Parameters(), "", weights)
}

// combine sums the gradients and the loss over the ranks, in one exchange.
func (r *Run[T]) combine(gradients []graph.Gradient[T], loss T, samples int) (T, error) {
	if r.team.Size() == 1 {
		return loss, nil
	}
	r.exchange = r.exchange[:0]
	for _, g := range gradients {
		r.exchange = append(r.exchange, g.Data...)
	}
	if r.exchange = append(r.exchange, loss); shareOf(r.team, samples).weight == 0 {
		clear(r.exchange)
	}
	err := team.Sum(r.team, "the gradients", r.exchange)
	sums := r.exchange
	for _, g := range gradients {
		sums = sums[copy(g.Data, sums):]
	}
	return sums[0], err
}

// firstNonFinite names the op on the first rank that has one.
func (r *Run[T]) firstNonFinite(step *graph.Step[T]) (string, error) {
	op := step.FirstNonFinite()
	rank, err := r.team.Vote("a loss that is not finite", op != "", nil)
	if err != nil || rank < 0 {
		return "no single op", err
	}
	return team.Tell(r.team, "its op", op, rank)
}
