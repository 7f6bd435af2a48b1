package models

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/task"
)

// A gradientModel is a graph.Model in the precision of its design.
type gradientModel[T sphere.Float] struct {
	design Design
	note   string
	graph  *graph.Model[T]
	// build makes the parameters.
	build func() error
}

func newGradientModel[T sphere.Float](d Design, network graph.Network, note string) (Model, error) {
	m := &gradientModel[T]{design: d, note: note, graph: graph.NewNamedModel[T](d.Seed, network)}
	if d.BFloat16 {
		m.graph.Parameters().TrainInBFloat16()
	}
	m.build = sync.OnceValue(func() error {
		_, err := m.graph.Compile(graph.Shapes{"input": d.InputShape(1)})
		return err
	})
	return m, m.graph.SetBatchSize(cmp.Or(d.BatchSize, 32))
}

func (m *gradientModel[T]) Summary() (s Summary, err error) {
	if err := m.build(); err != nil {
		return s, err
	}
	band := m.design.Band
	s.Note = m.note
	for _, p := range m.graph.Parameters().All() {
		count := len(p.Data)
		// Coefficients with m > l, and the imaginary parts at m = 0, are stored and never read.
		if rank := len(p.Shape); rank > 3 && slices.Equal(p.Shape[rank-3:], []int{band.LMax, band.MMax, 2}) {
			count = count / band.Size() * (band.PackedSize() - band.LMax)
		}
		if p.Trainable {
			s.Parameters += count
		}
	}
	return s, nil
}

// Memory counts the larger of a training step and a prediction, since the steps of a model share their working memory.
// A prediction may be the larger: scoring does not follow a small default batch of training.
func (m *gradientModel[T]) Memory(examples *task.Prepared, batchSize int) (int64, error) {
	// The optimiser's moments, the last good weights and the best, and a checkpoint in float64 on its way to the disk.
	const copiesOfParameters = 24
	inputs, targets := examples.Shapes(batchSize)
	training, parameters, err := m.graph.Memory(graph.Training, examples.Loss(), inputs, targets)
	if err != nil {
		return 0, err
	}
	prediction, err := m.predictionStep(problem.LargestBatch(examples, task.Scoring{BatchSize: m.design.BatchSize}))
	working := max(training, prediction)
	// The test runs a second model, with the best weights, while this one still holds its working memory.
	return max(withMargin(working), working+prediction) + copiesOfParameters*parameters, err
}

// withMargin is there because large arrays are padded to whole pages, ops borrow working memory, and
// batches wait in float64.
func withMargin(bytes int64) int64 {
	const margin = 1.5
	return int64(margin * float64(bytes))
}

// PredictionMemory returns the bytes that a batch of that size takes.
func (m *gradientModel[T]) PredictionMemory(batchSize int) (int64, error) {
	bytes, err := m.predictionStep(batchSize)
	return withMargin(bytes), err
}

func (m *gradientModel[T]) predictionStep(batchSize int) (bytes int64, err error) {
	anyLoss := func(outputs, _ graph.Named) *graph.Node { return outputs.Get("output").Sum() }
	inputs := graph.Shapes{"input": m.design.InputShape(batchSize)}
	bytes, _, err = m.graph.Memory(graph.Evaluation, anyLoss, inputs, nil)
	return bytes, err
}

func (m *gradientModel[T]) Learn(examples *task.Prepared, settings train.Settings) (Run, error) {
	if err := m.build(); err != nil {
		return nil, err
	}
	var b task.Batch
	_, count, _, _ := examples.Counts()
	settings.NamedLoss = examples.Loss()
	return train.NewRun(m.graph, train.NamedData(count, func(
		inputs, targets graph.Arrays[T], samples []train.Sample,
	) error {
		err := examples.Load(&b, samples)
		inputs["input"] = convert(inputs["input"].Data, b.Inputs)
		targets["target"] = convert(targets["target"].Data, b.Targets)
		delete(inputs, "steps")
		if b.Steps.Data != nil {
			inputs["steps"] = convert[T](nil, b.Steps)
		}
		if b.Valid.Data != nil {
			targets["valid"] = convert(targets["valid"].Data, b.Valid)
		}
		return err
	}), settings)
}

func (m *gradientModel[T]) Predict(b task.Batch) (graph.Array[float64], error) {
	outputs, err := m.graph.Seeded(m.noiseSeed(b.Inputs)).Predict(convert[T](nil, b.Inputs))
	return convert[float64](nil, outputs), err
}

// noiseSeed makes a prediction's noise follow from its inputs. So each step of a rollout has its own, while
// validation gives the same however often the run has been resumed.
func (m *gradientModel[T]) noiseSeed(inputs graph.Array[float64]) uint64 {
	const multiplier, turn = 0x9e3779b97f4a7c15, 31
	seed := m.design.Seed
	for _, v := range inputs.Data {
		seed = bits.RotateLeft64((seed^math.Float64bits(v))*multiplier, turn)
	}
	return seed
}

func (m *gradientModel[T]) Weights() train.Archive { return train.Weights(m.graph.Parameters()) }

func (m *gradientModel[T]) Assign(weights train.Archive) error {
	if err := m.build(); err != nil {
		return err
	}
	return train.Assign(m.graph.Parameters(), "", weights)
}

func (m *gradientModel[T]) Layers() ([]ensemble.Layer, error) {
	return ensemble.LayersOf(m.graph, m.design.InputShape(1)[1:]...)
}

func convert[To, From sphere.Float](spare []To, a graph.Array[From]) graph.Array[To] {
	data := slices.Grow(spare[:0], len(a.Data))[:len(a.Data)]
	for i, v := range a.Data {
		data[i] = To(v)
	}
	return graph.NewArray(data, a.Shape...)
}
