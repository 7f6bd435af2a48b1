//go:build xla

package xla_test

import (
	"bytes"
	"math"
	"os"
	"runtime/debug"
	"testing"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/xla"
	"github.com/sphaera/sphaera/internal/gradcases/suite"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// open takes the plugin that SPHAERA_DEVICE names, as make test-xla sets it. A count of 0 is our own kernels.
func open(t testing.TB, count int) backend.Backend {
	if count == 0 {
		return nil
	}
	b, err := xla.Open(os.Getenv("SPHAERA_DEVICE"), count)
	if count > 1 && err != nil {
		t.Skip(err)
	}
	require.NoError(t, err)
	return b
}

func modelOn(b backend.Backend, layer graph.Layer) *graph.Model[float32] {
	backend.Choose(b)
	defer backend.Choose(nil)
	return graph.NewModel[float32](1, layer)
}

func TestTheSuite(t *testing.T) {
	t.Run("float32", func(t *testing.T) { suite.Run[float32](t, open(t, 1)) })
	t.Run("float64", func(t *testing.T) { suite.Run[float64](t, open(t, 1)) })
}

var band = sphere.BandLimit(4)

func network(s *graph.Scope, x *graph.Node) *graph.Node {
	x = s.BatchNorm("norm", s.WithoutBias().ChannelMix("lift", x, 6)).GELU()
	x = s.DegreeMix("filter", s.Dropout("dropout", x, 0.2).SHT(band.Grid(), band), 5)
	return s.Linear("head", x.Invariants().Reshape(x.Dim(0), -1), 3)
}

func examples(samples int) (graph.Array[float32], graph.Array[float32]) {
	labels := make([]int, samples)
	for i := range labels {
		labels[i] = i % 3
	}
	return graph.NewArray(testkit.Normal[float32](1, samples*2*4*8), samples, 2, 4, 8), graph.Labels[float32](labels)
}

func settings() train.Settings {
	return train.Settings{Loss: graph.CrossEntropy, Optimizer: train.AdamW{WeightDecay: 0.1}, BatchSize: 8, Epochs: 4, ClipNorm: 1, Average: 0.8}
}

func requireSameWeights(t *testing.T, want, got *graph.Model[float32]) {
	for _, p := range want.Parameters().All() {
		testkit.Close(t, p.Data, got.Parameters().Get(p.Name).Data, 1e-4, p.Name)
	}
}

// The last batch has 3 samples, which four devices cannot share evenly.
func TestARunHasItsFeaturesAndResumesOnAnotherDevice(t *testing.T) {
	trained := func(counts ...int) (model *graph.Model[float32]) {
		path := t.TempDir() + "/checkpoint"
		for part, count := range counts {
			model = modelOn(open(t, count), network)
			s := settings()
			s.Checkpoint, s.Resume, s.Validation, s.KeepBest, s.Patience = path, true, train.InMemory(examples(5)), true, 3
			s.Hooks = []train.Hook{func(p train.Progress) error {
				switch {
				case p.Step == 7:
					return model.Parameters().Freeze("lift")
				case p.Step == 4 && part+1 < len(counts):
					return train.ErrStop
				}
				return nil
			}}
			require.NoError(t, train.Fit(t.Context(), model, train.InMemory(examples(19)), s))
		}
		return model
	}
	want := trained(0)
	requireSameWeights(t, want, trained(1, 0))
	requireSameWeights(t, want, trained(0, 4))
}

func TestAFailedStepChangesNothing(t *testing.T) {
	for want, spoil := range map[string]func(x, labels []float32){
		"of the batch is 7, not a whole number from 0 to 2": func(_, labels []float32) { labels[2] = 7 },
		"first in ChannelMix of lift":                       func(x, _ []float32) { x[5] = float32(math.NaN()) },
	} {
		model, untouched := modelOn(open(t, 1), network), modelOn(nil, network)
		x, labels := examples(3)
		_, err := untouched.Predict(x)
		require.NoError(t, err)
		spoil(x.Data, labels.Data)
		require.ErrorContains(t, train.Fit(t.Context(), model, train.InMemory(x, labels), settings()), want)
		requireSameWeights(t, untouched, model)
	}
}

func TestNoBufferLeaksAndOnlyTheBatchMoves(t *testing.T) {
	const steps, settled = 2000, 10
	device := open(t, 1).(*xla.Backend)
	backend.Choose(device)
	defer backend.Choose(nil)
	s := settings()
	s.Epochs = steps / 2
	var sent, read, alive int64
	s.Hooks = []train.Hook{func(p train.Progress) error {
		if p.Step == settled {
			sent, read, alive = device.Sent.Load(), device.Read.Load(), pjrt.BuffersAlive()
		}
		if p.Step == steps-settled {
			// Each step also sends a seed for each sample and the optimiser's numbers, and reads the loss, the norm and a check.
			const batch, seeds, numbers, counted = 8 * (2*4*8 + 1), 8, 3*7 + 2, steps - 2*settled
			require.InDelta(t, 4*(batch+seeds+numbers)*counted, device.Sent.Load()-sent, 4*batch, "one batch may be on its way")
			require.EqualValues(t, 4*4*counted, device.Read.Load()-read)
			require.LessOrEqual(t, pjrt.BuffersAlive(), alive+2)
		}
		return nil
	}}
	// A collection would free what has leaked, and hide it.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	require.NoError(t, train.Fit(t.Context(), graph.NewModel[float32](1, network), train.InMemory(examples(16)), s))
	require.NotZero(t, alive)
}

func TestARolloutKeepsItsStateOnTheDevice(t *testing.T) {
	const batch, width, steps = 4, 50, 20
	sums := func(b backend.Backend) []float32 {
		backend.Choose(b)
		defer backend.Choose(nil)
		rollout := graph.NewNamedModel[float32](1, func(s *graph.Scope, in graph.Named) graph.Named {
			next := s.Linear("step", in.Get("state"), width).Add(in.Get("push")).Tanh()
			return graph.Named{"state": next, "sum": next.Over(1).Sum()}
		}).Rollout()
		require.NoError(t, rollout.Start(graph.Arrays[float32]{"state": graph.NewArray(testkit.Normal[float32](1, batch*width), batch, width)}))
		device, _ := b.(*xla.Backend)
		var all []float32
		var sent, read int64
		for step := range steps + 1 {
			outputs, err := rollout.Step(graph.Arrays[float32]{"push": graph.NewArray(testkit.Normal[float32](uint64(step), batch), batch, 1)})
			require.NoError(t, err)
			all = append(all, outputs["sum"].Data...)
			if step == 0 && device != nil {
				sent, read = device.Sent.Load(), device.Read.Load()
			}
		}
		if device != nil {
			require.EqualValues(t, 4*batch*steps, device.Read.Load()-read)
			require.LessOrEqual(t, device.Sent.Load()-sent, int64(4*4*batch*steps), "each of up to four devices gets the push alone")
		}
		return all
	}
	want := sums(nil)
	testkit.Close(t, want, sums(open(t, 1)), 1e-5)
	testkit.Close(t, want, sums(open(t, 4)), 1e-5)
}

func TestMuonMovesAlike(t *testing.T) {
	s := settings()
	s.Optimizer = train.Muon{AdamW: train.AdamW{WeightDecay: 0.1}}
	want, got := modelOn(nil, network), modelOn(open(t, 1), network)
	for _, model := range []*graph.Model[float32]{want, got} {
		require.NoError(t, train.Fit(t.Context(), model, train.InMemory(examples(16)), s))
	}
	requireSameWeights(t, want, got)
}

func TestBFloat16RoundsDenseProductsAlone(t *testing.T) {
	loss := func(layer graph.Layer, rounded bool) float64 {
		model := modelOn(open(t, 1), layer)
		require.True(t, !rounded || model.Parameters().TrainInBFloat16())
		x, _ := examples(2)
		step, err := model.CompileLoss(graph.MeanSquare, x.Shape, x.Shape)
		require.NoError(t, err)
		result, err := step.Run(x, x)
		require.NoError(t, err)
		return float64(result.Data[0])
	}
	dense := func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("dense", x, 8) }
	spectral := func(s *graph.Scope, x *graph.Node) *graph.Node {
		return s.DegreeMix("filter", x.SHT(band.Grid(), band), 2).InverseSHT(band.Grid())
	}
	require.NotEqual(t, loss(dense, false), loss(dense, true))
	require.InEpsilon(t, loss(dense, false), loss(dense, true), 1e-2)
	require.Equal(t, loss(spectral, false), loss(spectral, true))
}

