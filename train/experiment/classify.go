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
	rng, rotations := rand.New(rand.NewPCG(seed, 0)), make([]quat.Number, c.upright.Len())
	for i := range rotations {
		rotations[i] = quat.Number{Real: rng.NormFloat64(), Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64()}
	}
	c.rotated, err = rotateEach(c.upright, rotations)
	return c, err
}

func (c *classification) run(ctx context.Context, model string, settings train.Settings) (result Result, err error) {
	const channels, blocks = 32, 3
	var score scorer
	if rule, isStack := rules[model]; isStack {
		result, score, err = fitEncodedStacks(ctx, rule, c.training, c.trainingLabels, c.classes, settings)
	} else {
		result, score, err = fitClassifier(ctx, classifier(model, c.training.band(), channels, blocks, c.classes), c.training, c.trainingLabels, settings)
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

func fitClassifier(ctx context.Context, network graph.Layer, fields coefficients, labels []int, settings train.Settings) (Result, scorer, error) {
	model := graph.NewModel[float32](settings.Seed, network)
	settings.Loss, settings.Optimizer, settings.ClipNorm = graph.CrossEntropy, train.AdamW{WeightDecay: 0.01}, 1
	settings.Rate = train.OneCycle(0.01)
	err := train.Fit(ctx, model, train.InMemory(fields.Array, graph.Labels[float32](labels)), settings)
	return Result{Parameters: model.Parameters().Count()}, model.Predict, err
}
