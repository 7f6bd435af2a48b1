//go:build xla

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/internal/testkit"
)

// onDevices returns the flags for the plugin that make test-xla names, with one device and with SPHAERA_DEVICES.
func onDevices(t *testing.T) []string {
	t.Cleanup(func() { require.NoError(t, graph.UseDevice("cpu", 1)) })
	flags := []string{" --device " + os.Getenv("SPHAERA_DEVICE")}
	if count := os.Getenv("SPHAERA_DEVICES"); count != "" {
		flags = append(flags, flags[0]+" --devices "+count)
	}
	return flags
}

func TestAnEnsembleHasTheSameMembersOnADevice(t *testing.T) {
	winds, devices := windFile(t), onDevices(t)
	inFolder(t)
	succeed(t, "train "+winds+tinyModel+" --task forecast --ensemble --unroll 1 --out run")
	members := func(flags string) []float64 {
		succeed(t, fmt.Sprint("predict run ", strings.Fields(winds)[0], " --members 4 --steps 2 --seed 5 --overwrite -o members.npy", flags))
		file, err := os.Open("members.npy")
		require.NoError(t, err)
		var values []float64
		require.NoError(t, errors.Join(npyio.Read(file, &values), file.Close()))
		return values
	}
	want := members("")
	for _, device := range devices {
		testkit.Close(t, want, members(device), 1e-4, device)
	}
}

// The back end's own suite has every case.
func TestGradcheckHoldsADeviceAgainstTheCPU(t *testing.T) {
	onDevices(t)
	require.NoError(t, graph.UseDevice(os.Getenv("SPHAERA_DEVICE"), 1))
	var out strings.Builder
	require.NoError(t, gradcheckCommand{}.check(t.Context(), console{out: &out}, gradcases.All()[:3]))
	require.Equal(t, 6, strings.Count(out.String(), "against the CPU's"), out.String())
}

func TestAMissingDeviceIsAClearError(t *testing.T) {
	plugin := onDevices(t)[0]
	require.Contains(t, refuse(t, "gradcheck --device ./nothing.so"), "no XLA plugin at ./nothing.so")
	require.Contains(t, refuse(t, "gradcheck --device graphics"), "cpu, cuda, rocm, tpu or the path")
	require.Contains(t, refuse(t, "gradcheck --devices 1000"+plugin), "too few for 1000")
	broken := t.TempDir() + "/broken.so"
	saveAs(t, broken, "no library")
	require.Contains(t, refuse(t, "gradcheck --device "+broken), "did not start")
}
