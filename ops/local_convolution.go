package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/ops/internal/local"
	"github.com/sphaera/sphaera/sphere"
)

// LocalConvolution is the DISCO convolution of Ocampo, Price and McEwen (2023), from fields x (batch, in, From) to (batch, out, To):
//
//	y_o = bias_o + Σ_c,k weight_ock · Σ q·ψ_k·x_c / Σ q·|ψ_k|,
//
// where the inner sums are over the neighbours of each point, q is their area, and ψ_k is a function of the basis. A function that meets
// no point gives 0. The weight is (out, in/groups, basis.Size()): with several groups, each run of outputs sees its own run of inputs. The bias may be nil.
//
// Its filters point north. So it commutes exactly with the turns about the polar axis that map both grids onto themselves. It commutes with other
// rotations only if the filter is round, and then as nearly as the grid's points can sample it.
func LocalConvolution(x, weight, bias *gorgonia.Node, n Neighbourhood, basis Basis) (*gorgonia.Node, error) {
	return byDtype(x, localConvolution[float32], localConvolution[float64])("LocalConvolution", withOptional(bias, x, weight), stencilKey{n, basis, false})
}

// TransposedLocalConvolution goes the other way, as from a coarse grid to a fine one: each point of From spreads its value over its neighbours on To.
// The arguments and the symmetry are those of [LocalConvolution]. With the weight's channels swapped it is the adjoint, under integrals
// over the sphere, of the convolution from To to From. So the size of its result does not depend on the grids.
func TransposedLocalConvolution(x, weight, bias *gorgonia.Node, n Neighbourhood, basis Basis) (*gorgonia.Node, error) {
	return byDtype(x, localConvolution[float32], localConvolution[float64])("TransposedLocalConvolution", withOptional(bias, x, weight), stencilKey{n, basis, true})
}

type stencilKey struct {
	Neighbourhood
	basis      Basis
	transposed bool
}

// stencils are those of an op's two passes.
type stencils[T sphere.Float] struct{ forward, backward *local.Stencil[T] }

func newStencils[T sphere.Float](key stencilKey) (*stencils[T], error) {
	basis, err := key.basis.functions()
	if err != nil {
		return nil, err
	}
	there, err := key.search(basis.Size)
	if err != nil {
		return nil, err
	}
	back, err := Neighbourhood{key.to(), key.From, key.Radius}.search(basis.Size)
	if err != nil {
		return nil, err
	}
	var s stencils[T]
	if key.transposed {
		s.backward, s.forward = local.Convolution[T](back, basis, true)
	} else {
		s.forward, s.backward = local.Convolution[T](there, basis, false)
	}
	if s.forward.Widest == 0 {
		return nil, fmt.Errorf("no point has a neighbour within a radius of %g: make it larger", key.Radius)
	}
	return &s, nil
}

func localConvolution[T sphere.Float](op string, inputs gorgonia.Nodes, key stencilKey) (*gorgonia.Node, error) {
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	x, weight := inputs[0], inputs[1]
	if !fieldsOn(x, key.From) || weight.Dims() != 3 || lastAxis(weight) != key.basis.Size() || x.Shape()[1]%weight.Shape()[1] != 0 ||
		weight.Shape()[0]%(x.Shape()[1]/weight.Shape()[1]) != 0 || len(inputs) > 2 && !hasShape(inputs[2], weight.Shape()[0]) {
		return nil, shapeError(op, fmt.Sprintf("x (batch, in) on a %v, weight (out, in/groups, %d) with out a multiple of groups, and any bias (out)", key.From, key.basis.Size()), inputs...)
	}
	s, err := shared(key, newStencils[T])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	c := newConvolver(s, x.Shape()[0], x.Shape()[1], weight.Shape()[0], x.Shape()[1]/weight.Shape()[1])
	return define(Definition[T]{Name: op, Shape: append([]int{c.batch, c.out}, key.to().Shape()...), Forward: c.convolve, JointGradients: c.gradients}, inputs...)
}

// A convolver works on values that lie point by point, as (points, samples, channels), so that the neighbours of a point are a few runs of rows.
// Its backward pass sums the upstream gradient with the transposed stencil, which serves the gradients of both the input and the weight.
type convolver[T sphere.Float] struct {
	*kernel.Set[T]
	*stencils[T]
	batch, in, out, groups int
	// Narrow groups are merged into blocks, with zeros between them, so that the products fill a vector.
	blocks int
}

func newConvolver[T sphere.Float](s *stencils[T], batch, in, out, groups int) convolver[T] {
	const leastChannels = 16
	c := convolver[T]{kernel.Active[T](), s, batch, in, out, groups, groups}
	for c.blocks > 1 && (groups%c.blocks != 0 || min(in, out)/c.blocks < leastChannels) {
		c.blocks--
	}
	return c
}

