package engine

import (
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
)

// At spin s the tables hold the parts of P_lms that are even and odd between the spins s and −s, F⁺ and F⁻.
// For each order
//
//	Q = −Σ_l (E·F⁺ + iB·F⁻),   iU = −Σ_l (iB·F⁺ + E·F⁻).
//
// F⁺ has the parity of l + m + s about the equator, and F⁻ the other. At spin 0, and at order 0, there is no F⁻.

// A table has a row for every second degree from first on, and a column for each ring pair.
type table[T kernel.Float] struct {
	linalg.Matrix[T]
	first int
	// parity is that of its functions about the equator.
	// crossed marks F⁻, which links each map to the other's coefficients.
	parity  int
	crossed bool
}

// tablesOf returns the tables of order m for synthesis, and those for a quadrature. Both have the gains in them.
func (e *tabled[T]) tablesOf(m int, meridian *meridian) (plain, weighted []table[T]) {
	order, pairs := legendre.NewOrder(m, e.Spin, e.band.LMax), len(e.pairs)
	degrees, kinds := max(e.band.LMax-order.First, 0), 1+min(m, e.Spin, 1)
	// Each row has room for the southern rings, which the meridian needs.
	stride := max(pairs, e.grid.NLat)
	functions := [2][]float64{make([]float64, degrees*stride), make([]float64, (kinds-1)*degrees*stride)}
	north, south := make([]float64, len(order.Steps)), make([]float64, len(order.Steps))
	for j, pair := range e.pairs {
		order.Evaluate(north, pair.Cos, pair.Sin)
		if kinds == 2 {
			order.Evaluate(south, -pair.Cos, pair.Sin)
		}
		for i := range degrees {
			functions[0][i*stride+j] = north[i]
			if kinds == 2 {
				opposite := alternate(order.First+i+m+e.Spin) * south[i]
				functions[0][i*stride+j] = (north[i] + opposite) / 2
				functions[1][i*stride+j] = (north[i] - opposite) / 2
			}
		}
	}
	for kind, rows := range functions[:kinds] {
		shape := table[T]{first: order.First, parity: (order.First + m + e.Spin + kind) % 2, crossed: kind == 1}
		plain = append(plain, e.split(rows, stride, shape, false)...)
		if meridian != nil {
			for i := range degrees {
				mirrorRings(item(rows, i, stride), alternate(shape.parity+i))
			}
			meridian.weigh(rows, func(int) int { return m + e.Spin })
		}
		if meridian != nil || e.Vector {
			weighted = append(weighted, e.split(rows, stride, shape, true)...)
		} else {
			weighted = plain
		}
	}
	return plain, weighted
}

func mirrorRings(rings []float64, sign float64) {
	for j := range len(rings) / 2 {
		rings[len(rings)-1-j] = sign * rings[j]
	}
}

// split deals rows of functions into two tables, the first of which is like the given one.
func (e *tabled[T]) split(functions []float64, stride int, like table[T], quadrature bool) (tables []table[T]) {
	degrees := len(functions) / stride
	for offset := range min(degrees, 2) {
		rows := (degrees + 1 - offset) / 2
		t := table[T]{
			linalg.Dense(make([]T, rows*len(e.pairs)), rows, len(e.pairs)), like.first + offset,
			(like.parity + offset) % 2, like.crossed,
		}
		for row := range rows {
			gain := e.gain(t.first+2*row, quadrature)
			for j, v := range item(functions, offset+2*row, stride)[:len(e.pairs)] {
				if math.Abs(v) >= legendre.Negligible {
					t.Row(row)[j] = T(gain * v)
				}
			}
		}
		tables = append(tables, t)
	}
	return tables
}
