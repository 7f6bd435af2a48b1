package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// folded is the form of [ir.EquivariantAttention] that never makes Q, K or V. Let X be one degree of one sample, as
// (entries, in), and let q_h, k_h and v_h be a head's rows of the filters, and p_h its columns of the projection. Then
//
//	correlation_h = ⟨q_hᵀ·k_h, Xᵀ·W·X⟩,   result = X·(Σ_h gain_h·p_h·v_h)ᵀ,
//
// where W weighs the orders. The heads' matrices are the same for all samples, so X meets five products in both passes
// together, in place of twelve.
type folded[T sphere.Float] struct {
	*equivariant[T]
	// rows is x in the layout of degreeRows, unless it comes so.
	// grams has Xᵀ·W·X, with a weight of ½ at order 0 and 1 above, as (LMax, batch, in, in).
	rows, grams []T
}

// foldingPays compares the two forms' work for one degree of one sample, in units of in² operations.
// That on the heads' matrices runs at about half speed.
func (a *equivariant[T]) foldingPays() bool {
	const (
		// A product with X takes two operations for each of its entries.
		foldedPerEntry, projectedPerEntry = 2 * 5, 2 * 12
		// These are doubled for their lower speed. The heads' own matrices are made once for the whole batch.
		perHead, perChannelOfBatch = 32, 24
	)
	entries := a.rowsBelow(a.LMax) / a.LMax / a.batch
	onHeads := perHead*a.heads + perChannelOfBatch*a.in/a.batch
	return foldedPerEntry*entries+onHeads < projectedPerEntry*entries
}

func (a *folded[T]) Saved() []saved[T] {
	return []saved[T]{{&a.rows, a.rowsBelow(a.LMax) * a.in}, {&a.grams, a.LMax * a.batch * a.in * a.in}}
}

// inputRows returns a run of x, once Correlate has seen it.
func (a *folded[T]) inputRows(in [][]T, run degreeRun) linalg.Matrix[T] {
	if a.Input.ChannelsLast {
		return a.within(in[ir.InputX], a.in, run)
	}
	return a.within(a.rows, a.in, run)
}

// gramsOf has one row for each sample of a run.
func (a *folded[T]) gramsOf(run degreeRun) linalg.Matrix[T] {
	return linalg.Dense(a.grams[(run.l*a.batch+run.first)*a.in*a.in:], run.samples, a.in*a.in)
}

func (r degreeRun) sample(i int) degreeRun { return degreeRun{r.l, r.first + i, 1, r.entries} }

func (a *folded[T]) ofHead(m linalg.Matrix[T], head int) linalg.Matrix[T] {
	return m.RowRange(head*a.in/a.heads, a.in/a.heads)
}

// headProducts returns a row for each head, which holds the matrix left_hᵀ·right_h.
func (a *folded[T]) headProducts(t *degreeTask[T], left, right linalg.Matrix[T]) linalg.Matrix[T] {
	products := t.matrix(a.heads, left.Cols*right.Cols)
	for head := range a.heads {
		t.multiply(linalg.Dense(products.Row(head), left.Cols, right.Cols), a.ofHead(left, head).T(),
			a.ofHead(right, head), false)
	}
	return products
}

// factorsOf copies a run's values from byHead (batch, heads, LMax), times a scale, and returns
// them as (samples, heads).
func (a *folded[T]) factorsOf(factors, byHead []T, run degreeRun, scale T) linalg.Matrix[T] {
	for i := range run.samples * a.heads {
		factors[i] = scale * byHead[a.headAt(run.first, i, run.l)]
	}
	return linalg.Dense(factors, run.samples, a.heads)
}

// dotHeads sets a sample's values in byHead to the products of one matrix with those of the heads.
func (a *folded[T]) dotHeads(byHead, matrix []T, ofHeads linalg.Matrix[T], sample degreeRun, scale T) {
	for head := range a.heads {
		byHead[a.headAt(sample.first, head, sample.l)] = scale * a.kernels.Dot(matrix, ofHeads.Row(head))
	}
}

// withOrder0Scaled calls use while the first of a sample's rows is scaled. No other task reads them meanwhile.
func (a *folded[T]) withOrder0Scaled(x linalg.Matrix[T], scale T, spare []T, use func()) {
	copy(spare, x.Row(0))
	a.kernels.Affine(x.Row(0), spare, scale, 0)
	use()
	copy(x.Row(0), spare)
}

func (a *folded[T]) Correlate(t *degreeTask[T], in [][]T) {
	forms := a.headProducts(t, a.filter(in, ir.InputQ, t.longest.l), a.filter(in, ir.InputK, t.longest.l))
	spare := t.values(a.in)
	for run := range t.runs {
		rows := a.read(a.within(a.rows, a.in, run), in[ir.InputX], &a.Input, run)
		for i := range run.samples {
			gram, x := a.gramsOf(run).Row(i), rows.RowRange(i*run.entries, run.entries)
			a.withOrder0Scaled(x, 1/math.Sqrt2, spare, func() {
				t.multiply(linalg.Dense(gram, a.in, a.in), x.T(), x, false)
			})
			a.dotHeads(a.gains, gram, forms, run.sample(i), 2*a.scale)
		}
	}
}

