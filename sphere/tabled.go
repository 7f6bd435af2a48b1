package sphere

import (
	"math"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
)

// tabled is the engine for batches. It gives each lane of a vector a field of
// its own, so the Legendre step is a matrix product with a stored table.
// docs/internals.md shows the layouts.
type tabled[T Float] struct {
	kernels *kernel.Set[T]
	grid    Grid
	band    Band
	pairs   []ringPair
	ffts    ringFFTs[T]
	// plain holds P_lm. weighted is the same, or on an equiangular grid has been through the meridian.
	plain, weighted []orderTables[T]

	orderStride, degreeStride int
}

// orderTables[parity] has a row for each degree m + parity + 2i, and a column for each ring pair.
type orderTables[T Float] [2]linalg.Matrix[T]

func newTabled[T Float](kernels *kernel.Set[T], doubles *kernel.Set[float64], grid Grid, band Band) *tabled[T] {
	e := &tabled[T]{kernels: kernels, grid: grid, band: band, pairs: grid.ringPairs()}
	e.ffts = newRingFFTs(kernels, e.pairs, band.MMax)
	e.orderStride = scratch.Stride[T](len(e.pairs) * 2 * kernels.PointSize())
	e.degreeStride = scratch.Stride[T](band.MMax * kernels.PointSize())
	e.plain = make([]orderTables[T], band.MMax)
	e.weighted = e.plain
	meridian := newMeridian(doubles, grid)
	if meridian != nil {
		e.weighted = make([]orderTables[T], band.MMax)
	}
	parallel.For(band.MMax, func(m int) {
		functions := e.functionsOf(m)
		e.plain[m] = e.split(functions)
		if meridian != nil {
			meridian.weigh(functions, func(int) int { return m })
			e.weighted[m] = e.split(functions)
		}
	})
	return e
}

// functionsOf returns P_lm as (l − m, ring).
func (e *tabled[T]) functionsOf(m int) []float64 {
	order, nlat := legendre.NewOrder(m, e.band.LMax), e.grid.nlat
	functions, values := make([]float64, (e.band.LMax-m)*nlat), make([]float64, len(order.Steps))
	for j, pair := range e.pairs {
		order.Evaluate(values, pair.cos, pair.sin)
		for i, v := range values[:e.band.LMax-m] {
			functions[i*nlat+j], functions[(i+1)*nlat-1-j] = v, v*float64(1-i%2*2)
		}
	}
	return functions
}

func (e *tabled[T]) split(functions []float64) (tables orderTables[T]) {
	degrees := len(functions) / e.grid.nlat
	for parity := range tables {
		rows := (degrees + 1 - parity) / 2
		tables[parity] = linalg.Dense(make([]T, rows*len(e.pairs)), rows, len(e.pairs))
	}
	for i := range degrees {
		for j, v := range functions[i*e.grid.nlat:][:len(e.pairs)] {
			if math.Abs(v) >= legendre.Negligible {
				tables[i%2].Row(i / 2)[j] = T(v)
			}
		}
	}
	return tables
}

// A block is up to one vector's worth of fields on their way through the engine.
type block[T Float] struct {
	*tabled[T]
	count          int
	fields, coeffs []T
	orders         []T // (m, ring pair, parity, point)
	degrees        []T // (l, m, point)
	weighting      weighting
	tables         []orderTables[T]
	// spread runs the block's loops: on one core, unless there are too few blocks to go round.
	spread func(count int, body func(int))
}

func (e *tabled[T]) eachBlock(fields, coeffs []T, count int, w weighting, run func(*block[T])) {
	const largeField = 1 << 13
	lanes := e.kernels.Lanes
	blocks := (count + lanes - 1) / lanes
	outer, inner := parallel.For, parallel.Serial
	if workers := parallel.Workers(); e.grid.Size() >= largeField && blocks < 4*workers && blocks%workers != 0 {
		outer, inner = inner, outer
	}
	tables := e.plain
	if w.quadrature {
		tables = e.weighted
	}
	outer(blocks, func(i int) {
		first, last := i*lanes, min((i+1)*lanes, count)
		ordersSize := e.band.MMax * e.orderStride
		work := scratch.Get[T](ordersSize + e.band.LMax*e.degreeStride)
		defer work.Release()
		run(&block[T]{
			tabled: e, count: last - first, weighting: w, tables: tables, spread: inner,
			fields: fields[first*e.grid.Size() : last*e.grid.Size()],
			coeffs: coeffs[first*e.band.Size() : last*e.band.Size()],
			orders: work.Data[:ordersSize], degrees: work.Data[ordersSize:],
		})
	})
}

func (e *tabled[T]) toCoefficients(coeffs, fields []T, count int, w weighting) {
	e.eachBlock(fields, coeffs, count, w, func(b *block[T]) {
		b.eachPair(0.5, b.foldPair)
		b.spread(b.band.MMax, b.sumRings)
		clear(b.coeffs)
		b.spread(b.band.LMax, b.storeDegree)
	})
}

