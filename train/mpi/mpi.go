// Package mpi trains one model on the processes that mpirun starts.
//
// It calls Open MPI if the program is built with -tags mpi, which needs cgo and Debian's
// libopenmpi-dev. Without the tag it needs nothing, and runs a single process. See docs/clusters.md.
//
// Shares differ by at most one sample, and are weighted by their size. A rank that gets none runs on one sample, which
// counts for nothing. One rank's error or signal reaches all within the step.
//
// On paper, a step on n ranks takes
//
//	T = c·B/n + 2·(n−1)/n · S/β + 4·log₂(n)·α,
//
// for a batch of B samples that cost c each, S bytes of gradients, a bandwidth β and a latency α. The 4 is a
// reduce-scatter, an all-gather and two small exchanges that keep the ranks in step. Each batch norm adds 6 to it.
// Small shares also use the vector kernels less well, which this leaves out.
package mpi

import (
	"errors"
	"os"
	"strconv"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
)

// Run calls body with the group of all ranks, for [train.Settings] or a job's, and returns its error.
// A process that was started on its own is a group of one. One of several may call Run only once.
//
// If body fails on one rank and the others do not return within ten seconds, Run prints the error
// and ends the whole job, so that none waits for ever.
//
// Under mpirun with several ranks, a program built without the tag gets an error that says how to build it.
func Run(body func(train.Group) error) error {
	switch {
	case body == nil:
		return errors.New("mpi: Run needs a function")
	case Ranks() == 1:
		return body(team.Alone{})
	}
	return runRanks(body)
}

// Ranks returns the number of processes that mpirun or srun has started this one among, or 1.
func Ranks() int {
	sizes := []string{"OMPI_COMM_WORLD_SIZE"}
	// Without PMIx, srun's tasks are separate programs, although it may set PMI_SIZE for them.
	// MPICH's mpiexec sets MPI_LOCALNRANKS too.
	if os.Getenv("SLURM_PROCID") == "" || os.Getenv("MPI_LOCALNRANKS") != "" {
		sizes = append(sizes, "PMI_SIZE")
	}
	if os.Getenv("PMIX_RANK") != "" {
		sizes = append(sizes, "SLURM_STEP_NUM_TASKS")
	}
	for _, name := range sizes {
		if size, err := strconv.Atoi(os.Getenv(name)); err == nil {
			return max(size, 1)
		}
	}
	return 1
}
