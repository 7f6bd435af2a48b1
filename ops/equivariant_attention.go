package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// EquivariantAttention is a whole layer in one op, and far faster than its parts:
//
//	scores = AngularScores(DegreeCorrelation(DegreeMix(x, q), DegreeMix(x, k))) + bias
//	result = ChannelMix(DegreeScale(DegreeMix(x, v), AngularGains(Softmax(scores))), projection)
//
// x is (batch, in, LMax, MMax, 2), the filters q, k and v are (LMax, in, in),
// bias is (heads, rings) and projection is (out, in).
func EquivariantAttention(x, q, k, v, bias, projection *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, equivariantAttention[float32], equivariantAttention[float64])(x, q, k, v, bias, projection)
}

// The places of the attention ops' inputs.
const (
	inputX = iota
	inputQ
	inputK
	inputV
	inputBias
	inputProjection
)

func equivariantAttention[T sphere.Float](inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	const op = "EquivariantAttention"
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	x, bias, projection := inputs[inputX], inputs[inputBias], inputs[inputProjection]
	band, ok := batchBandOf(x)
	for _, filter := range inputs[inputQ:inputBias] {
		ok = ok && hasShape(filter, band.LMax, x.Shape()[1], x.Shape()[1])
	}
	if !ok || bias.Dims() != 2 || x.Shape()[1]%bias.Shape()[0] != 0 || projection.Dims() != 2 || lastAxis(projection) != x.Shape()[1] {
		return nil, shapeError(op, "(batch, in, LMax, MMax, 2), three of (LMax, in, in), (heads, rings) and (out, in) with in a multiple of heads", inputs...)
	}
	if err := checkAngular(op, bias, band.LMax); err != nil {
		return nil, err
	}
	a := &equivariant[T]{degreeRows: newDegreeRows[T](band, x.Shape()[0]), in: x.Shape()[1], out: projection.Shape()[0], heads: bias.Shape()[0]}
	a.table, a.logWeights = legendreTable[T](lastAxis(bias), band.LMax)
	a.scale = T(1 / (4 * math.Pi * math.Sqrt(float64(a.in/a.heads))))
	return Apply(Definition[T]{Name: op, Shape: []int{a.batch, a.out, band.LMax, band.MMax, 2}, Forward: a.forward, JointGradients: a.backward}, inputs...)
}

// equivariant goes over the degrees twice in each pass, since the softmax between needs them all.
type equivariant[T sphere.Float] struct {
	degreeRows[T]
	in, out, heads int
	table          linalg.Matrix[T]
	logWeights     []T
	scale          T

	// qk has Q beside K. The backward pass puts V's gradient in V's place.
	qk, v kept[T]
	// These have a row for each sample and head.
	pattern, gains kept[T]
}

func (a *equivariant[T]) saved(run degreeRun) (qk, v linalg.Matrix[T]) {
	return a.within(a.qk, 2*a.in, run), a.within(a.v, a.in, run)
}

func (a *equivariant[T]) filter(values [][]T, input, l int) linalg.Matrix[T] {
	return filterAt(values[input], l, a.in, a.in)
}

func (a *equivariant[T]) forward(dst []T, in [][]T) error {
	a.qk.of(a.rowsBelow(a.LMax) * 2 * a.in)
	a.v.of(a.rowsBelow(a.LMax) * a.in)
	gains := a.gains.of(a.batch * a.heads * a.LMax)
	a.eachDegree(func(l int, t *degreeTask[T]) {
		x, toQK, toV, sums := t.rowsOf(a.in), t.matrix(a.in, 2*a.in), t.pack(a.filter(in, inputV, l).T()), t.values(a.in)
		linalg.Copy(a.kernels, toQK.ColRange(0, a.in), a.filter(in, inputQ, l).T())
		linalg.Copy(a.kernels, toQK.ColRange(a.in, a.in), a.filter(in, inputK, l).T())
		for run := range t.runs {
			rows := a.gather(x, in[inputX], run)
			qk, v := a.saved(run)
			t.multiply(qk, rows, toQK, false)
			t.multiply(v, rows, toV, false)
			a.dotHeads(gains, sums, qk.ColRange(0, a.in), qk.ColRange(a.in, a.in), run, orderWeights[T]{a.scale, 2 * a.scale})
		}
	})

	pattern, rings := a.pattern.of(a.batch*a.heads*a.table.Rows), a.table.Rows
	timesMatrix(a.kernels, pattern, gains, a.table.T(), linalg.Repeated(a.logWeights, a.batch*a.heads))
	parallel.Each(a.batch*a.heads, rings, func(i int) {
		scores := row(pattern, i, rings)
		a.kernels.AddScaled(scores, scores, row(in[inputBias], i%a.heads, rings), 1)
		softmaxRow(a.kernels, scores, scores)
	})
	timesMatrix(a.kernels, gains, pattern, a.table, linalg.Matrix[T]{})

	a.eachDegree(func(_ int, t *degreeTask[T]) {
		mixed, result, factors := t.rowsOf(a.in), t.rowsOf(a.out), t.values(a.in)
		projection := t.pack(linalg.Dense(in[inputProjection], a.out, a.in).T())
		for run := range t.runs {
			_, v := a.saved(run)
			a.scaleHeads(mixed, v, gains, factors, run, orderWeights[T]{1, 1})
			t.multiply(result.RowRange(0, run.rows()), mixed.RowRange(0, run.rows()), projection, false)
			a.scatter(dst, result, run)
		}
	})
	return nil
}

