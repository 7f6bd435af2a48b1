package linalg

import (
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
)

// A panel of the right factor, blockDepth deep, stays in the first cache while
// blockRows of the left factor stream past it from the second.
const (
	blockDepth = 256
	blockRows  = 96
	blockCols  = 512
)

// A Product is Start + A·B. The zero Start is zero, one with Stride 0 is a row
// that is added to every row, and Start may be the destination itself. Neither
// it nor the destination may be transposed.
type Product[T kernel.Float] struct{ Start, A, B Matrix[T] }

func (p Product[T]) block(row, col, rows, cols int) Product[T] {
	if p.Start.Data != nil {
		p.Start = p.Start.Block(row, col, rows, cols)
	}
	p.A, p.B = p.A.Block(row, 0, rows, p.A.Cols), p.B.Block(0, col, p.B.Rows, cols)
	return p
}

// InCache computes the product without packing, for small factors and a B that is not transposed.
func (p Product[T]) InCache(k *kernel.Set[T], dst Matrix[T]) {
	if p.B.transposed {
		panic("linalg: the kernel needs the right factor's rows")
	}
	aRow, aCol := p.A.steps()
	k.Product(p.A.Rows, p.B.Cols, p.A.Cols, p.A.Data, aRow, aCol, p.B.Data, p.B.Stride, dst.Data, dst.Stride, p.Start.Data, p.Start.Stride)
}

// Serial computes the product on the calling goroutine, block by block.
func (p Product[T]) Serial(k *kernel.Set[T], dst Matrix[T]) {
	width, depth := k.PanelWidth, min(p.A.Cols, blockDepth)
	if isPanel := !p.B.transposed && p.B.Stride <= 2*width && p.A.Cols == depth; isPanel && (!p.A.transposed || p.A.Stride <= 2*blockRows) {
		p.InCache(k, dst)
		return
	}
	panelsSize := depth * width * ceilDiv(min(dst.Cols, blockCols), width)
	work := scratch.Get[T](panelsSize + depth*blockRows)
	defer work.Release()
	panels, spare := work.Data[:panelsSize], work.Data[panelsSize:]

	for col := 0; col < dst.Cols; col += blockCols {
		band, part := dst.Block(0, col, dst.Rows, blockCols), p.block(0, col, dst.Rows, blockCols)
		for inner := 0; inner < p.A.Cols; inner += depth {
			b := part.B.Block(inner, 0, depth, band.Cols)
			panel := func(col int) Matrix[T] {
				return Matrix[T]{Data: panels[col*depth:], Rows: b.Rows, Cols: min(width, b.Cols-col), Stride: width}
			}
			for col := 0; col < b.Cols; col += width {
				Copy(k, panel(col), b.Block(0, col, depth, width))
			}
			for row := 0; row < dst.Rows; row += blockRows {
				tile := Product[T]{A: compact(k, spare, p.A.Block(row, inner, blockRows, depth))}
				for col := 0; col < b.Cols; col += width {
					if part.Start.Data != nil {
						tile.Start = part.Start.Block(row, col, blockRows, width)
					}
					tile.B = panel(col)
					tile.InCache(k, band.Block(row, col, blockRows, width))
				}
			}
			part.Start = band
		}
	}
}

// compact copies a transposed left factor into spare, since its columns may lie pages apart.
func compact[T kernel.Float](k *kernel.Set[T], spare []T, a Matrix[T]) Matrix[T] {
	if !a.transposed || a.Stride <= blockRows {
		return a
	}
	columns := Dense(spare, a.Cols, a.Rows)
	Copy(k, columns, a.T())
	return columns.T()
}

// Parallel computes the product on all cores. The result does not depend on their number.
func (p Product[T]) Parallel(k *kernel.Set[T], dst Matrix[T]) {
	// Every piece packs its own panels, so there are few pieces and they are near square.
	const leastWork = 1 << 19
	pieces := min(parallel.Workers(), 1+dst.Rows*dst.Cols/ceilDiv(leastWork, p.A.Cols))
	if dst.Rows >= 8*blockRows*pieces {
		pieces *= 2
	}
	down, across := pieces, 1
	for down%2 == 0 && dst.Cols/across > 2*dst.Rows/down {
		down, across = down/2, across*2
	}
	rows := ceilDiv(dst.Rows, down)
	cols := ceilDiv(dst.Cols, across*k.PanelWidth) * k.PanelWidth
	across = ceilDiv(dst.Cols, cols)
	parallel.For(ceilDiv(dst.Rows, rows)*across, func(i int) {
		row, col := i/across*rows, i%across*cols
		p.block(row, col, rows, cols).Serial(k, dst.Block(row, col, rows, cols))
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
