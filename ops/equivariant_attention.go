package ops

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/layout"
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
	if a.form = (&projected[T]{equivariant: a}); a.foldingPays() {
		a.form = &folded[T]{equivariant: a}
	}
	rows := a.batch * a.heads
	a.Sides = a.sides(a.in, a.out)
	return define(Definition[T]{
		Name: op, Shape: []int{a.batch, a.out, band.LMax, band.MMax, 2}, Forward: a.forward, JointGradients: a.backward, sides: a.Sides, sum: &a.sum,
		kept: append(a.form.kept(), kept[T]{&a.pattern, rows * a.table.Rows}, kept[T]{&a.gains, rows * a.LMax}),
	}, inputs...)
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
type equivariantForm[T sphere.Float] interface {
	kept() []kept[T]
	// correlate sets the degree's gains to its correlations, and mix makes the result from the true gains.
	correlate(t *degreeTask[T], in [][]T)
	mix(t *degreeTask[T], dst []T, in [][]T)
	mixBackward(t *degreeTask[T], b *equivariantSlopes[T])
	correlateBackward(t *degreeTask[T], b *equivariantSlopes[T])
}

// equivariantSlopes is the state of a backward pass.
type equivariantSlopes[T sphere.Float] struct {
	Pass[T]
	dst [][]T
	// byHead has the gradient of the gains, and after the softmax that of the correlations.
	byHead []T
	// projections has each degree's share in the gradient of the projection. pending is what a form carries past the softmax, in the layout of degreeRows.
	// If x's gradient has that layout, they are the same memory.
	projections, pending []T
}

func (a *equivariant[T]) filter(values [][]T, input, l int) linalg.Matrix[T] {
	return filterAt(values[input], l, a.in, a.in)
}

func (a *equivariant[T]) projection(in [][]T) linalg.Matrix[T] {
	return linalg.Dense(in[inputProjection], a.out, a.in)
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
	a.eachDegree(func(_ int, t *degreeTask[T]) { a.form.correlate(t, in) })

	timesMatrix(a.kernels, a.pattern, a.gains, a.table.T(), linalg.Repeated(a.logWeights, a.batch*a.heads))
	parallel.Each(a.batch*a.heads, a.table.Rows, func(i int) {
		scores := row(a.pattern, i, a.table.Rows)
		a.kernels.AddScaled(scores, scores, row(in[inputBias], i%a.heads, a.table.Rows), 1)
		softmaxRow(a.kernels, scores, scores)
	})
	timesMatrix(a.kernels, a.gains, a.pattern, a.table, linalg.Matrix[T]{})

	a.eachDegree(func(l int, t *degreeTask[T]) {
		a.form.mix(t, dst, in)
		a.addToDegree(dst, a.out, l)
	})
	return nil
}

func (a *equivariant[T]) backward(dst [][]T, p Pass[T]) {
	w := workspace[T]{kernels: a.kernels}
	defer w.release()
	b := &equivariantSlopes[T]{p, dst, w.values(len(a.gains)), w.values(a.LMax * a.out * a.in), dst[inputX]}
	if !a.Input.ChannelsLast {
		b.pending = w.values(a.rowsBelow(a.LMax) * a.in)
	}
	a.eachDegree(func(_ int, t *degreeTask[T]) { a.form.mixBackward(t, b) })
	sumRows(a.kernels, dst[inputProjection], b.projections)

	scores, rings := w.values(len(a.pattern)), a.table.Rows
	timesMatrix(a.kernels, scores, b.byHead, a.table.T(), linalg.Matrix[T]{})
	parallel.Each(a.batch*a.heads, rings, func(i int) {
		softmaxBackward(a.kernels, row(scores, i, rings), row(a.pattern, i, rings), row(scores, i, rings))
	})
	sumRows(a.kernels, dst[inputBias], scores)
	timesMatrix(a.kernels, b.byHead, scores, a.table, linalg.Matrix[T]{})

	a.eachDegree(func(l int, t *degreeTask[T]) {
		a.form.correlateBackward(t, b)
		a.addToDegree(dst[inputX], a.in, l)
	})
}
