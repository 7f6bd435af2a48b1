package native

import (
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/local"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func localConvolution[T sphere.Float](kind ir.LocalConvolution, shapes [][]int) definition[T] {
	x, weight := shapes[0], shapes[1]
	c := newConvolver(must(local.SharedStencils[T](kind.Convolution)), x[0], x[1], weight[0], x[1]/weight[1])
	return definition[T]{forward: c.convolve, joint: c.gradients}
}

// A convolver works on values that lie point by point, as (points, samples, channels), so that the neighbours of a
// point are a few runs of rows. Its backward pass sums the upstream gradient with the transposed stencil, which serves
// the gradients of both the input and the weight.
type convolver[T sphere.Float] struct {
	*kernel.Set[T]
	*local.Stencils[T]
	batch, in, out, groups int
	// Narrow groups are merged into blocks, with zeros between them, so that the products fill a vector.
	blocks int
}

func newConvolver[T sphere.Float](s *local.Stencils[T], batch, in, out, groups int) convolver[T] {
	const leastChannels = 16
	c := convolver[T]{kernel.Active[T](), s, batch, in, out, groups, groups}
	for c.blocks > 1 && (groups%c.blocks != 0 || min(in, out)/c.blocks < leastChannels) {
		c.blocks--
	}
	return c
}

// eachWeight visits the place of every weight, and its place in the packed form (blocks,
// functions, in/blocks, out/blocks).
func (c convolver[T]) eachWeight(visit func(own, packed int)) {
	functions := c.Forward.Size
	perGroup := c.in / c.groups
	in := c.in / c.blocks
	out := c.out / c.blocks
	own := 0
	for o := range c.out {
		for i := range perGroup {
			channel := o/(c.out/c.groups)*perGroup + i
			for k := range functions {
				visit(own, ((o/out*functions+k)*in+channel%in)*out+o%out)
				own++
			}
		}
	}
}

func (c convolver[T]) packedSize() int { return c.Forward.Size * c.in * c.out / c.blocks }

func (c convolver[T]) pack(w *workspace[T], weight []T) []T {
	packed := w.values(c.packedSize())
	clear(packed)
	c.eachWeight(func(own, at int) { packed[at] = weight[own] })
	return packed
}

// filter views the packed weights of one block and function.
func (c convolver[T]) filter(packed []T, block, function int) linalg.Matrix[T] {
	return filterAt(packed, block*c.Forward.Size+function, c.in/c.blocks, c.out/c.blocks)
}

// eachSamples splits the batch so that a point's row is a few cache lines.
func (c convolver[T]) eachSamples(s *local.Stencil[T], visit func(first, count int)) {
	rowValues := 128
	if s.Slides() {
		rowValues = 32
	}
	size := max(1, rowValues/max(c.in, c.out))
	for first := 0; first < c.batch; first += size {
		visit(first, min(size, c.batch-first))
	}
}

// byPoint returns some samples' fields as the rows that a stencil sums, each of which has all those samples' channels.
func (c convolver[T]) byPoint(
	w *workspace[T], s *local.Stencil[T], fields []T, channels, first, count int,
) linalg.Matrix[T] {
	from := c.fieldsOf(fields, channels, first, count)
	rows := linalg.Dense(w.values(s.Rows()*from.Rows), s.Rows(), from.Rows)
	parallel.Each(len(s.Points), len(rows.Data)/len(s.Points), func(i int) {
		ring, own := s.Points[i], rows.RowRange(s.RowsOf(i).Start, s.RowsOf(i).Count)
		linalg.Copy(c.Set, own, from.ColRange(ring.Start, ring.Points).T())
		for at := ring.Points; at < own.Rows; at += ring.Points {
			copy(own.Data[at*own.Cols:own.Rows*own.Cols], own.Data[:ring.Points*own.Cols])
		}
	})
	return rows
}

func (c convolver[T]) fieldsOf(fields []T, channels, first, count int) linalg.Matrix[T] {
	return linalg.Dense(fields, c.batch*channels, len(fields)/c.batch/channels).RowRange(first*channels, count*channels)
}

// eachStretch takes the stencil's sums for a few centres of a ring at a time.
// Those of a function are (centres·samples, channels).
func (c convolver[T]) eachStretch(
	s *local.Stencil[T], ring int, values linalg.Matrix[T], channels int, visit func(centres local.Run,
		sums func(function int) linalg.Matrix[T]),
) {
	s.EachStretch(c.Set, values.Data, values.Cols, ring, func(centres local.Run, sums []T, stride int) {
		visit(centres, func(function int) linalg.Matrix[T] {
			return linalg.Dense(sums[function*stride:], centres.Count*values.Cols/channels, channels)
		})
	})
}

// block returns one block's channels of rows that have them all.
func (c convolver[T]) block(rows linalg.Matrix[T], block int) linalg.Matrix[T] {
	if c.blocks == 1 {
		return rows
	}
	return rows.ColRange(block*rows.Cols/c.blocks, rows.Cols/c.blocks)
}

