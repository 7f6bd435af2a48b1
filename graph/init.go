package graph

import "math/rand/v2"

// An Init gives a parameter its first values. It is called for each element in
// row-major order, with a generator seeded by the model's seed and the parameter's name.
type Init func(rng *rand.Rand, index int) float64

// Constant starts every element at v.
func Constant(v float64) Init { return func(*rand.Rand, int) float64 { return v } }

// Normal draws elements with mean 0 and the given standard deviation.
func Normal(deviation float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return deviation * rng.NormFloat64() }
}

// Uniform draws elements between −bound and bound.
func Uniform(bound float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return bound * (2*rng.Float64() - 1) }
}
