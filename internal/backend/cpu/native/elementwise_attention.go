package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func elementwiseAttention[T sphere.Float](kind ir.ElementwiseAttention, shapes [][]int) definition[T] {
	x := shapes[ir.InputX]
	heads := shapes[ir.InputQ][0]
	band := ir.BandOf(shapes[ir.InputX])
	grid := kind.Grid
	plan := must(ir.PlanOf[T](ir.Transform{Grid: grid, Band: band}))
	a := &elementwise[T]{
		spectrum: newSpectrum[T](band),
		plan:     plan,
		points:   grid.Size(),
		heads:    heads,
		width:    x[1] / heads,
	}
	a.perHead = x[0] * a.width
	a.blocksPerHead = (a.perHead + a.Lanes - 1) / a.Lanes
	a.twiceReal = make([]T, band.Size())
	for i := 0; i < band.Size(); i += 2 {
		a.twiceReal[i] = 2
	}
	fields := a.heads * a.perHead
	return definition[T]{
		forward: a.forward, joint: a.backward,
		saved: []saved[T]{
			{&a.w, a.heads * band.Size()}, {&a.weights, fields * grid.Size()}, {&a.patterns, fields * band.Size()},
		},
	}
}

// elementwise takes a block of one head's fields through the whole layer while it is in cache.
// The scores have the coefficients |x|²·w, where w = q·conj(k).
type elementwise[T sphere.Float] struct {
	spectrum[T]
	plan                   ir.Plan[T]
	points, heads, width   int
	perHead, blocksPerHead int
	twiceReal              []T

	w []T
	// These hold the softmax on the grid and its coefficients, head by head.
	weights, patterns []T
}

// A fieldBlock is up to a vector's worth of one head's fields.
type fieldBlock[T sphere.Float] struct {
	workspace[T]
	index, head, first, count int
	weights, patterns         []T
}

func (a *elementwise[T]) eachBlock(visit func(b *fieldBlock[T])) {
	points := a.points
	parallel.For(a.heads*a.blocksPerHead, func(i int) {
		b := fieldBlock[T]{
			workspace: workspace[T]{kernels: a.Set},
			index:     i,
			head:      i % a.heads,
			first:     i / a.heads * a.Lanes,
		}
		defer b.release()
		b.count = min(a.Lanes, a.perHead-b.first)
		before := b.head*a.perHead + b.first
		b.weights = a.weights[before*points:][:b.count*points]
		b.patterns = a.patterns[before*a.Size():][:b.count*a.Size()]
		visit(&b)
	})
}

// field returns the block's field i in values (batch, channels, LMax, MMax, 2).
func (a *elementwise[T]) field(values []T, b *fieldBlock[T], i int) []T {
	sample, channel := (b.first+i)/a.width, b.head*a.width+(b.first+i)%a.width
	return row(values, sample*a.heads*a.width+channel, a.Size())
}

func (a *elementwise[T]) times(dst, x, y []T)          { a.MulPairs(dst, x, y, a.keep, 1) }
func (a *elementwise[T]) timesConjugate(dst, x, y []T) { a.MulPairs(dst, x, y, a.keep, -1) }

func (a *elementwise[T]) forward(dst []T, in [][]T) error {
	size, points := a.Size(), a.points
	for head := range a.heads {
		a.timesConjugate(row(a.w, head, size), row(in[ir.InputQ], head, size), row(in[ir.InputK], head, size))
	}
	a.eachBlock(func(b *fieldBlock[T]) {
		for i := range b.count {
			x, scores := a.field(in[ir.InputX], b, i), row(b.patterns, i, size)
			a.timesConjugate(scores, x, x)
			a.times(scores, scores, row(a.w, b.head, size))
		}
		must(a.plan.Synthesize(b.weights, b.patterns))
		for i := range b.count {
			softmaxRow(a.Set, row(b.weights, i, points), row(b.weights, i, points))
		}
		must(a.plan.Analyze(b.patterns, b.weights))
		for i := range b.count {
			result := a.field(dst, b, i)
			a.times(result, a.field(in[ir.InputX], b, i), row(in[ir.InputV], b.head, size))
			a.times(result, result, row(b.patterns, i, size))
		}
	})
	return nil
}

func (a *elementwise[T]) backward(dst [][]T, p pass[T]) {
	size, points := a.Size(), a.points
	whole := workspace[T]{kernels: a.Set}
	defer whole.release()
	// Each block has its own share in the gradients of w and v.
	dw := whole.values(a.heads * a.blocksPerHead * size)
	dv := whole.values(a.heads * a.blocksPerHead * size)
	a.eachBlock(func(b *fieldBlock[T]) {
		slopes := b.values(b.count * size)
		onGrid := b.values(b.count * points)
		term := b.values(size)
		v := row(p.Inputs[ir.InputV], b.head, size)
		w := row(a.w, b.head, size)
		dv := row(dv, b.index, size)
		dw := row(dw, b.index, size)
		clear(dv)
		clear(dw)
		for i := range b.count {
			x := a.field(p.Inputs[ir.InputX], b, i)
			upstream := a.field(p.Upstream, b, i)
			pattern := row(b.patterns, i, size)
			slope := row(slopes, i, size)
			dx := a.field(dst[ir.InputX], b, i)
			a.timesConjugate(term, upstream, pattern)
			a.timesConjugate(dx, term, v)
			a.timesConjugate(term, term, x)
			a.AddScaled(dv, dv, term, 1)
			a.timesConjugate(slope, upstream, x)
			a.timesConjugate(slope, slope, v)
		}
		must(a.plan.AdjointAnalyze(onGrid, slopes))
		for i := range b.count {
			softmaxBackward(a.Set, row(onGrid, i, points), row(b.weights, i, points), row(onGrid, i, points))
		}
		must(a.plan.AdjointSynthesize(slopes, onGrid))
		for i := range b.count {
			x := a.field(p.Inputs[ir.InputX], b, i)
			slope := row(slopes, i, size)
			dx := a.field(dst[ir.InputX], b, i)
			a.timesConjugate(term, x, x)
			a.times(term, term, slope)
			a.AddScaled(dw, dw, term, 1)
			a.timesConjugate(term, slope, w)
			a.MulKept(term, term, a.twiceReal)
			a.times(term, term, x)
			a.AddScaled(dx, dx, term, 1)
		}
	})
	sumRows(a.Set, dst[ir.InputV], dv)
	sumRows(a.Set, dst[ir.InputQ], dw)
	for head := range a.heads {
		dq := row(dst[ir.InputQ], head, size)
		a.timesConjugate(row(dst[ir.InputK], head, size), row(p.Inputs[ir.InputQ], head, size), dq)
		a.times(dq, dq, row(p.Inputs[ir.InputK], head, size))
	}
}
