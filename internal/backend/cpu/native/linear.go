package native

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

func linear[T sphere.Float](shapes [][]int) definition[T] {
	k, out, in := kernel.Active[T]().Own(), shapes[1][0], shapes[1][1]
	rows := product(shapes[0]) / in
	return definition[T]{
		products: k,
		forward: func(dst []T, values [][]T) error {
			var start linalg.Matrix[T]
			if len(values) > 2 {
				start = linalg.Repeated(values[2], rows)
			}
			timesMatrix(k, dst, values[0], linalg.Dense(values[1], out, in).T(), start)
			return nil
		},
		gradients: []gradientFunc[T]{
			func(dst []T, p pass[T]) {
				timesMatrix(k, dst, p.Upstream, linalg.Dense(p.Inputs[1], out, in), linalg.Matrix[T]{})
			},
			func(dst []T, p pass[T]) {
				linalg.Product[T]{A: linalg.Dense(p.Upstream, rows, out).T(), B: linalg.Dense(p.Inputs[0], rows, in)}.
					Parallel(k, linalg.Dense(dst, out, in))
			},
			func(dst []T, p pass[T]) { sumRows(k, dst, p.Upstream) },
		},
	}
}

// timesMatrix sets dst to start + x·m, for as many rows as x has.
func timesMatrix[T sphere.Float](k *kernel.Set[T], dst, x []T, m, start linalg.Matrix[T]) {
	rows := len(x) / m.Rows
	linalg.Product[T]{Start: start, A: linalg.Dense(x, rows, m.Rows), B: m}.Parallel(k, linalg.Dense(dst, rows, m.Cols))
}
