package native

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// A pointsNorm is [ir.GroupNorm] for fields whose channels are last.
// Each of its passes goes over a sample twice: first for two sums, and then for the result.
type pointsNorm[T sphere.Float] struct {
	*kernel.Set[T]
	*layout.Sides
	batch, channels, members int
	epsilon                  float64
	runs                     []pointRun
	ones, zeros              []T
	// means and inverses of the standard deviations have a value for each sample and channel.
	means, inverses []T
}

// A pointRun is a few points, each of whose values has the same share in the mean of its group.
type pointRun struct {
	first, count int
	share        float64
}

const runPoints = 128

// mayHaveChannelsLast reports whether fields come from a kernel that can give them so, and have enough channels to
// gain by it. On channels that lie one after another, the norm's decomposition is quicker.
func mayHaveChannelsLast(x *ir.Value) bool {
	const enoughChannels = 16
	if x.Shape[1] < enoughChannels {
		return false
	}
	producer := For(x)
	return producer != nil && producer.Sides != nil && producer.Sides.Result.Points > 0
}

func groupNorm[T sphere.Float](norm ir.GroupNorm, shape []int) definition[T] {
	fields := fieldsLayout(shape[0], shape[1], product(shape[2:]))
	n := &pointsNorm[T]{
		Set:      kernel.Active[T](),
		Sides:    layout.Offer(fields, fields),
		batch:    shape[0],
		channels: shape[1],
		members:  shape[1] / norm.Groups,
	}
	n.epsilon = norm.Epsilon
	n.ones, n.zeros = slices.Repeat([]T{1}, n.channels), make([]T, n.channels)
	rings := []sphere.Ring{{Points: fields.Points, Weight: 4 * math.Pi / float64(fields.Points)}}
	if norm.Grid != (sphere.Grid{}) {
		rings = norm.Grid.Rings()
	}
	for _, ring := range rings {
		for at := 0; at < ring.Points; at += runPoints {
			n.runs = append(n.runs, pointRun{
				ring.Start + at, min(runPoints, ring.Points-at), ring.Weight / (4 * math.Pi * float64(n.members)),
			})
		}
	}
	return definition[T]{
		sides: n.Sides, forward: n.forward, joint: n.backward,
		saved: []saved[T]{{&n.means, n.batch * n.channels}, {&n.inverses, n.batch * n.channels}},
	}
}

// A runTask is one core's work on some runs of a sample.
type runTask[T sphere.Float] struct {
	*pointsNorm[T]
	sample int
	// input and result are room for the two sides, and spare for one run of anything.
	input, result strip[T]
	spare         []T
}

// eachSample hands visit a loop over the runs of a sample.
func (n *pointsNorm[T]) eachSample(visit func(sample int, eachRun func(func(t *runTask[T], i int)))) {
	const runsPerTask = 16
	outer, inner := parallel.Nested(n.batch)
	outer(n.batch, func(sample int) {
		visit(sample, func(body func(t *runTask[T], i int)) {
			inner((len(n.runs)+runsPerTask-1)/runsPerTask, func(task int) {
				w := workspace[T]{kernels: n.Set}
				defer w.release()
				t := &runTask[T]{
					n, sample, w.strip(runPoints, &n.Input), w.strip(runPoints, &n.Result),
					w.values(runPoints * n.channels),
				}
				for i := task * runsPerTask; i < min((task+1)*runsPerTask, len(n.runs)); i++ {
					body(t, i)
				}
			})
		})
	})
}

func (t *runTask[T]) points(fields []T, side *layout.Side, run int) linalg.Matrix[T] {
	return pointsOf(fields, side, t.sample).RowRange(t.runs[run].first, t.runs[run].count)
}

// centred returns x less a value for each channel.
func (t *runTask[T]) centred(x linalg.Matrix[T], centres []T) []T {
	t.CombineColumns(t.spare, x.Data, x.Data, x.Rows, &kernel.Combination[T]{
		Centres: centres, OfX: t.ones, OfY: t.zeros, Shifts: t.zeros,
	})
	return t.spare
}

// runSums have a row for each run, and a column for each channel.
type runSums[T sphere.Float] struct{ plain, products linalg.Matrix[T] }

func (n *pointsNorm[T]) newSums(w *workspace[T]) runSums[T] {
	values := w.values(2 * len(n.runs) * n.channels)
	clear(values)
	both := linalg.Dense(values, 2*len(n.runs), n.channels)
	return runSums[T]{both.RowRange(0, len(n.runs)), both.RowRange(len(n.runs), len(n.runs))}
}

// sum sets a run's sums to those of a, and of a·b.
func (t *runTask[T]) sum(sums runSums[T], run int, a, b []T) {
	t.DotColumns(sums.plain.Row(run), a, t.channels, t.ones, 0, t.runs[run].count)
	t.DotColumns(sums.products.Row(run), a, t.channels, b, t.channels, t.runs[run].count)
}

