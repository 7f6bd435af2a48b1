package native

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func channelMLP[T sphere.Float](shapes [][]int) definition[T] {
	hidden, out := shapes[1][0], shapes[3][0]
	m := pointwiseMLP[T]{newChannelMixer(kernel.Active[T]().Own(), shapes[0], out), hidden, &foldedSum[T]{}}
	return definition[T]{products: m.Set, sides: m.Sides, sum: m.sum, forward: m.forward, joint: m.backward}
}

// pointwiseMLP works on strips of places, whose channels are last.
type pointwiseMLP[T sphere.Float] struct {
	channelMixer[T]
	hidden int
	sum    *foldedSum[T]
}

// Fewer places would make the weights' gradients mostly loads and stores of their sums.
// This is also a whole number of the product's tiles.
const stripPlaces = 96

func (m pointwiseMLP[T]) hiddenStrip(w *workspace[T]) linalg.Matrix[T] {
	return linalg.Dense(w.values(stripPlaces*m.hidden), stripPlaces, m.hidden)
}

// affine sets dst to x·weight plus a bias, which may be nil.
func (m pointwiseMLP[T]) affine(dst, x, weight linalg.Matrix[T], bias []T) {
	linalg.Product[T]{Start: linalg.Repeated(bias, x.Rows), A: x, B: weight}.InCache(m.Set, dst)
}

// addToStrip completes a folded sum, if there is one, for the strip of slab i that starts at a place.
func (m pointwiseMLP[T]) addToStrip(slab linalg.Matrix[T], side *layout.Side, i, at int) {
	if m.sum.addend != nil {
		own := slab.RowRange(at, stripPlaces)
		addend := m.slab(m.sum.addend, side, i).RowRange(at, stripPlaces)
		m.AddScaled(own.Data[:own.Rows*own.Cols], own.Data, addend.Data, 1)
	}
}

func (m pointwiseMLP[T]) forward(dst []T, in [][]T) error {
	whole := workspace[T]{kernels: m.Set}
	defer whole.release()
	expand := whole.pack(linalg.Dense(in[1], m.hidden, m.in).T())
	contract := whole.pack(linalg.Dense(in[3], m.out, m.hidden).T())
	parallel.For(m.slabs(), func(i int) {
		w := workspace[T]{kernels: m.Set}
		defer w.release()
		from := w.strip(stripPlaces, &m.Input)
		to := w.strip(stripPlaces, &m.Result)
		room := m.hiddenStrip(&w)
		input, result := m.slab(in[0], &m.Input, i), m.slab(dst, &m.Result, i)
		for at := 0; at < input.Rows; at += stripPlaces {
			x := from.read(input.RowRange(at, stripPlaces))
			hidden := room.RowRange(0, x.Rows)
			m.affine(hidden, x, expand, in[2])
			m.GELU(hidden.Data[:x.Rows*m.hidden], hidden.Data)
			to.write(result.RowRange(at, stripPlaces), func(y linalg.Matrix[T]) {
				m.affine(y, hidden, contract, in[4])
			})
			m.addToStrip(result, &m.Result, i, at)
		}
	})
	return nil
}

// mlpSums are the gradients of the parameters.
// That of expand is transposed, so that both matrices have the hidden channels along their vectors.
type mlpSums[T sphere.Float] struct {
	expand, contract         linalg.Matrix[T]
	expandBias, contractBias []T
}

func (m pointwiseMLP[T]) sumsSize() int { return (m.in+m.out+1)*m.hidden + m.out }

func (m pointwiseMLP[T]) sumsIn(values []T) mlpSums[T] {
	all := linalg.Dense(values, m.in+m.out+1, m.hidden)
	return mlpSums[T]{
		all.RowRange(0, m.in), all.RowRange(m.in, m.out), all.Row(m.in + m.out), values[all.Rows*m.hidden:],
	}
}

func (m pointwiseMLP[T]) backward(dst [][]T, p pass[T]) {
	whole := workspace[T]{kernels: m.Set}
	defer whole.release()
	backToInput := whole.pack(linalg.Dense(p.Inputs[1], m.hidden, m.in))
	backToHidden := whole.pack(linalg.Dense(p.Inputs[3], m.out, m.hidden))
	expand := whole.pack(backToInput.T())
	total := whole.values(m.sumsSize())
	ones := whole.values(max(m.hidden, m.out))
	fill(ones, 1)
	addGradients := func(weight linalg.Matrix[T], left, right linalg.Matrix[T]) {
		linalg.Product[T]{Start: weight, A: left.T(), B: right}.InCache(m.Set, weight)
	}
	accumulate(m.Set, total, m.slabs(), m.hidden*min(m.places, slabPlaces), func(values []T, i int) {
		w := workspace[T]{kernels: m.Set}
		defer w.release()
		from := w.strip(stripPlaces, &m.Input)
		above := w.strip(stripPlaces, &m.Result)
		to := w.strip(stripPlaces, &m.Input)
		hiddenRoom := m.hiddenStrip(&w)
		slopesRoom := m.hiddenStrip(&w)
		sums := m.sumsIn(values)
		input := m.slab(p.Inputs[0], &m.Input, i)
		upstream := m.slab(p.Upstream, &m.Result, i)
		result := m.slab(dst[0], &m.Input, i)
		for at := 0; at < input.Rows; at += stripPlaces {
			x := from.read(input.RowRange(at, stripPlaces))
			dy := above.read(upstream.RowRange(at, stripPlaces))
			hidden := hiddenRoom.RowRange(0, x.Rows)
			slopes := slopesRoom.RowRange(0, x.Rows)
			m.affine(hidden, x, expand, p.Inputs[2])
			m.affine(slopes, dy, backToHidden, nil)
			m.GELUBackward(slopes.Data[:x.Rows*m.hidden], hidden.Data, hidden.Data, slopes.Data)
			addGradients(sums.contract, dy, hidden)
			m.DotColumns(sums.contractBias, dy.Data, dy.Stride, ones, 0, x.Rows)
			addGradients(sums.expand, x, slopes)
			m.DotColumns(sums.expandBias, slopes.Data, slopes.Stride, ones, 0, x.Rows)
			to.write(result.RowRange(at, stripPlaces), func(dx linalg.Matrix[T]) {
				m.affine(dx, slopes, backToInput, nil)
			})
			m.addToStrip(result, &m.Input, i, at)
		}
	})
	sums := m.sumsIn(total)
	linalg.Copy(m.Set, linalg.Dense(dst[1], m.hidden, m.in), sums.expand.T())
	linalg.Copy(m.Set, linalg.Dense(dst[3], m.out, m.hidden), sums.contract)
	copy(dst[2], sums.expandBias)
	copy(dst[4], sums.contractBias)
}
