package train_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train"
)

func ok[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func twoHeads() *graph.Model[float64] {
	return graph.NewNamedModel[float64](1, func(s *graph.Scope, in graph.Named) graph.Named {
		x := s.Dropout("drop", s.Linear("trunk", graph.Concat(1, in.Get("x"), in.Get("map")), 6).Tanh(), 0.2)
		return graph.Named{"x": s.Linear("next", x, 3), "scores": s.Linear("classes", x, 2)}
	})
}

// masked has targets that are missing in very different shares of the samples.
func masked(seed uint64, count int) train.Data[float64] {
	x, next, labels := testkit.Normal[float64](seed, 3*count), testkit.Normal[float64](seed+1, 3*count), make([]float64, count)
	for i := range next {
		if labels[i/3] = float64(i / 3 % 2); i%3 < i/3%4 {
			next[i] = math.NaN()
		}
	}
	return train.InMemoryNamed(
		graph.Arrays[float64]{"x": graph.NewArray(x, count, 3), "map": graph.NewArray([]float64{0.5, -1}, 1, 2)},
		graph.Arrays[float64]{"x": graph.NewArray(next, count, 3), "label": graph.NewArray(labels, count)})
}

func bothLosses(outputs, targets graph.Named) *graph.Node {
	next := targets.Get("x")
	return graph.Weighting{Mask: next.Abs().GreaterEqual(next.Scope().Scalar(0))}.L1(outputs.Get("x"), next).
		Add(graph.Weighting{Classes: []float64{1, 5}}.CrossEntropy(outputs.Get("scores"), targets.Get("label")))
}

func flatWeights(model *graph.Model[float64]) (all []float64) {
	parameters := model.Parameters().All()
	slices.SortFunc(parameters, func(a, b *graph.Parameter[float64]) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range parameters {
		all = append(all, p.Data...)
	}
	return all
}

func TestMicroBatchesAndRanksEqualTheWholeBatch(t *testing.T) {
	fit := func(micro int, group train.Group) (weights []float64, err error) {
		model := twoHeads()
		settings := train.Settings{NamedLoss: bothLosses, Optimizer: train.SGD{}, Rate: train.Constant(0.3), Epochs: 2, BatchSize: 10, MicroBatchSize: micro, Group: group}
		if err := train.Fit(t.Context(), model, masked(1, 23), settings); err != nil {
			return nil, err
		}
		loss, err := train.Evaluate(t.Context(), model, masked(5, 17), settings)
		return append(flatWeights(model), loss), err
	}
	want := ok(fit(0, nil))
	for _, micro := range []int{0, 1, 4} {
		testkit.Close(t, want, ok(fit(micro, nil)), 1e-13, micro)
		got := make([][]float64, 3)
		require.NoError(t, errors.Join(testkit.OnRanks(3, func(rank testkit.Rank) (err error) {
			got[rank.Rank()], err = fit(micro, rank)
			return err
		})...))
		testkit.Close(t, want, got[2], 1e-13, micro)
	}
}

// lion is an optimiser of a user's own.
type lion struct{ Beta float64 }

func (lion) Moments() int { return 1 }

func (l lion) Move(m train.Move[float64]) {
	for i, g := range m.Gradient {
		m.Parameter.Data[i] -= m.Rate * math.Copysign(1, 0.9*m.Moments[0][i]+0.1*g)
		m.Moments[0][i] += (1 - l.Beta) * (g - m.Moments[0][i])
	}
}

// everything uses every setting that has state, and freezes and unfreezes on the way.
func everything(model *graph.Model[float64], file string, hooks ...train.Hook) train.Settings {
	return train.Settings{
		NamedLoss: bothLosses, Optimizer: train.AdamW{WeightDecay: 0.1}, Rate: train.Cosine(0.2), Epochs: 30, BatchSize: 8, MicroBatchSize: 3,
		ParameterGroups: []train.ParameterGroup{{Names: []string{"*.bias"}, Optimizer: train.Custom[float64](lion{0.99}), Rate: train.Constant(0.01)}},
		Average:         0.5, Validation: masked(5, 9), KeepBest: true, Patience: 3, Checkpoint: file, Resume: file != "",
		Hooks: append([]train.Hook{func(p train.Progress) error {
			switch p.Step {
			case 1:
				return model.Parameters().Freeze("trunk")
			case 6:
				return model.Parameters().Unfreeze("trunk.weight")
			}
			return nil
		}}, hooks...),
	}
}

func TestEverySettingSurvivesAResumeBitForBit(t *testing.T) {
	whole, steps := twoHeads(), 0
	var losses []float64
	run := ok(train.NewRun(whole, masked(1, 23), everything(whole, "", func(p train.Progress) error {
		if steps++; p.Validated {
			losses = append(losses, p.ValidationLoss)
		}
		return nil
	})))
	require.NoError(t, run.Continue(t.Context()))
	best, epoch := run.Best()
	require.Equal(t, slices.Min(losses), best)
	require.Len(t, losses, epoch+1+3)
	require.Less(t, len(losses), 30)
	require.Equal(t, best, ok(train.Evaluate(t.Context(), whole, masked(5, 9), everything(whole, ""))))

	// Each start takes one step, by turns until a hook stops it and until it is interrupted. The last has none left.
	file := filepath.Join(t.TempDir(), "new", "run.safetensors")
	var resumed *train.Run[float64]
	var model *graph.Model[float64]
	for start := range steps + 1 {
		ctx, interrupt := context.WithCancel(t.Context())
		model = twoHeads()
		resumed = ok(train.NewRun(model, masked(1, 23), everything(model, file, func(p train.Progress) error {
			require.Equal(t, start, p.Step)
			if interrupt(); start%2 == 0 {
				return train.ErrStop
			}
			return nil
		})))
		if err := resumed.Continue(ctx); !errors.Is(err, context.Canceled) {
			require.NoError(t, err)
		}
		interrupt()
	}
	require.Equal(t, flatWeights(whole), flatWeights(model))
	require.Equal(t, ok(run.Checkpoint()), ok(resumed.Checkpoint()))

	again := everything(model, file)
	again.Resume = false
	require.ErrorContains(t, train.Fit(t.Context(), model, masked(1, 23), again), "exists: set Resume")
	again.Resume, again.Average = true, 0
	require.ErrorContains(t, train.Fit(t.Context(), model, masked(1, 23), again), "its average is 0.5, not unset")
	again = everything(model, file)
	again.ParameterGroups[0].Optimizer = train.Custom[float64](lion{0.9})
	require.ErrorContains(t, train.Fit(t.Context(), model, masked(1, 23), again), "lion (Beta 0.99) at a rate from")
}

func TestAStoredRunOfFormat2Resumes(t *testing.T) {
	requireResumes(t, "testdata/format2/checkpoint.safetensors")
}

func TestAStoredRunOfFormat3Resumes(t *testing.T) {
	requireResumes(t, "testdata/format3/checkpoint.safetensors")
}

// Every later release must go on from the samples. RECORD_FORMAT=1 writes one that is not there yet.
func requireResumes(t *testing.T, sample string) {
	_, absent := os.Stat(sample)
	if model := twoHeads(); absent != nil && os.Getenv("RECORD_FORMAT") != "" {
		require.NoError(t, train.Fit(t.Context(), model, masked(1, 23), everything(model, sample, func(p train.Progress) error {
			return map[int]error{4: train.ErrStop}[p.Step]
		})))
	}
	whole, resumed := twoHeads(), twoHeads()
	require.NoError(t, train.Fit(t.Context(), whole, masked(1, 23), everything(whole, "")))
	run := ok(train.NewRun(resumed, masked(1, 23), everything(resumed, "")))
	require.NoError(t, run.Restore(ok(train.ReadArchive(sample))))
	require.True(t, resumed.Parameters().Get("trunk.weight").Frozen())
	require.NoError(t, run.Continue(t.Context()))
	testkit.Close(t, flatWeights(whole), flatWeights(resumed), 1e-9)
}

// sliding has one weight, whose gradient is always 1.
func sliding(names ...string) (*graph.Model[float64], train.Data[float64], train.Settings) {
	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		for _, name := range names {
			x = x.Add(s.Param(name, graph.Constant(0)))
		}
		return x
	})
	zero := graph.NewArray([]float64{0}, 1)
	sum := func(output, _ *graph.Node) *graph.Node { return output.Sum() }
	return model, train.InMemory(zero, zero), train.Settings{Loss: sum, Optimizer: train.SGD{}, Rate: train.Constant(1), Epochs: 3}
}

