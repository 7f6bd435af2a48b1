package train

import (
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

// firstNonFinite names the op on the first rank that has one.
func (r *Run[T]) firstNonFinite(op string) (string, error) {
	rank, err := r.team.Vote("a loss that is not finite", op != "", nil)
	if err != nil || rank < 0 {
		return "no single op", err
	}
	return team.Tell(r.team, "its op", op, rank)
}
