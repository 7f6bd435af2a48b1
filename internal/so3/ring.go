package so3

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A Ring transforms between the halves of coefficients and a plane (α, γ) of one β.
// It serves one goroutine, until it is released.
type Ring[T kernel.Float] struct {
	engine *Engine[T]
	memory *scratch.Buffer[T]
	table  []T
	// summed has the two halves after the sum over the degrees, and mixed their sum and their difference.
	// Each is (2·orders, 2·orders).
	summed, mixed linalg.Matrix[T]
	// alongGamma is mixed after the Fourier step in γ.
	alongGamma linalg.Matrix[T]
	// tilt is cos²(β/2).
	tilt float64
}

// NewRing returns one that is at no β yet.
func (e *Engine[T]) NewRing() *Ring[T] {
	width := e.width()
	square := scratch.Stride[T](width * width)
	strip := scratch.Stride[T](width * e.steps())
	table := 0
	if e.tables == nil {
		table = e.HalvesSize()
	}
	memory := scratch.Get[T](2*square + strip + table)
	return &Ring[T]{
		engine: e, memory: memory, table: memory.Data[2*square+strip:],
		summed:     linalg.Dense(memory.Data[:width*width], width, width),
		mixed:      linalg.Dense(memory.Data[square:][:width*width], width, width),
		alongGamma: linalg.Dense(memory.Data[2*square:], width, e.steps()),
	}
}

// Release gives its memory back.
func (r *Ring[T]) Release() { r.memory.Release() }

// MoveTo chooses the β.
func (r *Ring[T]) MoveTo(ring int) {
	e := r.engine
	r.tilt = (1 + e.Cosines[ring]) / 2
	if e.tables == nil {
		e.fillTable(r.table, ring)
	} else {
		r.table = e.tables[ring*e.HalvesSize():][:e.HalvesSize()]
	}
}

// A Bias is Constant + Nearness·(cos ω − 1), where ω is the angle that a rotation turns by.
// That cosine is cos²(β/2)·(1 + cos(α + γ)) − 1, so the bias is two terms of the first half.
type Bias struct{ Constant, Nearness float64 }

// nearnessTerms returns the places and the sizes of those terms.
func (r *Ring[T]) nearnessTerms() (places [2]int, sizes [2]float64) {
	return [2]int{0, r.engine.width() + 2}, [2]float64{r.tilt - 2, r.tilt}
}

// Synthesize sets a plane to the values of a function, plus a bias.
func (r *Ring[T]) Synthesize(plane, halves []T, bias Bias) {
	e := r.engine
	clear(r.summed.Data)
	r.eachDegree(halves, func(summed, degree, table []T) { e.AddProduct(summed, degree, table) })
	r.summed.Data[0] += T(bias.Constant)
	places, sizes := r.nearnessTerms()
	for i, place := range places {
		r.summed.Data[place] += T(bias.Nearness * sizes[i])
	}
	r.sumAndDifference(r.mixed.Data, r.summed.Data)
	for half, turns := range e.ofGamma {
		r.multiply(r.halfOf(r.alongGamma, half), r.halfOf(r.mixed, half), turns)
	}
	r.multiply(linalg.Dense(plane, e.steps(), e.steps()), e.ofAlpha, r.alongGamma)
}

// AddAdjoint adds the adjoint of Synthesize to halves, and returns its part for the bias's Nearness.
func (r *Ring[T]) AddAdjoint(halves, plane []T) (nearness float64) {
	e := r.engine
	r.multiply(r.alongGamma, e.ofAlpha.T(), linalg.Dense(plane, e.steps(), e.steps()))
	for half, turns := range e.fromGamma {
		r.multiply(r.halfOf(r.mixed, half), r.halfOf(r.alongGamma, half), turns)
	}
	r.sumAndDifference(r.summed.Data, r.mixed.Data)
	r.eachDegree(halves, func(summed, degree, table []T) { e.AddProduct(degree, summed, table) })
	places, sizes := r.nearnessTerms()
	for i, place := range places {
		nearness += float64(r.summed.Data[place]) * sizes[i]
	}
	return nearness
}

// eachDegree visits the rows m ≤ l of each half and degree, in three arrays.
func (r *Ring[T]) eachDegree(halves []T, visit func(summed, degree, table []T)) {
	e := r.engine
	for half := range 2 {
		summed, first := r.halfOf(r.summed, half).Data, half*len(halves)/2
		for l := range e.LMax {
			from, to := first+e.rowAt(l, 0), first+e.rowAt(l+1, 0)
			visit(summed[:to-from], halves[from:to], r.table[from:to])
		}
	}
}

func (r *Ring[T]) halfOf(m linalg.Matrix[T], half int) linalg.Matrix[T] {
	return m.RowRange(half*r.engine.orders, r.engine.orders)
}

func (r *Ring[T]) sumAndDifference(dst, both []T) {
	half := len(both) / 2
	r.engine.AddScaled(dst[:half], both[:half], both[half:], 1)
	r.engine.AddScaled(dst[half:], both[:half], both[half:], -1)
}

func (r *Ring[T]) multiply(dst, a, b linalg.Matrix[T]) {
	linalg.Product[T]{A: a, B: b}.Serial(r.engine.Set, dst)
}