func (e *tabled[T]) toFields(fields, coeffs []T, count int, w weighting) {
	e.eachBlock(fields, coeffs, count, w, func(b *block[T]) {
		b.spread(b.band.LMax, b.loadDegree)
		b.spread(b.band.MMax, b.sumDegrees)
		b.eachPair(1, b.unfoldPair)
	})
}

// eachPair lends visit the FFT's memory, and gives it the pair's scales times a factor.
func (b *block[T]) eachPair(factor float64, visit func(j int, work, scales []T)) {
	const pairsPerTask = 16
	lanes := b.kernels.Lanes
	b.spread((len(b.pairs)+pairsPerTask-1)/pairsPerTask, func(task int) {
		work := scratch.Get[T](2*lanes + b.ffts.workSize())
		defer work.Release()
		scales := work.Data[:2*lanes]
		for j := task * pairsPerTask; j < min((task+1)*pairsPerTask, len(b.pairs)); j++ {
			zeroth, higher := b.weighting.scales(b.pairs[j].Ring)
			for lane := range lanes {
				scales[lane], scales[lanes+lane] = T(factor*zeroth), T(factor*higher)
			}
			visit(j, work.Data[2*lanes:], scales)
		}
	})
}

func (b *block[T]) foldPair(j int, work, scales []T) {
	k, pair, fft := b.kernels, &b.pairs[j], b.ffts.ofPair[j]
	points := fft.Input(work)
	if b.count < k.Lanes || pair.south == noRing {
		clear(points)
	}
	k.Transpose(points, k.PointSize(), b.fields[pair.Start:], b.grid.Size(), b.count, pair.Points)
	if pair.south != noRing {
		k.Transpose(points[k.Lanes:], k.PointSize(), b.fields[pair.south:], b.grid.Size(), b.count, pair.Points)
	}
	k.Fold(b.orders[j*2*k.PointSize():], b.orderStride, b.band.MMax, b.ffts.toSpectrum(fft, work, true), scales)
}

func (b *block[T]) unfoldPair(j int, work, scales []T) {
	k, pair := b.kernels, &b.pairs[j]
	k.Unfold(b.orders[j*2*k.PointSize():], b.orderStride, b.band.MMax, b.ffts.spectrum(work), scales)
	points := b.ffts.toRing(b.ffts.ofPair[j], work)
	k.Transpose(b.fields[pair.Start:], b.grid.Size(), points, k.PointSize(), pair.Points, b.count)
	if pair.south != noRing {
		k.Transpose(b.fields[pair.south:], b.grid.Size(), points[k.Lanes:], k.PointSize(), pair.Points, b.count)
	}
}

func (b *block[T]) sumRings(m int) {
	point := b.kernels.PointSize()
	for parity, table := range b.tables[m] {
		if table.Rows > 0 {
			b.kernels.Product(table.Rows, point, table.Cols, table.Data, table.Stride, 1,
				b.orders[m*b.orderStride+parity*point:], 2*point,
				b.degrees[(m+parity)*b.degreeStride+m*point:], 2*b.degreeStride, nil, 0)
		}
	}
}

func (b *block[T]) sumDegrees(m int) {
	point := b.kernels.PointSize()
	if b.tables[m][1].Rows == 0 {
		clear(b.orders[m*b.orderStride:][:b.orderStride])
	}
	for parity, table := range b.tables[m] {
		if table.Rows > 0 {
			b.kernels.Product(table.Cols, point, table.Rows, table.Data, 1, table.Stride,
				b.degrees[(m+parity)*b.degreeStride+m*point:], 2*b.degreeStride,
				b.orders[m*b.orderStride+parity*point:], 2*point, nil, 0)
		}
	}
}

// degreeRow returns degree l's points, rounded up to whole tiles of the transpose.
func (b *block[T]) degreeRow(l int) (row []T, vectors int) {
	lanes := b.kernels.Lanes
	vectors = min((2*b.band.Orders(l)+lanes-1)&^(lanes-1), 2*b.band.MMax)
	return b.degrees[l*b.degreeStride:][:vectors*lanes], vectors
}

func (b *block[T]) storeDegree(l int) {
	row, vectors := b.degreeRow(l)
	clear(row[b.band.Orders(l)*b.kernels.PointSize():])
	b.kernels.Transpose(b.coeffs[b.band.Index(l, 0):], b.band.Size(), row, b.kernels.Lanes, vectors, b.count)
}

func (b *block[T]) loadDegree(l int) {
	row, vectors := b.degreeRow(l)
	if b.count < b.kernels.Lanes {
		clear(row)
	}
	b.kernels.Transpose(row, b.kernels.Lanes, b.coeffs[b.band.Index(l, 0):], b.band.Size(), b.count, vectors)
}
