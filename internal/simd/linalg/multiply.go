package linalg

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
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
	if k.UsesBFloat16() { // rounding is packing
		p.Serial(k, dst)
		return
	}
	aRow, aCol := p.A.steps()
	k.Product(p.A.Rows, p.B.Cols, p.A.Cols, p.A.Data, aRow, aCol, p.B.Data, p.B.Stride, dst.Data, dst.Stride,
		p.Start.Data, p.Start.Stride)
}

// packed computes a product whose factors are from packLeft and [panels.pack].
func (p Product[T]) packed(k *kernel.Set[T], dst Matrix[T]) {
	if !k.UsesBFloat16() {
		p.InCache(k, dst)
		return
	}
	aRow, aCol := p.A.steps()
	k.ProductOfPairs(p.A.Rows, p.B.Cols, p.A.Cols, p.A.Data, aRow, aCol, p.B.Data, p.B.Stride, dst.Data, dst.Stride,
		p.Start.Data, p.Start.Stride)
}

// needsNoPacking reports whether the right factor is already a narrow panel, or is small enough for
// the first cache as it lies.
func (p *Product[T]) needsNoPacking(panelWidth int) bool {
	const small = 64 * 80
	fits := p.B.Stride <= 2*panelWidth && p.B.Rows <= blockDepth || p.B.Rows*p.B.Stride <= small
	return fits && !p.B.transposed && (!p.A.transposed || p.A.Stride <= 2*blockRows)
}

// Serial computes the product on the calling goroutine, block by block.
func (p Product[T]) Serial(k *kernel.Set[T], dst Matrix[T]) {
	width := k.PanelWidth
	if !k.UsesBFloat16() && p.needsNoPacking(width) {
		p.InCache(k, dst)
		return
	}
	depth, cols := blockSize(k)
	depth, cols = min(depth, p.A.Cols), min(cols, dst.Cols)
	panelRows := ceilDiv(depth, stepsPerValue(k))
	right := panels[T]{kernels: k, spacing: scratch.Stride[T](panelRows * width)}
	rightSize := right.spacing * ceilDiv(cols, width)
	work := scratch.Get[T](rightSize + scratch.Stride[T](panelRows)*blockRows)
	defer work.Release()
	right.values = work.Data[:rightSize]
	spare := work.Data[rightSize:]

	for col := 0; col < dst.Cols; col += cols {
		band, part := dst.Block(0, col, dst.Rows, cols), p.block(0, col, dst.Rows, cols)
		for inner := 0; inner < p.A.Cols; inner += depth {
			right.pack(spare, part.B.Block(inner, 0, depth, band.Cols))
			for row := 0; row < dst.Rows; row += blockRows {
				tile := Product[T]{A: packLeft(k, spare, p.A.Block(row, inner, blockRows, depth), right.count())}
				for i := range right.count() {
					if part.Start.Data != nil {
						tile.Start = part.Start.Block(row, i*width, blockRows, width)
					}
					tile.B = right.panel(i)
					tile.packed(k, band.Block(row, i*width, blockRows, width))
				}
			}
			part.Start = band
		}
	}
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
