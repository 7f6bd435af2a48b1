package sphere

import (
	"fmt"
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/scratch"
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
		return nil, 0, fmt.Errorf("sphere: %s would allocate %d × %d values, above the limit of %d: split the batch",
			op, count, dstSize, maxValues)
	case dst == nil:
		dst = make([]T, count*dstSize)
	case len(dst) != count*dstSize:
		return nil, 0, fmt.Errorf("sphere: %s of a batch of %d writes %d values, but dst has %d",
			op, count, count*dstSize, len(dst))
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

// item returns item i of a batch of items that have size values each.
func item[T number](batch []T, i, size int) []T { return batch[i*size : (i+1)*size] }

// inChunks splits a batch so that its working memory, perItem values for each item, stays modest.
func inChunks[T Float](count, perItem int, visit func(first, count int, work []T)) {
	const modest, wholeVectors = 1 << 23, 32
	chunk := max(1, modest/perItem)
	if chunk > wholeVectors {
		chunk -= chunk % wholeVectors
	}
	work := scratch.Get[T](min(chunk, count) * perItem)
	defer work.Release()
	for first := 0; first < count; first += chunk {
		n := min(chunk, count-first)
		visit(first, n, work.Data[:n*perItem])
	}
}

// coefficientBatch is batchOf for a function from coefficients of one band to dstSize values.
func coefficientBatch[T Float](op string, dst []T, dstSize int, coeffs []T, band Band) ([]T, int, error) {
	if err := band.Validate(); err != nil {
		return nil, 0, err
	}
	return batchOf(op, dst, dstSize, coeffs, band.Size())
}
