package models

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/task"
)

func TestANoisyFamilyRepeatsOnlyForTheSameInputs(t *testing.T) {
	model, err := newGradientModel[float64](Design{}, task.Layout{}.Unrolled(func(s *graph.Scope, x *graph.Node) *graph.Node {
		return s.Noise("noise", x.Shape()...)
	}), "")
	require.NoError(t, err)
	predict := func(inputs ...float64) []float64 {
		outputs, err := model.Predict(task.Batch{Inputs: graph.NewArray(inputs, 1, len(inputs))})
		require.NoError(t, err)
		return outputs.Data
	}
	first := predict(1, 2)
	require.NotEqual(t, first, predict(first...))
	require.Equal(t, first, predict(1, 2))
}

// A family that Predict could not see through would still be right, but would run all its samples at once.
func TestEveryNetworkPredictsInBatches(t *testing.T) {
	const samples, batchSize = 9, 4
	band, fields := sphere.BandLimit(8), []task.Variable{{Name: "a", Channels: 1}}
	for _, family := range All() {
		network, isNetwork := family.(Network)
		for _, gives := range []task.Answer{task.Fields, task.Numbers} {
			d := Design{Options: Options{Width: 4, Depth: 1, Heads: 2, Dtype: "float32", Vectors: network.TakesVectors}}
			d.Layout = task.Layout{Band: band, Grid: band.Grid(), Inputs: fields, Outputs: fields, Traits: task.Traits{Gives: gives}}
			if network.OnGrid {
				d.Points = "as stored"
			}
			if !isNetwork || !network.Suits(d.Layout) {
				continue
			}
			largest := 0
			model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
				largest = max(largest, x.Dim(0))
				return network.inDataSpace(s, x, d)
			})
			require.NoError(t, model.SetBatchSize(batchSize))
			shape := d.InputShape(samples)
			_, err := model.Predict(graph.NewArray(make([]float32, tensor.Shape(shape).TotalSize()), shape...))
			require.NoError(t, err, network.Name)
			require.Equal(t, batchSize, largest, "%s, giving %s", network.Name, gives)
		}
	}
}

// There are only a few held-out samples here, but denoise draws each many times.
func TestMemoryCoversScoringByTwoModels(t *testing.T) {
	winds, err := samples.ZonalWind()
	require.NoError(t, err)
	const count = 20
	few := graph.NewArray(winds.Data[:count*len(winds.Data)/winds.Len()], append([]int{count}, winds.Shape[1:]...)...)
	for _, posed := range []task.Task{task.Denoise{}, task.Forecast{}} {
		examples, err := task.Open(posed, task.Source{Samples: few, BandLimit: 16})
		require.NoError(t, err)
		require.NoError(t, examples.Read(t.Context(), nil))
		model, err := smhaRotational.New(Design{
			Options: Options{Width: 8, Depth: 1, Heads: 2, Dtype: "float32"},
			Layout:  examples.Layout(), Statistics: examples.Statistics(),
		})
		require.NoError(t, err)
		largest := 0
		_, err = examples.Test(func(b task.Batch) (graph.Array[float64], error) {
			largest = max(largest, b.Inputs.Len())
			return graph.NewArray(make([]float64, b.Inputs.Len()*16*16*2), b.Inputs.Len(), 1, 16, 16, 2), nil
		}, task.Scoring{})
		require.NoError(t, err)
		require.Equal(t, largest, problem.LargestBatch(examples, task.Scoring{}), "%T", posed)

		sized := model.(*gradientModel[float32])
		one, err := sized.predictionStep(largest)
		require.NoError(t, err)
		estimate, err := sized.Memory(examples, 1)
		require.NoError(t, err)
		require.GreaterOrEqual(t, estimate, 2*one, "%T", posed)
		require.NoError(t, examples.Close())
	}
}
