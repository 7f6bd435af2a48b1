package job

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/zoo"
)

// A learner is a model in training, of either family.
type learner interface {
	Continue(ctx context.Context) error
	// Checkpoint has no tensors if the learner must start again from the beginning.
	Checkpoint() (train.Archive, error)
	Restore(train.Archive) error
	weights() train.Archive
	predict(inputs graph.Array[float64]) (graph.Array[float64], error)
	parameters() int
}

type gradientLearner[T sphere.Float] struct {
	*train.Run[T]
	model *graph.Model[T]
}

func newGradientLearner[T sphere.Float](p *problem, settings train.Settings) (learner, error) {
	if settings.Loss = graph.SphereMeanSquare; p.Task == Classify {
		settings.Loss = graph.CrossEntropy
	}
	model := graph.NewModel[T](settings.Seed, p.network())
	// Building it now finds a size past the limits before the folder is touched.
	if err := build(model, p.Config); err != nil {
		return nil, err
	}
	run, err := train.NewRun(model, &trainingData[T]{problem: p}, settings)
	return gradientLearner[T]{run, model}, err
}

// build makes a model's parameters.
func build[T sphere.Float](model *graph.Model[T], c Config) error {
	_, err := graph.Compile(model.Parameters(), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		return model.Apply(s, s.Input("input", c.shapeOf(1, c.Inputs)...))
	})
	return err
}

func (l gradientLearner[T]) weights() train.Archive { return train.Weights(l.model.Parameters()) }
func (l gradientLearner[T]) parameters() int        { return l.model.Parameters().Count() }

func (l gradientLearner[T]) predict(inputs graph.Array[float64]) (graph.Array[float64], error) {
	return predictWith(l.model)(inputs)
}

func predictWith[T sphere.Float](model *graph.Model[T]) predictor {
	return func(inputs graph.Array[float64]) (graph.Array[float64], error) {
		outputs, err := model.Predict(convert[T](nil, inputs))
		return convert[float64](nil, outputs), err
	}
}

// A stackLearner takes seconds, so it keeps no state: a resumed run repeats it from the start, to the same bits.
type stackLearner struct {
	encodedStacks
	fit func(context.Context) error
}

type encodedStacks struct {
	encoder *zoo.Encoder
	stacks  *zoo.Stacks
}

func newStackLearner(p *problem, settings train.Settings) (learner, error) {
	var spectra []float64
	var labels []int
	var inputs, targets graph.Array[float64]
	for part := range slices.Chunk(withNoise(p.training, 0), 256) {
		if err := p.load(&inputs, &targets, part); err != nil {
			return nil, err
		}
		spectra = append(spectra, zoo.LogSpectra(inputs).RawMatrix().Data...)
		for _, example := range part {
			labels = append(labels, p.labels[example.Index])
		}
	}
	rows := mat.NewDense(len(labels), len(spectra)/len(labels), spectra)
	encoder, encoderErr := zoo.FitEncoder(rows, labels, len(p.Classes))
	stacks, stacksErr := zoo.NewStacks(zoo.Rules[p.Model], len(p.Classes), p.Depth, settings.Seed)
	fit := func(ctx context.Context) error {
		if err := stacks.Fit(ctx, encoder.Encode(rows), labels, settings); !errors.Is(err, train.ErrStop) {
			return err
		}
		return nil
	}
	return stackLearner{encodedStacks{encoder, stacks}, fit}, errors.Join(encoderErr, stacksErr)
}

func (l stackLearner) Continue(ctx context.Context) error { return l.fit(ctx) }
func (l stackLearner) Restore(train.Archive) error        { return nil }

func (l stackLearner) Checkpoint() (train.Archive, error) {
	return train.NewArchive(), nil
}

func (s encodedStacks) parameters() int { return s.encoder.Parameters() + len(s.stacks.Weights().Data) }

func (s encodedStacks) weights() train.Archive {
	directions := s.encoder.Directions.RawMatrix()
	return train.Archive{Tensors: map[string]train.Tensor{
		"encoder.centre":     {Array: graph.NewArray(s.encoder.Centre, len(s.encoder.Centre))},
		"encoder.directions": {Array: graph.NewArray(directions.Data, directions.Rows, directions.Cols)},
		"stacks":             {Array: s.stacks.Weights()},
	}}
}

func encodedStacksFrom(weights train.Archive, c Config) (s encodedStacks, err error) {
	centre, directions, stacks := weights.Tensors["encoder.centre"], weights.Tensors["encoder.directions"], weights.Tensors["stacks"]
	features := channelsOf(c.Inputs) * c.BandLimit
	if len(centre.Data) != features || !slices.Equal(directions.Shape, []int{features, 3}) || stacks.Len() != len(c.Classes) {
		return s, errors.New("its weights do not match its configuration")
	}
	s.encoder = &zoo.Encoder{Centre: centre.Data, Directions: mat.NewDense(features, 3, directions.Data)}
	s.stacks, err = zoo.StacksFrom(stacks.Array)
	return s, err
}

func (s encodedStacks) predict(inputs graph.Array[float64]) (graph.Array[float64], error) {
	scores, err := s.stacks.Score(s.encoder.Encode(zoo.LogSpectra(inputs)))
	return convert[float64](nil, scores), err
}
