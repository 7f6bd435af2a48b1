package fused

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// Fill sets all of dst to one value.
func Fill[T kernel.Float](dst []T, v T) {
	const byHand = 32
	for i := range dst[:min(len(dst), byHand)] {
		dst[i] = v
	}
	repeatStart(dst, byHand)
}

// repeatStart copies the first values of dst over the rest, in runs that grow until they would leave the cache.
func repeatStart[T kernel.Float](dst []T, period int) {
	const longRun = 1 << 10
	for done, run := period, period; done < len(dst); {
		done += copy(dst[done:], dst[:run])
		if run < longRun {
			run = done
		}
	}
}

// inner returns the box that is one place of another along its cut.
func (l *layout) inner(box cut) cut { return cut{box.axis + 1, l.shape[box.axis+1]} }

// broadcast repeats a box of the array src to fill that of the larger array dst.
func broadcast[T kernel.Float](dst, src []T, to, from *layout, box cut) {
	step := to.after[box.axis]
	switch {
	case len(src) == len(dst):
		copy(dst, src)
	case len(src) == 1:
		Fill(dst, src[0])
	case from.shape[box.axis] == 1:
		broadcast(dst[:step], src, to, from, to.inner(box))
		repeatStart(dst, step)
	default:
		fromStep := from.after[box.axis]
		for i := range box.length {
			broadcast(dst[i*step:][:step], src[i*fromStep:][:fromStep], to, from, to.inner(box))
		}
	}
}

// A reducer is the reverse of broadcast.
type reducer[T kernel.Float] struct {
	kernels  *kernel.Set[T]
	kind     Kind
	to, from *layout
}

// reduce folds a box of src into dst. Unless it is fresh, dst takes part with what it holds.
func (r reducer[T]) reduce(dst, src []T, box cut, fresh bool) {
	switch {
	case len(src) == len(dst) && fresh:
		copy(dst, src)
	case len(src) == len(dst):
		r.kernels.Apply(r.kind.combiner(), dst, dst, src)
	case len(dst) == 1:
		if fresh {
			dst[0] = T(r.kind.neutral())
		}
		if r.kind == Sum {
			dst[0] += r.kernels.Sum(src)
		} else {
			dst[0] = max(dst[0], r.largest(src))
		}
	default:
		step, toStep := r.from.after[box.axis], r.to.strides[box.axis]
		for i := range len(src) / step {
			part := dst[i*toStep:][:r.to.after[box.axis]]
			r.reduce(part, src[i*step:][:step], r.from.inner(box), fresh && (i == 0 || toStep > 0))
		}
	}
}

// largest keeps a NaN, which the kernel may pass over. A sum shows whether there can be one.
func (r reducer[T]) largest(x []T) T {
	if math.IsNaN(float64(r.kernels.Sum(x))) {
		return slices.Max(x)
	}
	return r.kernels.Max(x)
}
