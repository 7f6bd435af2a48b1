package sphere

import (
	"slices"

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
	grid     Grid
	ffts     ringFFTs[float64]
	meridian *meridian
	// The working array is (group, m, parity, point), where a group is one vector of ring pairs.
	groups, groupStride int
}

func newStreamed[T Float](kernels *kernel.Set[float64], grid Grid, band Band) *streamed[T] {
	r := newRecurrences(kernels, grid.ringPairs(), band)
	return &streamed[T]{
		recurrences: r,
		grid:        grid,
		ffts:        newRingFFTs(kernels, r.pairs, band.MMax),
		meridian:    newMeridian(kernels, grid),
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
		e.weighRings(orders.Data, w)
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
		e.weighRings(orders.Data, w)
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
		setEntry(degrees[2*i:], m, scale*float64(coeffs[at]), scale*float64(coeffs[at+1]))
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
		setEntry(coeffs[at:], m, T(scale*re), T(scale*im))
	}
}

// A group is one vector of ring pairs, with the memory to transform them.
type group struct {
	pairs          []ringPair
	ffts           []*ringFFT[float64]
	orders, scales []float64
	rings          []float64 // the northern rings, then the southern ones
	ringStride     int
	work           []float64
}

func (e *streamed[T]) eachGroup(orders []float64, w weighting, factor float64, visit func(group)) {
	lanes, ringStride := e.kernels.Lanes, scratch.Stride[float64](e.grid.nlon)
	parallel.For(e.groups, func(i int) {
		work := scratch.Get[float64](2*lanes*(1+ringStride) + e.ffts.workSize())
		defer work.Release()
		from, to := min(i*lanes, len(e.pairs)), min((i+1)*lanes, len(e.pairs))
		g := group{
			pairs: e.pairs[from:to], ffts: e.ffts.ofPair[from:to],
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

// eachFFT visits the group's distinct transforms. Only HEALPix has more than one.
func (g group) eachFFT(visit func(fft *ringFFT[float64], first bool)) {
	for lane, fft := range g.ffts {
		if slices.Index(g.ffts, fft) == lane {
			visit(fft, lane == 0)
		}
	}
}

// eachRing visits the group's rings that use one transform, in the field and in the group's own memory.
func (e *streamed[T]) eachRing(g group, fft *ringFFT[float64], field []T, visit func(ring []T, staged []float64)) {
	for lane, pair := range g.pairs {
		for half, start := range [2]int{pair.Start, pair.south} {
			if start != noRing && g.ffts[lane] == fft {
				visit(field[start:][:pair.Points], g.rings[(half*e.kernels.Lanes+lane)*g.ringStride:][:pair.Points])
			}
		}
	}
}

func (e *streamed[T]) foldGroup(g group, field []T) {
	k := e.kernels
	if len(g.pairs) == 0 {
		clear(g.orders[:e.groupStride])
		return
	}
	var spectrum []float64
	g.eachFFT(func(fft *ringFFT[float64], first bool) {
		clear(g.rings)
		e.eachRing(g, fft, field, func(ring []T, staged []float64) { convert(staged, ring) })
		k.Transpose(fft.Input(g.work), k.PointSize(), g.rings, g.ringStride, k.PointSize(), fft.points)
		spectrum = e.ffts.toSpectrum(fft, g.work, first)
	})
	k.Fold(g.orders, 2*k.PointSize(), e.band.MMax, spectrum, g.scales)
}

func (e *streamed[T]) unfoldGroup(g group, field []T) {
	k := e.kernels
	k.Unfold(g.orders, 2*k.PointSize(), e.band.MMax, e.ffts.spectrum(g.work), g.scales)
	g.eachFFT(func(fft *ringFFT[float64], _ bool) {
		k.Transpose(g.rings, g.ringStride, e.ffts.toRing(fft, g.work), k.PointSize(), fft.points, k.PointSize())
		e.eachRing(g, fft, field, convert[T, float64])
	})
}

// weighRings sends every order of the working array through the meridian, if the transform needs that.
func (e *streamed[T]) weighRings(orders []float64, w weighting) {
	if e.meridian == nil || !w.quadrature {
		return
	}
	lanes, point, nlat := e.kernels.Lanes, e.kernels.PointSize(), e.grid.nlat
	parallel.For((e.band.MMax+lanes-1)/lanes, func(task int) {
		// A run is the real or the imaginary part of one order.
		first, runs := task*lanes, 2*min(lanes, e.band.MMax-task*lanes)
		work := scratch.Get[float64](runs * nlat)
		defer work.Release()
		each := func(move func(even, odd, run []float64, north int)) {
			for north := 0; north < len(e.pairs); north += lanes {
				for run := range runs {
					at, count := north/lanes*e.groupStride+(first+run/2)*2*point+run%2*lanes, min(lanes, len(e.pairs)-north)
					move(orders[at:][:count], orders[at+point:][:count], item(work.Data, run, nlat), north)
				}
			}
		}
		each(separateRings)
		e.meridian.weigh(work.Data, func(run int) int { return first + run/2 })
		each(combineRings)
	})
}

// separateRings writes the south first, since the equator is its own mirror image and counts as north.
func separateRings(even, odd, run []float64, north int) {
	for i := range even {
		run[len(run)-1-north-i] = (even[i] - odd[i]) / 2
		run[north+i] = (even[i] + odd[i]) / 2
	}
}

func combineRings(even, odd, run []float64, north int) {
	for i := range even {
		var south float64
		if mirror := len(run) - 1 - north - i; mirror != north+i {
			south = run[mirror]
		}
		even[i], odd[i] = run[north+i]+south, run[north+i]-south
	}
}

func convert[To, From Float](dst []To, src []From) {
	for i, v := range src[:len(dst)] {
		dst[i] = To(v)
	}
}
