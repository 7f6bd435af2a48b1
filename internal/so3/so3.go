// Package so3 is the transform on the group of rotations.
//
// A rotation R acts on the stored row of each degree l, which is (Re a_l0, Im a_l0, Re a_l1, ...), by a real matrix
// W_l(R). A function of R has a matrix C_l of coefficients for each degree, and is Σ_l Σ_ij C_l[i][j]·W_l(R)[i][j].
//
// Take rows 2m and 2m+1 of C_l as complex vectors a and b over n, and call a − i·b and a + i·b its two halves.
// The first meets only Wigner's d_lmn(β), and the second only (−1)ⁿ·d_lm,−n(β).
// So for each β there is a sum over the degrees, entry by entry.
// What that leaves is a Fourier series in α and γ, which at these sizes is quickest as two matrix products.
package so3

import (
	"math"

	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// An Engine serves one band limit, on Gauss rings of β with twice as many even steps of α and of γ.
// It is safe for concurrent use.
type Engine[T kernel.Float] struct {
	*kernel.Set[T]
	LMax, Rings int
	// Cosines are those of β. Shares has the weight of each rotation of a ring, and all those of the grid add up to 1.
	Cosines, Shares []float64

	// orders is LMax, or 2 if that is less, since a bias needs order 1.
	orders int
	// tables has those of all rings, unless they are worked out at each use.
	tables []T
	// ofAlpha is (steps, 2·orders): the cosines of all orders, and then their negated sines.
	ofAlpha linalg.Matrix[T]
	// ofGamma is (2·orders, steps), for the sum of the halves and for their difference. fromGamma has their transposes.
	ofGamma, fromGamma [2]linalg.Matrix[T]
}

// New returns an engine. One that will be used again keeps its tables, if they are not too large.
func New[T kernel.Float](lmax, rings int, reused bool) *Engine[T] {
	const mostKept = 1 << 26
	e := &Engine[T]{Set: kernel.Active[T](), LMax: lmax, Rings: rings, orders: max(lmax, 2)}
	e.Cosines, e.Shares = Rings(rings)
	e.tabulateTurns()
	if size := e.HalvesSize(); reused && rings*size <= mostKept {
		tables := scratch.Aligned[T](rings * size)
		parallel.For(rings, func(ring int) { e.fillTable(tables[ring*size:][:size], ring) })
		e.tables = tables
	}
	return e
}

// Rings returns the cosines of β, and the quadrature weight of one rotation of each ring.
func Rings(rings int) (cosines, shares []float64) {
	cosines, weights := legendre.Gauss(rings)
	shares = make([]float64, rings)
	for i, weight := range weights {
		shares[i] = weight / float64(8*rings*rings)
	}
	return cosines, shares
}

func (e *Engine[T]) steps() int { return 2 * e.Rings }
func (e *Engine[T]) width() int { return 2 * e.orders }

// PlaneSize is the number of rotations on a ring.
func (e *Engine[T]) PlaneSize() int { return e.steps() * e.steps() }

// MatricesSize is the number of values in one function's coefficients, (LMax, 2·LMax, 2·LMax).
func (e *Engine[T]) MatricesSize() int { return 4 * e.LMax * e.LMax * e.LMax }

// HalvesSize is the same for their two halves, each of which has a row for every l and m ≤ l.
func (e *Engine[T]) HalvesSize() int { return 2 * e.rowAt(e.LMax, 0) }

func (e *Engine[T]) rowAt(l, m int) int { return (l*(l+1)/2 + m) * e.width() }

// Degree returns the part of a degree's matrix that counts.
func (e *Engine[T]) Degree(matrices []T, l int) linalg.Matrix[T] {
	side := 2 * e.LMax
	return linalg.Dense(matrices[l*side*side:], side, side).Block(0, 0, 2*(l+1), 2*(l+1))
}

// Turn returns the sine and the cosine of an order times the angle of a step of α or γ.
func Turn(order, step, rings int) (sin, cos float64) {
	return math.Sincos(math.Pi * float64(order*step%(2*rings)) / float64(rings))
}

func (e *Engine[T]) tabulateTurns() {
	steps, width := e.steps(), e.width()
	matrix := func(rows, cols int) linalg.Matrix[T] { return linalg.Dense(scratch.Aligned[T](rows*cols), rows, cols) }
	e.ofAlpha = matrix(steps, width)
	e.fromGamma = [2]linalg.Matrix[T]{matrix(steps, width), matrix(steps, width)}
	for step := range steps {
		alpha := e.ofAlpha.Row(step)
		ofSum := e.fromGamma[0].Row(step)
		ofDifference := e.fromGamma[1].Row(step)
		for m := range e.orders {
			sin, cos := Turn(m, step, e.Rings)
			alpha[m], alpha[e.orders+m] = T(cos), T(-sin)
			ofSum[2*m], ofSum[2*m+1] = T(cos), T(sin)
			ofDifference[2*m], ofDifference[2*m+1] = T(sin), T(-cos)
		}
	}
	for i, from := range e.fromGamma {
		e.ofGamma[i] = matrix(width, steps)
		linalg.Copy(e.Set, e.ofGamma[i], from.T())
	}
}

// fillTable lays a ring's factors out as the halves lie.
func (e *Engine[T]) fillTable(table []T, ring int) {
	clear(table)
	first, second := table[:len(table)/2], table[len(table)/2:]
	EachFactor(e.LMax, e.Cosines[ring], func(l, m int, ofFirst, ofSecond []float64) {
		at := e.rowAt(l, m)
		for n := range ofFirst {
			first[at+2*n], first[at+2*n+1] = T(ofFirst[n]), T(ofFirst[n])
			second[at+2*n], second[at+2*n+1] = T(ofSecond[n]), T(ofSecond[n])
		}
	})
}

// Split sets halves to those of some coefficients, whose ignored entries may hold anything.
func (e *Engine[T]) Split(halves, matrices []T) {
	clear(halves)
	e.eachRow(halves, matrices, func(m int, first, second, a, b []T) {
		if m == 0 {
			copy(first, a)
			first[1] = 0
			copy(second, first)
			return
		}
		first[0] = a[0]
		first[1] = -b[0]
		second[0] = a[0]
		second[1] = b[0]
		for j := 2; j < len(a)-1; j += 2 {
			first[j], first[j+1] = a[j]+b[j+1], a[j+1]-b[j]
			second[j], second[j+1] = a[j]-b[j+1], a[j+1]+b[j]
		}
	})
}

// Join is the adjoint of Split, times a scale. It writes only the part of each degree that counts.
func (e *Engine[T]) Join(matrices, halves []T, scale T) {
	e.eachRow(halves, matrices, func(m int, first, second, a, b []T) {
		for j := 0; j < len(a)-1; j += 2 {
			a[j], a[j+1] = scale*(first[j]+second[j]), scale*(first[j+1]+second[j+1])
			b[j], b[j+1] = scale*(second[j+1]-first[j+1]), scale*(first[j]-second[j])
		}
		a[1], b[1] = 0, 0
		if m == 0 {
			clear(b)
		}
	})
}

func (e *Engine[T]) eachRow(halves, matrices []T, visit func(m int, first, second, a, b []T)) {
	for l := range e.LMax {
		degree := e.Degree(matrices, l)
		for m := range l + 1 {
			row := halves[e.rowAt(l, m):]
			visit(m, row[:degree.Cols], row[len(halves)/2:][:degree.Cols], degree.Row(2*m), degree.Row(2*m+1))
		}
	}
}

// Correlation sets the coefficients of R ↦ Σ_fields a·(R·b), where the product is that of the stored rows. So for the
// integral over the sphere, a's entries at m > 0 must have been doubled.
func (e *Engine[T]) Correlation(matrices, a, b []T) {
	for l := range e.LMax {
		linalg.Product[T]{A: e.Rows(a, l).T(), B: e.Rows(b, l)}.InCache(e.Set, e.Degree(matrices, l))
	}
}

// Rows returns one degree of some fields' coefficients, with a row for each field.
func (e *Engine[T]) Rows(coeffs []T, l int) linalg.Matrix[T] {
	size := 2 * e.LMax * e.LMax
	return linalg.Dense(coeffs, len(coeffs)/size, size).ColRange(2*l*e.LMax, 2*(l+1))
}
