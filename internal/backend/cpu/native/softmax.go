package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func softmax[T sphere.Float](s ir.Softmax, shape []int) definition[T] {
	k, size := kernel.Active[T](), product(shape[len(shape)-s.Axes:])
	return definition[T]{
		readsResult: true,
		forward: func(dst []T, in [][]T) error {
			parallel.Each(len(dst)/size, size, func(i int) { softmaxRow(k, row(dst, i, size), row(in[0], i, size)) })
			return nil
		},
		gradients: []gradientFunc[T]{func(dst []T, p pass[T]) {
			parallel.Each(len(dst)/size, size, func(i int) {
				softmaxBackward(k, row(dst, i, size), row(p.Output, i, size), row(p.Upstream, i, size))
			})
		}},
	}
}

// surprise is for classes on the last axis.
func surprise[T sphere.Float](shape []int) definition[T] {
	k, classes := kernel.Active[T](), last(shape)
	var probabilities []T
	d := infallible(func(dst []T, in [][]T) {
		parallel.Each(len(dst), classes, func(i int) {
			scores := row(in[0], i, classes)
			largest, sum := softmaxRow(k, row(probabilities, i, classes), scores)
			dst[i] = T(math.Log(sum) + float64(largest-scores[int(in[1][i])]))
		})
	})
	d.saved = []saved[T]{{&probabilities, product(shape)}}
	d.gradients = []gradientFunc[T]{func(dst []T, p pass[T]) {
		parallel.Each(len(p.Upstream), classes, func(i int) {
			slopes := row(dst, i, classes)
			k.Affine(slopes, row(probabilities, i, classes), p.Upstream[i], 0)
			slopes[int(p.Inputs[1][i])] -= p.Upstream[i]
		})
	}}
	return d
}

// softmaxRow returns the largest of x, and the sum of exp(x − largest).
func softmaxRow[T sphere.Float](k *kernel.Set[T], dst, x []T) (largest T, sum float64) {
	largest = k.Max(x)
	sum = longSum(len(x), func(from, to int) T { return k.ExpSum(dst[from:to], x[from:to], largest, 1) })
	k.Affine(dst, dst, T(1/sum), 0)
	return largest, sum
}

func softmaxBackward[T sphere.Float](k *kernel.Set[T], dst, weights, upstream []T) {
	mean := longSum(len(dst), func(from, to int) T { return k.Dot(weights[from:to], upstream[from:to]) })
	k.MulShifted(dst, weights, upstream, T(mean), 1)
}
