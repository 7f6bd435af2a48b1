package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// scramble is the output function of the SplitMix64 generator.
func scramble(z uint64) uint64 {
	z = (z ^ z>>ir.ScrambleShift1) * ir.ScrambleFactor1
	z = (z ^ z>>ir.ScrambleShift2) * ir.ScrambleFactor2
	return z ^ z>>ir.ScrambleShift3
}

// A counter gives the values of [ir.Uniform] one after another, as whole numbers.
type counter uint64

func counterAt[T sphere.Float](seed T, place int) counter {
	return counter(scramble(math.Float64bits(float64(seed))) + uint64(place)*ir.UniformStep)
}

func (c *counter) next() int64 {
	*c += ir.UniformStep
	return int64(scramble(uint64(*c)) >> (64 - ir.UniformBits))
}

func uniform[T sphere.Float]() definition[T] {
	const cost = 4
	return infallible(func(dst []T, in [][]T) {
		size := len(dst) / len(in[0])
		parallel.Each(len(in[0]), cost*size, func(i int) {
			c, sample := counterAt(in[0][i], 0), row(dst, i, size)
			for j := range sample {
				sample[j] = T(c.next()) * (1.0 / (1 << ir.UniformBits))
			}
		})
	})
}

func dropout[T sphere.Float](d ir.Dropout) definition[T] {
	k := kernel.Active[T]()
	return infallible(func(dst []T, in [][]T) {
		size := len(dst) / len(in[1])
		parallel.Each(len(in[1]), size, func(i int) {
			dropFactors(d, row(dst, i, size), in[1][i], 0)
			k.MulKept(row(dst, i, size), row(in[0], i, size), row(dst, i, size))
		})
	})
}

// dropFactors fills factors for the places from first on.
func dropFactors[T sphere.Float](d ir.Dropout, factors []T, seed T, first int) {
	choices := [2]T{T(1 / (1 - d.Share)), 0}
	threshold := int64(d.Threshold() * (1 << ir.UniformBits))
	c := counterAt(seed, first)
	for i := range factors {
		// The sign bit chooses, since a branch would be mispredicted all the time.
		factors[i] = choices[uint64(c.next()-threshold)>>63]
	}
}
