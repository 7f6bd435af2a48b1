package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/shallowwater"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
)

func TestSimulatedFlowsAreTheSolversAndCanBeLearnt(t *testing.T) {
	testkit.TakesSeconds(t)
	t.Chdir(t.TempDir())
	succeed(t, "simulate --members 19 --steps 4 --bandlimit 6 --seed 3 -o flows.nc")
	solver := shallowwater.Solver{BandLimit: 6}
	starts, err := solver.Random(3, 19)
	require.NoError(t, err)
	for v, name := range []string{"geopotential", "vorticity", "divergence"} {
		fields, err := dataset.Open("flows.nc", dataset.Options{Variable: name})
		require.NoError(t, err)
		axes := fields.Axes()
		require.Equal(t, []dataset.Role{dataset.Time, dataset.Member}, []dataset.Role{axes[0].Role, axes[1].Role})
		require.Equal(t, dataset.Date{Year: 2000, Month: 1, Day: 1, Hour: 4}, axes[0].Dates[4])
		coeffs, _, err := fields.Analyze(nil, 0, fields.Len(), solver.Band())
		require.NoError(t, errors.Join(err, fields.Close()))
		size := solver.Band().Size()
		require.NoError(t, solver.Simulate(t.Context(), starts, 4, func(member, hour int, state []float64) error {
			testkit.Close(t, state[v*size:][:size], coeffs[(19*hour+member)*size:][:size], 1e-11)
			return nil
		}))
	}

	out, _ := succeed(t, "train flows.nc --var geopotential,vorticity,divergence --task forecast --unroll 1 --epochs 40 --out run --json")
	var report job.Report
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.Equal(t, "persistence", report.Results[1].Model)
	require.Less(t, report.Results[0].Metrics["mse"], 0.02*report.Results[1].Metrics["mse"])
}

func TestSimulateRefusesWhatItCannotDoAndLeavesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"-o a.npy":                             "must end in .nc",
		"-o a.nc --bandlimit 1":                "from 2 to 512",
		"-o a.nc --steps 2000000":              "--steps goes up to",
		"-o a.nc --members 100000000":          "members",
		"-o a.nc --start galewsky --members 2": "one start",
	} {
		status, _, log := invoke(t.Context(), "simulate "+args)
		require.NotZero(t, status, args)
		require.Contains(t, log, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	status, _, _ := invoke(ctx, "simulate -o a.nc")
	require.Equal(t, interrupted, status)
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestEveryFamilyLearnsShallowWater(t *testing.T) {
	testkit.TakesSeconds(t)
	errorsOf := map[string]map[string]float64{}
	for _, r := range compared(t, "--task shallow-water --bandlimit 8 --epochs 1 --width 8 --validation") {
		errorsOf[r.Model] = r.Metrics
	}
	still := errorsOf["persistence"]
	for _, family := range models.All() {
		if about := family.Describe(); !about.OnlyClasses {
			require.Less(t, errorsOf[about.Name]["error_1h"], 0.8*still["error_1h"], about.Name)
			require.Greater(t, errorsOf[about.Name]["error_10h"], errorsOf[about.Name]["error_1h"], about.Name)
		}
	}
	require.Less(t, errorsOf["gated"]["error_10h"], 0.1*still["error_10h"])
}

func TestOptionalModelsRunOnlyWhenAskedFor(t *testing.T) {
	testkit.TakesSeconds(t)
	var names []string
	for _, r := range compared(t, "--task orientation --models all --epochs 1 --bandlimit 4 --width 4 --depth 1") {
		names = append(names, r.Model)
	}
	for _, family := range models.All() {
		require.Contains(t, names, family.Describe().Name)
	}
}
