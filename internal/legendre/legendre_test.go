package legendre

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

func TestValuesWhereTheDiagonalUnderflows(t *testing.T) {
	for _, c := range []struct {
		l, m      int
		cos, want float64
	}{{151, 151, 0, -1.05173159}, {3000, 1000, 0.9375, -0.46007827}, {1, 0, 0.5, math.Sqrt(3/math.Pi) / 4}} {
		order := NewOrder(c.m, 0, c.l+1)
		values := make([]float64, len(order.Steps))
		order.Evaluate(values, c.cos, math.Sqrt(1-c.cos*c.cos))
		require.InDelta(t, c.want, values[c.l-c.m], 1e-8)
	}
}

func TestGaussNodesMakeThePolynomialsOrthogonal(t *testing.T) {
	for n := 1; n <= 300; n++ {
		nodes, weights := Gauss(n)
		require.IsDecreasing(t, nodes)
		values, products := make([]float64, n), make([]float64, n)
		for j, x := range nodes {
			Polynomials(values, x)
			for l, v := range values {
				products[l] += weights[j] * v * values[n-1]
			}
		}
		products[n-1] -= 2 / float64(2*n-1)
		assert.Less(t, floats.Norm(products, math.Inf(1)), 1e-14, "%d nodes", n)
	}
}
