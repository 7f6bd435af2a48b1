package native

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// degreeRows is the layout in which ops mix channels degree by degree: that of coefficients whose channels are last.
// One degree of a batch is a matrix, with a column for each channel and a row for each real or imaginary part of each
// sample. That leaves out m > l, and makes a mixing one long product.
type degreeRows[T sphere.Float] struct {
	kernels *kernel.Set[T]
	sphere.Band
	batch int
	zeros []T
}

func newDegreeRows[T sphere.Float](band sphere.Band, batch int) degreeRows[T] {
	return degreeRows[T]{kernel.Active[T](), band, batch, make([]T, 2*band.MMax)}
}

func coefficientsLayout(batch, channels int, band sphere.Band) layout.Layout {
	return layout.Layout{Batch: batch, Channels: channels, LMax: band.LMax, MMax: band.MMax}
}

// sides returns those of an op from so many channels to so many.
func (d *degreeRows[T]) sides(in, out int) *layout.Sides {
	return layout.Offer(coefficientsLayout(d.batch, in, d.Band), coefficientsLayout(d.batch, out, d.Band))
}

// entries returns the number of rows that a sample has at degree l.
func (d *degreeRows[T]) entries(l int) int { return coefficientsLayout(d.batch, 1, d.Band).Entries(l) }

// rowsBelow returns the number of rows of all degrees below l.
func (d *degreeRows[T]) rowsBelow(l int) int {
	return coefficientsLayout(d.batch, 1, d.Band).RowsBelow(l)
}

// A degreeRun is a few samples of one degree: as many as stay in cache.
type degreeRun struct{ l, first, samples, entries int }

func (r degreeRun) rows() int { return r.samples * r.entries }

// A degreeTask is one core's work on one degree.
type degreeTask[T sphere.Float] struct {
	workspace[T]
	batch   int
	longest degreeRun
}

func (d *degreeRows[T]) eachDegree(visit func(l int, t *degreeTask[T])) {
	const runRows = 192
	parallel.For(d.LMax, func(i int) {
		l := d.LMax - 1 - i // the longest first
		t := degreeTask[T]{
			workspace[T]{kernels: d.kernels}, d.batch, degreeRun{
				l, 0, min(d.batch, max(1, runRows/d.entries(l))), d.entries(l),
			},
		}
		defer t.release()
		visit(l, &t)
	})
}

func (t *degreeTask[T]) runs(yield func(degreeRun) bool) {
	for run := t.longest; run.first < t.batch; run.first += run.samples {
		run.samples = min(run.samples, t.batch-run.first)
		if !yield(run) {
			return
		}
	}
}

// rowsOf lends a matrix that any run fits in.
func (t *degreeTask[T]) rowsOf(channels int) linalg.Matrix[T] {
	return t.matrix(t.longest.rows(), channels)
}

// denseRowsOf is rowsOf without gaps between the rows.
func (t *degreeTask[T]) denseRowsOf(channels int) linalg.Matrix[T] {
	return linalg.Dense(t.values(t.longest.rows()*channels), t.longest.rows(), channels)
}

// within returns a run's place in memory that holds all degrees.
func (d *degreeRows[T]) within(all []T, channels int, run degreeRun) linalg.Matrix[T] {
	return linalg.Dense(all[(d.rowsBelow(run.l)+run.first*run.entries)*channels:], run.rows(), channels)
}

// read returns a run of one of the op's sides: where it lies if its channels are last, and else gathered into room.
func (d *degreeRows[T]) read(room linalg.Matrix[T], coeffs []T, side *layout.Side, run degreeRun) linalg.Matrix[T] {
	if side.ChannelsLast {
		return d.within(coeffs, side.Channels, run)
	}
	return d.gather(room, coeffs, run)
}

// write is the opposite of read. compute sets the rows that it is given.
func (d *degreeRows[T]) write(
	room linalg.Matrix[T], coeffs []T, side *layout.Side, run degreeRun, compute func(rows linalg.Matrix[T]),
) {
	if side.ChannelsLast {
		compute(d.within(coeffs, side.Channels, run))
		return
	}
	compute(room.RowRange(0, run.rows()))
	d.scatter(coeffs, room, run)
}

// gather fills as much of rows as the run needs from coefficients, and returns that part.
func (d *degreeRows[T]) gather(rows linalg.Matrix[T], coeffs []T, run degreeRun) linalg.Matrix[T] {
	for i := range run.samples {
		at := (run.first+i)*rows.Cols*d.Size() + d.Index(run.l, 0)
		d.kernels.Transpose(rows.Data[i*run.entries*rows.Stride:], rows.Stride, coeffs[at:], d.Size(), rows.Cols,
			run.entries)
		clear(rows.Row(i*run.entries + 1)) // the imaginary part at m = 0
	}
	return rows.RowRange(0, run.rows())
}

// scatter is the inverse of gather. It also writes the zeros at m > l.
func (d *degreeRows[T]) scatter(coeffs []T, rows linalg.Matrix[T], run degreeRun) {
	for i := range run.samples {
		at := (run.first+i)*rows.Cols*d.Size() + d.Index(run.l, 0)
		d.kernels.Transpose(coeffs[at:], d.Size(), rows.Data[i*run.entries*rows.Stride:], rows.Stride, run.entries,
			rows.Cols)
		d.kernels.CopyRows(coeffs[at+run.entries:], d.Size(), d.zeros, 0, rows.Cols, 2*d.MMax-run.entries)
	}
}

// filterAt views degree l of a filter (LMax, out, in).
func filterAt[T sphere.Float](filter []T, l, out, in int) linalg.Matrix[T] {
	return linalg.Dense(row(filter, l, out*in), out, in)
}
