package ops

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Sum adds all of x up to a scalar.
func Sum(x *gorgonia.Node) (*gorgonia.Node, error) { return byDtype(x, sum[float32], sum[float64])(x) }

func sum[T sphere.Float](x *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "Sum"
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	const piece = 1 << 16
	k, sums := kernel.Active[T](), make([]float64, (product(x.Shape())+piece-1)/piece)
	return linearMap(op, x, nil,
		func(dst, src []T) {
			parallel.For(len(sums), func(i int) {
				part := src[i*piece : min((i+1)*piece, len(src))]
				sums[i] = longSum(len(part), func(from, to int) T { return k.Sum(part[from:to]) })
			})
			dst[0] = T(floats.Sum(sums))
		},
		func(dst, src []T) { parallel.Ranges(len(dst), 1, func(from, to int) { fill(dst[from:to], src[0]) }) })
}

// Mean averages x along one axis, and drops that axis.
func Mean(x *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	return byDtype(x, mean[float32], mean[float64])(x, axis)
}

func mean[T sphere.Float](x *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	const op = "Mean"
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	if axis < 0 || axis >= x.Dims() {
		return nil, fmt.Errorf("%s: %v has no axis %d", op, x.Shape(), axis)
	}
	k, count, inner := kernel.Active[T](), x.Shape()[axis], product(x.Shape()[axis+1:])
	return linearMap(op, x, slices.Delete(x.Shape().Clone(), axis, axis+1),
		func(dst, src []T) {
			const fewRows, wideRows = 32, 16 // so few that rounding does not add up
			if count <= fewRows && inner >= wideRows {
				parallel.Each(len(dst)/inner, count*inner, func(i int) {
					mean := row(dst, i, inner)
					clear(mean)
					for j := range count {
						k.AddScaled(mean, mean, row(src, i*count+j, inner), 1/T(count))
					}
				})
				return
			}
			parallel.Each(len(dst), count, func(i int) {
				var sum float64
				for j, first := 0, i/inner*count*inner+i%inner; j < count; j++ {
					sum += float64(src[first+j*inner])
				}
				dst[i] = T(sum / float64(count))
			})
		},
		func(dst, src []T) {
			parallel.Each(len(dst)/inner, inner, func(i int) { k.Affine(row(dst, i, inner), row(src, i/count, inner), 1/T(count), 0) })
		})
}

// SphereMean returns the mean over the sphere of each field, from its
// coefficients (..., LMax, MMax, 2). No rotation changes it.
func SphereMean(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(coeffs, sphereMean[float32], sphereMean[float64])(coeffs)
}

func sphereMean[T sphere.Float](coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	const op, harmonic = "SphereMean", 1 / (2 * math.SqrtPi)
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	return linearMap(op, coeffs, replaceLast(coeffs, 3),
		func(dst, src []T) {
			for i := range dst {
				dst[i] = src[i*band.Size()] * harmonic
			}
		},
		func(dst, src []T) {
			parallel.Each(len(src), band.Size(), func(i int) {
				clear(row(dst, i, band.Size()))
				dst[i*band.Size()] = src[i] * harmonic
			})
		})
}
