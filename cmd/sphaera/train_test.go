package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/train/job"
)

// TestMain lets a test start the command as a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("SPHAERA_TEST_AS_COMMAND") != "" {
		main()
	}
	m.Run()
}

func windFile(t *testing.T) string {
	path, err := filepath.Abs("../../dataset/samples/data/zonal_wind.npy")
	require.NoError(t, err)
	return path + " --grid gauss"
}

func TestTrainPredictAndDescribeHeads(t *testing.T) {
	winds := windFile(t)
	inFolder(t)
	const small = " --task forecast --model smha-equivariant --bandlimit 4 --width 4 --depth 1 --heads 2 --epochs 2 --out run"
	out, _ := succeed(t, "train "+winds+small)
	require.Regexp(t, `(?s)^forecast +mse +rmse field\nsmha-equivariant .*\npersistence .*\nmean .*On 20 held-out examples, the last in order`, out)
	succeed(t, "predict run "+strings.Fields(winds)[0]+" -o next.npy")
	succeed(t, "predict run files/south_first_odd_names.nc -o next.nc")
	_, log := succeed(t, "spectrum next.nc")
	require.Contains(t, log, `"t" on a 6 × 12 equiangular-centres grid, longitudes from 20.5°, south first`)
	out, log = succeed(t, "evaluate run "+strings.Fields(winds)[0]+" --steps 2 --out judged")
	require.Regexp(t, `(?s)^field +lead +model +rmse +bias +acc .*\nfield +2 steps +persistence`, out)
	require.Contains(t, log, "used are left out")
	require.FileExists(t, "judged/evaluation.html")
	out, _ = succeed(t, "heads run --out heads")
	require.Regexp(t, `block0.mix +3 +\d\.\d{3} .*°\nblock0.mix +all`, out)
	require.FileExists(t, "heads/index.png")

	for args, want := range map[string]string{
		"train " + winds + small:                                           "run already holds a run: resume or overwrite it with --resume or --overwrite",
		"train " + winds + small + " --resume --seed 2":                    "its seed is 1, not 2",
		"train " + winds + " --task regress --out new":                     "regress needs --target",
		"train " + winds + " --task denoise --heads 3 --width 4 --out new": "multiple of the heads",
		"train files/cdf1.nc --task denoise --out new":                     "needs at least 4 samples",
		"predict files files/cdf1.nc -o new.nc":                            "model.safetensors",
		"predict run files/half.npy -o new.npy":                            "choose a grid with --grid",
		"compare --data files":                                             "has no IDX file of images",
	} {
		status, _, log := invoke(t.Context(), args)
		assert.Equal(t, failed, status, args)
		assert.Contains(t, log, want)
		_, message, _ := strings.Cut(log, "sphaera: ")
		assert.Equal(t, 1, strings.Count(message, "\n"), log)
	}
	require.NoDirExists(t, "new")
}

func TestSignalsAndAFullDiskLoseNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals and a shell")
	}
	args := "train " + windFile(t) + " --task denoise --bandlimit 4 --width 4 --depth 1 --heads 2 --epochs 100 --patience 100 --resume --out "
	self, err := os.Executable()
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	succeed(t, args+"straight")
	start := func(limit string) *exec.Cmd {
		process := exec.CommandContext(t.Context(), "sh", append([]string{"-c", limit + `exec "$0" "$@"`, self}, strings.Fields(args+"stopped --checkpoint-every 1ns")...)...)
		process.Env = append(os.Environ(), "SPHAERA_TEST_AS_COMMAND=1")
		require.NoError(t, process.Start())
		return process
	}
	checkpoint := func() string {
		contents, _ := os.ReadFile("stopped/" + job.CheckpointFile)
		return string(contents)
	}
	for _, signal := range []os.Signal{os.Kill, os.Interrupt, os.Kill, os.Kill} {
		before, process := checkpoint(), start("")
		require.Eventually(t, func() bool { return checkpoint() != before }, time.Minute, time.Millisecond)
		require.NoError(t, process.Process.Signal(signal))
		require.Error(t, process.Wait())
		if signal == os.Interrupt {
			require.Equal(t, interrupted, process.ProcessState.ExitCode())
		}
	}
	// A limit on the size of files fails a write half way, as a full disk does.
	before := checkpoint()
	require.Error(t, start("trap '' XFSZ; ulimit -f 4; ").Wait())
	require.Equal(t, before, checkpoint())

	succeed(t, args+"stopped")
	for _, name := range []string{job.ModelFile, job.CheckpointFile} {
		want, err := os.ReadFile("straight/" + name)
		require.NoError(t, err)
		got, err := os.ReadFile("stopped/" + name)
		require.NoError(t, err)
		require.Equal(t, want, got, name)
	}
	entries, err := os.ReadDir("stopped")
	require.NoError(t, err)
	require.Len(t, entries, 6)
}