// mix sets the fields at some centres to the sums of each function times its filter.
func (c convolver[T]) mix(
	fields linalg.Matrix[T], channels int, centres local.Run, sums func(int) linalg.Matrix[T],
	filter func(block, function int) linalg.Matrix[T], bias []T,
) {
	w := workspace[T]{kernels: c.Set}
	defer w.release()
	result := linalg.Dense(w.values(centres.Count*fields.Rows), sums(0).Rows, channels)
	for block := range c.blocks {
		var start linalg.Matrix[T]
		if bias != nil {
			start = c.block(linalg.Repeated(bias, result.Rows), block)
		}
		for function := range c.Forward.Size {
			linalg.Product[T]{
				Start: start, A: c.block(sums(function), block), B: filter(block, function),
			}.InCache(c.Set, c.block(result, block))
			start = c.block(result, block)
		}
	}
	linalg.Copy(c.Set, fields.ColRange(centres.Start, centres.Count),
		linalg.Dense(result.Data, centres.Count, fields.Rows).T())
}

func (c convolver[T]) convolve(dst []T, in [][]T) error {
	whole := workspace[T]{kernels: c.Set}
	defer whole.release()
	packed, bias := c.pack(&whole, in[1]), slices.Concat(in[2:]...)
	c.eachSamples(c.Forward, func(first, count int) {
		some := workspace[T]{kernels: c.Set}
		defer some.release()
		x := c.byPoint(&some, c.Forward, in[0], c.in, first, count)
		y := c.fieldsOf(dst, c.out, first, count)
		parallel.For(len(c.Forward.Centres), func(i int) {
			c.eachStretch(c.Forward, polesFirst(i, len(c.Forward.Centres)), x, c.in,
				func(centres local.Run, sums func(int) linalg.Matrix[T]) {
					c.mix(y, c.out, centres, sums, func(block, function int) linalg.Matrix[T] {
						return c.filter(packed, block, function)
					}, bias)
				})
		})
	})
	return nil
}

// polesFirst orders the rings so that those with the most neighbours are not left until last.
func polesFirst(i, rings int) int {
	if i%2 == 0 {
		return i / 2
	}
	return rings - 1 - i/2
}

func (c convolver[T]) gradients(dst [][]T, p pass[T]) {
	whole := workspace[T]{kernels: c.Set}
	defer whole.release()
	packed := c.pack(&whole, p.Inputs[1])
	turned := whole.values(c.packedSize())
	part := whole.values(c.packedSize())
	total := whole.values(c.packedSize())
	turnedFilter := func(block, function int) linalg.Matrix[T] {
		return filterAt(turned, block*c.Forward.Size+function, c.out/c.blocks, c.in/c.blocks)
	}
	for i := range c.blocks * c.Forward.Size {
		linalg.Copy(c.Set, turnedFilter(0, i), c.filter(packed, 0, i).T())
	}
	clear(total)
	c.eachSamples(c.Backward, func(first, count int) {
		some := workspace[T]{kernels: c.Set}
		defer some.release()
		upstream := c.byPoint(&some, c.Backward, p.Upstream, c.out, first, count)
		x := c.fieldsOf(p.Inputs[0], c.in, first, count)
		dx := c.fieldsOf(dst[0], c.in, first, count)
		accumulate(c.Set, part, len(c.Backward.Centres), len(upstream.Data), func(sum []T, ring int) {
			c.eachStretch(c.Backward, ring, upstream, c.out, func(centres local.Run, sums func(int) linalg.Matrix[T]) {
				c.mix(dx, c.in, centres, sums, turnedFilter, nil)
				c.addWeightGradient(sum, x.ColRange(centres.Start, centres.Count), sums)
			})
		})
		c.AddScaled(total, total, part, 1)
	})
	c.eachWeight(func(own, at int) { dst[1][own] = total[at] })
	if len(dst) > 2 {
		newChannelMixer(c.Set, []int{c.batch, c.in, len(p.Upstream) / c.batch / c.out}, c.out).biasGradient(dst[2], p)
	}
}

func (c convolver[T]) addWeightGradient(packed []T, x linalg.Matrix[T], sums func(int) linalg.Matrix[T]) {
	w := workspace[T]{kernels: c.Set}
	defer w.release()
	rows := w.values(x.Rows * x.Cols)
	linalg.Copy(c.Set, linalg.Dense(rows, x.Cols, x.Rows), x.T())
	for block := range c.blocks {
		for function := range c.Forward.Size {
			sum := c.filter(packed, block, function)
			linalg.Product[T]{
				Start: sum,
				A:     c.block(linalg.Dense(rows, len(rows)/c.in, c.in), block).T(),
				B:     c.block(sums(function), block),
			}.InCache(c.Set, sum)
		}
	}
}
