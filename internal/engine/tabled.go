package engine

import (
	"slices"
	"sync"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// tabled is the engine for batches. It gives each lane of a vector an item of its own, so the Legendre
// step is a matrix product with a stored table. A packet is then a complex number for each item.
type tabled[T kernel.Float] struct {
	Harmonics
	kernels *kernel.Set[T]
	grid    Grid
	band    Band
	pairs   []RingPair
	ffts    ringFFTs[T]
	// plain and weighted have each order's tables, without and with a quadrature.
	plain, weighted [][]table[T]
	// timesI and overI are runs of the complex factors i and −i.
	timesI, overI []T
	zeros         []T
	// idle holds blocks between uses.
	// A batch of small fields has hundreds, which would be most of a training step's garbage.
	idle sync.Pool

	gridSize, orderStride, degreeStride int
}

func newTabled[T kernel.Float](
	kernels *kernel.Set[T], doubles *kernel.Set[float64], grid Grid, band Band, h Harmonics,
) *tabled[T] {
	e := &tabled[T]{
		Harmonics: h,
		kernels:   kernels,
		grid:      grid,
		band:      band,
		pairs:     grid.RingPairs(),
		gridSize:  grid.Size,
	}
	e.idle.New = func() any { return e.newBlock() }
	e.ffts = newRingFFTs(kernels, e.pairs, band.MMax)
	e.orderStride = scratch.Stride[T](len(e.pairs) * 2 * kernels.PacketSize())
	e.degreeStride = scratch.Stride[T](band.MMax * kernels.PacketSize())
	longest := max(2*len(e.pairs), band.MMax)
	e.timesI = slices.Repeat([]T{0, 1}, longest)
	e.overI = slices.Repeat([]T{0, -1}, longest)
	e.zeros = make([]T, max(2*band.MMax, kernels.Lanes))
	e.plain, e.weighted = make([][]table[T], band.MMax), make([][]table[T], band.MMax)
	meridian := newMeridian(doubles, grid)
	parallel.For(band.MMax, func(m int) { e.plain[m], e.weighted[m] = e.tablesOf(m, meridian) })
	return e
}

// items are the two ends of one call. Unless their channels are last, they lie one after another.
type items[T kernel.Float] struct {
	fields, coeffs       []T
	count                int
	fieldsLie, coeffsLie layout.Side
	// addend, if not nil, is added to a result whose channels are last.
	addend []T
}

// A block is up to one vector's worth of items on their way through the engine.
type block[T kernel.Float] struct {
	*tabled[T]
	all          items[T]
	first, count int
	// parts has one for each of an item's maps.
	parts     []part[T]
	weighting Weighting
	tables    [][]table[T]
	// stages are the loops of each direction, in order.
	stages [2][]stage
}

type direction int

const (
	towardsCoefficients direction = iota
	towardsFields
)

// A stage is a loop whose turns are independent.
type stage struct {
	turns int
	run   func(int)
}

func (e *tabled[T]) newBlock() *block[T] {
	b := &block[T]{tabled: e}
	b.stages[towardsCoefficients] = []stage{
		b.eachPair(0.5, b.foldPair), {e.band.MMax, b.sumRings}, {e.band.LMax, b.storeDegree},
	}
	b.stages[towardsFields] = []stage{
		{e.band.LMax, b.loadDegree}, {e.band.MMax, b.sumDegrees}, b.eachPair(1, b.unfoldPair),
	}
	return b
}

type part[T kernel.Float] struct {
	orders  []T // (m, ring pair, parity, packet)
	degrees []T // (l, m, packet)
}

// borrowParts gives the block its orders and degrees, in memory that the caller must release.
func (b *block[T]) borrowParts() *scratch.Buffer[T] {
	ordersSize := b.band.MMax * b.orderStride
	partSize := ordersSize + b.band.LMax*b.degreeStride
	work := scratch.Get[T](b.Components() * partSize)
	for own := range slices.Chunk(work.Data, partSize) {
		b.parts = append(b.parts, part[T]{orders: own[:ordersSize], degrees: own[ordersSize:]})
	}
	return work
}

func (b *block[T]) orderAt(c, m, pair, parity int) []T {
	return b.parts[c].orders[m*b.orderStride+(2*pair+parity)*b.kernels.PacketSize():]
}

func (b *block[T]) degreeAt(c, l, m int) []T {
	return b.parts[c].degrees[l*b.degreeStride+m*b.kernels.PacketSize():]
}

func (e *tabled[T]) eachBlock(all items[T], w Weighting, way direction) {
	const largeField = 1 << 13
	lanes := e.kernels.Lanes
	blocks := (all.count + lanes - 1) / lanes
	// A block's stages run on one core, unless there are too few blocks to go round.
	outer, inner := parallel.Nested(blocks)
	if e.gridSize < largeField {
		outer, inner = parallel.For, parallel.Serial
	}
	tables := e.plain
	if w.Quadrature {
		tables = e.weighted
	}
	outer(blocks, func(i int) {
		b := e.idle.Get().(*block[T])
		b.all, b.weighting, b.tables = all, w, tables
		b.first, b.count = i*lanes, min(lanes, all.count-i*lanes)
		defer b.borrowParts().Release()
		for _, s := range b.stages[way] {
			inner(s.turns, s.run)
		}
		// An idle block must not keep the caller's memory alive.
		b.all, b.parts = items[T]{}, b.parts[:0]
		e.idle.Put(b)
	})
}

func (e *tabled[T]) ToCoefficients(coeffs, fields []T, count int, w Weighting) {
	e.eachBlock(items[T]{fields: fields, coeffs: coeffs, count: count}, w, towardsCoefficients)
}

func (e *tabled[T]) ToFields(fields, coeffs []T, count int, w Weighting) {
	e.eachBlock(items[T]{fields: fields, coeffs: coeffs, count: count}, w, towardsFields)
}

// eachPair returns a stage that visits each ring pair j of each map c, with memory for its FFT, and
// its scales times a factor.
func (b *block[T]) eachPair(factor float64, visit func(c, j int, work, scales []T)) stage {
	const pairsPerTask = 16
	lanes := b.kernels.Lanes
	return stage{(len(b.pairs) + pairsPerTask - 1) / pairsPerTask, func(task int) {
		work := scratch.Get[T](2*lanes + b.ffts.workSize())
		defer work.Release()
		scales := work.Data[:2*lanes]
		for j := task * pairsPerTask; j < min((task+1)*pairsPerTask, len(b.pairs)); j++ {
			b.fillScales(scales, j, b.weighting, factor)
			for c := range b.parts {
				visit(c, j, work.Data[2*lanes:], scales)
			}
		}
	}}
}

// fillScales sets the two vectors that folding and unfolding ring pair j take.
func (e *tabled[T]) fillScales(scales []T, j int, w Weighting, factor float64) {
	zeroth, higher := w.scales(e.pairs[j])
	lanes := e.kernels.Lanes
	e.kernels.Affine(scales[:lanes], e.zeros, 0, T(factor*zeroth))
	e.kernels.Affine(scales[lanes:2*lanes], e.zeros, 0, T(factor*higher))
}

// foldPair takes the northern ring for the real parts of the FFT's input, and the southern one for the imaginary parts.
func (b *block[T]) foldPair(c, j int, work, scales []T) {
	k, pair, fft := b.kernels, &b.pairs[j], b.ffts.ofPair[j]
	packets := fft.Input(work)
	if b.count < k.Lanes || pair.South == NoRing {
		clear(packets)
	}
	b.loadRing(packets, c, pair.Start, pair.Points)
	b.loadRing(packets[k.Lanes:], c, pair.South, pair.Points)
	// Each of the next pair's rings arrives while some of this one's work is done.
	next := &b.pairs[min(j+1, len(b.pairs)-1)]
	b.prefetchRing(c, next.Start, next.Points)
	spectrum := b.ffts.toSpectrum(fft, work, true)
	b.prefetchRing(c, next.South, next.Points)
	k.Fold(b.orderAt(c, 0, j, 0), b.orderStride, b.band.MMax, spectrum, scales)
}

func (b *block[T]) unfoldPair(c, j int, work, scales []T) {
	k, pair := b.kernels, &b.pairs[j]
	b.prefetchRing(c, pair.Start, pair.Points)
	k.Unfold(b.orderAt(c, 0, j, 0), b.orderStride, b.band.MMax, b.ffts.spectrum(work), scales)
	b.prefetchRing(c, pair.South, pair.Points)
	packets := b.ffts.toRing(b.ffts.ofPair[j], work)
	b.storeRing(packets, c, pair.Start, pair.Points)
	b.storeRing(packets[k.Lanes:], c, pair.South, pair.Points)
}

// partner returns the coefficients that a table links to map c.
func (t *table[T]) partner(c int) int {
	if t.crossed {
		return 1 - c
	}
	return c
}

func (b *block[T]) sumRings(m int) {
	packet := b.kernels.PacketSize()
	if b.Spin > 0 {
		b.kernels.Twist(b.orderAt(1, m, 0, 0), b.timesI[:4*len(b.pairs)])
	}
	for i := range b.tables[m] {
		t := &b.tables[m][i]
		for c := range b.parts {
			var start []T
			degrees := b.degreeAt(t.partner(c), t.first, m)
			if t.crossed { // which comes after F⁺
				start = degrees
			}
			b.kernels.Product(t.Rows, packet, t.Cols, t.Data, t.Stride, 1, b.orderAt(c, m, 0, t.parity), 2*packet,
				degrees, 2*b.degreeStride, start, 2*b.degreeStride)
		}
	}
}

func (b *block[T]) sumDegrees(m int) {
	packet := b.kernels.PacketSize()
	for c := range b.parts {
		// A lone degree fills only one parity.
		if b.band.LMax-max(m, b.Spin) < 2 {
			clear(b.orderAt(c, m, 0, 0)[:b.orderStride])
		}
		for i := range b.tables[m] {
			var start []T
			t := &b.tables[m][i]
			orders := b.orderAt(c, m, 0, t.parity)
			if t.crossed {
				start = orders
			}
			b.kernels.Product(t.Cols, packet, t.Rows, t.Data, 1, t.Stride, b.degreeAt(t.partner(c), t.first, m),
				2*b.degreeStride, orders, 2*packet, start, 2*packet)
		}
	}
	if b.Spin > 0 {
		b.kernels.Twist(b.orderAt(1, m, 0, 0), b.overI[:4*len(b.pairs)])
	}
}
