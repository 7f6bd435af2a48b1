package main

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/train/experiment"
)

func invoke(ctx context.Context, args string) (status int, out, log string) {
	var outText, logText strings.Builder
	// The names of some baselines have a space, for which this stands.
	words := strings.Fields(args)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "␣", " ")
	}
	status = run(ctx, words, console{out: &outText, log: &logText})
	return status, outText.String(), logText.String()
}

func compared(t *testing.T, flags string) []experiment.Result {
	t.Helper()
	out, _ := succeed(t, "compare --json "+flags)
	var report struct{ Results []experiment.Result }
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	return report.Results
}

func TestEveryModelOfATaskTakesTheSameSteps(t *testing.T) {
	testkit.TakesSeconds(t)
	results, steps := compared(t, "--epochs 1 --bandlimit 6 --width 4 --depth 2"), map[string]int{}
	require.Len(t, results, 31)
	for _, r := range results {
		if steps[r.Task] == 0 {
			steps[r.Task] = r.Steps
		}
		if r.Parameters > 0 {
			require.Equal(t, steps[r.Task], r.Steps, r.Model)
		}
	}
}

func TestDefaultComparisonMeetsItsTargets(t *testing.T) {
	if testing.Short() || kernel.ActiveLevel().Name == "plain" {
		t.Skip("takes up to a minute or two on vector kernels, and far longer without")
	}
	metrics := map[string]map[string]float64{}
	// A model's result does not depend on the others, so those without a target are left out.
	for _, flags := range []string{
		"--task classify --models smha,smha-equivariant,mha,quaternion-transport",
		"--task denoise --models smha-equivariant,static␣filter,wiener,noisy␣input,mean",
		"--task orientation --models smha,mha,quaternion-transport",
	} {
		for _, r := range compared(t, flags+" --validation") {
			metrics[r.Task+" "+r.Model] = r.Metrics
		}
	}
	for _, model := range []string{"smha", "smha-equivariant", "mha"} {
		require.GreaterOrEqual(t, metrics["classify "+model]["accuracy"], 0.72, model)
	}
	equivariant := metrics["classify smha-equivariant"]
	require.LessOrEqual(t, equivariant["accuracy"]-equivariant["accuracy_rotated"], 0.02)
	require.GreaterOrEqual(t, metrics["classify quaternion-transport"]["accuracy"], 0.45)
	require.Positive(t, metrics["denoise smha-equivariant"]["mse"])
	require.LessOrEqual(t, metrics["denoise smha-equivariant"]["mse"], 0.75*metrics["denoise static filter"]["mse"])
	for _, baseline := range []string{"wiener", "noisy input", "mean"} {
		require.Less(t, metrics["denoise smha-equivariant"]["mse"], metrics["denoise "+baseline]["mse"], baseline)
	}
	for model, least := range map[string]float64{"quaternion-transport": 0.97, "mha": 0.93, "smha": 0.93} {
		require.GreaterOrEqual(t, metrics["orientation "+model]["accuracy"], least, model)
	}
}

func TestTableGoesToOutputAndProgressToTheLog(t *testing.T) {
	status, out, log := invoke(t.Context(), "compare --task denoise --models static,wiener --epochs 2 --validation")
	require.Zero(t, status, log)
	require.Regexp(t, `^denoise +mse +rmse field +parameters +steps +seconds +equivariance error\nstatic +\d\.\d{3} +\d\.\d{3} +\d+ +6 +[\d.]+ +\d\.\de-\d+\nwiener .*\n  wiener is told`, out)
	require.Contains(t, log, "denoise static: step 6 of 6")
	require.NotContains(t, log, "\r")
}

func TestFailuresTakeOneLine(t *testing.T) {
	for args, want := range map[string]string{
		"":                     `expected one of "train"`,
		"compar":               `did you mean "compare"`,
		"compare --task sort":  `must be one of "denoise","forecast"`,
		"compare --models mah": `no model "mah" here: classify has smha`,
		"compare --task classify --models wiener":    `no model "wiener"`,
		"compare --epochs=-1":                        "--epochs must be positive, got -1 (see sphaera compare --help)",
		"train a --task denoise --out b --rate 0":    "--rate must be positive",
		"compare --task denoise --vectors":           "are for the tasks classify and orientation",
		"compare --task forecast":                    "no embedded data for forecast",
		"compare --var u":                            "need a FILE",
		"compare a.nc":                               "needs --task",
		"train a --task denoise --history 2 --out b": "only forecast can take several steps",
		"compare --seed x":                           "--seed",
	} {
		status, out, log := invoke(t.Context(), args)
		require.NotZero(t, status, args)
		require.Empty(t, out)
		require.Contains(t, log, want)
		require.Equal(t, 1, strings.Count(log, "\n"), log)
	}
	t.Setenv("SPHAERA_KERNELS", "sse")
	_, _, log := invoke(t.Context(), "gradcheck")
	require.Contains(t, log, `SPHAERA_KERNELS is "sse"`)
}

func TestHelpAndInterrupt(t *testing.T) {
	status, out, _ := invoke(t.Context(), "compare --help")
	require.Zero(t, status)
	require.Contains(t, out, "--models")
	require.Contains(t, out, "smha-equivariant")
	for command := range reflect.TypeFor[commands]().Fields() {
		_, out, _ := invoke(t.Context(), strings.ToLower(command.Name)+" --help")
		require.NotRegexp(t, `\{\w+\}`, out, "a list was not filled in")
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	status, _, log := invoke(ctx, "compare --task denoise")
	require.Equal(t, interrupted, status)
	require.Equal(t, "sphaera: interrupted\n", log)
}

// The packages' own tests run the same cases at every kernel level.
func TestGradcheckRunsEveryCase(t *testing.T) {
	testkit.TakesSeconds(t)
	status, out, log := invoke(t.Context(), "gradcheck --json")
	require.Zero(t, status, "%s%s", out, log)
	var report struct{ Results []verdict }
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	orders := map[int]int{}
	for _, v := range report.Results {
		orders[v.Order]++
	}
	require.Equal(t, 2*len(gradcases.All()), orders[1])
	require.Greater(t, orders[2], len(gradcases.All())/2)
}

func TestGradcheckFailsOnAWrongGradient(t *testing.T) {
	// Sum's value, with the gradient of half of it.
	wrong := gradcases.Case{Name: "ops.Wrong", Define: func(s *graph.Scope) *graph.Node {
		x := s.Param("a", graph.Normal(1), 1)
		if x.Raw().Dtype().Size() == 4 {
			return x.Sum()
		}
		return s.Must(ops.Apply(ops.Definition[float64]{
			Name:      "Wrong",
			Forward:   func(dst []float64, in [][]float64) error { dst[0] = in[0][0]; return nil },
			Gradients: []ops.GradientFunc[float64]{func(dst []float64, p ops.Pass[float64]) { dst[0] = p.Upstream[0] / 2 }},
		}, x.Raw()))
	}}
	var out strings.Builder
	err := gradcheckCommand{}.check(t.Context(), console{out: &out}, []gradcases.Case{wrong})
	require.ErrorContains(t, err, "failed for ops.Wrong in float64,")
	require.Regexp(t, `ops.Wrong +float64 +FAILED .* a\[0\]: 0.5 against 1`, out.String())
}
