package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// refuse returns the message of a command that must fail.
func refuse(t *testing.T, args string) string {
	t.Helper()
	status, _, log := invoke(t.Context(), args)
	require.Equal(t, failed, status, "%s: %s", args, log)
	return log
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func saveAs(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

const tinyModel = " --bandlimit 4 --width 4 --depth 1 --epochs 1"

func TestNoCommandReplacesAFileUnasked(t *testing.T) {
	winds := windFile(t)
	inFolder(t)
	succeed(t, "analyze files/cdf1.nc -o a.npy")
	succeed(t, "train "+winds+tinyModel+" --task forecast --model smha-equivariant --out run")
	for args, path := range map[string]string{
		"analyze files/cdf1.nc -o b.npy":                                        "b.npy",
		"synthesize a.npy -o a.nc":                                              "a.nc",
		"spectrum files/cdf1.nc -o a.csv":                                       "a.csv",
		"spectrum files/cdf1.nc --plot a.svg":                                   "a.svg",
		"regrid files/cdf1.nc --nlat 4 -o b.nc":                                 "b.nc",
		"plot files/cdf1.nc -o a.png":                                           "a.png",
		"simulate --bandlimit 4 --steps 1 -o c.nc":                              "c.nc",
		"predict run " + winds + " -o d.nc":                                     "d.nc",
		"evaluate run " + winds + " --out judged":                               "judged/evaluation.csv",
		"heads run --out heads":                                                 "heads/index.png",
		"train " + winds + tinyModel + " --task forecast --out second":          "second/report.html",
		"train " + winds + tinyModel + " --task denoise --resume --out run2":    "run2/report.html",
		"compare " + winds + tinyModel + " --task denoise --models mha --out c": "c/results.csv",
	} {
		saveAs(t, path, "my own notes")
		assert.Contains(t, refuse(t, args), "--overwrite", args)
		assert.Equal(t, "my own notes", textOf(t, path), args)
		succeed(t, strings.Replace(args, " --resume", "", 1)+" --overwrite")
		assert.NotEqual(t, "my own notes", textOf(t, path), args)
	}
	saveAs(t, "empty.npy", "")
	succeed(t, "analyze files/cdf1.nc -o empty.npy")
}

func TestAnInputIsNeverReplaced(t *testing.T) {
	winds := windFile(t)
	t.Chdir(t.TempDir())
	labels := strings.Repeat("a\nb\n", 66)
	for command, path := range map[string]string{"compare": "d/results.csv", "train": "d/metrics.csv"} {
		saveAs(t, path, labels)
		args := command + " " + winds + tinyModel + " --task classify --out d --overwrite --labels " + path
		require.Contains(t, refuse(t, args), "is the input")
		require.Equal(t, labels, textOf(t, path))
	}
}

func TestAComparisonKeepsItsModelsAndItsTablesTrue(t *testing.T) {
	args := "compare " + windFile(t) + " --task forecast --bandlimit 4 --width 4 --depth 1 --out d --epochs "
	t.Chdir(t.TempDir())
	const modelFile = "d/runs/forecast_static_1/model.safetensors"
	succeed(t, args+"3 --models static")
	model, table := textOf(t, modelFile), textOf(t, "d/results.csv")

	require.Contains(t, refuse(t, args+"1 --models smha,static"), "its number of epochs is 3, not 1")
	require.NoDirExists(t, "d/runs/forecast_smha_1", "the refusal comes before any training")
	require.Contains(t, refuse(t, args+"1 --models mah --overwrite"), `no model "mah"`)
	succeed(t, args+"3 --models static")
	require.Equal(t, model, textOf(t, modelFile))
	require.Equal(t, table, textOf(t, "d/results.csv"))

	require.Contains(t, refuse(t, args+"3 --models static --rate 1e30 --overwrite"), "not finite")
	for _, name := range []string{"results.csv", "results.json", "report.html"} {
		require.NoFileExists(t, "d/"+name)
	}
}

func TestWorkThatIsTooLargeIsRefusedAtOnce(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a limit on the address space")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	inFolder(t)
	succeed(t, "analyze files/cdf1.nc -o a.npy")
	for _, args := range []string{
		"synthesize a.npy --nlat 16384 -o large.nc",
		"regrid files/cdf1.nc --nlat 16384 -o large.nc",
		"simulate --members 43690 -o large.nc",
	} {
		words := append([]string{"-c", `ulimit -d 3000000; exec "$0" "$@"`, self}, strings.Fields(args)...)
		process := exec.CommandContext(t.Context(), "sh", words...)
		process.Env = append(os.Environ(), "SPHAERA_TEST_AS_COMMAND=1")
		log, _ := process.CombinedOutput()
		assert.Equal(t, failed, process.ProcessState.ExitCode(), args)
		assert.Regexp(t, `^sphaera: .* GB of memory.*: make it smaller with --.*\n$`, string(log))
	}
}

func TestWorkThatIgnoresASignalIsLeftUnlessItIsTraining(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var s stopper
	stuck := func() error {
		<-t.Context().Done()
		return nil
	}
	require.ErrorIs(t, s.run(ctx, stuck), context.Canceled)

	s.setTraining(true)
	slowStep, stop := context.WithTimeout(t.Context(), patience+patience/4)
	defer stop()
	require.ErrorIs(t, s.run(ctx, func() error {
		<-slowStep.Done()
		return os.ErrClosed
	}), os.ErrClosed)
}
