package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// projected is the form of [ir.EquivariantAttention] that follows its definition: it filters x into Q, K and V.
type projected[T sphere.Float] struct {
	*equivariant[T]
	// qk has Q beside K.
	qk, v []T
}

func (a *projected[T]) Saved() []saved[T] {
	size := a.rowsBelow(a.LMax) * a.in
	return []saved[T]{{&a.qk, 2 * size}, {&a.v, size}}
}

func (a *projected[T]) savedOf(run degreeRun) (qk, v linalg.Matrix[T]) {
	return a.within(a.qk, 2*a.in, run), a.within(a.v, a.in, run)
}

func (a *projected[T]) Correlate(t *degreeTask[T], in [][]T) {
	l := t.longest.l
	x := t.rowsOf(a.in)
	toQK := t.matrix(a.in, 2*a.in)
	toV := t.pack(a.filter(in, ir.InputV, l).T())
	sums := t.values(a.in)
	linalg.Copy(a.kernels, toQK.ColRange(0, a.in), a.filter(in, ir.InputQ, l).T())
	linalg.Copy(a.kernels, toQK.ColRange(a.in, a.in), a.filter(in, ir.InputK, l).T())
	for run := range t.runs {
		rows := a.read(x, in[ir.InputX], &a.Input, run)
		qk, v := a.savedOf(run)
		t.multiply(qk, rows, toQK, false)
		t.multiply(v, rows, toV, false)
		a.dotHeads(a.gains, sums, qk.ColRange(0, a.in), qk.ColRange(a.in, a.in), run,
			orderWeights[T]{a.scale, 2 * a.scale})
	}
}

func (a *projected[T]) Mix(t *degreeTask[T], dst []T, in [][]T) {
	mixed := t.rowsOf(a.in)
	result := t.rowsOf(a.out)
	factors := t.values(a.in)
	projection := t.pack(a.projection(in).T())
	for run := range t.runs {
		_, v := a.savedOf(run)
		a.scaleHeads(mixed, v, a.gains, factors, run, orderWeights[T]{1, 1})
		a.write(result, dst, &a.Result, run, func(rows linalg.Matrix[T]) {
			t.multiply(rows, mixed.RowRange(0, run.rows()), projection, false)
		})
	}
}

// MixBackward leaves the gradient of V pending.
func (a *projected[T]) MixBackward(t *degreeTask[T], b *equivariantSlopes[T]) {
	upstream := t.rowsOf(a.out)
	mixed := t.rowsOf(a.in)
	byChannel := t.values(a.in)
	for run := range t.runs {
		above := a.read(upstream, b.Upstream, &a.Result, run)
		rows := mixed.RowRange(0, run.rows())
		_, v := a.savedOf(run)
		a.scaleHeads(rows, v, a.gains, byChannel, run, orderWeights[T]{1, 1})
		t.multiply(filterAt(b.projections, run.l, a.out, a.in), above.T(), rows, run.first > 0)
		t.multiply(rows, above, a.projection(b.Inputs), false)
		a.dotHeads(b.byHead, byChannel, rows, v, run, orderWeights[T]{1, 1})
		a.scaleHeads(a.within(b.pending, a.in, run), rows, a.gains, byChannel, run, orderWeights[T]{1, 1})
	}
}

func (a *projected[T]) CorrelateBackward(t *degreeTask[T], b *equivariantSlopes[T]) {
	x := t.rowsOf(a.in)
	dx := t.rowsOf(a.in)
	slope := t.rowsOf(a.in)
	factors := t.values(a.in)
	for run := range t.runs {
		rows := a.read(x, b.Inputs[ir.InputX], &a.Input, run)
		qk, _ := a.savedOf(run)
		through := func(input int, slope linalg.Matrix[T]) {
			t.multiply(a.filter(b.dst, input, run.l), slope.T(), rows, run.first > 0)
			t.multiply(dx.RowRange(0, run.rows()), slope, a.filter(b.Inputs, input, run.l), input != ir.InputV)
		}
		through(ir.InputV, a.within(b.pending, a.in, run))
		for i, input := range [...]int{ir.InputK, ir.InputQ} { // each one's slope is the other, scaled
			a.scaleHeads(slope, qk.ColRange(i*a.in, a.in), b.byHead, factors, run,
				orderWeights[T]{a.scale, 2 * a.scale})
			through(input, slope.RowRange(0, run.rows()))
		}
		if a.Input.ChannelsLast {
			linalg.Copy(a.kernels, a.within(b.dst[ir.InputX], a.in, run), dx.RowRange(0, run.rows()))
		} else {
			a.scatter(b.dst[ir.InputX], dx, run)
		}
	}
}

// dotHeads sums x·y over each sample's rows and each head's columns, into degree l of byHead (batch, heads, LMax).
func (a *projected[T]) dotHeads(byHead, sums []T, x, y linalg.Matrix[T], run degreeRun, w orderWeights[T]) {
	width := a.in / a.heads
	for i := range run.samples {
		first := i * run.entries
		a.kernels.MulShifted(sums, x.Row(first), y.Row(first), 0, w.zeroth/w.higher)
		a.kernels.DotColumns(sums, x.Data[(first+1)*x.Stride:], x.Stride, y.Data[(first+1)*y.Stride:], y.Stride,
			run.entries-1)
		for head := range a.heads {
			var sum T
			for _, v := range row(sums, head, width) {
				sum += v
			}
			byHead[a.headAt(run.first+i, head, run.l)] = w.higher * sum
		}
	}
}

// scaleHeads is the transpose of dotHeads.
func (a *projected[T]) scaleHeads(dst, x linalg.Matrix[T], byHead, factors []T, run degreeRun, w orderWeights[T]) {
	width := a.in / a.heads
	for i := range run.samples {
		for head := range a.heads {
			fill(row(factors, head, width), w.higher*byHead[a.headAt(run.first+i, head, run.l)])
		}
		first := i * run.entries
		a.kernels.ScaleColumns(dst.Data[first*dst.Stride:], dst.Stride, x.Data[first*x.Stride:], x.Stride, run.entries,
			factors)
		if w.zeroth != w.higher {
			a.kernels.Affine(dst.Row(first), dst.Row(first), w.zeroth/w.higher, 0)
		}
	}
}
