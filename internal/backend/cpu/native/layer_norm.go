package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

func layerNorm[T sphere.Float](norm ir.LayerNorm, shape []int) definition[T] {
	k, n := kernel.Active[T](), last(shape)
	rows := product(shape) / n
	var means, inverseDeviations []T
	standardize := func(z, x []T, i int) {
		k.Affine(z, row(x, i, n), 1, -means[i])
		k.Affine(z, z, inverseDeviations[i], 0)
	}
	return definition[T]{
		saved: []saved[T]{{&means, rows}, {&inverseDeviations, rows}},
		forward: func(dst []T, in [][]T) error {
			parallel.Each(rows, n, func(i int) {
				y := row(dst, i, n)
				means[i] = k.Sum(row(in[0], i, n)) / T(n)
				k.Affine(y, row(in[0], i, n), 1, -means[i])
				inverseDeviations[i] = T(1 / math.Sqrt(float64(k.Dot(y, y))/float64(n)+norm.Epsilon))
				k.MulShifted(y, y, in[1], 0, inverseDeviations[i])
				k.AddScaled(y, y, in[2], 1)
			})
			return nil
		},
		joint: func(dst [][]T, p pass[T]) {
			const rowsInRun = 16
			sums := scratch.Get[T](2 * n)
			defer sums.Release()
			accumulate(k, sums.Data, ceilDiv(rows, rowsInRun), rowsInRun*n, func(sum []T, run int) {
				z := scratch.Get[T](n)
				defer z.Release()
				for i := run * rowsInRun; i < min((run+1)*rowsInRun, rows); i++ {
					dx, upstream := row(dst[0], i, n), row(p.Upstream, i, n)
					standardize(z.Data, p.Inputs[0], i)
					k.AddProduct(sum[:n], upstream, z.Data)
					k.AddScaled(sum[n:], sum[n:], upstream, 1)
					k.MulShifted(dx, upstream, p.Inputs[1], 0, inverseDeviations[i])
					mean := k.Sum(dx) / T(n)
					k.AddScaled(dx, dx, z.Data, -k.Dot(dx, z.Data)/T(n))
					k.Affine(dx, dx, 1, -mean)
				}
			})
			copy(dst[1], sums.Data[:n])
			copy(dst[2], sums.Data[n:])
		},
	}
}
