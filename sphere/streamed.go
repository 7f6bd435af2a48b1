package sphere

import (
	"github.com/sphaera/sphaera/internal/fft"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
)

// streamed is the engine for large or lone fields. It gives each lane a ring
// pair of its own and runs the Legendre recurrence as it goes, so its memory
// grows as L² only. It computes in float64, since the recurrence would lose too
// much in float32. docs/internals.md shows the layouts.
type streamed[T Float] struct {
	*recurrences
	grid Grid
	fft  *fft.Plan[float64]
	// The working array is (group, m, parity, point), where a group is one vector of ring pairs.
	groups, groupStride int
}

func newStreamed[T Float](kernels *kernel.Set[float64], grid Grid, band Band) *streamed[T] {
	r := newRecurrences(kernels, grid.ringPairs(), band)
	return &streamed[T]{
		recurrences: r,
		grid:        grid,
		fft:         fft.NewPlan(kernels, grid.nlon),
		groups:      len(r.cos) / kernels.Lanes,
		groupStride: scratch.Stride[float64](band.MMax * 2 * kernels.PointSize()),
	}
}

func (e *streamed[T]) toCoefficients(coeffs, fields []T, count int, w weighting) {
	orders := scratch.Get[float64](e.groups * e.groupStride)
	defer orders.Release()
	for i := range count {
		field, out := fields[i*e.grid.Size():], coeffs[i*e.band.Size():][:e.band.Size()]
		e.eachGroup(orders.Data, w, 0.5, func(g group) { e.foldGroup(g, field) })
		parallel.Ranges(len(out), 1, func(from, to int) { clear(out[from:to]) })
		e.eachOrder(e.kernels.PointSize(), func(m int, degrees []float64) {
			e.sumRings(m, degrees, orders.Data, e.groupStride)
			e.storeOrder(out, m, degrees)
		})
	}
}

func (e *streamed[T]) toFields(fields, coeffs []T, count int, w weighting) {
	orders := scratch.Get[float64](e.groups * e.groupStride)
	defer orders.Release()
	for i := range count {
		field, in := fields[i*e.grid.Size():], coeffs[i*e.band.Size():]
		e.eachOrder(2, func(m int, degrees []float64) {
			e.loadOrder(degrees, m, in)
			e.sumDegrees(m, degrees, orders.Data, e.groupStride)
		})
		e.eachGroup(orders.Data, w, 1, func(g group) { e.unfoldGroup(g, field) })
	}
}

// eachOrder lends visit perDegree zeros for each degree of the order.
func (e *streamed[T]) eachOrder(perDegree int, visit func(m int, degrees []float64)) {
	const ordersPerTask = 8 // neighbours share cache lines of the coefficients
	parallel.For((e.band.MMax+ordersPerTask-1)/ordersPerTask, func(task int) {
		work := scratch.Get[float64]((e.band.LMax + 1) * perDegree)
		defer work.Release()
		for m := task * ordersPerTask; m < min((task+1)*ordersPerTask, e.band.MMax); m++ {
			degrees := work.Data[:len(e.orders[m].Steps)*perDegree]
			clear(degrees)
			visit(m, degrees)
		}
	})
}

func (e *streamed[T]) loadOrder(degrees []float64, m int, coeffs []T) {
	for i, scale := range e.orders[m].Scales[:e.band.LMax-m] {
		at := e.band.Index(m+i, m)
		degrees[2*i], degrees[2*i+1] = scale*float64(coeffs[at]), scale*float64(coeffs[at+1])
	}
}

func (e *streamed[T]) storeOrder(coeffs []T, m int, degrees []float64) {
	lanes := e.kernels.Lanes
	for i, scale := range e.orders[m].Scales[:e.band.LMax-m] {
		point := degrees[2*i*lanes:][:2*lanes]
		var re, im float64
		for lane, v := range point[lanes:] {
			re, im = re+point[lane], im+v
		}
		at := e.band.Index(m+i, m)
		coeffs[at], coeffs[at+1] = T(scale*re), T(scale*im)
	}
}

// A group is one vector of ring pairs, with the memory to transform them.
type group struct {
	pairs          []ringPair
	orders, scales []float64
	rings          []float64 // the northern rings, then the southern ones
	ringStride     int
	work           []float64
}

func (e *streamed[T]) eachGroup(orders []float64, w weighting, factor float64, visit func(group)) {
	lanes, ringStride := e.kernels.Lanes, scratch.Stride[float64](e.grid.nlon)
	parallel.For(e.groups, func(i int) {
		work := scratch.Get[float64](2*lanes*(1+ringStride) + e.fft.WorkSize())
		defer work.Release()
		g := group{
			pairs:  e.pairs[min(i*lanes, len(e.pairs)):min((i+1)*lanes, len(e.pairs))],
			orders: orders[i*e.groupStride:], ringStride: ringStride,
			scales: work.Data[:2*lanes], rings: work.Data[2*lanes:][:2*lanes*ringStride], work: work.Data[2*lanes*(1+ringStride):],
		}
		clear(g.scales)
		for lane, pair := range g.pairs {
			zeroth, higher := w.scales(pair.Ring)
			g.scales[lane], g.scales[lanes+lane] = factor*zeroth, factor*higher
		}
		visit(g)
	})
}

// eachRing visits the group's rings, in the field and in the group's own memory.
func (e *streamed[T]) eachRing(g group, field []T, visit func(ring []T, staged []float64)) {
	nlon := e.grid.nlon
	for lane, pair := range g.pairs {
		for half, ring := range [2]int{pair.north, pair.south} {
			if ring != noRing {
				visit(field[ring*nlon:][:nlon], g.rings[(half*e.kernels.Lanes+lane)*g.ringStride:][:nlon])
			}
		}
	}
}

func (e *streamed[T]) foldGroup(g group, field []T) {
	k := e.kernels
	clear(g.rings)
	e.eachRing(g, field, func(ring []T, staged []float64) { convert(staged, ring) })
	k.Transpose(e.fft.Input(g.work), k.PointSize(), g.rings, g.ringStride, k.PointSize(), e.grid.nlon)
	k.Fold(g.orders, 2*k.PointSize(), e.band.MMax, e.fft.Forward(g.work), g.scales)
}

func (e *streamed[T]) unfoldGroup(g group, field []T) {
	k := e.kernels
	k.Unfold(g.orders, 2*k.PointSize(), e.band.MMax, e.fft.Input(g.work), g.scales)
	k.Transpose(g.rings, g.ringStride, e.fft.Forward(g.work), k.PointSize(), e.grid.nlon, k.PointSize())
	e.eachRing(g, field, convert[T, float64])
}

func convert[To, From Float](dst []To, src []From) {
	for i, v := range src[:len(dst)] {
		dst[i] = To(v)
	}
}
