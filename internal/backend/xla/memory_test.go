//go:build xla

package xla

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

var NewClient = newClient

func (b *Backend) Devices() []int { return b.devices }

// scratchOf returns the working memory that XLA plans for a cost and its gradient.
func scratchOf(t *testing.T, shape []int, build func(x ir.Term) ir.Term) int64 {
	b, err := Open(os.Getenv("SPHAERA_DEVICE"), 1)
	require.NoError(t, err)
	x := ir.Term{Node: value.Input[float32](gorgonia.NewGraph(), "x", nil, shape)}
	cost := build(x).Square().SumTo(nil)
	e, err := backend.Compile(b, backend.Options{}, ir.Gradients(cost, cost.Number(1), x)[0].Node, cost.Node)
	require.NoError(t, err)
	loaded := e.(*executable).loaded
	return loaded.OnDeviceMemoryUsageStats.Temporary + loaded.OnHostMemoryUsageStats.Temporary
}

func TestRecomputationSavesMemory(t *testing.T) {
	rollout := func(recompute bool) int64 {
		return scratchOf(t, []int{256, 256}, func(x ir.Term) ir.Term {
			for block := range 8 {
				eachNew := ir.Mark(x.Graph())
				for range 6 {
					x = x.Plain().Times(x.T()).Tanh()
				}
				if recompute {
					eachNew(func(op *ir.Op) { op.Block = block + 1 })
				}
			}
			return x
		})
	}
	require.Less(t, rollout(true), rollout(false)/2)
}

func TestAttentionHasNoTableOfAllPairs(t *testing.T) {
	const tokens = 4096
	scratch := scratchOf(t, []int{1, tokens, 24}, func(x ir.Term) ir.Term {
		return ir.New(ir.Attention{Heads: 1, Packed: true}, []int{1, tokens, 8}, x)
	})
	require.Less(t, scratch, int64(4*tokens*tokens/2))
}
