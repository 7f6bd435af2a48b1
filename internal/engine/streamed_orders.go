package engine

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// An orderBlock has the coefficients of a few neighbouring orders, with each one's degrees side by side.
// In the caller's layout those are a whole row apart, and the neighbours share its cache lines.
type orderBlock struct {
	first, count int
	// entries is (component, order, degree).
	entries             []complex128
	components, degrees int
	gains, work         []float64
}

const ordersPerBlock = 8

func (b orderBlock) set(component, i int) []complex128 {
	return item(b.entries, component*ordersPerBlock+i, b.degrees)
}

func (b orderBlock) eachOrder(visit func(m int, sets [][]complex128)) {
	var sets [2][]complex128
	for i := range b.count {
		for c := range b.components {
			sets[c] = b.set(c, i)
		}
		visit(b.first+i, sets[:b.components])
	}
}

func (e *streamed[T]) eachBlock(w Weighting, visit func(orderBlock)) {
	degrees := max(e.band.LMax, mostLowered) + spareDegrees
	gains := scratch.Get[float64](e.band.LMax)
	defer gains.Release()
	for l := range gains.Data {
		gains.Data[l] = e.gain(max(l, e.Spin), w.Quadrature)
	}
	parallel.For((e.band.MMax+ordersPerBlock-1)/ordersPerBlock, func(task int) {
		entries := scratch.Get[float64](2 * e.Components() * ordersPerBlock * degrees)
		work := scratch.Get[float64](2 * termSize * e.kernels.Lanes * degrees)
		defer entries.Release()
		defer work.Release()
		first := task * ordersPerBlock
		visit(orderBlock{
			first: first, count: min(ordersPerBlock, e.band.MMax-first), entries: view[complex128](entries.Data),
			components: e.Components(), degrees: degrees, gains: gains.Data, work: work.Data,
		})
	})
}

// A blockRows has a block's entries of one component as the caller has them, from the first degree that has any.
type blockRows[T kernel.Float] struct {
	*scratch.Buffer[T]
	firstDegree, count, width int
}

func (e *streamed[T]) rowsOf(b orderBlock) blockRows[T] {
	first := min(max(b.first, e.Spin), e.band.LMax)
	return blockRows[T]{scratch.Get[T](2 * b.count * e.band.LMax), first, e.band.LMax - first, 2 * b.count}
}

func (e *streamed[T]) signOf(component int) float64 { return [2]float64{1, e.secondSign()}[component] }

// loadBlock first copies the rows in one tight loop, so that their cache misses overlap.
func (e *streamed[T]) loadBlock(b orderBlock, coeffs []T) {
	rows := e.rowsOf(b)
	defer rows.Release()
	clear(b.entries)
	for c := 0; c < b.components && rows.count > 0; c++ {
		from := item(coeffs, c, e.band.size())[e.band.index(rows.firstDegree, b.first):]
		e.own.CopyRows(rows.Data[rows.firstDegree*rows.width:], rows.width, from, 2*e.band.MMax, rows.count, rows.width)
		for i := range b.count {
			set, sign := b.set(c, i), e.signOf(c)
			for l := max(b.first+i, e.Spin); l < len(b.gains); l++ {
				pair := rows.Data[l*rows.width+2*i:]
				set[l] = scaled(complex(float64(pair[0]), float64(pair[1])), sign*b.gains[l])
			}
		}
		for l := 0; l < e.band.LMax && b.first == 0; l++ {
			b.set(c, 0)[l] = complex(real(b.set(c, 0)[l]), 0)
		}
	}
}

func (e *streamed[T]) storeBlock(coeffs []T, b orderBlock) {
	rows := e.rowsOf(b)
	defer rows.Release()
	for c := range b.components {
		clear(rows.Data)
		for i := range b.count {
			set, sign := b.set(c, i), e.signOf(c)
			for l := max(b.first+i, e.Spin); l < len(b.gains); l++ {
				entry := scaled(set[l], sign*b.gains[l])
				pair := rows.Data[l*rows.width+2*i:]
				pair[0] = T(real(entry))
				if b.first+i > 0 { // a coefficient of order 0 is real
					pair[1] = T(imag(entry))
				}
			}
		}
		e.own.CopyRows(item(coeffs, c, e.band.size())[e.band.index(0, b.first):], 2*e.band.MMax, rows.Data, rows.width,
			e.band.LMax, rows.width)
	}
}
