package engine

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// streamed is the engine for large or lone fields. It gives each lane a ring
// pair of its own and runs the Legendre recurrence as it goes, so its memory
// grows as L² only. It computes in float64, since the recurrence would lose too
// much in float32.
type streamed[T kernel.Float] struct {
	Harmonics
	kernels  *kernel.Set[float64]
	own      *kernel.Set[T]
	pairs    []RingPair
	sums     func() legendreStep
	coarse   func() *coarseRings
	grid     Grid
	band     Band
	ffts     ringFFTs[float64]
	meridian *meridian
	groups   int
}

// A legendreStep goes between order m of the working arrays and as many sets of coefficients, which it may spoil.
// A set has an entry for each degree from 0, and spareDegrees more. On the way to the arrays, those outside the order's
// band are zero. work has room for two terms in every lane, for each entry of a set.
type legendreStep interface {
	toArrays(arrays []workingArray, m int, sets [][]complex128, work []float64)
	toSets(sets [][]complex128, m int, arrays []workingArray, work []float64)
}

// spareDegrees is how far past the band a step may go, since the recurrences take several degrees at a time.
const spareDegrees = 4

// A workingArray has one map's Fourier coefficients as (group, m, parity, packet). A group is one vector of ring pairs,
// a packet is a complex number for each of those, and the parities are the sum of a pair's rings and their difference.
type workingArray struct {
	values             []float64
	groupStride, lanes int
}

// from returns the array from one group's order on.
func (a workingArray) from(group, m int) []float64 { return a.values[group*a.groupStride+4*m*a.lanes:] }

func newStreamed[T kernel.Float](kernels *kernel.Set[float64], grid Grid, band Band, h Harmonics) *streamed[T] {
	pairs, chunk := grid.RingPairs(), chunkOf(kernels)
	e := &streamed[T]{
		Harmonics: h, kernels: kernels, own: kernel.Active[T](), pairs: pairs, grid: grid, band: band,
		ffts:     newRingFFTs(kernels, pairs, band.MMax),
		meridian: newMeridian(kernels, grid),
		groups:   (len(pairs) + chunk - 1) / chunk * kernels.ChunkVectors,
	}
	e.sums = sync.OnceValue(func() legendreStep { return e.sumsOn(pairs) })
	e.coarse = sync.OnceValue(e.newCoarseRings)
	return e
}

func (e *streamed[T]) sumsOn(pairs []RingPair) legendreStep {
	switch {
	case e.Spin == 0:
		return newScalarSums(e.kernels, pairs, e.band.MMax, e.band.LMax)
	case e.Spin <= mostLowered:
		return newLoweredSums(e.kernels, pairs, e.band, e.Spin)
	default:
		return newSpinSums(e.kernels, pairs, e.band, e.Spin)
	}
}

// eachItem visits a batch's items, with a working array for each of their maps.
func (e *streamed[T]) eachItem(fields, coeffs []T, count int, visit func(fields, coeffs []T, arrays []workingArray)) {
	stride := scratch.Stride[float64](e.band.MMax * 2 * e.kernels.PacketSize())
	arrays := make([]workingArray, e.Components())
	for c := range arrays {
		memory := scratch.Get[float64](e.groups * stride)
		defer memory.Release()
		arrays[c] = workingArray{memory.Data, stride, e.kernels.Lanes}
	}
	for i := range count {
		visit(item(fields, i, len(arrays)*e.grid.Size), item(coeffs, i, len(arrays)*e.band.size()), arrays)
	}
}

// quadrature returns the Legendre step towards the coefficients, and what readies a working array for it.
func (e *streamed[T]) quadrature(w Weighting) (legendreStep, func(workingArray)) {
	if w.Quadrature && e.coarsePairs() > 0 {
		coarse := e.coarse()
		return coarse.sums, func(array workingArray) { e.coarsen(array, coarse) }
	}
	return e.sums(), func(array workingArray) { e.weighRings(array, w) }
}

func (e *streamed[T]) ToCoefficients(coeffs, fields []T, count int, w Weighting) {
	sums, weigh := e.quadrature(w)
	e.eachItem(fields, coeffs, count, func(fields, coeffs []T, arrays []workingArray) {
		for c, array := range arrays {
			e.eachGroup(array, w, 0.5, func(g group) { e.foldGroup(g, item(fields, c, e.grid.Size)) })
			weigh(array)
		}
		e.eachBlock(w, func(b orderBlock) {
			b.eachOrder(func(m int, sets [][]complex128) { sums.toSets(sets, m, arrays, b.work) })
			e.storeBlock(coeffs, b)
		})
	})
}

func (e *streamed[T]) ToFields(fields, coeffs []T, count int, w Weighting) {
	sums := e.sums()
	e.eachItem(fields, coeffs, count, func(fields, coeffs []T, arrays []workingArray) {
		e.eachBlock(w, func(b orderBlock) {
			e.loadBlock(b, coeffs)
			b.eachOrder(func(m int, sets [][]complex128) { sums.toArrays(arrays, m, sets, b.work) })
		})
		for c, array := range arrays {
			e.weighRings(array, w)
			e.eachGroup(array, w, 1, func(g group) { e.unfoldGroup(g, item(fields, c, e.grid.Size)) })
		}
	})
}

