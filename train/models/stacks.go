package models

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/perceptron"
)

// stacks classify with one quaternion stack for each class, which learns to tell it from the rest.
type stacks struct {
	byClass    []*perceptron.Sequential
	optimizers [][]perceptron.Optimizer
	waiting    [][2][]int // each stack's points to come, for the labels −1 and 1
	rng        *rand.Rand
}

// newStacks starts from random weights.
func newStacks(rule perceptron.Rule, classes, depth int, seed uint64) (*stacks, error) {
	s := &stacks{rng: rand.New(rand.NewPCG(seed, 1))}
	for range classes {
		if err := s.add(rule, perceptron.RandomLayers(s.rng.Uint64(), depth)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// stacksFrom returns stacks that can score, from what weights returned.
func stacksFrom(weights graph.Array[float64]) (*stacks, error) {
	if len(weights.Shape) != 4 || weights.Shape[2] != 2 || weights.Shape[3] != 4 || weights.Validate() != nil {
		return nil, fmt.Errorf("the stacks' weights must be (classes, depth, 2, 4), got %v", weights.Shape)
	}
	s := &stacks{}
	for stack := range slices.Chunk(weights.Data, 8*weights.Shape[1]) {
		var layers []*perceptron.Layer
		for w := range slices.Chunk(stack, 8) {
			layer, err := perceptron.NewLayer(quaternionOf(w), quaternionOf(w[4:]))
			if err != nil {
				return nil, err
			}
			layers = append(layers, layer)
		}
		if err := s.add(perceptron.Transport, layers); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *stacks) add(rule perceptron.Rule, layers []*perceptron.Layer) error {
	stack, err := perceptron.NewSequential(perceptron.Settings{Rule: rule}, layers...)
	s.byClass = append(s.byClass, stack)
	s.optimizers = append(s.optimizers, perceptron.SimpleOptimizers(layers...))
	s.waiting = append(s.waiting, [2][]int{})
	return err
}

// weights returns (classes, depth, bias or action, 4).
func (s *stacks) weights() graph.Array[float64] {
	weights := graph.NewArray[float64](nil, len(s.byClass), len(s.optimizers[0]), 2, 4)
	for _, optimizer := range slices.Concat(s.optimizers...) {
		b, a := optimizer.Layer().Weights()
		weights.Data = append(weights.Data, b.Real, b.Imag, b.Jmag, b.Kmag, a.Real, a.Imag, a.Jmag, a.Kmag)
	}
	return weights
}

// learn gives each point to its own class's stack and to one other, and returns half the number that
// were wrong. A stack takes its two labels strictly in turn, since a run of one drags its boundary along.
func (s *stacks) learn(points []quat.Number, classes, batch []int, rate float64) (float64, error) {
	for _, i := range batch {
		own := classes[i]
		other := (own + 1 + s.rng.IntN(len(s.byClass)-1)) % len(s.byClass)
		s.waiting[own][1] = append(s.waiting[own][1], i)
		s.waiting[other][0] = append(s.waiting[other][0], i)
	}
	misses := make([]float64, len(s.byClass))
	err := s.eachStack(func(class int, stack *perceptron.Sequential) error {
		err := stack.SetRate(rate)
		for queues := &s.waiting[class]; err == nil && len(queues[0]) > 0 && len(queues[1]) > 0; {
			for side, label := range [...]int{-1, 1} {
				output, stepErr := stack.LearnStep(points[queues[side][0]], label, s.optimizers[class])
				queues[side], err = queues[side][1:], cmp.Or(err, stepErr)
				if output.Real*float64(label) < 0 {
					misses[class] += 0.5
				}
			}
		}
		return err
	})
	return floats.Sum(misses), err
}

// score gives each class the real part of its stack's output.
func (s *stacks) score(points []quat.Number) (graph.Array[float64], error) {
	classes := len(s.byClass)
	scores := graph.NewArray(make([]float64, len(points)*classes), len(points), classes)
	return scores, s.eachStack(func(class int, stack *perceptron.Sequential) error {
		for i, point := range points {
			output, err := stack.Forward(point)
			if err != nil {
				return err
			}
			scores.Data[i*classes+class] = output.Real
		}
		return nil
	})
}

// eachStack gives every stack a goroutine, because a run of so small a graph mostly waits for
// Gorgonia's machine to wake.
func (s *stacks) eachStack(visit func(class int, stack *perceptron.Sequential) error) error {
	errs := make([]error, len(s.byClass))
	var running sync.WaitGroup
	for class, stack := range s.byClass {
		running.Go(func() { errs[class] = visit(class, stack) })
	}
	running.Wait()
	return cmp.Or(errs...)
}
