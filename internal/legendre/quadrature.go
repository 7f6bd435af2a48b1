package legendre

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// Gauss returns n Gauss–Legendre nodes, largest first, and their weights, which sum to 2.
func Gauss(n int) (nodes, weights []float64) {
	nodes, weights = make([]float64, n), make([]float64, n)
	quad.Legendre{}.FixedLocations(nodes, weights, -1, 1)
	for i := range n / 2 {
		j := n - 1 - i
		nodes[i] = math.Abs(nodes[i])
		nodes[j], weights[j] = -nodes[i], weights[i]
	}
	// gonum v0.17.0 has zero for the outermost weights of 26 nodes.
	if weights[0] == 0 {
		missing := 1 - floats.Sum(weights)/2
		weights[0], weights[n-1] = missing, missing
	}
	if n%2 == 1 {
		nodes[n/2] = 0
	}
	return nodes, weights
}

// Lobatto is Gauss for the rule whose n ≥ 2 nodes include 1 and −1. The others are the roots of P′_(n−1).
func Lobatto(n int) (nodes, weights []float64) {
	nodes, weights = make([]float64, n), make([]float64, n)
	parallel.Ranges((n+1)/2, 8*n, func(from, to int) {
		p := make([]float64, n)
		for j := from; j < to; j++ {
			x := 1.0
			if j > 0 {
				x = math.Sin(math.Pi * float64(n-1-2*j) / float64(2*n-1))
			}
			// Newton's method on x·P_(n−1) − P_(n−2), whose slope is n·P_(n−1).
			for range 6 {
				Polynomials(p, x)
				x -= (x*p[n-1] - p[n-2]) / (float64(n) * p[n-1])
			}
			weight := 2 / (float64(n) * float64(n-1) * p[n-1] * p[n-1])
			nodes[n-1-j] = -x
			nodes[j] = x
			weights[n-1-j] = weight
			weights[j] = weight
		}
	})
	return nodes, weights
}

// CircleWeights returns weights for ∫ f(θ)·|sin θ| dθ round the whole circle, at
// θ = π·i/(2n) for each i from 0 to 2n. The even places and their mirror images
// are the rule of Clenshaw and Curtis, and the odd ones are Fejér's first. Both
// are exact for trigonometric polynomials below degree n.
func CircleWeights(n int) []float64 {
	cosines, terms := make([]float64, 2*n), make([]float64, n/2+1)
	for i := range cosines {
		cosines[i] = math.Cos(math.Pi * float64(i) / float64(n))
	}
	// The Fourier series of |sin θ|, cut off at the frequency that the points still see.
	for k := range terms {
		terms[k] = 4 / float64(n) / (1 - 4*float64(k)*float64(k))
		if k == 0 || 2*k == n {
			terms[k] /= 2
		}
	}
	weights := make([]float64, 2*n+1)
	parallel.Ranges(n+1, len(terms), func(from, to int) {
		for i := from; i < to; i++ {
			sum, at := 0.0, 0
			for _, term := range terms {
				sum += term * cosines[at]
				at += i
				if at >= 2*n {
					at -= 2 * n
				}
			}
			weights[i], weights[2*n-i] = sum, sum
		}
	})
	return weights
}