// combined returns a row for each sample: the sum of the heads' matrices, times its factors.
func (a *folded[T]) combined(room, factors, ofHeads linalg.Matrix[T]) linalg.Matrix[T] {
	linalg.Product[T]{A: factors, B: ofHeads}.InCache(a.kernels, room)
	return room
}

// accumulateHeads is the transpose of combined. The first run starts the sums.
func (a *folded[T]) accumulateHeads(sums, factors, ofSamples linalg.Matrix[T], run degreeRun) {
	product := linalg.Product[T]{A: factors.T(), B: ofSamples}
	if run.first > 0 {
		product.Start = sums
	}
	product.InCache(a.kernels, sums)
}

// shorten keeps the runs' matrices, one for each sample, in cache.
func (a *folded[T]) shorten(t *degreeTask[T]) (factors []T) {
	const mostSamples = 6
	t.longest.samples = min(t.longest.samples, mostSamples)
	return t.values(mostSamples * a.heads)
}

func (a *folded[T]) Mix(t *degreeTask[T], dst []T, in [][]T) {
	factors := a.shorten(t)
	paths := a.headProducts(t, a.filter(in, ir.InputV, t.longest.l), t.pack(a.projection(in).T()))
	room, result := t.matrix(t.longest.samples, a.in*a.out), t.rowsOf(a.out)
	for run := range t.runs {
		mixers := a.combined(room, a.factorsOf(factors, a.gains, run, 1), paths)
		a.write(result, dst, &a.Result, run, func(rows linalg.Matrix[T]) {
			for i := range run.samples {
				t.multiply(rows.RowRange(i*run.entries, run.entries), a.inputRows(in, run.sample(i)),
					linalg.Dense(mixers.Row(i), a.in, a.out), false)
			}
		})
	}
}

// MixBackward leaves pending the share of x's gradient that comes by way of the values.
func (a *folded[T]) MixBackward(t *degreeTask[T], b *equivariantSlopes[T]) {
	l := t.longest.l
	v, projection := a.filter(b.Inputs, ir.InputV, l), a.projection(b.Inputs).T()
	factors, paths := a.shorten(t), a.headProducts(t, projection, v)
	room := t.matrix(t.longest.samples, a.out*a.in)
	pathSlopes := t.matrix(a.heads, a.out*a.in)
	upstream := t.rowsOf(a.out)
	for run := range t.runs {
		gains := a.factorsOf(factors, a.gains, run, 1)
		above := a.read(upstream, b.Upstream, &a.Result, run)
		// Each sample's mixer is used, and then replaced by its own gradient.
		mixers := a.combined(room, gains, paths)
		for i := range run.samples {
			mixer := linalg.Dense(mixers.Row(i), a.out, a.in)
			own := above.RowRange(i*run.entries, run.entries)
			t.multiply(a.within(b.pending, a.in, run.sample(i)), own, mixer, false)
			t.multiply(mixer, own.T(), a.inputRows(b.Inputs, run.sample(i)), false)
			a.dotHeads(b.byHead, mixer.Data, paths, run.sample(i), 1)
		}
		a.accumulateHeads(pathSlopes, gains, mixers, run)
	}
	for head := range a.heads {
		slope, width := linalg.Dense(pathSlopes.Row(head), a.out, a.in), a.in/a.heads
		t.multiply(a.ofHead(a.filter(b.dst, ir.InputV, l), head), a.ofHead(projection, head), slope, false)
		t.multiply(filterAt(b.projections, l, a.out, a.in).ColRange(head*width, width), slope,
			a.ofHead(v, head).T(), false)
	}
}

func (a *folded[T]) CorrelateBackward(t *degreeTask[T], b *equivariantSlopes[T]) {
	l := t.longest.l
	q, k := a.filter(b.Inputs, ir.InputQ, l), a.filter(b.Inputs, ir.InputK, l)
	factors := a.shorten(t)
	forms := a.headProducts(t, q, k)
	formSlopes := t.matrix(a.heads, a.in*a.in)
	room, spare := t.matrix(t.longest.samples, a.in*a.in), t.values(a.in)
	// X stands on both sides of a form, which so counts with its transpose.
	for head := range a.heads {
		linalg.Copy(a.kernels, linalg.Dense(room.Data, a.in, a.in), linalg.Dense(forms.Row(head), a.in, a.in).T())
		a.kernels.AddScaled(forms.Row(head), forms.Row(head), room.Data, 1)
	}
	for run := range t.runs {
		slopes := a.factorsOf(factors, b.byHead, run, 2*a.scale)
		sums := a.combined(room, slopes, forms)
		for i := range run.samples {
			x := a.inputRows(b.Inputs, run.sample(i))
			a.withOrder0Scaled(x, 0.5, spare, func() {
				t.multiply(a.within(b.pending, a.in, run.sample(i)), x, linalg.Dense(sums.Row(i), a.in, a.in), true)
			})
		}
		if !a.Input.ChannelsLast {
			a.scatter(b.dst[ir.InputX], a.within(b.pending, a.in, run), run)
		}
		a.accumulateHeads(formSlopes, slopes, a.gramsOf(run), run)
	}
	for head := range a.heads {
		slope := linalg.Dense(formSlopes.Row(head), a.in, a.in)
		t.multiply(a.ofHead(a.filter(b.dst, ir.InputQ, l), head), a.ofHead(k, head), slope, false)
		t.multiply(a.ofHead(a.filter(b.dst, ir.InputK, l), head), a.ofHead(q, head), slope, false)
	}
}
