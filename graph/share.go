package graph

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/value"
)

// A Share is the part of a batch that a step is given, when several processes or several runs make up one batch.
// With it, dropout, batch normalisation and weighted losses act as they would on the whole batch.
type Share struct {
	// First is the place of the first sample in the whole batch, and Count the number of samples.
	First, Count int
	// Pool replaces sums over this share by those over the whole batch. The name is the layer's.
	Pool func(name string, sums []float64)
}

// SetShare is for a loop of your own. Package train calls it for a group of processes, and for micro-batches.
// It is an error if the model's samples meet other than in batch normalisation, or if the loss is no mean over them.
func (s *Step[T]) SetShare(share Share) error {
	const mostSamples = 1 << 31
	switch {
	case !s.compiled():
		return errNoStep
	case share.First < 0 || share.First >= mostSamples || share.Count < 1 || share.Pool == nil:
		return fmt.Errorf("graph: a share needs a Pool and samples from a place in the batch, got %d from %d",
			share.Count, share.First)
	}
	if s.division != nil {
		d := s.division()
		if d.obstacle != nil {
			return fmt.Errorf("graph: a batch cannot be run in parts, because %w: keep the batch on the first axis, "+
				"or run it whole, in one process and with no micro-batches", d.obstacle)
		}
		if d.total != nil {
			return fmt.Errorf("graph: a batch cannot be run in parts, because its loss is no mean over the samples "+
				"but their %s: take a mean, as a Weighting does", d.total.Place())
		}
		s.build.share.seedsPerSample = d.seedsPerSample
	}
	s.build.share.Share = share
	return nil
}

// CheckLoneSample is for a step that will never have more than one sample at a time, in all its processes.
// It returns an error if a batch norm could then learn no statistics.
func (s *Step[T]) CheckLoneSample() error {
	switch {
	case !s.compiled():
		return errNoStep
	case s.build.loneNorm != nil:
		return fmt.Errorf("graph: the batch norm %q would see one value at a time, and could learn no statistics: "+
			"use batches and micro-batches of two samples or more", s.build.loneNorm.path)
	}
	return nil
}

// Weigh returns the sum of the weights in each [Weighting] of the step's loss, and computes nothing else.
// It takes the inputs of [Step.Run].
func (s *Step[T]) Weigh(inputs ...Array[T]) (sums []float64, err error) {
	if !s.compiled() {
		return nil, errNoStep
	}
	if len(s.divisors) == 0 {
		return nil, nil
	}
	if s.weigher == nil {
		var totals gorgonia.Nodes
		for _, node := range s.divisors {
			totals = append(totals, peek.Inputs(node)[0])
		}
		s.weigher, err = s.build.executable(s.build.parameters.backend(), backend.Options{}, totals...)
		if err != nil {
			return nil, fmt.Errorf("graph: %w", err)
		}
	}
	if err := s.bindAll(s.weigher, inputs); err != nil {
		return nil, err
	}
	err = s.bindState(s.build.parameters.backend(), s.weigher)
	if err == nil {
		err = s.weigher.Run()
	}
	sums = make([]float64, len(s.divisors))
	for i := 0; i < len(sums) && err == nil; i++ {
		var total value.Buffer
		total, err = s.weigher.Result(i).Read()
		copy(sums[i:], total.Doubles())
	}
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	return sums, nil
}

// SetDivisors makes the weighted means that [Step.Weigh] lists divide by these numbers, in place of their own sums.
// With a whole batch's sums times this share's fraction of its samples, the shares' losses average to the batch's.
// nil undoes it.
func (s *Step[T]) SetDivisors(divisors []float64) error {
	switch {
	case !s.compiled():
		return errNoStep
	case divisors != nil && len(divisors) != len(s.divisors),
		slices.ContainsFunc(divisors, func(v float64) bool { return !(v >= 0) || math.IsInf(v, 0) }):
		return fmt.Errorf("graph: the step needs %d divisors, finite and not negative, got %v",
			len(s.divisors), divisors)
	}
	s.build.share.divisors = slices.Clone(divisors)
	return nil
}

// sharing is what a step has been told about the whole batch.
type sharing struct {
	Share
	divisors []float64
	// seedsPerSample is that of the step's division, if it has one.
	seedsPerSample []int
	// pooled has the results of Pool in the last run, end to end.
	// While that run is repeated they stand in for it, since the other processes have moved on.
	pooled, replayed []float64
}

func (s *sharing) pool(name string, sums []float64) {
	switch {
	case s.replayed != nil:
		s.replayed = s.replayed[copy(sums, s.replayed):]
	case s.Pool != nil:
		s.Pool(name, sums)
		s.pooled = append(s.pooled, sums...)
	}
}

// seedsBefore returns how many rows of the whole batch come before this share's, for one call of Scope.Seeds.
func (s *sharing) seedsBefore(call, rows int) int {
	if call < len(s.seedsPerSample) {
		return s.First * s.seedsPerSample[call]
	}
	// A step from Compile has one size, so we can only take its rows for samples.
	if s.Count == 0 || rows%s.Count != 0 {
		return 0
	}
	return s.First * (rows / s.Count)
}

// divisor is zero if the mean is to use its own sum.
func (s *sharing) divisor(i int) float64 {
	if i < len(s.divisors) {
		return s.divisors[i]
	}
	return 0
}
