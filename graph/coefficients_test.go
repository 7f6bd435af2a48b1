package graph_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func TestPointwiseLayersRefuseCoefficients(t *testing.T) {
	type scope = *graph.Scope
	type node = *graph.Node
	band := sphere.BandLimit(4)
	coeffs := graph.NewArray(must(sphere.RandomCoefficients[float64](1, 4, band, []float64{1, 1, 1, 1})), 2, 2, 4, 4, 2)
	predict := func(layer graph.Layer) error {
		_, err := graph.NewModel[float64](1, layer).Predict(coeffs)
		return err
	}

	layers := map[string]graph.Layer{
		"ChannelMix":   func(s scope, x node) node { return s.ChannelMix("a", x, 3) },
		"ChannelMLP":   func(s scope, x node) node { return s.ChannelMLP("a", x, 3, 3) },
		"BatchNorm":    func(s scope, x node) node { return s.BatchNorm("a", x) },
		"GroupNorm":    func(s scope, x node) node { return s.GroupNorm("a", x, 1, sphere.Grid{}) },
		"InstanceNorm": func(s scope, x node) node { return s.InstanceNorm("a", x, sphere.Grid{}) },
		"Linear":       func(s scope, x node) node { return s.Linear("a", x, 2) },
		"LayerNorm":    func(s scope, x node) node { return s.LayerNorm("a", x) },
		"RMSNorm":      func(s scope, x node) node { return s.RMSNorm("a", x) },
	}
	for name, layer := range layers {
		require.ErrorContains(t, predict(layer), name+" on the coefficients (2, 2, 4, 4, 2)")
	}
	layers["LeakyReLU"] = func(_ scope, x node) node { return x.LeakyReLU(0.1) }
	for name, activation := range map[string]func(node) node{
		"GELU": node.GELU, "ReLU": node.ReLU, "SiLU": node.SiLU, "Tanh": node.Tanh, "Sigmoid": node.Sigmoid, "Softplus": node.Softplus,
	} {
		layers[name] = func(_ scope, x node) node { return activation(x) }
	}
	for name, layer := range layers {
		filtered := func(s scope, x node) node { return layer(s, x.Add(s.DegreeMix("mix", x, 2)).Slice(1, 0, 1)) }
		require.ErrorContains(t, predict(filtered), name+" on the coefficients")
		analysed := func(s scope, x node) node { return layer(s, x.InverseSHT(band.Grid()).SHT(band.Grid(), band)) }
		require.ErrorContains(t, predict(analysed), name+" on the coefficients")
	}
	require.NoError(t, predict(func(s scope, x node) node { return s.Must(ops.GELU(s.DegreeMix("mix", x, 2).Raw())) }))

	remedy := graph.NewModel[float64](1, func(s scope, x node) node {
		return s.ChannelMix("a", x.InverseSHT(band.Grid()), 3).SHT(band.Grid(), band)
	})
	require.Less(t, must(graph.EquivarianceError(remedy.Predict, coeffs, graph.Symmetry{})), 1e-12)
}
