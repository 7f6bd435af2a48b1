package graph_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/testkit"
)

func TestBFloat16RoundsOnlyTheProductsOfTraining(t *testing.T) {
	require.False(t, graph.NewParameters[float64](1).TrainInBFloat16())
	for name, layer := range map[string]graph.Layer{
		"Linear": func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("l", x, 20) },
		"MatMul": func(s *graph.Scope, x *graph.Node) *graph.Node {
			return x.MatMul(s.Param("w", graph.Normal(0.2), 20, 20))
		},
		"ChannelMix": func(s *graph.Scope, x *graph.Node) *graph.Node { return s.ChannelMix("m", x, 7) },
		"ChannelMLP": func(s *graph.Scope, x *graph.Node) *graph.Node { return s.ChannelMLP("m", x, 9, 7) },
		"attention":  attention.MultiHeadAttention{Width: 20, Heads: 4, Causal: true}.Apply,
	} {
		testkit.EachLevel(t, func(t *testing.T) {
			plain, rounded := graph.NewModel[float32](1, layer), graph.NewModel[float32](1, layer)
			acts := rounded.Parameters().TrainInBFloat16()
			require.Equal(t, kernel.Active[float32]().HasBFloat16(), acts)
			want, got := gradientsOf(t, plain, 3, 7, 20), gradientsOf(t, rounded, 3, 7, 20)
			testkit.Close(t, want, got, 0.02, name)
			require.Equal(t, acts, !slices.Equal(want, got), name)

			x := graph.NewArray(testkit.Normal[float32](1, 140), 1, 7, 20)
			exact, err := plain.Predict(x)
			require.NoError(t, err)
			predicted, err := rounded.Predict(x)
			require.NoError(t, err)
			require.Equal(t, exact, predicted, name)
		}, func(*testing.T) {})
	}
}
