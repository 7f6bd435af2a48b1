package native

import (
	"iter"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

func degreeMix[T sphere.Float](shapes [][]int) definition[T] {
	x, filter := shapes[0], shapes[1]
	m := &degreeMixer[T]{degreeRows: newDegreeRows[T](ir.BandOf(x), x[0]), filters: realFilters[T]{x[1], filter[1]}}
	if len(filter) == 4 {
		m.filters = complexFilters[T]{x[1], filter[1]}
	}
	m.Sides = m.sides(x[1], filter[1])
	return definition[T]{
		sides:     m.Sides,
		forward:   m.forward,
		gradients: []gradientFunc[T]{m.inputGradient, m.filterGradient},
	}
}

// A degreeMixer multiplies the rows of each degree by a matrix.
type degreeMixer[T sphere.Float] struct {
	degreeRows[T]
	*layout.Sides
	filters degreeFilters[T]
}

// degreeFilters is what sets a real filter apart from a complex one.
// Its methods have capitals because the linter takes the unexported ones of a generic interface for unused.
type degreeFilters[T sphere.Float] interface {
	// Matrix returns what the rows of the task's degree are multiplied by.
	Matrix(t *degreeTask[T], filter []T) linalg.Matrix[T]
	// Multiply sets a run's rows to others times such a matrix, or its transpose.
	Multiply(t *degreeTask[T], dst, rows, matrix linalg.Matrix[T], run degreeRun)
	// Gradient sets the degree's part of the filter's gradient, given the input and the upstream gradient of each run.
	Gradient(t *degreeTask[T], dst []T, runs iter.Seq2[linalg.Matrix[T], linalg.Matrix[T]])
}

func (m *degreeMixer[T]) forward(dst []T, in [][]T) error {
	m.eachDegree(func(_ int, t *degreeTask[T]) {
		m.mix(t, dst, &m.Result, in[0], &m.Input, m.filters.Matrix(t, in[1]))
	})
	return nil
}

func (m *degreeMixer[T]) inputGradient(dst []T, p pass[T]) {
	m.eachDegree(func(_ int, t *degreeTask[T]) {
		m.mix(t, dst, &m.Input, p.Upstream, &m.Result, m.filters.Matrix(t, p.Inputs[1]).T())
	})
}

func (m *degreeMixer[T]) mix(
	t *degreeTask[T], dst []T, to *layout.Side, src []T, from *layout.Side, matrix linalg.Matrix[T],
) {
	packed := t.pack(matrix)
	source := t.denseRowsOf(from.Channels)
	result := t.denseRowsOf(to.Channels)
	for run := range t.runs {
		m.write(result, dst, to, run, func(rows linalg.Matrix[T]) {
			m.filters.Multiply(t, rows, m.read(source, src, from, run), packed, run)
		})
	}
}

func (m *degreeMixer[T]) filterGradient(dst []T, p pass[T]) {
	m.eachDegree(func(_ int, t *degreeTask[T]) {
		input := t.denseRowsOf(m.Input.Channels)
		upstream := t.denseRowsOf(m.Result.Channels)
		m.filters.Gradient(t, dst, func(yield func(input, upstream linalg.Matrix[T]) bool) {
			for run := range t.runs {
				if !yield(m.read(input, p.Inputs[0], &m.Input, run), m.read(upstream, p.Upstream, &m.Result, run)) {
					return
				}
			}
		})
	})
}

type realFilters[T sphere.Float] struct{ in, out int }

func (f realFilters[T]) Matrix(t *degreeTask[T], filter []T) linalg.Matrix[T] {
	return filterAt(filter, t.longest.l, f.out, f.in).T()
}

func (realFilters[T]) Multiply(t *degreeTask[T], dst, rows, matrix linalg.Matrix[T], _ degreeRun) {
	t.multiply(dst, rows, matrix, false)
}

func (f realFilters[T]) Gradient(t *degreeTask[T], dst []T, runs iter.Seq2[linalg.Matrix[T], linalg.Matrix[T]]) {
	started := false
	for input, upstream := range runs {
		if f.in == 1 { // the same memory, with the vectors along the other channels
			t.multiply(filterAt(dst, t.longest.l, f.in, f.out), input.T(), upstream, started)
		} else {
			t.multiply(filterAt(dst, t.longest.l, f.out, f.in), upstream.T(), input, started)
		}
		started = true
	}
}
