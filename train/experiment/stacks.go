package experiment

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/perceptron"
	"github.com/sphaera/sphaera/train"
)

// stackRate is where the stacks' cosine schedule starts.
const stackRate = 0.01

var rules = map[string]perceptron.Rule{QuaternionConsume: perceptron.Consume, QuaternionTransport: perceptron.Transport}

// stacks classifies with one quaternion stack for each class, which learns to tell it from the rest.
type stacks struct {
	byClass    []*perceptron.Sequential
	optimizers [][]perceptron.Optimizer
	waiting    [][2][]int // each stack's points to come, for the labels −1 and 1
	rng        *rand.Rand
}

// fitStacks also returns their result, with a note of what they saw.
func fitStacks(ctx context.Context, rule perceptron.Rule, points []quat.Number, labels []int, classes int, sees string, settings train.Settings) (*stacks, Result, error) {
	const depth, layerParameters = 2, 8
	s := &stacks{waiting: make([][2][]int, classes), rng: rand.New(rand.NewPCG(settings.Seed, 1))}
	for range classes {
		layers := perceptron.RandomLayers(s.rng.Uint64(), depth)
		stack, err := perceptron.NewSequential(perceptron.Settings{Rule: rule}, layers...)
		if err != nil {
			return nil, Result{}, err
		}
		s.byClass, s.optimizers = append(s.byClass, stack), append(s.optimizers, perceptron.SimpleOptimizers(layers...))
	}
	result := Result{Parameters: classes * depth * layerParameters, Note: "sees " + sees}
	if rule == perceptron.Consume {
		result.Note += ", and its rule ignores the labels' signs"
	}
	return s, result, s.fit(ctx, points, labels, settings)
}

// fitEncodedStacks gives the stacks fields, through an encoder that is fitted on those.
func fitEncodedStacks(ctx context.Context, rule perceptron.Rule, fields coefficients, labels []int, classes int, settings train.Settings) (Result, scorer, error) {
	encoder, err := fitEncoder(fields, labels, classes)
	if err != nil {
		return Result{}, nil, err
	}
	s, result, err := fitStacks(ctx, rule, encoder.encode(fields), labels, classes, "three numbers of each image", settings)
	result.Parameters += encoder.parameters()
	return result, func(fields graph.Array[float32]) (graph.Array[float32], error) {
		return s.score(encoder.encode(coefficients{fields}))
	}, err
}

func (s *stacks) fit(ctx context.Context, points []quat.Number, labels []int, settings train.Settings) error {
	batches, err := settings.Batches(len(points))
	if err != nil {
		return err
	}
	var epochMisses, epochSamples float64
	for batch := range batches {
		if err := ctx.Err(); err != nil {
			return err
		}
		misses, err := s.learn(points, labels, batch.Indices, train.Cosine(stackRate)(batch.Step, batch.Steps))
		if err != nil {
			return err
		}
		epochMisses, epochSamples = epochMisses+misses, epochSamples+float64(len(batch.Indices))
		progress := train.Progress{Batch: batch, Loss: misses / float64(len(batch.Indices)), EpochLoss: epochMisses / epochSamples}
		if batch.EndsEpoch {
			epochMisses, epochSamples = 0, 0
		}
		for _, hook := range settings.Hooks {
			if err := hook(progress); err != nil {
				return err
			}
		}
	}
	return nil
}

// learn gives each point to its own class's stack and to one other, and returns half the number that
// were wrong. A stack takes its two labels strictly in turn, since a run of one drags its boundary along.
func (s *stacks) learn(points []quat.Number, classes, batch []int, rate float64) (float64, error) {
	for _, i := range batch {
		own := classes[i]
		other := (own + 1 + s.rng.IntN(len(s.byClass)-1)) % len(s.byClass)
		s.waiting[own][1], s.waiting[other][0] = append(s.waiting[own][1], i), append(s.waiting[other][0], i)
	}
	misses := make([]float64, len(s.byClass))
	err := s.eachStack(func(class int, stack *perceptron.Sequential) error {
		err := stack.SetRate(rate)
		for queues := &s.waiting[class]; err == nil && len(queues[0]) > 0 && len(queues[1]) > 0; {
			for side, label := range [...]int{-1, 1} {
				output, stepErr := stack.LearnStep(points[queues[side][0]], label, s.optimizers[class])
				if queues[side], err = queues[side][1:], cmp.Or(err, stepErr); output.Real*float64(label) < 0 {
					misses[class] += 0.5
				}
			}
		}
		return err
	})
	return floats.Sum(misses), err
}

// score gives each class the real part of its stack's output.
func (s *stacks) score(points []quat.Number) (graph.Array[float32], error) {
	classes := len(s.byClass)
	scores := graph.NewArray(make([]float32, len(points)*classes), len(points), classes)
	return scores, s.eachStack(func(class int, stack *perceptron.Sequential) error {
		for i, point := range points {
			output, err := stack.Forward(point)
			if err != nil {
				return err
			}
			scores.Data[i*classes+class] = float32(output.Real)
		}
		return nil
	})
}

// eachStack gives every stack a goroutine, because a run of so small a graph mostly waits for Gorgonia's machine to wake.
func (s *stacks) eachStack(visit func(class int, stack *perceptron.Sequential) error) error {
	errs := make([]error, len(s.byClass))
	var running sync.WaitGroup
	for class, stack := range s.byClass {
		running.Go(func() { errs[class] = visit(class, stack) })
	}
	running.Wait()
	return cmp.Or(errs...)
}
