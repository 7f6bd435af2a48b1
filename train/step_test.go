package train_test

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// The models are those of tools/peers/steps.py.

func sphericalModel(channels, depth int) graph.Layer {
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		band := sphere.BandLimit(x.Dim(2))
		layer := attention.SphericalMultiHeadAttention{InChannels: channels, OutChannels: channels, Heads: 4, Form: attention.Equivariant}
		x = s.DegreeMix("lift", x, channels)
		for i := range depth {
			block := s.In(fmt.Sprint("block", i))
			x = x.Add(layer.Apply(block.In("attention"), x))
			x = x.Add(block.ChannelMLP("mlp", x.InverseSHT(band.Grid()), 2*channels, channels).SHT(band.Grid(), band))
		}
		return s.DegreeMix("project", x, 1)
	}
}

func transformerModel(s *graph.Scope, x *graph.Node) *graph.Node {
	block := attention.TransformerBlock{Attention: attention.MultiHeadAttention{Width: 256, Heads: 4}, Hidden: 1024}
	for i := range 4 {
		x = block.Apply(s.In(fmt.Sprint("block", i)), x)
	}
	return x
}

// sfnoModel is torch-harmonics' network with instance norms. Its first block goes down to a grid a third as fine, and its last comes back.
func sfnoModel(outer sphere.Grid, width int) graph.Layer {
	const depth, scale = 4, 3
	inner := sphere.Gauss((outer.NLat()-1)/scale+1, outer.NLon()/scale)
	band := sphere.BandLimit(min(inner.NLat(), inner.NLon()/2))
	pointwise := func(s *graph.Scope, x *graph.Node, out int) *graph.Node {
		return s.Must(ops.ChannelMix(x.Raw(), s.Param("weight", graph.Normal(1/math.Sqrt(float64(x.Dim(1)))), out, x.Dim(1)).Raw(), nil))
	}
	return func(s *graph.Scope, x *graph.Node) *graph.Node {
		hidden, from := pointwise(s.In("encoder"), x, width), outer
		for i := range depth {
			block, to := s.In(fmt.Sprint("block", i)), inner
			if i == depth-1 {
				to = outer
			}
			coeffs := hidden.SHT(from, band)
			if from != to {
				hidden = coeffs.InverseSHT(to)
			}
			filtered := block.InstanceNorm("norm", block.ComplexDegreeMix("mix", coeffs, width).InverseSHT(to), sphere.Grid{})
			hidden, from = hidden.Add(block.ChannelMLP("mlp", filtered, 2*width, width)), to
		}
		return x.Add(pointwise(s.In("decoder"), hidden, x.Dim(1)))
	}
}

// wholeSteps times the steps of one call of Fit, after two to warm up.
func wholeSteps(b *testing.B, name string, layer graph.Layer, shape ...int) {
	b.Run(name, func(b *testing.B) {
		require.NoError(b, graph.UseDevice(cmp.Or(os.Getenv("SPHAERA_DEVICE"), "cpu"), 1))
		defer func() { require.NoError(b, graph.UseDevice("cpu", 1)) }()
		model, start := graph.NewModel[float32](1, layer), time.Now()
		var toFirstStep time.Duration
		defer func() { b.ReportMetric(toFirstStep.Seconds(), "s-to-first-step") }()
		if strings.Contains(name, "bfloat16") && !model.Parameters().TrainInBFloat16() {
			b.Skip("this processor has no bfloat16 products")
		}
		const warmUp = 2
		size := tensor.Shape(shape).TotalSize()
		x, target := testkit.Normal[float32](1, size), testkit.Normal[float32](2, size)
		for i := range x {
			x[i] *= 0.2
		}
		goOn := func(p train.Progress) error {
			toFirstStep = cmp.Or(toFirstStep, time.Since(start))
			if p.Step >= warmUp-1 && !b.Loop() {
				return train.ErrStop
			}
			return nil
		}
		require.NoError(b, train.Fit(b.Context(), model, train.InMemory(graph.NewArray(x, shape...), graph.NewArray(target, shape...)), train.Settings{
			Loss: graph.MeanSquare, Optimizer: train.AdamW{WeightDecay: 0.01}, Epochs: 1e6, BatchSize: shape[0], Hooks: []train.Hook{goOn},
		}))
	})
}

func BenchmarkStep(b *testing.B) {
	wholeSteps(b, "spherical/B=32/C=32/L=16", sphericalModel(32, 3), 32, 1, 16, 16, 2)
	wholeSteps(b, "spherical/B=4/C=64/L=128", sphericalModel(64, 4), 4, 1, 128, 128, 2)
	wholeSteps(b, "transformer/B=8/T=256/D=256", transformerModel, 8, 256, 256)
	wholeSteps(b, "transformer-bfloat16/B=8/T=256/D=256", transformerModel, 8, 256, 256)
	wholeSteps(b, "sfno/B=4/C=32/128x256", sfnoModel(sphere.Gauss(128, 256), 32), 4, 3, 128, 256)
}

// BenchmarkLargeStep needs several gigabytes.
func BenchmarkLargeStep(b *testing.B) {
	wholeSteps(b, "sfno/B=1/C=64/721x1440", sfnoModel(sphere.EquiangularPoles(721, 1440), 64), 1, 20, 721, 1440)
	wholeSteps(b, "sfno/B=1/C=256/361x720", sfnoModel(sphere.EquiangularPoles(361, 720), 256), 1, 20, 361, 720)
}

func BenchmarkPredict(b *testing.B) {
	b.Run("spherical/n=63/C=64/L=64", func(b *testing.B) {
		model, x := graph.NewModel[float32](1, sphericalModel(64, 4)), graph.NewArray(testkit.Normal[float32](1, 63*2*64*64), 63, 1, 64, 64, 2)
		for b.Loop() {
			_, err := model.Predict(x)
			require.NoError(b, err)
		}
	})
}
