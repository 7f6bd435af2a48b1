package backend

import (
	"runtime"
	"slices"
	"sync"

	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// Scratch lends programs arenas of the host's memory for their inner values, for one run at a time. Programs that take
// turns then need only as much as the largest. The zero value is ready, and is safe for concurrent use.
type Scratch struct {
	lock sync.Mutex
	// idle is sorted by size.
	idle [][]float64
	// needs has the size for each program that is alive.
	needs []int
}

// Enrol sees to it that an arena does not outlive the programs that need so much, as a training step's would in a
// model that goes on to predict.
func Enrol[Program any](a *Scratch, p *Program, words int) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.needs = append(a.needs, words)
	runtime.AddCleanup(p, a.forget, words)
}

func (a *Scratch) forget(need int) {
	a.lock.Lock()
	defer a.lock.Unlock()
	i := slices.Index(a.needs, need)
	a.needs = slices.Delete(a.needs, i, i+1)
	a.idle = slices.DeleteFunc(a.idle, func(arena []float64) bool {
		return len(a.needs) == 0 || len(arena) > slices.Max(a.needs)
	})
}

// search returns the place of the first idle arena that has the size.
func (a *Scratch) search(words int) int {
	i, _ := slices.BinarySearchFunc(a.idle, words, func(arena []float64, words int) int { return len(arena) - words })
	return i
}

// Borrow replaces the largest idle arena if none is large enough.
// So there are never more than there have been runs at once.
func (a *Scratch) Borrow(words int) (arena []float64) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if i := min(a.search(words), len(a.idle)-1); i >= 0 {
		arena = a.idle[i]
		a.idle = slices.Delete(a.idle, i, i+1)
	}
	if len(arena) < words {
		return scratch.Aligned[float64](words)
	}
	return arena
}

// GiveBack ends a loan.
func (a *Scratch) GiveBack(arena []float64) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.idle = slices.Insert(a.idle, a.search(len(arena)), arena)
}
