//go:build xla

package models

import (
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/task"
)

// SPHAERA_DEVICE names the plugin, and SPHAERA_DEVICES how many devices it has, as make test-xla sets them.
func TestEveryNetworkTrainsAlikeOnADevice(t *testing.T) {
	const batchSize, steps = 4, 20
	defer func() { require.NoError(t, graph.UseDevice("cpu", 1)) }()
	counts := []int{1}
	if all, _ := strconv.Atoi(os.Getenv("SPHAERA_DEVICES")); all > 1 {
		counts = append(counts, all)
	}
	band, fields := sphere.BandLimit(8), []task.Variable{{Name: "a", Channels: 1}}
	for _, family := range All() {
		network, isNetwork := family.(Network)
		if !isNetwork {
			continue
		}
		t.Run(network.Name, func(t *testing.T) {
			d := Design{Options: Options{Width: 4, Depth: 1, Heads: 2, Dtype: "float32"}}
			d.Layout = task.Layout{Band: band, Grid: band.Grid(), Inputs: fields, Outputs: fields, Traits: task.Traits{Gives: task.Fields}}
			if network.OnGrid {
				d.Points = "as stored"
			}
			shape := d.InputShape(2 * batchSize)
			random := func(seed uint64) graph.Array[float32] {
				return graph.NewArray(testkit.Normal[float32](seed, tensor.Shape(shape).TotalSize()), shape...)
			}
			trained := func(device string, count int, rate float64) (weights []float64) {
				require.NoError(t, graph.UseDevice(device, count))
				model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node { return network.inDataSpace(s, x, d) })
				require.NoError(t, train.Fit(t.Context(), model, train.InMemory(random(1), random(2)), train.Settings{
					Loss: graph.MeanSquare, Optimizer: train.AdamW{}, Rate: train.Constant(rate), BatchSize: batchSize, Epochs: steps / 2, ClipNorm: 1,
				}))
				for _, p := range model.Parameters().All() {
					weights = append(weights, testkit.Convert[float64](p.Data)...)
				}
				return weights
			}
			want := trained("cpu", 1, 0.01)
			require.Greater(t, floats.Distance(want, trained("cpu", 1, 0), math.Inf(1)), 0.05, "training must move the weights")
			for _, count := range counts {
				difference := floats.Distance(want, trained(os.Getenv("SPHAERA_DEVICE"), count, 0.01), math.Inf(1))
				t.Logf("%d devices: %.1e", count, difference)
				require.Less(t, difference, 1e-3, "%d devices", count)
			}
		})
	}
}
