package ops

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// MeanSquare returns the plain mean of (x − target)².
func MeanSquare(x, target *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "MeanSquare"
	if err := checkPair(op, x, target); err != nil {
		return nil, err
	}
	// Each row costs a few calls of kernels, so the last axes are taken together until they are long enough.
	const longRow = 512
	n := 1
	for axis := x.Dims() - 1; axis >= 0 && n < longRow && (n == 1 || n*x.Shape()[axis] <= longRow*longRow); axis-- {
		n *= x.Shape()[axis]
	}
	return byDtype(x, weightedSquares[float32], weightedSquares[float64])(op, x, target, slices.Repeat([]float64{1 / float64(n)}, n))
}

// SphereMeanSquare returns the mean of (x − target)² over the sphere and over
// the leading axes, from coefficients (..., LMax, MMax, 2).
func SphereMeanSquare(x, target *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "SphereMeanSquare"
	if err := checkPair(op, x, target); err != nil {
		return nil, err
	}
	band, err := checkCoefficients(op, x)
	if err != nil {
		return nil, err
	}
	weights := newSpectrum[float64](band).areaShares(1)
	return byDtype(x, weightedSquares[float32], weightedSquares[float64])(op, x, target, weights)
}

func checkPair(op string, x, target *gorgonia.Node) error {
	if err := checkNodes(op, x, target); err != nil {
		return err
	}
	if !hasShape(target, x.Shape()...) {
		return shapeError(op, "a prediction and a target of one shape", x, target)
	}
	return nil
}

// weightedSquares averages Σ weights·(x − target)² over the rows, which are as long as weights.
func weightedSquares[T sphere.Float](op string, x, target *gorgonia.Node, weights []float64) (*gorgonia.Node, error) {
	k, size := kernel.Active[T](), len(weights)
	rows, roots := product(x.Shape())/size, make([]T, size)
	for i, w := range weights {
		roots[i] = T(math.Sqrt(w))
	}
	residual := func(dst []T, in [][]T, i int) {
		k.AddScaled(dst, row(in[0], i, size), row(in[1], i, size), -1)
		k.MulKept(dst, dst, roots)
	}
	gradient := func(sign T) GradientFunc[T] {
		return func(dst []T, p Pass[T]) {
			parallel.Each(rows, size, func(i int) {
				slope := row(dst, i, size)
				residual(slope, p.Inputs, i)
				k.MulShifted(slope, slope, roots, 0, sign*2*p.Upstream[0]/T(rows))
			})
		}
	}
	return define(Definition[T]{
		Name: op,
		Formula: asFormula(func(in []term) term {
			factors := in[0].Table(weights, size)
			return in[0].Sub(in[1]).Reshape(rows, size).Keep(factors).Square().Mul(factors).SumTo(nil).Scale(1 / float64(rows))
		}),
		Forward: func(dst []T, in [][]T) error {
			work := scratch.Get[T](size)
			defer work.Release()
			var total float64
			for i := range rows {
				residual(work.Data, in, i)
				total += longSum(size, func(from, to int) T { return k.Dot(work.Data[from:to], work.Data[from:to]) })
			}
			dst[0] = T(total / float64(rows))
			return nil
		},
		Gradients: []GradientFunc[T]{gradient(1), gradient(-1)},
	}, x, target)
}
