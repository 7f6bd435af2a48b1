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

// stacks classifies with one quaternion stack for each class, which learns to tell it from the rest.
type stacks struct {
	encoder    *encoder
	byClass    []*perceptron.Sequential
	optimizers [][]perceptron.Optimizer
	rng        *rand.Rand
}

const stackDepth, layerParameters = 2, 8

func (c *classification) fitStacks(ctx context.Context, rule perceptron.Rule, settings train.Settings) (Result, scorer, error) {
	encoder, err := fitEncoder(c.training, c.trainingLabels, c.classes)
	if err != nil {
		return Result{}, nil, err
	}
	s := &stacks{encoder: encoder, rng: rand.New(rand.NewPCG(settings.Seed, 1))}
	for range c.classes {
		layers := perceptron.RandomLayers(s.rng.Uint64(), stackDepth)
		stack, err := perceptron.NewSequential(perceptron.Settings{Rule: rule, Rate: 0.01}, layers...)
		if err != nil {
			return Result{}, nil, err
		}
		s.byClass, s.optimizers = append(s.byClass, stack), append(s.optimizers, perceptron.SimpleOptimizers(layers...))
	}
	result := Result{Parameters: encoder.parameters() + c.classes*stackDepth*layerParameters, Note: "sees three numbers of each image"}
	if rule == perceptron.Consume {
		result.Note += ", and its rule ignores the labels' signs"
	}
	return result, s.score, s.fit(ctx, encoder.encode(c.training), c.trainingLabels, settings)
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
		misses, err := s.learn(points, labels, batch.Indices)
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

// learn shows each point to its own class's stack and to one other, so that each
// stack sees as many of either label. It returns half the number that were wrong.
func (s *stacks) learn(points []quat.Number, classes, batch []int) (float64, error) {
	type lesson struct{ point, label int }
	lessons, misses := make([][]lesson, len(s.byClass)), make([]float64, len(s.byClass))
	for _, i := range batch {
		own := classes[i]
		other := (own + 1 + s.rng.IntN(len(s.byClass)-1)) % len(s.byClass)
		lessons[own], lessons[other] = append(lessons[own], lesson{i, 1}), append(lessons[other], lesson{i, -1})
	}
	err := s.eachStack(func(class int, stack *perceptron.Sequential) error {
		for _, l := range lessons[class] {
			output, err := stack.LearnStep(points[l.point], l.label, s.optimizers[class])
			if err != nil {
				return err
			}
			if output.Real*float64(l.label) < 0 {
				misses[class] += 0.5
			}
		}
		return nil
	})
	return floats.Sum(misses), err
}

// score gives each class the real part of its stack's output.
func (s *stacks) score(fields graph.Array[float32]) (graph.Array[float32], error) {
	points, classes := s.encoder.encode(coefficients{fields}), len(s.byClass)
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
