package experiment

import (
	"context"
	"math/rand/v2"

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
		var misses float64
		for _, i := range batch.Indices {
			miss, err := s.learn(points[i], labels[i])
			if err != nil {
				return err
			}
			misses += miss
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

// learn shows the point to its own class's stack and to one other, so that each
// stack sees as many of either label. It returns the share of the two that were wrong.
func (s *stacks) learn(point quat.Number, class int) (miss float64, err error) {
	other := (class + 1 + s.rng.IntN(len(s.byClass)-1)) % len(s.byClass)
	for _, lesson := range [...]struct{ class, label int }{{class, 1}, {other, -1}} {
		output, err := s.byClass[lesson.class].LearnStep(point, lesson.label, s.optimizers[lesson.class])
		if err != nil {
			return 0, err
		}
		if output.Real*float64(lesson.label) < 0 {
			miss += 0.5
		}
	}
	return miss, nil
}

// score gives each class the real part of its stack's output.
func (s *stacks) score(fields graph.Array[float32]) (graph.Array[float32], error) {
	scores := graph.NewArray[float32](nil, fields.Len(), len(s.byClass))
	for _, point := range s.encoder.encode(coefficients{fields}) {
		for _, stack := range s.byClass {
			output, err := stack.Forward(point)
			if err != nil {
				return scores, err
			}
			scores.Data = append(scores.Data, float32(output.Real))
		}
	}
	return scores, nil
}
