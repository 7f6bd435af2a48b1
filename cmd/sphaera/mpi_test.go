//go:build mpi

package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/job"
)

// mpirun starts this program as the command. Each rank leaves its process number in a file.
func mpirun(t *testing.T, ranks int, args string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	process := exec.CommandContext(t.Context(), "mpirun", append([]string{
		"--allow-run-as-root", "--oversubscribe", "--timeout", "120", "--mca", "btl", "self,vader", "-n", fmt.Sprint(ranks),
		"sh", "-c", `echo $$ >rank$OMPI_COMM_WORLD_RANK; exec "$0" "$@"`, self,
	}, strings.Fields(args)...)...)
	process.Env = append(os.Environ(), "SPHAERA_TEST_AS_COMMAND=1", "GOMAXPROCS=1")
	return process
}

func requireSameWeights(t *testing.T, wantFolder, gotFolder string) {
	for _, file := range []string{job.ModelFile, job.CheckpointFile} {
		want, err := train.ReadArchive(wantFolder + "/" + file)
		require.NoError(t, err)
		got, err := train.ReadArchive(gotFolder + "/" + file)
		require.NoError(t, err)
		require.Len(t, got.Tensors, len(want.Tensors))
		for name, tensor := range want.Tensors {
			require.InDeltaSlice(t, tensor.Data, got.Tensors[name].Data, 1e-9, name)
		}
	}
}

const smallModel = " --dtype float64 --bandlimit 6 --width 4 --depth 2 --heads 2 --batch 7 "

func TestMPIRanksGiveTheWeightsOfOneProcess(t *testing.T) {
	winds := windFile(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("seasons.txt", []byte(strings.Repeat("cold\ncold\ncold\nwarm\nwarm\nwarm\nwarm\nwarm\nwarm\ncold\ncold\ncold\n", 11)), 0o600))
	for i, task := range []string{"denoise --memory 0", "classify --labels seasons.txt", "forecast --model mha"} {
		args := "train " + winds + smallModel + "--epochs 3 --task " + task + " --out "
		want, _ := succeed(t, fmt.Sprint(args, "alone", i))
		for ranks := 2; ranks <= 3; ranks++ {
			got, err := mpirun(t, ranks, fmt.Sprint(args, "ranks", i, "-", ranks)).Output()
			require.NoError(t, err)
			require.Equal(t, want, string(got))
			requireSameWeights(t, fmt.Sprint("alone", i), fmt.Sprint("ranks", i, "-", ranks))
		}
	}
	log, err := mpirun(t, 2, "train "+winds+" --task forecast --out alone0").CombinedOutput()
	require.Error(t, err)
	require.Equal(t, 1, strings.Count(string(log), "already holds a run"), string(log))
}

func TestMPIJobEndsWithARankAndResumesWithOthers(t *testing.T) {
	args := "train " + windFile(t) + smallModel + "--task denoise --epochs 40 --patience 40 --rate 0.002 --resume --out "
	t.Chdir(t.TempDir())
	succeed(t, args+"straight")
	checkpoint := func() string {
		contents, _ := os.ReadFile("stopped/" + job.MetricsFile)
		return string(contents)
	}
	for _, c := range []struct {
		ranks, victim int
		signal        syscall.Signal
	}{{3, 2, syscall.SIGKILL}, {2, 0, syscall.SIGKILL}, {2, 1, syscall.SIGTERM}} {
		before, process := checkpoint(), mpirun(t, c.ranks, args+"stopped --checkpoint-every 1ns")
		var log strings.Builder
		process.Stderr = &log
		require.NoError(t, process.Start())
		require.Eventually(t, func() bool { return checkpoint() != before }, time.Minute, time.Millisecond)
		text, err := os.ReadFile(fmt.Sprint("rank", c.victim))
		require.NoError(t, err)
		victim, err := strconv.Atoi(strings.TrimSpace(string(text)))
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(victim, c.signal))
		require.Error(t, process.Wait())
		require.Equal(t, map[syscall.Signal]int{syscall.SIGKILL: 128 + 9, syscall.SIGTERM: interrupted}[c.signal], process.ProcessState.ExitCode(), log.String())
		require.NoFileExists(t, "stopped/"+job.ReportFile)
	}
	log, err := mpirun(t, 3, args+"stopped").CombinedOutput()
	require.NoError(t, err)
	require.Contains(t, string(log), "Resuming after")
	requireSameWeights(t, "straight", "stopped")
}

func TestMPIRanksShareAComparisonAndStopAtMpirunsSignal(t *testing.T) {
	winds := windFile(t)
	t.Chdir(t.TempDir())
	args := "compare " + winds + " --task forecast --bandlimit 4 --width 4 --depth 1 --epochs 2 --out "
	succeed(t, args+"alone")
	require.NoError(t, mpirun(t, 2, args+"ranks").Run())
	metrics := func(folder string) string {
		rows, err := os.ReadFile(folder + "/results.csv")
		require.NoError(t, err)
		return regexp.MustCompile(`,[\d.]+,(r?mse)`).ReplaceAllString(string(rows), ",$1")
	}
	require.Equal(t, metrics("alone"), metrics("ranks"))

	process := mpirun(t, 2, "train "+winds+smallModel+"--task denoise --epochs 99999 --out stopped")
	var log strings.Builder
	process.Stderr = &log
	require.NoError(t, process.Start())
	require.Eventually(t, func() bool { _, err := os.Stat("stopped/" + job.MetricsFile); return err == nil }, time.Minute, time.Millisecond)
	require.NoError(t, process.Process.Signal(syscall.SIGUSR1))
	require.Error(t, process.Wait())
	require.Contains(t, log.String(), "Saved a checkpoint")
}
