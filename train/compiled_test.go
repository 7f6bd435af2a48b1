package train_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/train"
)

// remote stands for a device: it runs only primitives, in memory of its own, and counts the values that cross over.
type remote struct {
	cpu.Backend
	sent, read *int
}

func newRemote() remote {
	return remote{cpu.Backend{Primitives: true, Spoil: true}, new(int), new(int)}
}

type remoteBuffer struct {
	values value.Buffer
	read   *int
}

func copyOf(b value.Buffer) value.Buffer { return value.Converted(b.Doubles(), tensor.Float64) }

func (b remoteBuffer) Read() (value.Buffer, error) {
	*b.read += b.values.Len()
	return copyOf(b.values), nil
}

func (remoteBuffer) Release() {}

func (r remote) Upload(host value.Buffer) (backend.Buffer, error) {
	*r.sent += host.Len()
	return remoteBuffer{copyOf(host), r.read}, nil
}

type remoteExecutable struct {
	machine *cpu.Machine
	read    *int
}

func (r remote) Compile(p *ir.Program, o backend.Options) (backend.Executable, error) {
	e, err := r.Backend.Compile(p, o)
	if err != nil {
		return nil, err
	}
	return remoteExecutable{e.(*cpu.Machine), r.read}, nil
}

func (e remoteExecutable) Run() error { return e.machine.Run() }
func (e remoteExecutable) Result(i int) backend.Buffer {
	return remoteBuffer{e.machine.Values(i), e.read}
}

func (e remoteExecutable) Bind(leaf *gorgonia.Node, to backend.Buffer) {
	own, _ := to.(remoteBuffer)
	e.machine.Bind(leaf, cpu.Buffer{Buffer: own.values})
}

const wideLayer = 120

func wideModel(on backend.Backend) *graph.Model[float64] {
	backend.Choose(on)
	defer backend.Choose(nil)
	return graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		x = s.Dropout("dropout", s.BatchNorm("norm", s.WithoutBias().Linear("first", x, wideLayer)).Tanh(), 0.2)
		return s.Linear("last", s.Linear("middle", x, wideLayer).GELU(), 1)
	})
}

func wideData() train.Data[float64] {
	return train.InMemory(graph.NewArray(testkit.Normal[float64](1, 66), 22, 3), graph.NewArray(testkit.Normal[float64](2, 22), 22, 1))
}

func TestACompiledUpdateMatchesTheHostsOnAnyBackEnd(t *testing.T) {
	for _, optimizer := range []train.Optimizer{
		train.SGD{Momentum: 0.9, WeightDecay: 0.01}, train.Adam{WeightDecay: 0.01}, train.AdamW{WeightDecay: 0.1},
	} {
		// Micro-batches as large as the batch change nothing but who makes the update.
		checkpoint := func(on backend.Backend, microBatch int) (train.Archive, []float64) {
			model := wideModel(on)
			var norms []float64
			run, err := train.NewRun(model, wideData(), train.Settings{
				Loss: graph.MeanSquare, Optimizer: optimizer, Rate: train.Constant(0.01), Epochs: 3, BatchSize: 8, MicroBatchSize: microBatch,
				ClipNorm: 1.5, Average: 0.7, Validation: wideData(), KeepBest: true,
				ParameterGroups: []train.ParameterGroup{{Names: []string{"last"}, Optimizer: train.SGD{}, Rate: train.Constant(0.03)}},
				Hooks: []train.Hook{func(p train.Progress) error {
					norms = append(norms, p.GradientNorm)
					switch p.Step {
					case 1:
						return model.Parameters().Freeze("middle")
					case 4:
						model.Parameters().Get("last.bias").Data[0] = 0.5
						return model.Parameters().Unfreeze("middle")
					}
					return nil
				}},
			})
			require.NoError(t, err)
			require.NoError(t, run.Continue(t.Context()))
			a, err := run.Checkpoint()
			require.NoError(t, err)
			return a.With("final.", train.Weights(model.Parameters())), norms
		}
		want, wantNorms := checkpoint(nil, 8)
		for _, on := range []backend.Backend{nil, newRemote()} {
			got, norms := checkpoint(on, 0)
			testkit.Close(t, wantNorms, norms, 1e-9)
			require.Len(t, got.Tensors, len(want.Tensors))
			for name, values := range want.Tensors {
				testkit.Close(t, values.Data, got.Tensors[name].Data, 1e-8, optimizer, name)
			}
		}
	}
}

func TestOnlyTheBatchAndAFewNumbersCrossOver(t *testing.T) {
	device := newRemote()
	model := wideModel(device)
	var sent, read []int
	require.NoError(t, train.Fit(t.Context(), model, wideData(), train.Settings{
		Loss: graph.MeanSquare, Epochs: 5, BatchSize: 11, ClipNorm: 1, Average: 0.9,
		Hooks: []train.Hook{func(train.Progress) error {
			sent, read, *device.sent, *device.read = append(sent, *device.sent), append(read, *device.read), 0, 0
			return nil
		}},
	}))
	require.Greater(t, sent[0], wideLayer*wideLayer)
	const batch, seeds, numbers = 11 * 4, 11, 3*8 + 2
	// The first two steps each send a set of spare weights.
	for step := 2; step < len(sent); step++ {
		require.Equal(t, batch+seeds+numbers, sent[step])
		require.Equal(t, 2, read[step], "the loss and the norm")
	}
}

func TestABackEndGivesBackTheLastWeightsWithAFiniteLoss(t *testing.T) {
	for _, on := range []backend.Backend{nil, newRemote()} {
		model := wideModel(on)
		var history []train.Archive
		err := train.Fit(t.Context(), model, wideData(), train.Settings{
			Loss: graph.MeanSquare, Optimizer: train.SGD{}, Epochs: 9, BatchSize: 11,
			Rate: func(step, _ int) float64 { return []float64{0.01, 0.01, 0.01, math.MaxFloat64}[min(step, 3)] },
			Hooks: []train.Hook{func(train.Progress) error {
				history = append(history, train.Weights(model.Parameters()))
				return nil
			}},
		})
		require.ErrorIs(t, err, train.ErrNotFinite)
		require.ErrorContains(t, err, "first in BatchNorm of norm")
		require.Len(t, history, 4)
		require.Equal(t, history[2].Tensors, train.Weights(model.Parameters()).Tensors)
	}
}

func TestGradientsWhoseSquaresOverflowAreClipped(t *testing.T) {
	model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return x.Mul(s.Param("weight", graph.Constant(0), 2))
	})
	x := graph.NewArray([]float32{3e25, 4e25}, 1, 2)
	var norm float64
	require.NoError(t, train.Fit(t.Context(), model, train.InMemory(x, x), train.Settings{
		Loss: func(output, _ *graph.Node) *graph.Node { return output.Sum() }, Optimizer: train.SGD{}, Rate: train.Constant(1), ClipNorm: 10,
		Hooks: []train.Hook{func(p train.Progress) error { norm = p.GradientNorm; return nil }},
	}))
	require.InEpsilon(t, 5e25, norm, 1e-6)
	testkit.Close(t, []float64{-6, -8}, model.Parameters().Get("weight").Data, 1e-6)
}
