package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

func equivariantAttention[T sphere.Float](shapes [][]int) definition[T] {
	x := shapes[ir.InputX]
	band := ir.BandOf(shapes[ir.InputX])
	heads := shapes[ir.InputBias][0]
	rings := shapes[ir.InputBias][1]
	a := &equivariant[T]{
		degreeRows: newDegreeRows[T](band, x[0]),
		in:         x[1],
		out:        shapes[ir.InputProjection][0],
		heads:      heads,
	}
	table, logWeights := ir.AngularTable(rings, band.LMax)
	a.table = linalg.Dense(value.As[T](value.Converted(table, value.Dtype[T]())), rings, band.LMax)
	a.logWeights = value.As[T](value.Converted(logWeights, value.Dtype[T]()))
	a.scale = T(1 / (4 * math.Pi * math.Sqrt(float64(a.in/a.heads))))
	a.form = &projected[T]{equivariant: a}
	if a.foldingPays() {
		a.form = &folded[T]{equivariant: a}
	}
	rows := a.batch * a.heads
	a.Sides = a.sides(a.in, a.out)
	return definition[T]{
		forward: a.forward, joint: a.backward, sides: a.Sides, sum: &a.sum,
		saved: append(a.form.Saved(), saved[T]{&a.pattern, rows * a.table.Rows}, saved[T]{&a.gains, rows * a.LMax}),
	}
}

// equivariant goes over the degrees twice in each pass, since the softmax between needs them all.
type equivariant[T sphere.Float] struct {
	degreeRows[T]
	*layout.Sides
	in, out, heads int
	table          linalg.Matrix[T]
	logWeights     []T
	scale          T
	form           equivariantForm[T]
	sum            foldedSum[T]

	// These have a row for each sample and head. gains first has the correlations.
	pattern, gains []T
}

// An equivariantForm does the work of one degree, before the softmax and after it.
// Its methods have capitals because the linter takes the unexported ones of a generic interface for unused.
type equivariantForm[T sphere.Float] interface {
	Saved() []saved[T]
	// Correlate sets the degree's gains to its correlations, and Mix makes the result from the true gains.
	Correlate(t *degreeTask[T], in [][]T)
	Mix(t *degreeTask[T], dst []T, in [][]T)
	MixBackward(t *degreeTask[T], b *equivariantSlopes[T])
	CorrelateBackward(t *degreeTask[T], b *equivariantSlopes[T])
}

// equivariantSlopes is the state of a backward pass.
type equivariantSlopes[T sphere.Float] struct {
	pass[T]
	dst [][]T
	// byHead has the gradient of the gains, and after the softmax that of the correlations.
	byHead []T
	// projections has each degree's share in the gradient of the projection. pending is what a form carries past the
	// softmax, in the layout of degreeRows. If x's gradient has that layout, they are the same memory.
	projections, pending []T
}

func (a *equivariant[T]) filter(values [][]T, input, l int) linalg.Matrix[T] {
	return filterAt(values[input], l, a.in, a.in)
}

func (a *equivariant[T]) projection(in [][]T) linalg.Matrix[T] {
	return linalg.Dense(in[ir.InputProjection], a.out, a.in)
}

// headAt is the place of a sample's head at one degree, in an array (batch, heads, LMax).
func (a *equivariant[T]) headAt(sample, head, l int) int { return (sample*a.heads+head)*a.LMax + l }

// addToDegree completes one degree of a folded sum, if there is one.
func (a *equivariant[T]) addToDegree(dst []T, channels, l int) {
	if a.sum.addend != nil {
		from, to := a.rowsBelow(l)*channels, a.rowsBelow(l+1)*channels
		a.kernels.AddScaled(dst[from:to], dst[from:to], a.sum.addend[from:to], 1)
	}
}

func (a *equivariant[T]) forward(dst []T, in [][]T) error {
	a.eachDegree(func(_ int, t *degreeTask[T]) { a.form.Correlate(t, in) })

	timesMatrix(a.kernels, a.pattern, a.gains, a.table.T(), linalg.Repeated(a.logWeights, a.batch*a.heads))
	parallel.Each(a.batch*a.heads, a.table.Rows, func(i int) {
		scores := row(a.pattern, i, a.table.Rows)
		a.kernels.AddScaled(scores, scores, row(in[ir.InputBias], i%a.heads, a.table.Rows), 1)
		softmaxRow(a.kernels, scores, scores)
	})
	timesMatrix(a.kernels, a.gains, a.pattern, a.table, linalg.Matrix[T]{})

	a.eachDegree(func(l int, t *degreeTask[T]) {
		a.form.Mix(t, dst, in)
		a.addToDegree(dst, a.out, l)
	})
	return nil
}

func (a *equivariant[T]) backward(dst [][]T, p pass[T]) {
	w := workspace[T]{kernels: a.kernels}
	defer w.release()
	b := &equivariantSlopes[T]{p, dst, w.values(len(a.gains)), w.values(a.LMax * a.out * a.in), dst[ir.InputX]}
	if !a.Input.ChannelsLast {
		b.pending = w.values(a.rowsBelow(a.LMax) * a.in)
	}
	a.eachDegree(func(_ int, t *degreeTask[T]) { a.form.MixBackward(t, b) })
	sumRows(a.kernels, dst[ir.InputProjection], b.projections)

	scores, rings := w.values(len(a.pattern)), a.table.Rows
	timesMatrix(a.kernels, scores, b.byHead, a.table.T(), linalg.Matrix[T]{})
	parallel.Each(a.batch*a.heads, rings, func(i int) {
		softmaxBackward(a.kernels, row(scores, i, rings), row(a.pattern, i, rings), row(scores, i, rings))
	})
	sumRows(a.kernels, dst[ir.InputBias], scores)
	timesMatrix(a.kernels, b.byHead, scores, a.table, linalg.Matrix[T]{})

	a.eachDegree(func(l int, t *degreeTask[T]) {
		a.form.CorrelateBackward(t, b)
		a.addToDegree(dst[ir.InputX], a.in, l)
	})
}
