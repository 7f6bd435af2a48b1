package gradcheck_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func TestGradientsThatAreZeroPass(t *testing.T) {
	zerosPass[float32](t)
	zerosPass[float64](t)
}

func zerosPass[T sphere.Float](t *testing.T) {
	for name, define := range map[string]func(s *graph.Scope, x *graph.Node) *graph.Node{
		"a memory of one token": func(s *graph.Scope, x *graph.Node) *graph.Node {
			block := attention.DecoderBlock{Attention: attention.MultiHeadAttention{Width: 4, Heads: 2}, Hidden: 4}
			return block.Attend(s, x, attention.Context{Memory: s.Param("memory", graph.Normal(1), 2, 1, 4)})
		},
		"a shift of a softmax": func(s *graph.Scope, x *graph.Node) *graph.Node {
			return x.Add(s.Param("shift", graph.Normal(1), 2, 3, 1)).Softmax()
		},
		"a bias before a batch norm": func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.BatchNorm("norm", s.Linear("line", x.Reshape(6, 4), 3))
		},
		"nothing but zeros": func(_ *graph.Scope, x *graph.Node) *graph.Node { return x.Softmax().Over(2).Sum() },
	} {
		for seed := range uint64(4) {
			report, err := gradcheck.Layer(graph.NewParameters[T](seed), func(s *graph.Scope) *graph.Node {
				return define(s, s.Param("x", graph.Normal(1), 2, 3, 4))
			}, gradcheck.Settings{Seed: seed})
			require.NoError(t, err, "%s in %T", name, T(0))
			require.True(t, report.Passed(), "%s in %T: %v", name, T(0), report)
		}
	}
}

func TestASmallGradientThatIsWrongFails(t *testing.T) {
	for _, c := range []struct{ slope, claimed float64 }{{0, 1e-12}, {1e-8, 0}, {1e-8, 2e-8}} {
		report, err := gradcheck.Op(func(in ...*gorgonia.Node) (*gorgonia.Node, error) {
			small, err := ops.Map(in[1], "Small", func(v float64) float64 { return c.slope * v }, func(float64) float64 { return c.claimed })
			require.NoError(t, err)
			return ops.Add(in[0], small)
		}, gradcheck.Settings{}, graph.NewArray([]float64{1, 2}, 2), graph.NewArray([]float64{3, 4}, 2))
		require.NoError(t, err)
		require.False(t, report.Passed(), c)
		require.Equal(t, "input 1", report.Input)
	}
}
