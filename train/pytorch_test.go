package train_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// tools/peers/plain_layers.py has the same layers in PyTorch.
func TestLayersLoadPyTorchsWeightsAndMatchIt(t *testing.T) {
	type (
		scope = *graph.Scope
		node  = *graph.Node
	)
	grouped := func(interleaved bool) graph.Layer {
		a := attention.MultiHeadAttention{Width: 10, Heads: 4, KeyHeads: 2, HeadWidth: 6, Causal: true}
		a.Rotary = attention.Rotary{Base: 100, Interleaved: interleaved}
		return func(s scope, x node) node { return a.Apply(s.WithoutBias(), x) }
	}
	sparse := ops.Window{Size: [2]int{3, 2}, Stride: [2]int{2, 1}, Padding: [2]int{2, 0}, Dilation: [2]int{1, 3}}
	layers := map[string]graph.Layer{
		"conv": graph.Conv2D{Window: ops.Window{Size: [2]int{3, 3}, Padding: [2]int{1, 1}}, OutChannels: 3}.Apply,
		"grouped_conv": func(s scope, x node) node {
			return graph.Conv2D{Window: sparse, OutChannels: 6, Groups: 2}.Apply(s.WithoutBias(), x)
		},
		"average_pool": func(_ scope, x node) node {
			return x.AveragePool2D(ops.Window{Size: [2]int{3, 2}, Padding: [2]int{1, 1}})
		},
		"max_pool": func(_ scope, x node) node {
			return x.MaxPool2D(ops.Window{Size: [2]int{3, 3}, Stride: [2]int{2, 1}, Padding: [2]int{1, 1}, Dilation: [2]int{1, 2}})
		},
		"linear":        func(s scope, x node) node { return s.WithoutBias().Linear("", x, 3) },
		"layer_norm":    func(s scope, x node) node { return s.WithoutBias().WithEpsilon(0.1).LayerNorm("", x) },
		"rms_norm":      func(s scope, x node) node { return s.WithEpsilon(0.1).RMSNorm("", x) },
		"group_norm":    func(s scope, x node) node { return s.WithEpsilon(0.1).GroupNorm("", x, 2, sphere.Grid{}) },
		"instance_norm": func(s scope, x node) node { return s.WithEpsilon(0.1).InstanceNorm("", x, sphere.Grid{}) },
		"batch_norm":    func(s scope, x node) node { return s.WithEpsilon(0.1).BatchNorm("", x) },
		"attention": func(s scope, x node) node {
			return attention.MultiHeadAttention{Width: 10, Heads: 2}.Apply(s.WithoutBias(), x)
		},
		"grouped_attention": grouped(false), "interleaved_attention": grouped(true),
	}
	all, err := train.ReadArchive("../testdata/torch_layers.safetensors")
	require.NoError(t, err)
	for name, layer := range layers {
		t.Run(name, func(t *testing.T) {
			own, parameters := all.Within(name+"."), graph.NewParameters[float64](1)
			if weights := own.Within("weights."); len(weights.Tensors) > 0 {
				require.NoError(t, train.Assign(parameters, "layer.", weights))
			}
			// The gradient of the upstream factors is the layer's result.
			want := own.Within("gradient.").Tensors
			want["upstream"] = own.Tensors["y"]
			step, err := graph.Compile(parameters, graph.Training, func(s scope) node {
				given := func(name string) node {
					values := own.Tensors[name]
					return s.Param(name, func(_ *rand.Rand, i int) float64 { return values.Data[i] }, values.Shape...)
				}
				return layer(s.In("layer"), given("x")).Mul(given("upstream")).Sum()
			})
			require.NoError(t, err)
			_, err = step.Run()
			require.NoError(t, err)
			require.Len(t, step.Gradients(), len(want))
			for _, g := range step.Gradients() {
				testkit.Close(t, want[strings.TrimPrefix(g.Parameter.Name, "layer.")].Data, g.Data, 1e-12, g.Parameter.Name)
			}
		})
	}
}
