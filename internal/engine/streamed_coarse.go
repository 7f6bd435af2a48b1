package engine

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// coarseRings shorten the analysis of an equiangular grid that has many more rings than the band has degrees.
//
// Along a meridian, a harmonic is a trigonometric polynomial of degree below LMax. So its values on LMax coarse
// rings give those on the grid's rings, by a matrix I. With the meridian's weights W, the quadrature is
//
//	fᵀ·W·P = (fᵀ·W·I)·P_coarse.
//
// One product with W·I then replaces the meridian's four FFTs, and the Legendre step runs on the coarse rings alone.
type coarseRings struct {
	sums  legendreStep
	pairs int
	// weighing is W·I, as (the grid's ring pair, coarse ring pair). It keeps the symmetries, so there
	// is one for each parity over the poles and each parity about the equator.
	weighing [2][2]panels
}

// panels are a matrix's columns, in runs as wide as the product's kernel.
type panels []linalg.Matrix[float64]

// coarsePairs returns the number of coarse ring pairs, or 0 where they would not save time.
func (e *streamed[T]) coarsePairs() int {
	// The product's cost for each ring grows with the coarse pairs, and the FFTs' cost does not.
	const mostPairs = 256
	chunk := chunkOf(e.kernels)
	pairs := (e.band.LMax + 2*chunk - 1) / (2 * chunk) * chunk
	if e.meridian == nil || pairs > mostPairs || 2*pairs > len(e.pairs) {
		return 0
	}
	return pairs
}

func (e *streamed[T]) newCoarseRings() *coarseRings {
	c := &coarseRings{pairs: e.coarsePairs()}
	pairs := make([]RingPair, c.pairs)
	for j := range pairs {
		pairs[j].Colatitude = (float64(j) + 0.5) * math.Pi / float64(2*c.pairs)
		pairs[j].Sin, pairs[j].Cos = math.Sincos(pairs[j].Colatitude)
	}
	c.sums = e.sumsOn(pairs)
	parallel.For(4, func(i int) { c.weighing[i/2][i%2] = e.weighingOf(pairs, i/2, i%2) })
	return c
}

// weighingOf goes through the waves that have both parities: cosines if they are even over the poles, and else sines.
// Those are orthogonal on the coarse rings.
func (e *streamed[T]) weighingOf(coarse []RingPair, overPoles, aboutEquator int) (weighing panels) {
	waves, rings := len(coarse), e.grid.NLat
	wave := [2]func(float64) float64{math.Cos, math.Sin}[overPoles]
	onGrid := linalg.Dense(make([]float64, waves*rings), waves, rings)
	onCoarse := linalg.Dense(make([]float64, waves*waves), waves, waves)
	for k := range waves {
		frequency := float64(2*k + (overPoles+aboutEquator)%2)
		squaredNorm := float64(waves) / 2
		if frequency == 0 {
			squaredNorm *= 2
		}
		for j, pair := range e.pairs {
			onGrid.Row(k)[j] = wave(frequency * pair.Colatitude)
		}
		mirrorRings(onGrid.Row(k), alternate(aboutEquator))
		for j, pair := range coarse {
			onCoarse.Row(k)[j] = wave(frequency*pair.Colatitude) / squaredNorm
		}
	}
	e.meridian.weigh(onGrid.Data, func(int) int { return overPoles })
	weighted := onGrid.ColRange(0, len(e.pairs)).T()
	for first := 0; first < waves; first += e.kernels.PanelWidth {
		width := min(e.kernels.PanelWidth, waves-first)
		panel := linalg.Dense(scratch.Aligned[float64](len(e.pairs)*width), len(e.pairs), width)
		linalg.Product[float64]{A: weighted, B: onCoarse.ColRange(first, width)}.Serial(e.kernels, panel)
		weighing = append(weighing, panel)
	}
	return weighing
}

// coarsen moves a working array to the coarse rings, which take the place of its first groups.
func (e *streamed[T]) coarsen(array workingArray, c *coarseRings) {
	const ordersPerTask = 48
	// A task has the orders of one parity among twice as many, and one parity about the equator.
	parallel.For(4*((e.band.MMax+2*ordersPerTask-1)/(2*ordersPerTask)), func(task int) {
		first, aboutEquator := task/4*2*ordersPerTask+task/2%2, task%2
		orders := min(ordersPerTask, (e.band.MMax-first+1)/2)
		fineWidth := scratch.Stride[float64](e.groups * array.lanes)
		coarseWidth := scratch.Stride[float64](c.pairs)
		memory := scratch.Get[float64](2 * orders * (fineWidth + coarseWidth))
		defer memory.Release()
		// These have a row for each order's real parts, and then one for each order's imaginary parts.
		fine := linalg.Matrix[float64]{Data: memory.Data, Rows: 2 * orders, Cols: len(e.pairs), Stride: fineWidth}
		coarse := linalg.Matrix[float64]{
			Data: memory.Data[2*orders*fineWidth:], Rows: 2 * orders, Cols: c.pairs, Stride: coarseWidth,
		}
		everySecondOrder := 4 * e.kernels.PacketSize()
		eachTile := func(rows linalg.Matrix[float64], visit func(inArray, inRows []float64)) {
			for pair := 0; pair < rows.Cols && orders > 0; pair += array.lanes {
				for imaginary := range 2 {
					inArray := array.from(pair/array.lanes, first)[(2*aboutEquator+imaginary)*array.lanes:]
					visit(inArray, rows.Data[imaginary*orders*rows.Stride+pair:])
				}
			}
		}
		eachTile(fine, func(inArray, inRows []float64) {
			e.kernels.CopyRows(inRows, fine.Stride, inArray, everySecondOrder, orders, array.lanes)
		})
		for i, panel := range c.weighing[(first+e.Spin)%2][aboutEquator] {
			linalg.Product[float64]{A: fine, B: panel}.InCache(e.kernels,
				coarse.ColRange(i*e.kernels.PanelWidth, panel.Cols))
		}
		eachTile(coarse, func(inArray, inRows []float64) {
			e.kernels.CopyRows(inArray, everySecondOrder, inRows, coarse.Stride, orders, array.lanes)
		})
	})
}
