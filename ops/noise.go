package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Noise returns standard normal values of the shape (batch, ...), and is gradient-free. A sample's
// values depend on its own number in seeds (batch) alone, so give new seeds on each step.
func Noise(seeds *gorgonia.Node, shape ...int) (*gorgonia.Node, error) {
	return byDtype(seeds, noise[float32], noise[float64])(seeds, shape)
}

func noise[T sphere.Float](seeds *gorgonia.Node, shape []int) (*gorgonia.Node, error) {
	const op, cost = "Noise", 8
	if err := checkNodes(op, seeds); err != nil {
		return nil, err
	}
	if len(shape) == 0 || !hasShape(seeds, shape[0]) {
		return nil, shapeError(op, "a seed for each place on the first axis of its shape", seeds)
	}
	return define(Definition[T]{Name: op, Shape: shape, Forward: func(dst []T, in [][]T) error {
		size := len(dst) / len(in[0])
		parallel.Each(len(in[0]), cost*size, func(i int) {
			const step, steps = 0x9e3779b97f4a7c15, 1 << 24
			key, sample := scramble(math.Float64bits(float64(in[0][i]))), row(dst, i, size)
			uniform := func(place int) float64 { return float64(scramble(key+uint64(place+1)*step)>>40) / steps }
			for j := range sample {
				sample[j] = T(math.Sqrt(-2*math.Log(1-uniform(j))) * math.Cos(2*math.Pi*uniform(size+j)))
			}
		})
		return nil
	}}, seeds)
}
