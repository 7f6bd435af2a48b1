package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNestedAndConcurrentLoopsVisitEachItemOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			visits := make([]atomic.Int32, 7*1000)
			For(7, func(outer int) {
				Ranges(1000, 100, func(from, to int) {
					for i := from; i < to; i++ {
						visits[outer*1000+i].Add(1)
					}
				})
			})
			for i := range visits {
				assert.EqualValues(t, 1, visits[i].Load())
			}
		})
	}
	callers.Wait()
}

func TestPanicReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	require.PanicsWithValue(t, "broken", func() {
		For(100, func(i int) {
			if i%10 == 9 {
				panic("broken")
			}
		})
	})
	var count atomic.Int32
	For(100, func(int) { count.Add(1) })
	require.EqualValues(t, 100, count.Load())
}
