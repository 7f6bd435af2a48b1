package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// Denoise takes coefficients (samples, 1, LMax, MMax, 2), scales them to unit mean
// square, and adds white noise whose level varies by sample and is not told to the
// model. Its metric "mse" is the mean square error over the sphere.
func Denoise(training, test graph.Array[float32]) Task {
	return Task{
		name:   "denoise",
		models: []string{SMHA, SMHAEquivariant, MHA, Static, Wiener},
		epochs: 300,
		prepare: func(s Settings, seed uint64) (contest, error) {
			d, err := newDenoising(training, test, s, seed)
			return d.run, err
		},
	}
}

// Each test field is tried with this many draws of noise.
const testDraws = 64

type denoising struct {
	lineup
	training     coefficients
	clean, noisy coefficients // for testing
	levels       []float64    // of the noise in noisy
}

func newDenoising(training, test graph.Array[float32], s Settings, seed uint64) (*denoising, error) {
	if err := errors.Join(training.Validate(), test.Validate()); err != nil {
		return nil, err
	}
	if shape := training.Shape; len(shape) != 5 || len(test.Shape) != 5 || !slices.Equal(shape[1:], test.Shape[1:]) ||
		shape[1] != 1 || shape[3] > shape[2] || shape[4] != 2 {
		return nil, fmt.Errorf("need two sets of coefficients (samples, 1, LMax, MMax, 2), got %v and %v", training.Shape, test.Shape)
	}
	scaledTraining, scaledTest, err := standardize(training, test)
	if err != nil {
		return nil, err
	}
	repeats := make([]int, testDraws*test.Len())
	for i := range repeats {
		repeats[i] = i % test.Len()
	}
	const headsOfOneChannel = 8
	spherical := zoo.Architecture{Band: scaledTraining.band(), Width: headsOfOneChannel, Heads: headsOfOneChannel}
	d := &denoising{lineup: lineup{spherical, zoo.Architecture.Denoiser, s.MatchParameters}, training: scaledTraining}
	if d.clean.Array, err = scaledTest.Gather(nil, repeats); err != nil {
		return nil, err
	}
	d.noisy = d.clean.scaled(1)
	d.levels = addNoise(d.noisy, rand.New(rand.NewPCG(seed, 0)))
	return d, nil
}

// Len and Load make the task its own training data, with fresh noise at every step.
func (d *denoising) Len() int { return d.training.Len() }

func (d *denoising) Load(inputs, targets *graph.Array[float32], samples []train.Sample) error {
	if err := train.InMemory(d.training.Array, d.training.Array).Load(inputs, targets, samples); err != nil {
		return err
	}
	for i, sample := range samples {
		zoo.AddNoise(coefficients{*inputs}.sample(i), d.training.band(), zoo.UsualNoise, sample.Rand)
	}
	return nil
}

// addNoise returns the level that each field got.
func addNoise(fields coefficients, rng *rand.Rand) []float64 {
	levels := make([]float64, fields.Len())
	for i := range levels {
		levels[i] = zoo.AddNoise(fields.sample(i), fields.band(), zoo.UsualNoise, rng)
	}
	return levels
}

func wienerFilter(noisy coefficients, signal, levels []float64) coefficients {
	filtered := noisy.scaled(1)
	for i, level := range levels {
		zoo.Shrink(filtered.sample(i), noisy.band(), signal, level*level)
	}
	return filtered
}

func (d *denoising) run(ctx context.Context, name string, settings train.Settings) (Result, error) {
	if name == Wiener {
		result := d.judge(name, wienerFilter(d.noisy, d.training.meanDegreeSquares(), d.levels))
		result.Parameters, result.Note = d.training.band().LMax, "is told each sample's noise level, and takes no steps"
		return result, nil
	}
	model, err := d.model(name, settings.Seed)
	if err != nil {
		return Result{}, err
	}
	settings.Loss, settings.Optimizer, settings.ClipNorm = graph.SphereMeanSquare, train.AdamW{}, 1
	settings.Rate = train.OneCycle(0.02)
	if err := train.Fit(ctx, model, d, settings); err != nil {
		return Result{}, err
	}
	denoised, err := model.Predict(d.noisy.Array)
	if err != nil {
		return Result{}, err
	}
	result := d.judge(name, coefficients{denoised})
	result.Parameters = model.Parameters().Count()
	return result, nil
}

func (d *denoising) judge(name string, denoised coefficients) Result {
	errs := denoised.scaled(1)
	for i, v := range d.clean.Data {
		errs.Data[i] -= v
	}
	// The maps show a sample whose noise is about as strong as its signal.
	shown := slices.Index(d.levels, slices.MinFunc(d.levels, func(a, b float64) int { return cmp.Compare(math.Abs(a-1), math.Abs(b-1)) }))
	return Result{
		Metrics: map[string]float64{"mse": floats.Sum(errs.meanDegreeSquares())},
		maps:    []fieldMap{d.clean.mapOf(shown, "truth"), d.noisy.mapOf(shown, "input"), denoised.mapOf(shown, "output of "+name)},
	}
}
