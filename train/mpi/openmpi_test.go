//go:build mpi

package mpi_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/mpi"
)

func TestARankThatGivesUpEndsTheJob(t *testing.T) {
	if mpi.Ranks() > 1 {
		require.NoError(t, mpi.Run(giveUp))
		return
	}
	log, err := exec.CommandContext(t.Context(), "mpirun", "--allow-run-as-root", "--oversubscribe", "--timeout", "120", "--mca", "btl", "self,vader",
		"-n", "2", os.Args[0], "-test.run", t.Name()).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(log), "rank 1: panic: runtime error: invalid memory address")
	require.Contains(t, string(log), "after [3] [30] first")
	require.NotContains(t, string(log), "time limit")
}

func giveUp(group train.Group) error {
	single, double, text := []float32{float32(group.Rank() + 1)}, []float64{float64(10 * (group.Rank() + 1))}, []byte([]string{"first", "other"}[group.Rank()])
	if err := errors.Join(group.AllReduce32(single), group.AllReduce64(double), group.Broadcast(text, 0), group.AllReduce64(nil)); err != nil {
		return err
	}
	if group.Rank() == 0 {
		return group.AllReduce64(double)
	}
	return fmt.Errorf("%w, after %v %v %s", follow(nil), single, double, text)
}

// follow shows that Open MPI has left Go its signal handlers.
func follow(pointer *error) (err error) {
	defer ir.Recover(&err)
	return *pointer
}