// A group is one vector of ring pairs, with the memory to transform them.
type group struct {
	pairs          []RingPair
	ffts           []*ringFFT[float64]
	orders, scales []float64
	rings          []float64 // the northern rings, then the southern ones
	ringStride     int
	work           []float64
}

func (e *streamed[T]) eachGroup(array workingArray, w Weighting, factor float64, visit func(group)) {
	lanes, ringStride := e.kernels.Lanes, scratch.Stride[float64](e.grid.NLon)
	parallel.For(e.groups, func(i int) {
		work := scratch.Get[float64](2*lanes*(1+ringStride) + e.ffts.workSize())
		defer work.Release()
		from, to := min(i*lanes, len(e.pairs)), min((i+1)*lanes, len(e.pairs))
		g := group{
			pairs: e.pairs[from:to], ffts: e.ffts.ofPair[from:to],
			orders: array.from(i, 0)[:array.groupStride], ringStride: ringStride,
			scales: work.Data[:2*lanes],
			rings:  work.Data[2*lanes:][:2*lanes*ringStride],
			work:   work.Data[2*lanes*(1+ringStride):],
		}
		clear(g.scales)
		for lane, pair := range g.pairs {
			zeroth, higher := w.scales(pair)
			g.scales[lane], g.scales[lanes+lane] = factor*zeroth, factor*higher
		}
		visit(g)
	})
}

// eachFFT visits the group's distinct transforms. Only a ragged grid has more than one.
func (g group) eachFFT(visit func(fft *ringFFT[float64], first bool)) {
	for lane, fft := range g.ffts {
		if slices.Index(g.ffts, fft) == lane {
			visit(fft, lane == 0)
		}
	}
}

// fillsEveryRow reports whether every lane has two rings that use one transform.
func (g group) fillsEveryRow(fft *ringFFT[float64], lanes int) bool {
	for lane, pair := range g.pairs {
		if pair.South == NoRing || g.ffts[lane] != fft {
			return false
		}
	}
	return len(g.pairs) == lanes
}

// eachRing visits the group's rings that use one transform, in the field and in the group's own memory.
func (e *streamed[T]) eachRing(g group, fft *ringFFT[float64], field []T, visit func(ring []T, staged []float64)) {
	for lane, pair := range g.pairs {
		for half, start := range [2]int{pair.Start, pair.South} {
			if start != NoRing && g.ffts[lane] == fft {
				visit(field[start:][:pair.Points], g.rings[(half*e.kernels.Lanes+lane)*g.ringStride:][:pair.Points])
			}
		}
	}
}

// loadRings fills the input of one of the group's transforms.
func (e *streamed[T]) loadRings(g group, fft *ringFFT[float64], field []T) {
	k := e.kernels
	packets := fft.Input(g.work)
	whole := g.fillsEveryRow(fft, e.kernels.Lanes)
	// Rings that follow each other, in the precision of the sums, need no staging.
	if whole && !e.grid.Ragged && unsafe.Sizeof(T(0)) == unsafe.Sizeof(packets[0]) {
		doubles := view[float64](field)
		k.Transpose(packets, k.PacketSize(), doubles[g.pairs[0].Start:], fft.points, k.Lanes, fft.points)
		k.TransposeUpwards(packets[k.Lanes:], k.PacketSize(), doubles[g.pairs[k.Lanes-1].South:], fft.points,
			fft.points)
		return
	}
	if !whole {
		clear(g.rings)
	}
	e.eachRing(g, fft, field, func(ring []T, staged []float64) { convert(staged, ring) })
	k.Transpose(packets, k.PacketSize(), g.rings, g.ringStride, k.PacketSize(), fft.points)
}

func (e *streamed[T]) foldGroup(g group, field []T) {
	k := e.kernels
	if len(g.pairs) == 0 {
		clear(g.orders)
		return
	}
	var spectrum []float64
	g.eachFFT(func(fft *ringFFT[float64], first bool) {
		e.loadRings(g, fft, field)
		spectrum = e.ffts.toSpectrum(fft, g.work, first)
	})
	k.Fold(g.orders, 2*k.PacketSize(), e.band.MMax, spectrum, g.scales)
}

func (e *streamed[T]) unfoldGroup(g group, field []T) {
	k := e.kernels
	k.Unfold(g.orders, 2*k.PacketSize(), e.band.MMax, e.ffts.spectrum(g.work), g.scales)
	g.eachFFT(func(fft *ringFFT[float64], _ bool) {
		k.Transpose(g.rings, g.ringStride, e.ffts.toRing(fft, g.work), k.PacketSize(), fft.points, k.PacketSize())
		e.eachRing(g, fft, field, convert[T, float64])
	})
}
