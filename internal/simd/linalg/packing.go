package linalg

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A panel of the right factor, blockDepth deep, stays in the first cache while
// blockRows of the left factor stream past it from the second.
const (
	blockDepth = 256
	blockRows  = 96
	blockCols  = 512
)

// hasNarrowPanels reports whether a row of a panel is at most one cache line, as it is on AVX2.
func hasNarrowPanels[T kernel.Float](k *kernel.Set[T]) bool { return k.PanelWidth <= scratch.Line[T]() }

// stepsPerValue is how many steps of the inner dimension one packed value holds.
func stepsPerValue[T kernel.Float](k *kernel.Set[T]) int {
	if k.UsesBFloat16() {
		return 2
	}
	return 1
}

// blockSize returns how much of the right factor is packed at a time.
func blockSize[T kernel.Float](k *kernel.Set[T]) (depth, cols int) {
	// A narrow panel does little work for each line of the result that it fetches.
	// Fewer passes then gain more than the first cache does.
	if hasNarrowPanels(k) {
		return 2 * blockDepth, 2 * blockCols
	}
	return blockDepth * stepsPerValue(k), blockCols
}

// panels hold a block of the right factor, cut into strips as wide as the kernel's tile. Those begin spacing apart.
type panels[T kernel.Float] struct {
	kernels             *kernel.Set[T]
	values              []T
	spacing, rows, cols int
}

func (p *panels[T]) count() int { return ceilDiv(p.cols, p.kernels.PanelWidth) }

func (p *panels[T]) panel(i int) Matrix[T] {
	width := p.kernels.PanelWidth
	return Matrix[T]{Data: p.values[i*p.spacing:], Rows: p.rows, Cols: min(width, p.cols-i*width), Stride: width}
}

// pack fills the panels from a block, and may overwrite spare.
func (p *panels[T]) pack(spare []T, block Matrix[T]) {
	k, width, done := p.kernels, p.kernels.PanelWidth, 0
	p.rows, p.cols = ceilDiv(block.Rows, stepsPerValue(k)), block.Cols
	// One narrow panel would take a lone line from every row.
	// Dealing a row out to all whole panels reads memory as a stream.
	if hasNarrowPanels(k) && !block.transposed {
		done = block.Cols / width
		for i := range block.Rows {
			k.CopyRows(p.values[i*width:], p.spacing, block.Row(i), width, done, width)
		}
	}
	for i := done; i < p.count(); i++ {
		if strip := block.ColRange(i*width, width); k.UsesBFloat16() {
			pairRight(k, spare, p.panel(i), strip)
		} else {
			Copy(k, p.panel(i), strip)
		}
	}
}

// spaced views data as a matrix whose rows do not share cache sets.
func spaced[T kernel.Float](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{Data: data, Rows: rows, Cols: cols, Stride: scratch.Stride[T](cols)}
}

// packLeft copies a left factor into spare if it is transposed, or if its rows lie so far apart that they would share
// cache sets. That pays only if it meets several panels.
func packLeft[T kernel.Float](k *kernel.Set[T], spare []T, a Matrix[T], panels int) Matrix[T] {
	const fewPanels = 2
	if k.UsesBFloat16() {
		return pairedLeft(k, spare, a)
	}
	if panels <= fewPanels && (!a.transposed || a.Stride <= blockRows) || !a.transposed && a.Stride <= blockDepth {
		return a
	}
	packed := spaced(spare, a.Rows, a.Cols)
	Copy(k, packed, a)
	return packed
}
