package sphere

import (
	"fmt"
	"unsafe"
)

// batchOf checks that src is a whole number of items, and returns that number
// and a destination that fits: dst itself, or a new one if dst is nil.
func batchOf[T Float](op string, dst []T, dstSize int, src []T, srcSize int) ([]T, int, error) {
	if len(src) == 0 || len(src)%srcSize != 0 {
		return nil, 0, fmt.Errorf("sphere: %s needs a positive multiple of %d values, got %d", op, srcSize, len(src))
	}
	count := len(src) / srcSize
	switch {
	case dst == nil && count > maxValues/dstSize:
		return nil, 0, fmt.Errorf("sphere: %s would allocate %d × %d values, above the limit of %d: split the batch", op, count, dstSize, maxValues)
	case dst == nil:
		dst = make([]T, count*dstSize)
	case len(dst) != count*dstSize:
		return nil, 0, fmt.Errorf("sphere: %s of a batch of %d writes %d values, but dst has %d", op, count, count*dstSize, len(dst))
	case overlap(dst, src):
		return nil, 0, fmt.Errorf("sphere: %s cannot work in place: dst overlaps the input", op)
	}
	return dst, count, nil
}

// maxValues bounds a result that the package allocates itself.
const maxValues = 1<<31 - 1

func overlap[T Float](a, b []T) bool {
	address := func(v *T) uintptr { return uintptr(unsafe.Pointer(v)) }
	return address(&a[0]) <= address(&b[len(b)-1]) && address(&b[0]) <= address(&a[len(a)-1])
}