func TestTheAverageOfTheWeights(t *testing.T) {
	model, data, settings := sliding("w")
	settings.Average = 0.5
	run := ok(train.NewRun(model, data, settings))
	require.NoError(t, run.Continue(t.Context()))
	require.InDelta(t, -(1+2*2+4*3)/7., flatWeights(model)[0], 1e-15)
	require.NoError(t, run.Extend(1))
	require.NoError(t, run.Continue(t.Context()))
	require.InDelta(t, -(1+2*2+4*3+8*4)/15., flatWeights(model)[0], 1e-15)
}

func TestParameterGroups(t *testing.T) {
	model, data, settings := sliding("block1.w", "block10.w", "head.bias")
	settings.ParameterGroups = []train.ParameterGroup{
		{Names: []string{"block1"}, Rate: train.Constant(2)}, {Names: []string{"*.bias"}, Optimizer: train.SGD{WeightDecay: 1}},
	}
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
	require.Equal(t, []float64{-6, -3, -1}, flatWeights(model))
	settings.ParameterGroups[0].Names = []string{"blok1"}
	require.ErrorContains(t, train.Fit(t.Context(), model, data, settings), `"blok1" matches no parameter`)
}

func TestAWeightThatAHookFreezesStops(t *testing.T) {
	model, data, settings := sliding("w")
	settings.Optimizer = train.SGD{Momentum: 0.9}
	settings.Hooks = []train.Hook{func(train.Progress) error {
		model.Parameters().Get("w").Trainable = false
		return nil
	}}
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
	require.Equal(t, []float64{-1}, flatWeights(model))
}