func (n *pointsNorm[T]) forward(dst []T, in [][]T) error {
	n.eachSample(func(sample int, eachRun func(func(*runTask[T], int))) {
		w := workspace[T]{kernels: n.Set}
		defer w.release()
		// A run is measured from its own first point, so that a large mean costs the variance no digits.
		sums := n.newSums(&w)
		origins := linalg.Dense(w.values(len(n.runs)*n.channels), len(n.runs), n.channels)
		factors := w.values(n.channels)
		eachRun(func(t *runTask[T], i int) {
			x := t.input.read(t.points(in[0], &n.Input, i))
			copy(origins.Row(i), x.Row(0))
			offsets := t.centred(x, origins.Row(i))
			t.sum(sums, i, offsets, offsets)
		})
		means := row(n.means, sample, n.channels)
		inverses := row(n.inverses, sample, n.channels)
		n.setMoments(means, inverses, sums, origins)
		n.Apply(kernel.Mul, factors, inverses, in[1])
		normalize := &kernel.Combination[T]{Centres: means, OfX: factors, OfY: n.zeros, Shifts: in[2]}
		eachRun(func(t *runTask[T], i int) {
			x := t.input.read(t.points(in[0], &n.Input, i))
			t.result.write(t.points(dst, &n.Result, i), func(y linalg.Matrix[T]) {
				n.CombineColumns(y.Data, x.Data, x.Data, x.Rows, normalize)
			})
		})
	})
	return nil
}

// overRuns returns, for each channel, the sum of a term over the runs.
func (n *pointsNorm[T]) overRuns(add func(totals []float64, i int, run pointRun)) []float64 {
	totals := make([]float64, n.channels)
	for i, run := range n.runs {
		add(totals, i, run)
	}
	return totals
}

// poolGroups replaces each channel's value by the sum of those in its group.
func (n *pointsNorm[T]) poolGroups(values []float64) []float64 {
	for group := range slices.Chunk(values, n.members) {
		fill(group, floats.Sum(group))
	}
	return values
}

func (n *pointsNorm[T]) setMoments(means, inverses []T, sums runSums[T], origins linalg.Matrix[T]) {
	mean := n.poolGroups(n.overRuns(func(totals []float64, i int, run pointRun) {
		plain := sums.plain.Row(i)
		for c, origin := range origins.Row(i) {
			totals[c] += run.share * (float64(run.count)*float64(origin) + float64(plain[c]))
		}
	}))
	variance := n.poolGroups(n.overRuns(func(totals []float64, i int, run pointRun) {
		plain, squares := sums.plain.Row(i), sums.products.Row(i)
		for c, origin := range origins.Row(i) {
			shift := float64(origin) - mean[c]
			totals[c] += run.share * (float64(squares[c]) + shift*(2*float64(plain[c])+float64(run.count)*shift))
		}
	}))
	for c := range means {
		means[c], inverses[c] = T(mean[c]), T(1/math.Sqrt(max(variance[c], 0)+n.epsilon))
	}
}

// backward has the gradient r·g·dy − share·(r·Σ g·dy + r³·(x − mean)·Σ g·dy·(x − mean)), for the inverse r and the gain
// g, with sums over the group.
func (n *pointsNorm[T]) backward(dst [][]T, p pass[T]) {
	whole := workspace[T]{kernels: n.Set}
	defer whole.release()
	ofGains := whole.values(n.batch * n.channels)
	ofBiases := whole.values(n.batch * n.channels)
	n.eachSample(func(sample int, eachRun func(func(*runTask[T], int))) {
		w := workspace[T]{kernels: n.Set}
		defer w.release()
		sums := n.newSums(&w)
		means := row(n.means, sample, n.channels)
		inverses := row(n.inverses, sample, n.channels)
		read := func(t *runTask[T], i int) (x, dy linalg.Matrix[T]) {
			return t.input.read(t.points(p.Inputs[0], &n.Input, i)), t.result.read(t.points(p.Upstream, &n.Result, i))
		}
		eachRun(func(t *runTask[T], i int) {
			x, dy := read(t, i)
			t.sum(sums, i, dy.Data, t.centred(x, means))
		})
		plain, products := n.totalsOf(sums.plain), n.totalsOf(sums.products)
		for c, gain := range p.Inputs[1] {
			ofBiases[sample*n.channels+c] = T(plain[c])
			ofGains[sample*n.channels+c] = T(products[c]) * inverses[c]
			plain[c], products[c] = plain[c]*float64(gain), products[c]*float64(gain)
		}
		n.poolGroups(plain)
		n.poolGroups(products)
		ofX := w.values(n.channels)
		ofY := w.values(n.channels)
		shifts := w.values(n.channels)
		for c, r := range inverses {
			ofX[c] = -T(products[c] * math.Pow(float64(r), 3))
			ofY[c] = r * p.Inputs[1][c]
			shifts[c] = -r * T(plain[c])
		}
		eachRun(func(t *runTask[T], i int) {
			slope := &kernel.Combination[T]{
				Centres: means,
				OfX:     row(t.spare, 0, n.channels),
				OfY:     ofY,
				Shifts:  row(t.spare, 1, n.channels),
			}
			n.Affine(slope.OfX, ofX, T(n.runs[i].share), 0)
			n.Affine(slope.Shifts, shifts, T(n.runs[i].share), 0)
			x, dy := read(t, i)
			t.input.write(t.points(dst[0], &n.Input, i), func(dx linalg.Matrix[T]) {
				n.CombineColumns(dx.Data, x.Data, dy.Data, x.Rows, slope)
			})
		})
	})
	sumRows(n.Set, dst[1], ofGains)
	sumRows(n.Set, dst[2], ofBiases)
}

func (n *pointsNorm[T]) totalsOf(sums linalg.Matrix[T]) []float64 {
	return n.overRuns(func(totals []float64, i int, _ pointRun) {
		for c, sum := range sums.Row(i) {
			totals[c] += float64(sum)
		}
	})
}
