package train

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/sphaera/sphaera/graph"
)

// Settings describes a run. All but Loss have defaults.
type Settings struct {
	Loss graph.Loss
	// Optimizer is Adam by default.
	Optimizer Optimizer
	// Rate is a constant 0.001 by default.
	Rate Schedule
	// Epochs is 1 by default.
	Epochs int
	// BatchSize is 32 by default. The last batch of an epoch may be shorter.
	BatchSize int
	// ClipNorm, if positive, bounds the norm of each step's gradients.
	ClipNorm float64
	// Seed sets the order of the samples, dropout, and the generators that [Data] is given.
	Seed uint64
	// Hooks run after every step, in order.
	Hooks []Hook
	// Group, if set, shares each batch among processes. BatchSize is then the whole batch's, and
	// Loss must be a mean over the samples. Hooks run on every rank, and an error of one ends the run on all.
	Group Group
}

// A Batch is the samples of one step, and its place in the run. Epoch and Step count from 0.
type Batch struct {
	Indices            []int
	Epoch, Step, Steps int
	// EndsEpoch is true for an epoch's last batch.
	EndsEpoch bool
}

// Batches returns the batches that [Fit] takes from that many samples, so that
// other learners can take the same. Each epoch has every sample once, in a new order.
func (s Settings) Batches(samples int) (iter.Seq[Batch], error) {
	p, err := s.plan(samples)
	return p.from(0), err
}

// A plan is the order of a run's batches.
type plan struct {
	settings                        Settings
	samples, epochs, size, perEpoch int
}

func (s Settings) plan(samples int) (plan, error) {
	epochs, size := cmp.Or(s.Epochs, 1), min(cmp.Or(s.BatchSize, 32), samples)
	if samples < 1 || samples > math.MaxInt32 {
		return plan{}, fmt.Errorf("train: need 1 to %d samples, got %d", math.MaxInt32, samples)
	}
	if epochs < 0 || size < 0 || epochs > math.MaxInt32 {
		return plan{}, fmt.Errorf("train: cannot run %d epochs with batches of %d", s.Epochs, s.BatchSize)
	}
	return plan{s, samples, epochs, size, (samples + size - 1) / size}, nil
}

func (p plan) steps() int { return p.epochs * p.perEpoch }

func (p plan) from(first int) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		var order []int
		for step := first; step < p.steps(); step++ {
			epoch, i := step/p.perEpoch, step%p.perEpoch
			if order == nil || i == 0 {
				order = p.settings.generator(orderStream, epoch).Perm(p.samples)
			}
			if !yield(Batch{order[i*p.size : min((i+1)*p.size, p.samples)], epoch, step, p.steps(), i == p.perEpoch-1}) {
				return
			}
		}
	}
}

// Each use of randomness has its own generator, so that none depends on how much another drew.
const (
	orderStream = iota + 1
	dataStream
	drawStream
)

func (s Settings) generator(stream uint64, index int) *rand.Rand {
	return rand.New(rand.NewPCG(s.Seed, stream<<56|uint64(index)))
}