// eachWeight visits the place of every weight, and its place in the packed form (blocks, functions, in/blocks, out/blocks).
func (c convolver[T]) eachWeight(visit func(own, packed int)) {
	functions, perGroup, in, out, own := c.forward.Size, c.in/c.groups, c.in/c.blocks, c.out/c.blocks, 0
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

func (c convolver[T]) packedSize() int { return c.forward.Size * c.in * c.out / c.blocks }

func (c convolver[T]) pack(w *workspace[T], weight []T) []T {
	packed := w.values(c.packedSize())
	clear(packed)
	c.eachWeight(func(own, at int) { packed[at] = weight[own] })
	return packed
}

// filter views the packed weights of one block and function.
func (c convolver[T]) filter(packed []T, block, function int) linalg.Matrix[T] {
	return filterAt(packed, block*c.forward.Size+function, c.in/c.blocks, c.out/c.blocks)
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
func (c convolver[T]) byPoint(w *workspace[T], s *local.Stencil[T], fields []T, channels, first, count int) linalg.Matrix[T] {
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

// eachStretch takes the stencil's sums for a few centres of a ring at a time. Those of a function are (centres·samples, channels).
func (c convolver[T]) eachStretch(s *local.Stencil[T], ring int, values linalg.Matrix[T], channels int, visit func(centres local.Run, sums func(function int) linalg.Matrix[T])) {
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
func (c convolver[T]) mix(fields linalg.Matrix[T], channels int, centres local.Run, sums func(int) linalg.Matrix[T], filter func(block, function int) linalg.Matrix[T], bias []T) {
	w := workspace[T]{kernels: c.Set}
	defer w.release()
	result := linalg.Dense(w.values(centres.Count*fields.Rows), sums(0).Rows, channels)
	for block := range c.blocks {
		var start linalg.Matrix[T]
		if bias != nil {
			start = c.block(linalg.Repeated(bias, result.Rows), block)
		}
		for function := range c.forward.Size {
			linalg.Product[T]{Start: start, A: c.block(sums(function), block), B: filter(block, function)}.InCache(c.Set, c.block(result, block))
			start = c.block(result, block)
		}
	}
	linalg.Copy(c.Set, fields.ColRange(centres.Start, centres.Count), linalg.Dense(result.Data, centres.Count, fields.Rows).T())
}

func (c convolver[T]) convolve(dst []T, in [][]T) error {
	whole := workspace[T]{kernels: c.Set}
	defer whole.release()
	packed, bias := c.pack(&whole, in[1]), slices.Concat(in[2:]...)
	c.eachSamples(c.forward, func(first, count int) {
		some := workspace[T]{kernels: c.Set}
		defer some.release()
		x, y := c.byPoint(&some, c.forward, in[0], c.in, first, count), c.fieldsOf(dst, c.out, first, count)
		parallel.For(len(c.forward.Centres), func(i int) {
			c.eachStretch(c.forward, polesFirst(i, len(c.forward.Centres)), x, c.in, func(centres local.Run, sums func(int) linalg.Matrix[T]) {
				c.mix(y, c.out, centres, sums, func(block, function int) linalg.Matrix[T] { return c.filter(packed, block, function) }, bias)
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

func (c convolver[T]) gradients(dst [][]T, p Pass[T]) {
	whole := workspace[T]{kernels: c.Set}
	defer whole.release()
	packed, turned, part, total := c.pack(&whole, p.Inputs[1]), whole.values(c.packedSize()), whole.values(c.packedSize()), whole.values(c.packedSize())
	turnedFilter := func(block, function int) linalg.Matrix[T] {
		return filterAt(turned, block*c.forward.Size+function, c.out/c.blocks, c.in/c.blocks)
	}
	for i := range c.blocks * c.forward.Size {
		linalg.Copy(c.Set, turnedFilter(0, i), c.filter(packed, 0, i).T())
	}
	clear(total)
	c.eachSamples(c.backward, func(first, count int) {
		some := workspace[T]{kernels: c.Set}
		defer some.release()
		upstream := c.byPoint(&some, c.backward, p.Upstream, c.out, first, count)
		x, dx := c.fieldsOf(p.Inputs[0], c.in, first, count), c.fieldsOf(dst[0], c.in, first, count)
		accumulate(c.Set, part, len(c.backward.Centres), len(upstream.Data), func(sum []T, ring int) {
			c.eachStretch(c.backward, ring, upstream, c.out, func(centres local.Run, sums func(int) linalg.Matrix[T]) {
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
		for function := range c.forward.Size {
			sum := c.filter(packed, block, function)
			linalg.Product[T]{Start: sum, A: c.block(linalg.Dense(rows, len(rows)/c.in, c.in), block).T(), B: c.block(sums(function), block)}.InCache(c.Set, sum)
		}
	}
}
