package train_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
)

type (
	aScope = *graph.Scope
	aNode  = *graph.Node
)

// sequences has 12 samples of 4 times and 4 values, so that any axis could be taken for a part of the batch.
func sequences() train.Data[float64] {
	return train.InMemory(graph.NewArray(testkit.Normal[float64](1, 192), 12, 4, 4), graph.NewArray(testkit.Normal[float64](2, 192), 12, 4, 4))
}

func fitInParts(t *testing.T, layer graph.Layer, settings train.Settings) ([]float64, error) {
	model := graph.NewModel[float64](1, func(s aScope, x aNode) aNode { return layer(s, s.Linear("in", x, 4)) })
	if settings.Loss == nil {
		settings.Loss = graph.MeanSquare
	}
	settings.Optimizer, settings.Rate, settings.Epochs = train.SGD{}, train.Constant(0.5), 2
	err := train.Fit(t.Context(), model, sequences(), settings)
	return flatWeights(model), err
}

func TestMicroBatchesDrawWhatTheWholeBatchDoes(t *testing.T) {
	for name, layer := range map[string]graph.Layer{
		"dropout on a weight": func(s aScope, x aNode) aNode {
			return x.MatMul(s.Dropout("d", s.Param("w", graph.Normal(1), 4, 4), 0.5))
		},
		"shared noise":      func(s aScope, x aNode) aNode { return x.Mul(s.Noise("n", 4, 4)) },
		"one row of noise":  func(s aScope, x aNode) aNode { return x.Mul(s.Noise("n", 1, 4, 4)) },
		"noise for each":    func(s aScope, x aNode) aNode { return x.Mul(s.Noise("n", x.Shape()...)) },
		"flattened tokens":  func(s aScope, x aNode) aNode { return s.Dropout("d", x.Reshape(-1, 4), 0.5).Reshape(-1, 4, 4) },
		"a transformer":     attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: 4, Heads: 2, Dropout: 0.3}, Dropout: 0.3}.Apply,
		"a gradient inside": func(s aScope, x aNode) aNode { return s.Linear("a", x, 2).Tanh().Sum().Gradient(x) },
	} {
		want := ok(fitInParts(t, layer, train.Settings{}))
		for _, size := range []int{1, 2, 4, 5} {
			testkit.Close(t, want, ok(fitInParts(t, layer, train.Settings{MicroBatchSize: size})), 1e-12, name, size)
		}
	}
}

func TestMicroBatchesAreRefusedWhereTheyWouldDiffer(t *testing.T) {
	turned := func(x aNode) aNode { return x.Transpose(1, 0, 2) }
	for name, layer := range map[string]graph.Layer{
		"dropout with time first": func(s aScope, x aNode) aNode { return turned(s.Dropout("d", turned(x), 0.5)) },
		"the same, flattened": func(s aScope, x aNode) aNode {
			return turned(s.Dropout("d", turned(x).Reshape(-1, 4), 0.5).Reshape(4, -1, 4))
		},
		"noise with time first":  func(s aScope, x aNode) aNode { return x.Add(turned(s.Noise("n", 4, x.Dim(0), 4))) },
		"less the batch's mean":  func(_ aScope, x aNode) aNode { return x.Sub(x.Mean(0)) },
		"the gradient of a mean": func(_ aScope, x aNode) aNode { return x.Square().Over().Mean().Gradient(x) },
		"mixed with the next":    func(_ aScope, x aNode) aNode { return x.Add(x.Roll(0, 1)) },
	} {
		ok(fitInParts(t, layer, train.Settings{MicroBatchSize: 12}))
		_, err := fitInParts(t, layer, train.Settings{MicroBatchSize: 4})
		require.ErrorContains(t, err, "cannot be run in parts", name)
	}
	sum := func(output, target aNode) aNode { return output.Sub(target).Square().Sum() }
	_, err := fitInParts(t, func(_ aScope, x aNode) aNode { return x }, train.Settings{Loss: sum, MicroBatchSize: 4})
	require.ErrorContains(t, err, "no mean over the samples")
}

