package experiment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheTableClaimsASettingOnlyForModelsThatHaveIt(t *testing.T) {
	metrics := map[string]float64{"accuracy": 0.5}
	network := Result{Task: "t", Model: "network", Steps: 9, Metrics: metrics, Tuning: Tuning{0.01, 32, "muon"}}
	stack := Result{Task: "t", Model: "stack", Steps: 9, Metrics: metrics, Tuning: Tuning{Rate: 0.01, BatchSize: 32}}
	baseline := Result{Task: "t", Model: "majority", Metrics: metrics}
	written := func(results ...Result) string {
		var table strings.Builder
		require.NoError(t, WriteTable(&table, results))
		return table.String()
	}

	require.Contains(t, written(network, baseline), "All models have rate 0.01, batch 32, optimiser muon.")
	require.Contains(t, written(stack, baseline), "All models have rate 0.01, batch 32.")

	mixed := written(network, stack, baseline)
	require.Contains(t, mixed, "All models have rate 0.01, batch 32.")
	require.Regexp(t, `(?m)^network .* muon *$`, mixed)
	require.Equal(t, 1, strings.Count(mixed, "muon"))
}
