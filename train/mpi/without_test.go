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
