package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// Classify projects images onto the sphere and trains on them upright, unless the settings say otherwise. Its metrics
// are "accuracy" on the test images, and "accuracy_rotated" with each turned by a uniformly random rotation.
func Classify(training, test dataset.LabelledImages) Task {
	return Task{
		name:   "classify",
		models: []string{SMHA, SMHAEquivariant, MHA, Static, QuaternionConsume, QuaternionTransport},
		epochs: 4,
		prepare: func(s Settings, seed uint64) (contest, error) {
			c, err := newClassification(training, test, s, seed)
			return c.run, err
		},
	}
}

const classifyDegrees, mostClasses = 16, 1000

type classification struct {
	lineup
	training, upright, rotated coefficients
	trainingLabels, testLabels []int
	classes                    int
}

func newClassification(training, test dataset.LabelledImages, s Settings, seed uint64) (*classification, error) {
	const width, depth = 32, 3
	if err := errors.Join(training.Validate(), test.Validate()); err != nil {
		return nil, err
	}
	last := slices.Max(training.Labels)
	if last < 1 || last >= mostClasses || slices.Max(test.Labels) > last {
		return nil, fmt.Errorf("need 2 to %d classes, and none in the test images alone: the largest labels are %d and %d",
			mostClasses, last, slices.Max(test.Labels))
	}
	band := sphere.BandLimit(cmp.Or(s.BandLimit, classifyDegrees))
	trainingCoeffs, trainingErr := dataset.Project[float32](training.Images, band)
	testCoeffs, testErr := dataset.Project[float32](test.Images, band)
	err := errors.Join(trainingErr, testErr)
	if err != nil {
		return nil, err
	}
	c := &classification{lineup: s.classifiers(band, width, depth, last+1), trainingLabels: training.Labels, testLabels: test.Labels, classes: last + 1}
	if c.training, c.upright, err = standardize(trainingCoeffs, testCoeffs); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	uniform := func(int) quat.Number {
		return quat.Number{Real: rng.NormFloat64(), Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64()}
	}
	if c.rotated, err = rotateEach(c.upright, uniform); err == nil && s.TrainRotated {
		c.training, err = rotateEach(c.training, uniform)
	}
	return c, err
}

func isStacks(model string) bool {
	_, is := zoo.Rules[model]
	return is
}

func (c *classification) run(ctx context.Context, model string, settings train.Settings) (result Result, err error) {
	var score scorer
	if isStacks(model) {
		result, score, err = c.fitStacks(ctx, model, settings)
	} else {
		result, score, err = c.fitClassifier(ctx, model, c.training, c.trainingLabels, settings)
	}
	if err != nil {
		return result, err
	}
	upright, uprightErr := score.accuracy(c.upright, c.testLabels)
	rotated, rotatedErr := score.accuracy(c.rotated, c.testLabels)
	result.Metrics = map[string]float64{"accuracy": upright, "accuracy_rotated": rotated}
	result.measureDetails = func(r *Result) error { return c.measureTilts(r, score) }
	return result, errors.Join(uprightErr, rotatedErr)
}

func (score scorer) accuracy(fields coefficients, labels []int) (float64, error) {
	scores, err := score(fields.Array)
	if err != nil {
		return 0, err
	}
	return train.Accuracy(scores, labels)
}

func (c *classification) fitStacks(ctx context.Context, model string, settings train.Settings) (Result, scorer, error) {
	spectra := zoo.LogSpectra(c.training.Array)
	encoder, err := zoo.FitEncoder(spectra, c.trainingLabels, c.classes)
	if err != nil {
		return Result{}, nil, err
	}
	stacks, result, err := fitStacks(ctx, model, encoder.Encode(spectra), c.trainingLabels, c.classes, "three numbers of each image", settings)
	result.Parameters += encoder.Parameters()
	return result, func(fields graph.Array[float32]) (graph.Array[float32], error) {
		return stacks.Score(encoder.Encode(zoo.LogSpectra(fields)))
	}, err
}

// tilts are the angles, in degrees, at which the report shows the accuracy.
var tilts = []float64{0, 15, 30, 60, 90, 135, 180}

func (c *classification) measureTilts(r *Result, score scorer) error {
	const mostImages = 1000
	count, band := min(c.upright.Len(), mostImages), c.upright.band()
	images := coefficients{graph.NewArray(c.upright.Data[:count*band.Size()], count, 1, band.LMax, band.MMax, 2)}
	for _, degrees := range tilts {
		rng := rand.New(rand.NewPCG(r.Seed, 2))
		turned, err := rotateEach(images, func(int) quat.Number {
			axis := quat.Number{Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64()}
			return quat.Exp(quat.Scale(degrees*math.Pi/360/quat.Abs(axis), axis))
		})
		if err != nil {
			return err
		}
		accuracy, err := score.accuracy(turned, c.testLabels[:count])
		if err != nil {
			return err
		}
		r.byTilt = append(r.byTilt, accuracy)
	}
	r.maps = []fieldMap{c.upright.mapOf(0, "a test image, upright"), c.rotated.mapOf(0, "the same image, rotated")}
	return nil
}