func TestCompareOnOwnImagesWritesItsReport(t *testing.T) {
	images, err := filepath.Abs("../../dataset/samples/data/fashion")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS("=my<data>", os.DirFS(images)))
	out, _ := succeed(t, "compare --data =my<data> --models static --epochs 1 --bandlimit 4 --width 4 --depth 1 --seeds 2 --out out")
	require.Regexp(t, `static +0\.\d{3} ± `, out)
	for name, want := range map[string]string{"results.json": `"intervals"`, "results.csv": "\n'=my<data>,classify,static,2,", "report.html": "--data &#39;=my&lt;data&gt;&#39;"} {
		contents, err := os.ReadFile("out/" + name)
		require.NoError(t, err)
		require.Contains(t, string(contents), want)
	}
}

func TestHeadsJudgesEveryClaim(t *testing.T) {
	testkit.TakesSeconds(t)
	t.Chdir(t.TempDir())
	out, _ := succeed(t, "heads --trials 2 --json --out out")
	var report claimsReport
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.Len(t, report.Claims, 4)
	for _, claim := range report.Claims {
		require.FileExists(t, "out/"+claim.Name+".png")
		require.Contains(t, claim.Finding, "±")
	}
}

// Without the time of year, the fitted baselines are ahead of it.
func TestForecastOfRealWindsBeatsPersistenceAndTheMean(t *testing.T) {
	testkit.TakesSeconds(t)
	results := compared(t, windFile(t)+" --task forecast --models smha-equivariant --unroll 1 --epochs 60 --rate 0.01 --validation")
	require.Len(t, results, 5)
	for _, baseline := range results[1:3] {
		require.Less(t, results[0].Metrics["mse"], baseline.Metrics["mse"], baseline.Model)
	}
}

func TestAClosedTerminalOrPipeLosesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals")
	}
	args := "train " + windFile(t) + " --task denoise --bandlimit 4 --width 4 --depth 1 --heads 2 --resume --out run --epochs "
	self, err := os.Executable()
	require.NoError(t, err)
	// Under nohup the command would inherit an ignored hang-up, and rightly train on. A signal that is caught here is not inherited.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)
	for _, signal := range []string{"HUP", "USR1", ""} {
		t.Chdir(t.TempDir())
		process := exec.CommandContext(t.Context(), self, strings.Fields(args+map[bool]string{true: "9", false: "99999"}[signal == ""])...)
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		process.Env, process.Stderr = append(os.Environ(), "SPHAERA_TEST_AS_COMMAND=1"), writer
		require.NoError(t, errors.Join(reader.Close(), process.Start(), writer.Close()))
		if signal == "" {
			require.NoError(t, process.Wait())
			require.FileExists(t, "run/"+job.ReportFile)
			continue
		}
		require.Eventually(t, func() bool { _, err := os.Stat("run/" + job.MetricsFile); return err == nil }, time.Minute, time.Millisecond)
		require.NoError(t, exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprint("kill -", signal, " ", process.Process.Pid)).Run())
		require.Error(t, process.Wait())
		require.Equal(t, interrupted, process.ProcessState.ExitCode(), signal)
	}
}
