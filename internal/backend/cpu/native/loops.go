package native

import (
	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// The sums here are split by size alone, so results do not depend on the number of cores.

// row returns item i of a slice of items that have size values each.
func row[T sphere.Float](values []T, i, size int) []T { return values[i*size : (i+1)*size] }

func copyAll[T sphere.Float](dst, src []T) {
	parallel.Ranges(len(dst), 1, func(from, to int) { copy(dst[from:to], src[from:to]) })
}

func fill[T sphere.Float](dst []T, v T) { fused.Fill(dst, v) }

// sumRows sets dst to the sum of src's rows, which are as long as dst.
func sumRows[T sphere.Float](k *kernel.Set[T], dst, src []T) {
	if len(src) == len(dst) {
		copyAll(dst, src)
		return
	}
	accumulate(k, dst, len(src)/len(dst), len(dst), func(sum []T, i int) {
		k.AddScaled(sum, sum, row(src, i, len(dst)), 1)
	})
}

// accumulate sets dst to the sum of what add contributes for each of count items.
func accumulate[T sphere.Float](k *kernel.Set[T], dst []T, count, cost int, add func(sum []T, i int)) {
	const mostParts, leastWork = 16, 1 << 14
	accumulateIn(max(1, min(mostParts, count/2, count*cost/leastWork)), k, dst, count, add)
}

// accumulateIn splits the items into parts, each of which has a sum of its own.
func accumulateIn[T sphere.Float](parts int, k *kernel.Set[T], dst []T, count int, add func(sum []T, i int)) {
	stride := scratch.Stride[T](len(dst))
	sums := scratch.Get[T](parts * stride)
	defer sums.Release()
	parallel.For(parts, func(part int) {
		sum := sums.Data[part*stride:][:len(dst)]
		clear(sum)
		for i := part * count / parts; i < (part+1)*count/parts; i++ {
			add(sum, i)
		}
	})
	parallel.Ranges(len(dst), parts, func(from, to int) {
		copy(dst[from:to], sums.Data[from:to])
		for part := 1; part < parts; part++ {
			k.AddScaled(dst[from:to], dst[from:to], sums.Data[part*stride+from:], 1)
		}
	})
}

// longSum adds up the sums of short pieces in float64, so that rounding does not grow with n.
func longSum[T sphere.Float](n int, piece func(from, to int) T) float64 {
	const short = 2048
	var sum float64
	for from := 0; from < n; from += short {
		sum += float64(piece(from, min(from+short, n)))
	}
	return sum
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func last(shape []int) int { return shape[len(shape)-1] }

func product(axes []int) int {
	size := 1
	for _, n := range axes {
		size *= n
	}
	return size
}