func TestAnExportedModuleRunsByItself(t *testing.T) {
	model := modelOn(nil, network)
	x, _ := examples(3)
	want, err := model.Predict(x)
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, model.ExportStableHLO(&text, graph.Shapes{"input": x.Shape}, map[string]string{"note": "two\nlines"}))

	path, err := xla.PluginPath(os.Getenv("SPHAERA_DEVICE"))
	require.NoError(t, err)
	client, err := xla.NewClient(path)
	require.NoError(t, err)
	executable, err := client.Compile().WithStableHLO(append(text.Bytes(), 0)[:text.Len()]).Done()
	require.NoError(t, err)
	input, err := pjrt.ArrayToBuffer(client, x.Data, x.Shape...)
	require.NoError(t, err)
	outputs, err := executable.Execute(input).Done()
	require.NoError(t, err)
	got, shape, err := pjrt.BufferToArray[float32](outputs[0])
	require.NoError(t, err)
	require.Equal(t, want.Shape, shape)
	testkit.Close(t, want.Data, got, 1e-5)
}

func TestEachRankTakesItsOwnDevices(t *testing.T) {
	open(t, 4)
	x, _ := examples(4)
	want, err := modelOn(nil, network).Predict(x)
	require.NoError(t, err)
	t.Setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1")
	for count, devices := range map[int][]int{1: {1}, 2: {2, 3}} {
		b := open(t, count)
		require.Equal(t, devices, b.(*xla.Backend).Devices())
		got, err := modelOn(b, network).Predict(x)
		require.NoError(t, err)
		testkit.Close(t, want.Data, got.Data, 1e-5)
	}
}
