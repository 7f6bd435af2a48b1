package experiment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/perceptron"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// Classify projects images onto the sphere and trains on them upright. Its metrics are
// "accuracy" on the test images, and "accuracy_rotated" with each turned by a uniformly random rotation.
func Classify(training, test dataset.LabelledImages) Task {
	return Task{
		name:   "classify",
		models: []string{SMHA, SMHAEquivariant, MHA, Static, QuaternionConsume, QuaternionTransport},
		epochs: 4,
		prepare: func(seed uint64) (contest, error) {
			c, err := newClassification(training, test, seed)
			return c.run, err
		},
	}
}

const classifyDegrees, mostClasses = 16, 1000

type classification struct {
	training, upright, rotated coefficients
	trainingLabels, testLabels []int
	classes                    int
}

// A scorer returns a score for each sample and class.
type scorer func(graph.Array[float32]) (graph.Array[float32], error)

func newClassification(training, test dataset.LabelledImages, seed uint64) (*classification, error) {
	if err := errors.Join(training.Validate(), test.Validate()); err != nil {
		return nil, err
	}
	last := slices.Max(training.Labels)
	if last < 1 || last >= mostClasses || slices.Max(test.Labels) > last {
		return nil, fmt.Errorf("need 2 to %d classes, and none in the test images alone: the largest labels are %d and %d",
			mostClasses, last, slices.Max(test.Labels))
	}
	band := sphere.BandLimit(classifyDegrees)
	trainingCoeffs, trainingErr := dataset.Project[float32](training.Images, band)
	testCoeffs, testErr := dataset.Project[float32](test.Images, band)
	err := errors.Join(trainingErr, testErr)
	if err != nil {
		return nil, err
	}
	c := &classification{trainingLabels: training.Labels, testLabels: test.Labels, classes: last + 1}
	if c.training, c.upright, err = standardize(trainingCoeffs, testCoeffs); err != nil {
		return nil, err
	}
	c.rotated, err = rotateEach(c.upright, rand.New(rand.NewPCG(seed, 0)))
	return c, err
}

func rotateEach(fields coefficients, rng *rand.Rand) (coefficients, error) {
	rotated := fields.scaled(0)
	for i := range fields.Len() {
		r, err := sphere.QuaternionRotation(quat.Number{
			Real: rng.NormFloat64(), Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64(),
		})
		if err == nil {
			_, err = sphere.Rotate(rotated.sample(i), fields.sample(i), fields.band(), r)
		}
		if err != nil {
			return rotated, err
		}
	}
	return rotated, nil
}

func (c *classification) run(ctx context.Context, model string, settings train.Settings) (result Result, err error) {
	var score scorer
	switch model {
	case QuaternionConsume:
		result, score, err = c.fitStacks(ctx, perceptron.Consume, settings)
	case QuaternionTransport:
		result, score, err = c.fitStacks(ctx, perceptron.Transport, settings)
	default:
		result, score, err = c.fitNetwork(ctx, model, settings)
	}
	if err != nil {
		return result, err
	}
	result.Metrics = map[string]float64{}
	for metric, images := range map[string]coefficients{"accuracy": c.upright, "accuracy_rotated": c.rotated} {
		scores, err := score(images.Array)
		if err == nil {
			result.Metrics[metric], err = train.Accuracy(scores, c.testLabels)
		}
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

func (c *classification) fitNetwork(ctx context.Context, name string, settings train.Settings) (Result, scorer, error) {
	model := graph.NewModel[float32](settings.Seed, classifier(name, c.training.band(), c.classes))
	settings.Loss, settings.Optimizer, settings.ClipNorm = graph.CrossEntropy, train.AdamW{WeightDecay: 0.01}, 1
	settings.Rate = train.OneCycle(0.01)
	err := train.Fit(ctx, model, train.InMemory(c.training.Array, graph.Labels[float32](c.trainingLabels)), settings)
	return Result{Parameters: model.Parameters().Count()}, model.Predict, err
}
