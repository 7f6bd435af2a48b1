// Package scratch lends working memory that starts on a cache line.
package scratch

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

const lineBytes = 64

// A Buffer is borrowed memory. Data holds whatever its last user left there.
type Buffer[T kernel.Float] struct {
	Data []T
	home *sync.Pool
}

// pools is indexed by precision, then by the size class: eight to each power of two.
var pools [2][8 * bits.UintSize]sync.Pool

// Get borrows n values.
func Get[T kernel.Float](n int) *Buffer[T] {
	shift := max(bits.Len(uint(n))-4, 0)
	eighths := n>>shift + 1
	home := &pools[unsafe.Sizeof(T(0))/8][8*shift+eighths]
	buffer, ok := home.Get().(*Buffer[T])
	if !ok {
		buffer = &Buffer[T]{Aligned[T](eighths << shift), home}
	}
	buffer.Data = buffer.Data[:n]
	return buffer
}

// Release gives the memory back.
func (b *Buffer[T]) Release() { b.home.Put(b) }

// Aligned allocates n zeros.
func Aligned[T kernel.Float](n int) []T {
	const hugePage = 2 << 20
	size := n * int(unsafe.Sizeof(T(0)))
	boundary := lineBytes
	stagger := 0
	huge := 0
	if size >= hugePage/2 {
		// Arrays that all began on a page would compete for the same cache sets.
		boundary, stagger = hugePage, int(allocations.Add(1)%32)*33*lineBytes
		huge = (size + hugePage/2) &^ (hugePage - 1)
	}
	memory := make([]byte, max(stagger+size, huge)+boundary)
	memory = memory[-int(uintptr(unsafe.Pointer(&memory[0])))&(boundary-1):]
	if huge > 0 {
		adviseHugePages(memory[:huge])
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[stagger])), n)
}

var allocations atomic.Uint32

// Line returns the number of values in a cache line.
func Line[T kernel.Float]() int { return lineBytes / int(unsafe.Sizeof(T(0))) }

// Stride returns a distance between rows of n values that is an odd number of
// cache lines, so that a column of them does not crowd into one cache set.
func Stride[T kernel.Float](n int) int {
	return ((n+Line[T]()-1)/Line[T]() | 1) * Line[T]()
}
