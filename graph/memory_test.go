package graph_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
)

func TestMemoryIsKnownWithoutTakingIt(t *testing.T) {
	wide := func(width int) *graph.Model[float32] {
		return graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
			return s.Linear("out", s.Linear("middle", s.Linear("in", x, width).GELU(), width).GELU(), 1)
		})
	}
	loss, inputs, targets := graph.Loss(graph.MeanSquare).Named(), graph.Shapes{"input": {100, 8}}, graph.Shapes{"target": {100, 1}}
	allocated := func(work func()) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	step, parameters, err := wide(4000).Memory(graph.Training, loss, inputs, targets)
	require.NoError(t, err)
	require.EqualValues(t, 4*(9*4000+4001*4000+4001), parameters)
	require.InEpsilon(t, allocated(func() { _, err = wide(4000).CompileNamedLoss(graph.Training, loss, inputs, targets) }), float64(step), 0.2)
	require.NoError(t, err)
	require.Less(t, allocated(func() { step, _, err = wide(40000).Memory(graph.Training, loss, inputs, targets) }), 1e7)
	require.NoError(t, err)
	require.Greater(t, step, int64(12e9))
}
