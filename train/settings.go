package train

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sphaera/sphaera/graph"
)

// Settings describes a run. All but the loss have defaults.
type Settings struct {
	// Loss is for a model with one output and data with one target. Otherwise set NamedLoss in its place.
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
	// Group, if set, shares each batch among processes. BatchSize is then the whole batch's.
	// What MicroBatchSize refuses is refused here too.
	// Hooks run on every rank, and an error of one ends the run on all.
	Group Group

	// NamedLoss stands for Loss if there are several outputs or targets.
	NamedLoss graph.NamedLoss
	// MicroBatchSize, if set, is the most samples that run at once. A step then accumulates the gradients of its
	// batch's parts, and equals one on the whole batch, but that batch normalisation sees one part at a time.
	// It is an error if the samples meet elsewhere, if the loss is no mean over them, or if dropout or noise has them
	// on an axis other than its first.
	MicroBatchSize int
	// ParameterGroups give some parameters another rate or optimiser. The first group that names a parameter has it.
	ParameterGroups []ParameterGroup
	// Average, if set, is the decay in each step of a running average of the weights, such as 0.99.
	// Validation then uses that average, and the model has it when the run ends.
	Average float64

	// Validation is a [Data] in the model's precision, which [Evaluate] scores after each epoch.
	Validation interface{ Len() int }
	// KeepBest gives the model the weights with the lowest validation loss when the run ends.
	KeepBest bool
	// Patience, if set, ends the run after that many epochs in a row without a lower validation loss.
	Patience int

	// Checkpoint, if set, is a file that the run is saved to: after each epoch, when it ends or is
	// interrupted, and after every CheckpointSteps steps if that is set. Rank 0 alone reads and writes it.
	Checkpoint      string
	CheckpointSteps int
	// Resume goes on from that file if it exists. Without Resume it is an error if it does.
	Resume bool
	// Extend accepts a checkpoint of a run with fewer Epochs, or another Patience: see [Run.Extend].
	Extend bool
}

func (s Settings) loss() (graph.NamedLoss, error) {
	switch {
	case s.Loss == nil && s.NamedLoss == nil:
		return nil, errors.New("train: Settings.Loss is nil: choose one, such as graph.CrossEntropy")
	case s.Loss != nil && s.NamedLoss != nil:
		return nil, errors.New("train: Settings has both a Loss and a NamedLoss")
	case s.Loss != nil:
		return s.Loss.Named(), nil
	}
	return s.NamedLoss, nil
}

func (s Settings) check() error {
	switch {
	case !nonNegative(s.ClipNorm):
		return fmt.Errorf("train: ClipNorm must be finite and not negative, got %v", s.ClipNorm)
	case slices.ContainsFunc(s.Hooks, func(hook Hook) bool { return hook == nil }):
		return errors.New("train: a hook is nil, or was made from nil")
	case min(s.MicroBatchSize, s.Patience, s.CheckpointSteps) < 0:
		return errors.New("train: MicroBatchSize, Patience and CheckpointSteps must not be negative")
	case !(s.Average >= 0 && s.Average < 1):
		return fmt.Errorf("train: Average must be from 0 to below 1, got %v", s.Average)
	case s.Validation == nil && (s.KeepBest || s.Patience > 0):
		return errors.New("train: KeepBest and Patience need Validation data")
	case s.Checkpoint == "" && (s.Resume || s.CheckpointSteps > 0):
		return errors.New("train: Resume and CheckpointSteps need a Checkpoint file")
	}
	return nil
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
			if !yield(Batch{
				order[i*p.size : min((i+1)*p.size, p.samples)], epoch, step, p.steps(), i == p.perEpoch-1,
			}) {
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
	evaluationStream
)

func (s Settings) generator(stream uint64, index int) *rand.Rand {
	return rand.New(rand.NewPCG(s.Seed, stream<<56|uint64(index)))
}
