//go:build !mpi

package mpi

import (
	"fmt"

	"github.com/sphaera/sphaera/train"
)

func runRanks(func(train.Group) error) error {
	return fmt.Errorf("mpi: this is one of %d ranks, but the program was built without MPI: install libopenmpi-dev, "+
		"and build it with -tags mpi", Ranks())
}
