//go:build !mpi

package mpi_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/mpi"
)

func TestSeveralCopiesAreRefused(t *testing.T) {
	t.Setenv("OMPI_COMM_WORLD_SIZE", "4")
	require.ErrorContains(t, mpi.Run(func(train.Group) error { panic("trained a copy") }), "-tags mpi")
}

func TestSlurmsOwnTasksAreSeparatePrograms(t *testing.T) {
	t.Setenv("PMI_SIZE", "4")
	require.Equal(t, 4, mpi.Ranks())
	t.Setenv("SLURM_PROCID", "2")
	require.Equal(t, 1, mpi.Ranks())
	t.Setenv("MPI_LOCALNRANKS", "4")
	require.Equal(t, 4, mpi.Ranks())
}
