package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/sphere"
)

// Invariants returns numbers (..., LMax) that no rotation changes, from coefficients
// (..., LMax, MMax, 2). The first is the field's mean, and the others are each
// degree's root mean square over the sphere. It adds 1e-5 under the root.
func Invariants(coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(coeffs, invariants[float32], invariants[float64])(coeffs)
}

func invariants[T sphere.Float](coeffs *gorgonia.Node) (*gorgonia.Node, error) {
	const op, harmonic = "Invariants", 1 / (2 * math.SqrtPi)
	band, err := checkCoefficients(op, coeffs)
	if err != nil {
		return nil, err
	}
	s, weights := newSpectrum[T](band), orderWeights[T]{1 / (4 * math.Pi), 2 / (4 * math.Pi)}
	return define(Definition[T]{
		Name: op, Shape: replaceLast(coeffs, 3, band.LMax), readsOutput: true,
		Forward: func(dst []T, in [][]T) error {
			s.dotDegrees(dst, in[0], in[0], weights)
			for i, square := range dst {
				if dst[i] = T(math.Sqrt(float64(square) + varianceFloor)); i%band.LMax == 0 {
					dst[i] = harmonic * in[0][i/band.LMax*band.Size()]
				}
			}
			return nil
		},
		Gradients: []GradientFunc[T]{func(dst []T, p Pass[T]) {
			w := workspace[T]{kernels: s.Set}
			defer w.release()
			gains := w.values(len(p.Output))
			for i, root := range p.Output {
				gains[i] = p.Upstream[i] / root
			}
			s.scaleDegrees(dst, p.Inputs[0], gains, weights)
			for i := range len(dst) / band.Size() {
				dst[i*band.Size()] = harmonic * p.Upstream[i*band.LMax]
			}
		}},
	}, coeffs)
}
