package ops

import (
	"math"

	"gorgonia.org/gorgonia"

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
	var standardized, inverseDeviations []T
	return Apply(Definition[T]{
		Name: op, Shape: x.Shape(),
		Formula: asFormula(func(in []term) term {
			return overRootMeanSquare(in[0].Sub(in[0].MeanTo(in[0].Kept([]int{-1})))).Mul(in[1]).Add(in[2])
		}),
		Forward: func(dst []T, in [][]T) error {
			if standardized == nil {
				standardized, inverseDeviations = scratch.Aligned[T](len(dst)), make([]T, rows)
			}
			parallel.Each(rows, n, func(i int) {
				z := row(standardized, i, n)
				k.Affine(z, row(in[0], i, n), 1, -k.Sum(row(in[0], i, n))/T(n))
				inverseDeviations[i] = T(1 / math.Sqrt(float64(k.Dot(z, z))/float64(n)+varianceFloor))
				k.Affine(z, z, inverseDeviations[i], 0)
				copy(row(dst, i, n), in[2])
				k.AddProduct(row(dst, i, n), z, in[1])
			})
			return nil
		},
		Gradients: []GradientFunc[T]{
			func(dst []T, p Pass[T]) {
				parallel.Ranges(rows, n, func(from, to int) {
					clear(dst[from*n : to*n])
					for i := from; i < to; i++ {
						g, z := row(dst, i, n), row(standardized, i, n)
						k.AddProduct(g, row(p.Upstream, i, n), p.Inputs[1])
						mean := k.Sum(g) / T(n)
						k.AddScaled(g, g, z, -k.Dot(g, z)/T(n))
						k.Affine(g, g, inverseDeviations[i], -mean*inverseDeviations[i])
					}
				})
			},
			func(dst []T, p Pass[T]) {
				accumulate(k, dst, rows, n, func(sum []T, i int) { k.AddProduct(sum, row(p.Upstream, i, n), row(standardized, i, n)) })
			},
			func(dst []T, p Pass[T]) { sumRows(k, dst, p.Upstream) },
		},
	}, x, gain, bias)
}
