//go:build !race

// The race detector makes pools drop what they hold.

package train_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// memoryOver trains a model of every main layer, and returns the statistics after warm-up and at the end.
func memoryOver(t *testing.T, steps, batch int, band sphere.Band) (warm, last runtime.MemStats) {
	const warmUp = 20
	model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		layer := attention.SphericalMultiHeadAttention{InChannels: 4, OutChannels: 4, Heads: 2}
		x = x.Add(layer.Apply(s.In("elementwise"), s.DegreeMix("filter", x, 4)))
		layer.Form = attention.Equivariant
		tokens := s.ChannelMLP("mlp", layer.Apply(s.In("equivariant"), x).InverseSHT(band.Grid()), 8, 4).Reshape(batch, band.LMax, -1)
		return attention.MultiHeadAttention{Width: tokens.Dim(2), Heads: 2}.Apply(s.In("standard"), s.LayerNorm("norm", tokens)).Reshape(x.Shape()...).Add(x)
	})
	data := graph.NewArray(testkit.Normal[float32](1, batch*4*band.Size()), batch, 4, band.LMax, band.MMax, 2)
	measure := func(p train.Progress) error {
		if stats := map[int]*runtime.MemStats{warmUp - 1: &warm, p.Steps - 1: &last}[p.Step]; stats != nil {
			runtime.GC()
			runtime.ReadMemStats(stats)
		}
		return nil
	}
	require.NoError(t, train.Fit(t.Context(), model, train.InMemory(data, data), train.Settings{
		Loss: graph.SphereMeanSquare, Epochs: warmUp + steps, BatchSize: batch, Hooks: []train.Hook{measure},
	}))
	return warm, last
}

func TestAStepAllocatesNoTensor(t *testing.T) {
	const steps, batch = 40, 64
	// Each worker has its own share of every loop and of the pools, which is no tensor's data.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	band := sphere.BandLimit(24)
	warm, last := memoryOver(t, steps, batch, band)
	tensorBytes := uint64(batch * 4 * band.Size() * 4)
	t.Log((last.TotalAlloc-warm.TotalAlloc)/steps, "bytes a step, and", tensorBytes, "in a tensor")
	require.Less(t, (last.TotalAlloc-warm.TotalAlloc)/steps, tensorBytes/4)
}

func TestMemoryStaysFlat(t *testing.T) {
	testkit.TakesSeconds(t)
	warm, last := memoryOver(t, 10000, 1, sphere.BandLimit(2))
	require.Less(t, int64(last.HeapAlloc)-int64(warm.HeapAlloc), int64(100<<10))
}