func TestAFinishedRunGoesOnOnlyWhenAsked(t *testing.T) {
	model, data, settings := sliding("w")
	settings.Checkpoint, settings.Resume, settings.Rate = filepath.Join(t.TempDir(), "run"), true, train.StepDecay(1, 0.5, 3)
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
	model, _, _ = sliding("w")
	settings.Epochs = 5
	require.ErrorContains(t, train.Fit(t.Context(), model, data, settings), "its epochs is 3, not 5: to train it for longer")
	settings.Extend = true
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
	require.Equal(t, []float64{-4}, flatWeights(model))
	settings.Epochs = 4
	require.ErrorContains(t, train.Fit(t.Context(), model, data, settings), "its epochs is 5, not 4")
	settings.Epochs, settings.Rate = 6, train.Constant(1)
	require.ErrorContains(t, train.Fit(t.Context(), model, data, settings), "its schedule is")
}

func TestAZeroBeta(t *testing.T) {
	// Without momentum, a gradient that turns round undoes the step before it.
	updater, g := ok(train.NewUpdater[float64](train.Adam{Beta1: train.Zero})), gradientOf([]float64{0}, nil)
	for _, slope := range []float64{1, -1} {
		g[0].Data = []float64{slope}
		require.NoError(t, updater.Update(g, 1))
	}
	require.InDelta(t, 0, g[0].Parameter.Data[0], 1e-12)
}

func TestAssignedTensorsMustBeUsed(t *testing.T) {
	x := graph.NewArray([]float64{1}, 1)
	source, _, _ := sliding("trunk", "head")
	ok(source.Predict(x))
	source.Parameters().Get("trunk").Data[0] = 5
	weights := train.Weights(source.Parameters())

	renamed, data, settings := sliding("trunk", "top")
	require.NoError(t, train.Assign(renamed.Parameters(), "", weights))
	_, direct := graph.Compile(renamed.Parameters(), graph.Evaluation, func(s *graph.Scope) *graph.Node { return renamed.Apply(s, s.Input("x", 1)) })
	_, alone := renamed.Predict(x)
	_, inside := graph.NewModel[float64](1, renamed.Apply).Predict(x)
	for _, err := range []error{direct, alone, inside, train.Fit(t.Context(), renamed, data, settings)} {
		require.ErrorContains(t, err, `never uses the assigned "head", and was not given "top"`)
	}
	shorter, _, _ := sliding("trunk")
	require.NoError(t, train.Assign(shorter.Parameters(), "", weights))
	_, err := shorter.Predict(x)
	require.ErrorContains(t, err, `never uses the assigned "head"`)

	longer, _, _ := sliding("trunk", "head", "top")
	require.NoError(t, train.Assign(longer.Parameters(), "", weights))
	_, err = longer.Predict(x)
	require.ErrorContains(t, err, `lack "top"`)
	part, _, _ := sliding("trunk", "top")
	ok(part.Predict(x))
	unused, missing, err := train.AssignPart(part.Parameters(), "", weights)
	require.NoError(t, err)
	require.Equal(t, [][]string{{"head"}, {"top"}}, [][]string{unused, missing})
	require.Equal(t, []float64{6}, ok(part.Predict(x)).Data)
}

func TestTensorsThatCannotBeReadAreNotLostSilently(t *testing.T) {
	header, path := `{"block.w":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]}}`, filepath.Join(t.TempDir(), "weights")
	require.NoError(t, os.WriteFile(path, append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"8"...), 0o600))
	model, _, _ := sliding("w")
	require.ErrorContains(t, train.Assign(model.Parameters(), "", ok(train.ReadArchive(path)).Within("block.")), `"w" is F8_E4M3`)
}

func TestProgressOffATerminalIsALineForEachEpoch(t *testing.T) {
	var log bytes.Buffer
	model, data, settings := sliding("w")
	settings.Epochs, settings.Validation, settings.Hooks = 2, data, []train.Hook{train.ProgressBar(&log)}
	require.NoError(t, train.Fit(t.Context(), model, data, settings))
	require.Equal(t, "epoch 1: loss 0, validation -1\nepoch 2: loss -1, validation -2\n", log.String())
}
