package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func complexProduct[T sphere.Float](kind ir.ComplexProduct, shapes [][]int) definition[T] {
	band := ir.BandOf(shapes[0])
	conjugate := kind.Conjugate
	byHead := len(shapes[1]) < len(shapes[0])
	s, size, sign := newSpectrum[T](band), band.Size(), T(1)
	if conjugate {
		sign = -1
	}
	// Field i of x meets filter i/run % filters.
	fields, filters, run := product(shapes[0])/size, product(shapes[1])/size, 1
	if byHead {
		run = shapes[0][1] / filters
	}
	multiply := func(dst, x, y []T, sign T) {
		parallel.Each(fields, size, func(i int) {
			s.MulPairs(row(dst, i, size), row(x, i, size), row(y, i/run%filters, size), s.keep, sign)
		})
	}
	// The gradient of y is upstream·conj(x), or the conjugate of that.
	filterTerm := func(dst []T, p pass[T], i int) {
		a, b := row(p.Upstream, i, size), row(p.Inputs[0], i, size)
		if conjugate {
			a, b = b, a
		}
		s.MulPairs(dst, a, b, s.keep, -1)
	}
	return definition[T]{
		forward: func(dst []T, in [][]T) error {
			multiply(dst, in[0], in[1], sign)
			return nil
		},
		gradients: []gradientFunc[T]{
			func(dst []T, p pass[T]) { multiply(dst, p.Upstream, p.Inputs[1], -sign) },
			func(dst []T, p pass[T]) {
				if !byHead {
					parallel.Each(fields, size, func(i int) { filterTerm(row(dst, i, size), p, i) })
					return
				}
				parallel.Each(filters, fields*size/filters, func(filter int) {
					w := workspace[T]{kernels: s.Set}
					defer w.release()
					sum, term := row(dst, filter, size), w.values(size)
					clear(sum)
					for first := filter * run; first < fields; first += filters * run {
						for i := first; i < first+run; i++ {
							filterTerm(term, p, i)
							s.AddScaled(sum, sum, term, 1)
						}
					}
				})
			},
		},
	}
}
