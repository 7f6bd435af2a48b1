package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// varianceFloor is added to a variance before its root is taken, as in PyTorch.
const varianceFloor = 1e-5

// LayerNorm brings the last axis of x (..., n) to mean 0 and variance 1, then
// applies gain (n) and bias (n). It adds 1e-5 to the variance.
func LayerNorm(x, gain, bias *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, layerNorm[float32], layerNorm[float64])(x, gain, bias)
}

func layerNorm[T sphere.Float](x, gain, bias *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "LayerNorm"
	if err := checkNodes(op, x, gain, bias); err != nil {
		return nil, err
	}
	if x.Dims() == 0 || !hasShape(gain, lastAxis(x)) || !hasShape(bias, lastAxis(x)) {
		return nil, shapeError(op, "x (..., n), gain (n) and bias (n)", x, gain, bias)
	}
	k, n := kernel.Active[T](), lastAxis(x)
	rows := product(x.Shape()) / n
	var means, inverseDeviations []T
	standardize := func(z, x []T, i int) {
		k.Affine(z, row(x, i, n), 1, -means[i])
		k.Affine(z, z, inverseDeviations[i], 0)
	}
	return define(Definition[T]{
		Name: op, Shape: x.Shape(), along: [][]int{expr.Leading(x.Shape(), 1)},
		kept: []kept[T]{{&means, rows}, {&inverseDeviations, rows}},
		Formula: asFormula(func(in []term) term {
			return overRootMeanSquare(in[0].Sub(in[0].MeanTo(in[0].Kept([]int{-1})))).Mul(in[1]).Add(in[2])
		}),
		Forward: func(dst []T, in [][]T) error {
			parallel.Each(rows, n, func(i int) {
				y := row(dst, i, n)
				means[i] = k.Sum(row(in[0], i, n)) / T(n)
				k.Affine(y, row(in[0], i, n), 1, -means[i])
				inverseDeviations[i] = T(1 / math.Sqrt(float64(k.Dot(y, y))/float64(n)+varianceFloor))
				k.MulShifted(y, y, in[1], 0, inverseDeviations[i])
				k.AddScaled(y, y, in[2], 1)
			})
			return nil
		},
		JointGradients: func(dst [][]T, p Pass[T]) {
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
	}, x, gain, bias)
}
