package train

import (
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/sphere"
)

// ClipNorm returns the Euclidean norm of all the gradients together. If that is
// above a positive limit, it scales them down to the limit.
func ClipNorm[T sphere.Float](gradients []graph.Gradient[T], limit float64) float64 {
	var squares float64
	for _, g := range gradients {
		squares += sumOfSquares(g.Data)
	}
	norm := math.Sqrt(squares)
	if limit > 0 && norm > limit && finite(norm) {
		for _, g := range gradients {
			kernel.Active[T]().Affine(g.Data, g.Data, T(limit/norm), 0)
		}
	}
	return norm
}

func sumOfSquares[T sphere.Float](values []T) float64 {
	sum := float64(kernel.Active[T]().Dot(values, values))
	if finite(sum) {
		return sum
	}
	// The gradients that most need clipping have squares too large for float32.
	sum = 0
	for _, v := range values {
		sum += float64(v) * float64(v)
	}
	return sum
}