func TestEveryLossCanBeRunInParts(t *testing.T) {
	asItIs := func(_ aScope, x aNode) aNode { return x }
	labels := func(target aNode, axis int) aNode { return target.Mean(axis).Greater(target.Scope().Scalar(0)) }
	for _, weigh := range []func(target aNode) graph.Weighting{
		func(aNode) graph.Weighting { return graph.Weighting{} },
		func(target aNode) graph.Weighting { return graph.Weighting{Mask: labels(target, 1)} },
		func(target aNode) graph.Weighting { return graph.Weighting{Weights: target.Mean(1).Abs()} },
	} {
		for name, loss := range map[string]graph.Loss{
			"own":        func(y, target aNode) aNode { return y.Sub(target).Abs().Over().Mean() },
			"plain":      func(y, target aNode) aNode { return graph.CrossEntropy(y, labels(target, 2)) },
			"MeanSquare": func(y, target aNode) aNode { return weigh(target).MeanSquare(y.Mean(1), target.Mean(2)) },
			"Huber":      func(y, target aNode) aNode { return weigh(target).Huber(1)(y.Mean(1), target.Mean(2)) },
			"binary":     func(y, target aNode) aNode { return weigh(target).BinaryCrossEntropy(y.Mean(1), labels(target, 2)) },
			"tokens":     func(y, target aNode) aNode { return weigh(target).CrossEntropy(y, labels(target, 2)) },
			"fields":     func(y, target aNode) aNode { return weigh(target).FieldCrossEntropy(y, labels(target, 2)) },
			"FairCRPS":   func(y, target aNode) aNode { return weigh(target).FairCRPS(y, target.Mean(2)) },
		} {
			got, err := fitInParts(t, asItIs, train.Settings{Loss: loss, MicroBatchSize: 5})
			require.NoError(t, err, name)
			testkit.Close(t, ok(fitInParts(t, asItIs, train.Settings{Loss: loss})), got, 1e-12, name)
		}
	}
}

func TestABatchNormNeedsTwoValues(t *testing.T) {
	onChannels := func(s aScope, x aNode) aNode { return s.BatchNorm("norm", x.Reshape(-1, 16)).Reshape(-1, 4, 4) }
	for _, settings := range []train.Settings{{MicroBatchSize: 1}, {BatchSize: 1}} {
		_, err := fitInParts(t, onChannels, settings)
		require.ErrorContains(t, err, `the batch norm "norm" would see one value at a time`)
		ok(fitInParts(t, func(s aScope, x aNode) aNode { return s.BatchNorm("norm", x) }, settings))
	}
	ok(fitInParts(t, onChannels, train.Settings{BatchSize: 11}))
	ok(fitInParts(t, onChannels, train.Settings{MicroBatchSize: 2}))
}

func TestValidationWithNoiseResumesBitForBit(t *testing.T) {
	run := func(path string, stopAt int) (losses []float64) {
		model := graph.NewModel[float64](1, func(s aScope, x aNode) aNode { return s.Linear("a", x, 4).Add(s.Noise("n", x.Shape()...)) })
		require.NoError(t, train.Fit(t.Context(), model, sequences(), train.Settings{
			Loss: graph.MeanSquare, Epochs: 4, Validation: sequences(), Checkpoint: path, Resume: true,
			Hooks: []train.Hook{func(p train.Progress) error {
				losses = append(losses, p.ValidationLoss)
				ok(model.Predict(graph.NewArray(make([]float64, 16), 1, 4, 4)))
				return map[int]error{stopAt: train.ErrStop}[p.Epoch]
			}},
		}))
		return losses
	}
	whole, stopped := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "stopped")
	require.Equal(t, run(whole, -1), append(run(stopped, 1), run(stopped, -1)...))
}

type tuned struct{ Gain float64 }

func (tuned) Moments() int             { return 0 }
func (tuned) Move(train.Move[float64]) {}

func TestAMismatchIsToldInWords(t *testing.T) {
	model, data, settings := sliding("w")
	settings.Checkpoint, settings.Resume = filepath.Join(t.TempDir(), "checkpoint"), true
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
	for want, optimizer := range map[string]train.Optimizer{
		"AdamW (betas 0.9 and 0.999, epsilon 1e-08, weight decay 0.1)": train.AdamW{WeightDecay: 0.1},
		"train_test.tuned (Gain 2)":                                    train.Custom[float64](tuned{2}),
	} {
		settings.Optimizer = optimizer
		require.ErrorContains(t, train.Fit(t.Context(), model, data, settings), "is SGD (momentum 0, weight decay 0), not "+want)
	}
}