func (a *equivariant[T]) backward(dst [][]T, p Pass[T]) {
	w := workspace[T]{kernels: a.kernels}
	defer w.release()
	slopes, projections := w.values(len(a.gains)), w.values(a.LMax*a.out*a.in)
	a.eachDegree(func(l int, t *degreeTask[T]) {
		upstream, mixed, byChannel := t.rowsOf(a.out), t.rowsOf(a.in), t.values(a.in)
		for run := range t.runs {
			above, rows := a.gather(upstream, p.Upstream, run), mixed.RowRange(0, run.rows())
			_, v := a.saved(run)
			a.scaleHeads(rows, v, a.gains, byChannel, run, orderWeights[T]{1, 1})
			t.multiply(filterAt(projections, l, a.out, a.in), above.T(), rows, run.first > 0)
			t.multiply(rows, above, linalg.Dense(p.Inputs[inputProjection], a.out, a.in), false)
			a.dotHeads(slopes, byChannel, rows, v, run, orderWeights[T]{1, 1})
			a.scaleHeads(v, rows, a.gains, byChannel, run, orderWeights[T]{1, 1})
		}
	})
	sumRows(a.kernels, dst[inputProjection], projections)

	scores, rings := w.values(len(a.pattern)), a.table.Rows
	timesMatrix(a.kernels, scores, slopes, a.table.T(), linalg.Matrix[T]{})
	parallel.Each(a.batch*a.heads, rings, func(i int) {
		softmaxBackward(a.kernels, row(scores, i, rings), row(a.pattern, i, rings), row(scores, i, rings))
	})
	sumRows(a.kernels, dst[inputBias], scores)
	timesMatrix(a.kernels, slopes, scores, a.table, linalg.Matrix[T]{})

	a.eachDegree(func(l int, t *degreeTask[T]) {
		x, dx, slope, factors := t.rowsOf(a.in), t.rowsOf(a.in), t.rowsOf(a.in), t.values(a.in)
		for run := range t.runs {
			rows := a.gather(x, p.Inputs[inputX], run)
			qk, dv := a.saved(run)
			through := func(input int, slope linalg.Matrix[T]) {
				t.multiply(a.filter(dst, input, l), slope.T(), rows, run.first > 0)
				t.multiply(dx.RowRange(0, run.rows()), slope, a.filter(p.Inputs, input, l), input != inputV)
			}
			through(inputV, dv)
			for i, input := range [...]int{inputK, inputQ} { // each one's slope is the other, scaled
				a.scaleHeads(slope, qk.ColRange(i*a.in, a.in), slopes, factors, run, orderWeights[T]{a.scale, 2 * a.scale})
				through(input, slope.RowRange(0, run.rows()))
			}
			a.scatter(dst[inputX], dx, run)
		}
	})
}

// dotHeads sums x·y over each sample's rows and each head's columns, into degree l of byHead (batch, heads, LMax).
func (a *equivariant[T]) dotHeads(byHead, sums []T, x, y linalg.Matrix[T], run degreeRun, w orderWeights[T]) {
	width := a.in / a.heads
	for i := range run.samples {
		first := i * run.entries
		a.kernels.MulShifted(sums, x.Row(first), y.Row(first), 0, w.zeroth/w.higher)
		a.kernels.DotColumns(sums, x.Data[(first+1)*x.Stride:], x.Stride, y.Data[(first+1)*y.Stride:], y.Stride, run.entries-1)
		for head := range a.heads {
			var sum T
			for _, v := range row(sums, head, width) {
				sum += v
			}
			byHead[((run.first+i)*a.heads+head)*a.LMax+run.l] = w.higher * sum
		}
	}
}

// scaleHeads is the transpose of dotHeads.
func (a *equivariant[T]) scaleHeads(dst, x linalg.Matrix[T], byHead, factors []T, run degreeRun, w orderWeights[T]) {
	width := a.in / a.heads
	for i := range run.samples {
		for head := range a.heads {
			fill(row(factors, head, width), w.higher*byHead[((run.first+i)*a.heads+head)*a.LMax+run.l])
		}
		first := i * run.entries
		a.kernels.ScaleColumns(dst.Data[first*dst.Stride:], dst.Stride, x.Data[first*x.Stride:], x.Stride, run.entries, factors)
		if w.zeroth != w.higher {
			a.kernels.Affine(dst.Row(first), dst.Row(first), w.zeroth/w.higher, 0)
		}
	}
}
