package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// DegreeMix maps coefficients (batch, in, LMax, MMax, 2) to (batch, out, LMax, MMax, 2)
// by a real matrix for each degree, filter (LMax, out, in). It is the most
// general linear map that commutes with every rotation.
func DegreeMix(x, filter *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, degreeMix[float32], degreeMix[float64])(x, filter)
}

func degreeMix[T sphere.Float](x, filter *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "DegreeMix"
	if err := checkNodes(op, x, filter); err != nil {
		return nil, err
	}
	band, ok := batchBandOf(x)
	if !ok || filter.Dims() != 3 || !hasShape(filter, band.LMax, filter.Shape()[1], x.Shape()[1]) {
		return nil, shapeError(op, "coefficients (batch, in, LMax, MMax, 2) and a filter (LMax, out, in)", x, filter)
	}
	m := degreeMixer[T]{newSpectrum[T](band), x.Shape()[0], x.Shape()[1], filter.Shape()[1]}
	return Apply(Definition[T]{
		Name: op, Shape: []int{m.batch, m.out, band.LMax, band.MMax, 2},
		Forward: func(dst []T, in [][]T) error {
			m.apply(dst, in[0], func(l int) linalg.Matrix[T] { return m.matrix(in[1], l) })
			return nil
		},
		Gradients: []Gradient[T]{
			func(dst []T, p Pass[T]) {
				m.apply(dst, p.Upstream, func(l int) linalg.Matrix[T] { return m.matrix(p.Inputs[1], l).T() })
			},
			m.filterGradient,
		},
	}, x, filter)
}

type degreeMixer[T sphere.Float] struct {
	spectrum[T]
	batch, in, out int
}

func (m degreeMixer[T]) matrix(filter []T, l int) linalg.Matrix[T] {
	return linalg.Dense(row(filter, l, m.out*m.in), m.out, m.in)
}

// degree views one sample's degree l, a row for each channel. The rows run on
// to a whole vector where they can, which is faster than stopping at m = l.
func (m degreeMixer[T]) degree(sample []T, channels, l int) linalg.Matrix[T] {
	width := min((2*m.Orders(l)+m.Lanes-1)&^(m.Lanes-1), 2*m.MMax)
	return linalg.Matrix[T]{Data: sample[m.Index(l, 0):], Rows: channels, Cols: width, Stride: m.Size()}
}

func (m degreeMixer[T]) apply(dst, src []T, matrix func(l int) linalg.Matrix[T]) {
	const slabValues = 1 << 15
	out, in := matrix(0).Rows, matrix(0).Cols
	degrees := max(1, slabValues/(2*m.MMax*max(in, out)))
	slabs := (m.LMax + degrees - 1) / degrees
	parallel.For(m.batch*slabs, func(i int) {
		result, sample := row(dst, i/slabs, out*m.Size()), row(src, i/slabs, in*m.Size())
		first := i % slabs * degrees
		last := min(first+degrees, m.LMax)
		for l := first; l < last; l++ {
			linalg.Product[T]{A: matrix(l), B: m.degree(sample, in, l)}.InCache(m.Set, m.degree(result, out, l))
		}
		from, to := m.Index(first, 0), m.Index(last, 0)
		for c := range out {
			entries := row(result, c, m.Size())[from:to]
			m.MulKept(entries, entries, m.keep[from:to])
		}
	})
}

// filterGradient lays many samples' entries of one degree end to end, to make one long product of them.
func (m degreeMixer[T]) filterGradient(dst []T, p Pass[T]) {
	const depth = 256
	parallel.For(m.LMax, func(i int) {
		l := m.LMax - 1 - i // the longest first
		entries := 2 * m.Orders(l)
		samples := max(1, depth/entries)
		rows := samples*entries + m.Lanes
		work := scratch.Get[T](rows * (m.in + m.out))
		defer work.Release()

		gather := func(memory, values []T, channels, first int) linalg.Matrix[T] {
			gathered, count := linalg.Dense(memory, rows, channels), min(samples, m.batch-first)
			for b := range count {
				place := gathered.Block(b*entries, 0, rows, channels)
				linalg.Copy(m.Set, place, m.degree(row(values, first+b, channels*m.Size()), channels, l).T())
				clear(place.Row(1))
			}
			return gathered.Block(0, 0, count*entries, channels)
		}
		var term linalg.Product[T]
		for first := 0; first < m.batch; first += samples {
			term.B = gather(work.Data, p.Inputs[0], m.in, first)
			term.A = gather(work.Data[rows*m.in:], p.Upstream, m.out, first).T()
			term.InCache(m.Set, m.matrix(dst, l))
			term.Start = m.matrix(dst, l)
		}
	})
}
