package score

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/calendar"
)

func TestACycleHasTheSameWeightsInAGraph(t *testing.T) {
	const count, hoursApart = 200, 47
	waves := []wave{{0, 0}, {1, 0}, {2, 1}, {0, 2}, {21, 7}, {22, 8}}
	for _, y := range []cycle{
		{Waves: waves, FirstTime: 0.25}, {Waves: waves, Monthly: true}, {Waves: waves, GapStart: 0.9, GapLength: 0.3},
	} {
		var times, want []float64
		for i := range count {
			d := calendar.NoLeap.After(newYear(2000), float64(i*hoursApart*3600))
			times = append(times, float64(d.Month-1), cycle{}.timeOfYear(calendar.NoLeap, d), timeOfDay(d))
			want = append(want, y.at(calendar.NoLeap, d)...)
		}
		c := &Climatology{cycle: y, terms: make([][]float64, 1+len(waves))}
		got, err := graph.NewModel[float64](0, func(_ *graph.Scope, x *graph.Node) *graph.Node {
			parts := x.Split(1, 1, 1, 1)
			return c.CycleWeights(parts[0], parts[1], parts[2])
		}).Predict(graph.NewArray(times, count, 3))
		require.NoError(t, err)
		require.InDeltaSlice(t, want, got.Data, 1e-12)
	}
}
