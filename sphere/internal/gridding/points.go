package gridding

import (
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// Points are safe for concurrent use.
// They are sorted by square tiles, as wide as the window, so that neighbours share their samples in the cache.
type Points[T kernel.Float] struct {
	// The plane has half the window's width more on each side than the points span. Its rows are Stride apart.
	Rows, Columns, Stride int

	kernels *kernel.Set[T]
	window  *Window[T]
	// These have, for each point in order, its own number, the first sample of its window, and its place between
	// two samples on each axis.
	numbers, corners []int
	downs, alongs    []T
	// bands has the first point of each row of tiles, and then the end.
	bands []int
}

// NewPoints takes points whose places, in samples, are from 0 to below rows and columns.
func NewPoints[T kernel.Float](
	w *Window[T], rows, columns, count int, placeOf func(point int) (row, column float64),
) *Points[T] {
	p := &Points[T]{
		Rows:    rows + w.Width,
		Columns: columns + w.Width,
		Stride:  scratch.Stride[T](columns + w.Width),
		kernels: kernel.Active[T](),
		window:  w,
		numbers: make([]int, count), corners: make([]int, count), downs: make([]T, count), alongs: make([]T, count),
	}
	across := columns/w.Width + 1
	tileOf := func(row, column float64) int { return int(row)/w.Width*across + int(column)/w.Width }
	next := make([]int, (rows/w.Width+1)*across+1)
	for i := range count {
		next[tileOf(placeOf(i))+1]++
	}
	p.bands = []int{0}
	for tile := 1; tile < len(next); tile++ {
		next[tile] += next[tile-1]
		if tile%across == 0 {
			p.bands = append(p.bands, next[tile])
		}
	}
	for i := range count {
		row, column := placeOf(i)
		slot := &next[tileOf(row, column)]
		p.numbers[*slot], p.corners[*slot] = i, (int(row)+1)*p.Stride+int(column)+1
		p.downs[*slot] = T(2*(row-float64(int(row))) - 1)
		p.alongs[*slot] = T(2*(column-float64(int(column))) - 1)
		*slot++
	}
	return p
}

// Len returns the number of points.
func (p *Points[T]) Len() int { return len(p.numbers) }

// SamplesSize returns the number of values in a plane.
func (p *Points[T]) SamplesSize() int { return p.Rows * p.Stride }

// A batch is some points in a row, with their weights on each axis.
type batch[T kernel.Float] struct {
	numbers, corners []int
	down, along      []T
	// spare has room for one point's weights.
	spare []T
}

// inBatches works the weights out afresh, which is about as quick as reading them from memory would be.
func (p *Points[T]) inBatches(from, to int, visit func(batch[T])) {
	const most = 96
	width := p.window.Width
	memory := scratch.Get[T]((2*width+p.window.terms())*most + width)
	defer memory.Release()
	b := batch[T]{spare: memory.Data[:width], down: memory.Data[width:], along: memory.Data[width+width*most:]}
	work := memory.Data[width+2*width*most:]
	for ; from < to; from += most {
		end := min(from+most, to)
		b.numbers, b.corners = p.numbers[from:end], p.corners[from:end]
		p.window.weigh(p.kernels, b.down, p.downs[from:end], work)
		p.window.weigh(p.kernels, b.along, p.alongs[from:end], work)
		visit(b)
	}
}

// Gather sets the values (planes, points) to the weighted sums of the samples round each point.
func (p *Points[T]) Gather(values, planes []T) {
	k, width, count := p.kernels, p.window.Width, len(planes)/p.SamplesSize()
	parallel.Ranges(p.Len(), width*width*count, func(from, to int) {
		p.inBatches(from, to, func(b batch[T]) {
			for plane := range count {
				samples, own := planes[plane*p.SamplesSize():], values[plane*p.Len():]
				for i, corner := range b.corners {
					k.Product(1, width, width, b.down[i*width:], width, 1, samples[corner:], p.Stride, b.spare,
						width, nil, 0)
					own[b.numbers[i]] = k.Dot(b.spare, b.along[i*width:])
				}
			}
		})
	})
}

// Spread is the adjoint of Gather. A window reaches only into the next row of tiles, so every other row can go at once.
// The sums then have one order on any number of cores.
func (p *Points[T]) Spread(planes, values []T) {
	k, width := p.kernels, p.window.Width
	parallel.Ranges(len(planes), 1, func(from, to int) { clear(planes[from:to]) })
	each := slices.Collect(slices.Chunk(planes, p.SamplesSize()))
	for parity := range 2 {
		parallel.For((len(p.bands)-parity)/2, func(task int) {
			band := 2*task + parity
			p.inBatches(p.bands[band], p.bands[band+1], func(b batch[T]) {
				for plane, samples := range each {
					own := values[plane*p.Len():]
					for i, corner := range b.corners {
						k.Affine(b.spare, b.along[i*width:], own[b.numbers[i]], 0)
						k.Product(width, width, 1, b.down[i*width:], 1, 1, b.spare, width, samples[corner:], p.Stride,
							samples[corner:], p.Stride)
					}
				}
			})
		})
	}
}
