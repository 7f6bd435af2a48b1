//go:build mpi

package mpi

/*
#cgo pkg-config: ompi-c
#include <mpi.h>

// Open MPI's handles are macros, which cgo cannot follow.
static MPI_Comm leaving;

static int start(int *rank, int *size) {
	int level, status = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
	if (status != MPI_SUCCESS) return status;
	if (level < MPI_THREAD_SERIALIZED) return MPI_ERR_UNSUPPORTED_OPERATION;
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, size);
	return MPI_Comm_dup(MPI_COMM_WORLD, &leaving);
}
static int sum(void *values, int count, int single) {
	return MPI_Allreduce(MPI_IN_PLACE, values, count, single ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}
static int broadcast(void *data, int count, int from) { return MPI_Bcast(data, count, MPI_BYTE, from, MPI_COMM_WORLD); }
static void abort_all(void) { MPI_Abort(MPI_COMM_WORLD, 1); }

static MPI_Request left;
static void leave(void) { MPI_Ibarrier(leaving, &left); }
static int all_left(void) {
	int done;
	MPI_Test(&left, &done, MPI_STATUS_IGNORE);
	return done;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/sphaera/sphaera/train"
)

var started atomic.Bool

func runRanks(body func(train.Group) error) error {
	const patience = 10 * time.Second
	if started.Swap(true) {
		return errors.New("mpi: a process can call Run only once")
	}
	// MPI must be ended by the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var rank, size C.int
	if err := check(C.start(&rank, &size)); err != nil {
		return err
	}
	w := &world{rank: int(rank), size: int(size)}
	// On this goroutine, each wait would cost a change of threads.
	done := make(chan error)
	go func() {
		err := errors.New("mpi: the function did not return")
		defer func() { done <- err }()
		err = w.guarded(body)
	}()
	err := <-done

	w.turn.Lock()
	defer w.turn.Unlock()
	w.ended = true
	C.leave()
	for start := time.Now(); C.all_left() == 0; time.Sleep(time.Millisecond) {
		if err != nil && time.Since(start) > patience {
			fmt.Fprintf(os.Stderr, "rank %d: %v\n", rank, err)
			C.abort_all()
		}
	}
	return errors.Join(err, check(C.MPI_Finalize()))
}

// A world is MPI_COMM_WORLD. A fault in the network or in another process ends the job, as is MPI's default.
type world struct {
	rank, size int
	turn       sync.Mutex
	ended      bool
}

func (w *world) guarded(body func(train.Group) error) error {
	if w.size != Ranks() {
		return fmt.Errorf("mpi: this is one of %d processes, but Open MPI sees %d: "+
			"start it with Open MPI's own mpirun", Ranks(), w.size)
	}
	return body(w)
}

func (w *world) Rank() int { return w.rank }
func (w *world) Size() int { return w.size }

func (w *world) AllReduce32(values []float32) error {
	return inPieces(w, values, func(at unsafe.Pointer, count C.int) C.int { return C.sum(at, count, 1) })
}

func (w *world) AllReduce64(values []float64) error {
	return inPieces(w, values, func(at unsafe.Pointer, count C.int) C.int { return C.sum(at, count, 0) })
}

func (w *world) Broadcast(data []byte, from int) error {
	if from < 0 || from >= w.size {
		return fmt.Errorf("mpi: there is no rank %d among %d", from, w.size)
	}
	return inPieces(w, data, func(at unsafe.Pointer, count C.int) C.int { return C.broadcast(at, count, C.int(from)) })
}

// inPieces keeps each count within a C int.
func inPieces[V byte | float32 | float64](w *world, values []V, call func(unsafe.Pointer, C.int) C.int) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.ended {
		return errors.New("mpi: a group cannot be used after Run has returned")
	}
	for piece := range slices.Chunk(values, 1<<27) {
		if err := check(call(unsafe.Pointer(&piece[0]), C.int(len(piece)))); err != nil {
			return err
		}
	}
	return nil
}

func check(status C.int) error {
	if status != C.MPI_SUCCESS {
		return fmt.Errorf("mpi: Open MPI failed with error %d", status)
	}
	return nil
}
