package train_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
)

// noisy adds noise to 15 samples, and notes which it has read.
type noisy struct {
	read  []int
	spoil func(inputs, targets []float64) error
}

func (*noisy) Len() int { return 15 }

func (d *noisy) Load(inputs, targets *graph.Array[float64], samples []train.Sample) error {
	x := graph.NewArray(testkit.Normal[float64](1, 15*3*4), 15, 3, 4)
	err := train.InMemory(x, graph.Labels[float64](slices.Repeat([]int{0, 1, 2}, 5))).Load(inputs, targets, samples)
	for i, sample := range samples {
		inputs.Data[12*i] += sample.Rand.NormFloat64()
		d.read = append(d.read, sample.Index)
	}
	if d.spoil != nil {
		return d.spoil(inputs.Data, targets.Data)
	}
	return err
}

// mingling has all that depends on the rest of the batch: dropout, and batch norms in a row and side by side.
func mingling() *graph.Model[float64] {
	return graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		x = attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: 4, Heads: 2, Dropout: 0.2}, Dropout: 0.2}.Apply(s, x)
		x = s.BatchNorm("left", x.GELU()).Mul(s.BatchNorm("right", s.Dropout("rows", x.Reshape(-1, 4), 0.3).Reshape(-1, 3, 4)))
		return s.Linear("head", s.BatchNorm("last", x.Mean(1)), 3)
	})
}

// sevens ends each epoch with a batch of one, which leaves ranks idle.
func sevens(group train.Group, hooks ...train.Hook) train.Settings {
	return train.Settings{Loss: graph.CrossEntropy, Rate: train.Constant(0.01), Epochs: 4, BatchSize: 7, ClipNorm: 1, Group: group, Hooks: hooks}
}

func TestRanksGiveTheWeightsOfOneProcess(t *testing.T) {
	alone := mingling()
	require.NoError(t, train.Fit(t.Context(), alone, &noisy{}, sevens(nil)))
	for size, firstShare := range map[int]int{2: 4, 3: 3, 8: 1} {
		models, data := make([]*graph.Model[float64], size), make([]noisy, size)
		require.NoError(t, errors.Join(testkit.OnRanks(size, func(r testkit.Rank) error {
			models[r.Rank()] = mingling()
			if r.Rank() > 0 {
				require.NoError(t, models[r.Rank()].Parameters().Set("head.bias", graph.NewArray([]float64{9, 9, 9}, 3)))
			}
			return train.Fit(t.Context(), models[r.Rank()], &data[r.Rank()], sevens(r))
		})...))
		for _, p := range alone.Parameters().All() {
			require.InDeltaSlice(t, p.Data, models[0].Parameters().Get(p.Name).Data, 1e-9, p.Name)
		}
		require.Equal(t, train.Weights(models[0].Parameters()), train.Weights(models[size-1].Parameters()))
		require.Len(t, data[0].read, 4*(2*firstShare+1))
	}
}

func TestOneRanksTroubleEndsTheRunOnAll(t *testing.T) {
	for want, spoil := range map[string]func(inputs, targets []float64) error{
		"the disk is gone":        func(_, _ []float64) error { return errors.New("the disk is gone") },
		"not a whole number":      func(_, targets []float64) error { targets[0] = 7; return nil },
		"is not finite, first in": func(inputs, _ []float64) error { inputs[0] = math.NaN(); return nil },
	} {
		for _, err := range testkit.OnRanks(3, func(r testkit.Rank) error {
			data := &noisy{}
			if r.Rank() == 1 {
				data.spoil = spoil
			}
			return train.Fit(t.Context(), mingling(), data, sevens(r))
		}) {
			require.ErrorContains(t, err, want)
		}
	}
	for _, err := range testkit.OnRanks(2, func(r testkit.Rank) error {
		settings := sevens(r)
		settings.Seed = uint64(r.Rank())
		return train.Fit(t.Context(), mingling(), &noisy{}, settings)
	}) {
		require.ErrorContains(t, err, "the ranks are not doing the same")
	}
}

func TestRanksStopAndGoOnTogether(t *testing.T) {
	alone := mingling()
	require.NoError(t, train.Fit(t.Context(), alone, &noisy{}, sevens(nil)))
	require.NoError(t, errors.Join(testkit.OnRanks(3, func(r testkit.Rank) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		model, steps := mingling(), 0
		run := must(train.NewRun(model, &noisy{}, sevens(r, func(p train.Progress) error {
			switch steps++; {
			case r.Rank() == 1 && p.Step == 2:
				return train.ErrStop
			case r.Rank() == 2 && p.Step == 4:
				cancel()
			}
			return nil
		})))
		require.NoError(t, run.Continue(ctx))
		require.Equal(t, 3, steps)
		require.ErrorIs(t, run.Continue(ctx), context.Canceled)
		require.Equal(t, 5, steps)
		err := run.Continue(t.Context())
		for _, p := range alone.Parameters().All() {
			require.InDeltaSlice(t, p.Data, model.Parameters().Get(p.Name).Data, 1e-9, p.Name)
		}
		return err
	})...))
}
