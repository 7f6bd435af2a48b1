package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// matrixFinder returns a function that finds a factor's matrix for each place in the result's batch.
func matrixFinder[T sphere.Float](shape []int, turned bool, batch []int) func(values []T, place int) linalg.Matrix[T] {
	own, rows, cols := shape[:len(shape)-2], shape[len(shape)-2], last(shape)
	return func(values []T, place int) linalg.Matrix[T] {
		index, stride := 0, 1
		for back := 1; back <= len(own); back++ {
			length, ownLength := batch[len(batch)-back], own[len(own)-back]
			index += place % length % ownLength * stride
			place, stride = place/length, stride*ownLength
		}
		matrix := linalg.Dense(row(values, index, rows*cols), rows, cols)
		if turned {
			return matrix.T()
		}
		return matrix
	}
}

func multiply[T sphere.Float](kind ir.MatMul, shapes [][]int, shape []int) definition[T] {
	kernels := kernel.Active[T]().Own()
	batch := shape[:len(shape)-2]
	m := shape[len(shape)-2]
	n := last(shape)
	k := product(shapes[0][len(shapes[0])-2:]) / m
	left := matrixFinder[T](shapes[0], kind.Turned[0], batch)
	right := matrixFinder[T](shapes[1], kind.Turned[1], batch)
	return definition[T]{products: kernels, forward: func(dst []T, in [][]T) error {
		at := func(i int) (linalg.Product[T], linalg.Matrix[T]) {
			return linalg.Product[T]{A: left(in[0], i), B: right(in[1], i)}, linalg.Dense(row(dst, i, m*n), m, n)
		}
		count := len(dst) / (m * n)
		if count < 2*parallel.Workers() {
			for i := range count {
				p, result := at(i)
				p.Parallel(kernels, result)
			}
			return nil
		}
		const productsPerValue = 16 // about as costly as touching one
		parallel.Each(count, m*n+m*n/productsPerValue*k, func(i int) {
			p, result := at(i)
			p.Serial(kernels, result)
		})
		return nil
	}}
}
