package graph_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/testkit"
)

// leapfrog reads each part of its state after the other's new value is known, and gives an old one out.
func leapfrog(s *graph.Scope, in graph.Named) graph.Named {
	next := s.Linear("step", in.Get("now"), 3).Tanh().Add(in.Get("before")).Add(in.Get("push"))
	return graph.Named{"now": next, "before": in.Get("now"), "oldest": in.Get("before"), "size": next.Square()}
}

func TestARolloutIsPredictFedBack(t *testing.T) {
	const samples = 7
	random := func(seed, count int) graph.Array[float64] {
		return graph.NewArray(testkit.Normal[float64](uint64(seed), 3*count), count, 3)
	}
	for _, batch := range []int{1, 4, 32} {
		model := graph.NewNamedModel[float64](1, leapfrog)
		require.NoError(t, model.SetBatchSize(batch))
		rollout := model.Rollout()
		for round := range 2 {
			state := graph.Arrays[float64]{"now": random(round, samples), "before": random(5, 1)}
			require.NoError(t, rollout.Start(state))
			require.Equal(t, random(round, samples), state["now"])
			for step := range 5 {
				push := random(10+step, samples)
				want := must(model.PredictNamed(graph.Arrays[float64]{"now": state["now"], "before": state["before"], "push": push}))
				got := must(rollout.Step(graph.Arrays[float64]{"push": push}))
				require.Equal(t, graph.Arrays[float64]{"oldest": want["oldest"], "size": want["size"]}, got)
				state = graph.Arrays[float64]{"now": want["now"], "before": want["before"]}
				if step%2 == 0 {
					require.Equal(t, state, must(rollout.State()))
				}
			}
		}
	}
}

func TestARolloutNamesWhatIsWrong(t *testing.T) {
	row := graph.NewArray(make([]float64, 6), 2, 3)
	rollout := graph.NewNamedModel[float64](1, leapfrog).Rollout()
	_, err := rollout.Step(nil)
	require.ErrorContains(t, err, "needs a Start")
	require.NoError(t, rollout.Start(graph.Arrays[float64]{"now": row, "push": row}))
	_, err = rollout.Step(graph.Arrays[float64]{"before": row})
	require.ErrorContains(t, err, `there is no "push"`)
	_, err = rollout.Step(graph.Arrays[float64]{"now": row})
	require.ErrorContains(t, err, "a part of the state")
}
