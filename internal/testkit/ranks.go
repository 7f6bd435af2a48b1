package testkit

import (
	"fmt"
	"slices"
	"sync"
)

// A Rank is a train.Group whose ranks are goroutines.
type Rank struct {
	rank int
	// mail[from][to] carries a copy of each call's slice.
	mail [][]chan any
}

// OnRanks runs body on each of size ranks, and returns their errors.
func OnRanks(size int, body func(Rank) error) []error {
	mail, errs := make([][]chan any, size), make([]error, size)
	for from := range mail {
		for range size {
			mail[from] = append(mail[from], make(chan any, 1))
		}
	}
	var running sync.WaitGroup
	for rank := range size {
		running.Go(func() { errs[rank] = body(Rank{rank, mail}) })
	}
	running.Wait()
	return errs
}

// Rank counts from 0.
func (r Rank) Rank() int { return r.rank }

// Size is the number of ranks.
func (r Rank) Size() int { return len(r.mail) }

// AllReduce32 sums in the order of the ranks.
func (r Rank) AllReduce32(values []float32) error { return allReduce(r, values) }

// AllReduce64 sums in the order of the ranks.
func (r Rank) AllReduce64(values []float64) error { return allReduce(r, values) }

// Broadcast copies one rank's data.
func (r Rank) Broadcast(data []byte, from int) error {
	copy(data, gather(r, data)[from])
	return nil
}

func allReduce[T float32 | float64](r Rank, values []T) error {
	all := gather(r, values)
	clear(values)
	for _, terms := range all {
		for i, term := range terms {
			values[i] += term
		}
	}
	return nil
}

// gather panics where MPI would hang or mix up the data.
func gather[V any](r Rank, values []V) (all [][]V) {
	for _, box := range r.mail[r.rank] {
		box <- slices.Clone(values)
	}
	for from := range r.mail {
		all = append(all, (<-r.mail[from][r.rank]).([]V))
		if len(all[from]) != len(values) {
			panic(fmt.Sprintf("rank %d sent %d values, and rank %d sent %d", from, len(all[from]), r.rank, len(values)))
		}
	}
	return all
}
