// Package parallel shares loops among workers that stay alive between calls.
//
// A caller always works on its own loop and workers only help, so nested and
// concurrent calls cannot deadlock.
//
// There are GOMAXPROCS workers. Callers split their sums by size alone, so results do not depend on that number.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a goroutine polls before it sleeps. Waking one takes
// tens of microseconds, which is as long as a small op.
const patience = 300 * time.Microsecond

// A job is one loop. Each worker begins with a share of its own, so that from loop to loop the same
// core meets the same data, and then helps with the shares of the others.
type job struct {
	body    func(int)
	shares  []share
	left    atomic.Int64
	done    chan struct{}
	failure atomic.Pointer[failure]
}

// A share is a run of a job's items. It fills two cache lines, which processors fetch in pairs.
type share struct {
	next atomic.Int64
	end  int64
	_    [112]byte
}

func newJob(count, workers int, body func(int)) *job {
	j := &job{body: body, shares: make([]share, workers), done: make(chan struct{})}
	j.left.Store(int64(count))
	for i := range j.shares {
		j.shares[i].next.Store(int64(i * count / workers))
		j.shares[i].end = int64((i + 1) * count / workers)
	}
	return j
}

// isOpen reports whether there are items that no worker has taken.
func (j *job) isOpen() bool {
	for i := range j.shares {
		if j.shares[i].next.Load() < j.shares[i].end {
			return true
		}
	}
	return false
}

type failure struct{ rethrow func() }

var (
	current atomic.Pointer[job]

	workersLock sync.Mutex
	alarms      []chan struct{} // one for each worker
)

// Workers returns the number of goroutines that a loop runs on.
func Workers() int { return runtime.GOMAXPROCS(0) }

// For calls body for each i below count, in any order. A panic in body is
// raised again in the caller, once the loop has ended.
func For(count int, body func(i int)) {
	helpers := min(Workers(), count) - 1
	// While another loop has work to hand out, the workers are better off there.
	if other := current.Load(); helpers <= 0 || other != nil && other.isOpen() {
		Serial(count, body)
		return
	}
	j := newJob(count, helpers+1, body)
	current.Store(j)
	wake(helpers)
	j.work(0)
	current.CompareAndSwap(j, nil)
	if !poll(func() bool { return j.left.Load() == 0 }) {
		<-j.done
	}
	if f := j.failure.Load(); f != nil {
		f.rethrow()
	}
}

// Serial is For on the caller alone.
func Serial(count int, body func(i int)) {
	for i := range count {
		body(i)
	}
}

// A Loop is [For] or [Serial].
type Loop func(count int, body func(i int))

// Nested returns the loops for count large items that each have loops of their own. The outer one
// is shared among the cores, unless its items are too few to keep them all busy to the end.
func Nested(count int) (outer, inner Loop) {
	const plenty = 4 // for each worker
	if workers := Workers(); count < plenty*workers && count%workers != 0 {
		return Serial, For
	}
	return For, Serial
}

// TaskCost is the work, in values touched, that is worth handing to another core.
const TaskCost = 1 << 14

// Ranges covers 0 to count with calls of body, for items that each touch about cost values.
func Ranges(count, cost int, body func(from, to int)) {
	size := max(1, TaskCost/max(cost, 1))
	For((count+size-1)/size, func(i int) { body(i*size, min((i+1)*size, count)) })
}

// Each is Ranges with a call for each item.
func Each(count, cost int, body func(i int)) {
	Ranges(count, cost, func(from, to int) {
		for i := from; i < to; i++ {
			body(i)
		}
	})
}

func (j *job) work(worker int) {
	var taken int64
	defer func() {
		if taken > 0 && j.left.Add(-taken) == 0 {
			close(j.done)
		}
	}()
	for turn := range j.shares {
		s := &j.shares[(worker+turn)%len(j.shares)]
		for i := s.next.Add(1) - 1; i < s.end; i = s.next.Add(1) - 1 {
			taken++
			j.run(int(i))
		}
	}
}

func (j *job) run(i int) {
	defer func() {
		if cause := recover(); cause != nil {
			j.failure.CompareAndSwap(nil, &failure{func() { panic(cause) }})
		}
	}()
	j.body(i)
}

func wake(helpers int) {
	workersLock.Lock()
	defer workersLock.Unlock()
	for id := len(alarms); id < helpers; id++ {
		alarms = append(alarms, make(chan struct{}, 1))
		go help(id, alarms[id])
	}
	for _, alarm := range alarms[:helpers] {
		select {
		case alarm <- struct{}{}:
		default:
		}
	}
}

func help(id int, alarm <-chan struct{}) {
	helped := func() bool {
		j := current.Load()
		if j == nil || id+1 >= len(j.shares) || !j.isOpen() {
			return false
		}
		j.work(id + 1)
		return true
	}
	for {
		if !poll(helped) {
			<-alarm
		}
	}
}

// poll reports whether ready came true before patience ran out.
func poll(ready func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range 2000 {
			if ready() {
				return true
			}
		}
		yieldCore()
	}
	return false
}
