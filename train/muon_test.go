package train_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

var muon = train.Muon{AdamW: train.AdamW{WeightDecay: 0.05}}

func TestMuonMatchesPyTorch(t *testing.T) {
	testkit.EachLevel(t, muonMatchesPyTorch[float32], muonMatchesPyTorch[float64])
}

func muonMatchesPyTorch[T sphere.Float](t *testing.T) {
	reference := testkit.Reference(t, "muon")
	for _, name := range []string{"wide", "tall"} {
		start, size := reference[name+"_start"], len(reference[name+"_start"].Data)
		// A filter of two degrees is that matrix twice. The size of a gradient does not count.
		parameter := &graph.Parameter[T]{Name: "filter", Array: graph.NewArray(slices.Repeat(testkit.Convert[T](start.Data), 2), append([]int{2}, start.Shape...)...)}
		updater, err := train.NewUpdater[T](muon)
		require.NoError(t, err)
		for step := range 6 {
			at := func(key string) []float64 { return slices.Repeat(reference[name+key].Data[step*size:][:size], 2) }
			gradient := testkit.Convert[T](at("_grads"))
			for i := range size {
				gradient[i] *= 1024
			}
			require.NoError(t, updater.Update([]graph.Gradient[T]{{Parameter: parameter, Data: gradient}}, 0.1))
			testkit.Close(t, at("_unrounded"), parameter.Data, testkit.Tolerance[T](1e-5, 1e-13), name, step)
			testkit.Close(t, at("_bfloat16"), parameter.Data, 5e-3, name, step)
		}
	}
}

func TestMuonIsTheSameInTheStepAndOnTheHost(t *testing.T) {
	network := func(s *graph.Scope, x *graph.Node) *graph.Node {
		hidden := s.ComplexDegreeMix("complex", s.DegreeMix("wide", x, 5), 3).InverseSHT(sphere.Gauss(4, 8))
		return s.ChannelMix("out", hidden.GELU(), 2).SHT(sphere.Gauss(4, 8), sphere.BandLimit(4))
	}
	random := func(seed uint64) graph.Array[float64] {
		return graph.NewArray(testkit.Normal[float64](seed, 8*2*32), 8, 2, 4, 4, 2)
	}
	trained := func(optimizer train.Optimizer, microBatch, epochs int) *graph.Parameters[float64] {
		model := graph.NewModel[float64](1, network)
		require.NoError(t, train.Fit(t.Context(), model, train.InMemory(random(1), random(2)), train.Settings{
			Loss: graph.MeanSquare, Optimizer: optimizer, Rate: train.Constant(0.02), BatchSize: 8, MicroBatchSize: microBatch, Epochs: epochs,
		}))
		return model.Parameters()
	}
	onHost := trained(muon, 4, 5)
	for _, p := range trained(muon, 0, 5).All() {
		testkit.Close(t, onHost.Get(p.Name).Data, p.Data, 1e-9, p.Name)
	}
	byAdamW := trained(muon.AdamW, 0, 1)
	for _, p := range trained(muon, 0, 1).All() {
		isMatrix := testkit.Distance(byAdamW.Get(p.Name).Data, p.Data) > 1e-4
		require.Equal(t, p.Name != "out.bias", isMatrix, p.Name)
	}
}
