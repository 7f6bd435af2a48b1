package train_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func TestARestoredRunEndsWithTheSameBits(t *testing.T) {
	x, path := graph.NewArray(testkit.Normal[float32](1, 11*3*4), 11, 3, 4), filepath.Join(t.TempDir(), "run.safetensors")
	start := func(width int, settings train.Settings) (*graph.Model[float32], *train.Run[float32]) {
		model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
			block := attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: 4, Heads: 2, Dropout: 0.2}, Hidden: width, Dropout: 0.2}
			return s.BatchNorm("norm", block.Apply(s, x))
		})
		settings.Loss, settings.Epochs, settings.BatchSize, settings.Rate = graph.MeanSquare, 3, 4, train.OneCycle(0.01)
		return model, must(train.NewRun(model, train.InMemory(x, x), settings))
	}
	for _, optimizer := range []train.Optimizer{train.AdamW{WeightDecay: 0.1}, train.SGD{Momentum: 0.9}} {
		straight, run := start(5, train.Settings{Optimizer: optimizer})
		require.NoError(t, run.Continue(t.Context()))
		for stop := range 9 {
			ctx, cancel := context.WithCancel(t.Context())
			_, run = start(5, train.Settings{Optimizer: optimizer, Hooks: []train.Hook{func(p train.Progress) error {
				if p.Step == stop {
					cancel()
				}
				return nil
			}}})
			_ = run.Continue(ctx)
			cancel()
			require.NoError(t, must(run.Checkpoint()).Save(path))
			resumed, run := start(5, train.Settings{Optimizer: optimizer})
			require.NoError(t, run.Restore(must(train.ReadArchive(path))))
			require.NoError(t, run.Continue(t.Context()))
			require.Equal(t, train.Weights(straight.Parameters()), train.Weights(resumed.Parameters()))
		}
	}
	_, run := start(5, train.Settings{Optimizer: train.SGD{Momentum: 0.9}, Seed: 7})
	require.ErrorContains(t, run.Restore(must(train.ReadArchive(path))), "its seed is 0, not 7")
	_, run = start(6, train.Settings{Optimizer: train.SGD{Momentum: 0.9}})
	require.ErrorContains(t, run.Restore(must(train.ReadArchive(path))), `"contract.weight" has shape [4 5], not [4 6]`)
}

func TestPyTorchWeightsGivePyTorchOutputs(t *testing.T) {
	file := must(train.ReadArchive("../testdata/torch_attention.safetensors"))
	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return attention.MultiHeadAttention{Width: 8, Heads: 2}.Apply(s.In("block0.attention"), x)
	})
	require.NoError(t, train.Assign(model.Parameters(), "block0.attention.", file.Within("layer.")))
	testkit.Close(t, file.Tensors["y"].Data, must(model.Predict(file.Tensors["x"].Array)).Data, 1e-6)
	require.ErrorContains(t, train.Assign(model.Parameters(), "block0.attention.", file), `they lack "in_proj_bias"`)
}
