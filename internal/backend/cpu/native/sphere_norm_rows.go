package native

import (
	"iter"
	"math"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// This file is SphereNorm for an input or a result whose channels are last.
// It takes each sample through twice, a degree at a time.

func (n *sphereNormalizer[T]) degreesOf(sample int) iter.Seq[degreeRun] {
	return func(yield func(degreeRun) bool) {
		for l := range n.LMax {
			if !yield(degreeRun{l, sample, 1, n.entries(l)}) {
				return
			}
		}
	}
}

func (n *sphereNormalizer[T]) room(w *workspace[T]) linalg.Matrix[T] {
	return linalg.Dense(w.values(2*n.MMax*n.channels), 2*n.MMax, n.channels)
}

func (n *sphereNormalizer[T]) forwardByDegree(dst []T, in [][]T) {
	k := n.kernels
	parallel.Each(n.batch, n.channels*n.Size(), func(sample int) {
		w := workspace[T]{kernels: k}
		defer w.release()
		room, factors, square := n.room(&w), w.values(n.channels), n.epsilon
		for run := range n.degreesOf(sample) {
			x := n.read(room, in[0], &n.Input, run)
			zeroth, higher := x.Row(0), x.Data[2*n.channels:run.entries*n.channels]
			square += n.share() * (float64(k.Dot(zeroth, zeroth)) + 2*float64(k.Dot(higher, higher)))
		}
		n.inverses[sample] = T(1 / math.Sqrt(square))
		k.Affine(factors, in[1], n.inverses[sample], 0)
		for run := range n.degreesOf(sample) {
			x := n.read(room, in[0], &n.Input, run)
			n.write(room, dst, &n.Result, run, func(y linalg.Matrix[T]) {
				k.ScaleColumns(y.Data, y.Stride, x.Data, x.Stride, x.Rows, factors)
			})
		}
	})
}

func (n *sphereNormalizer[T]) backwardByDegree(dst [][]T, p pass[T]) {
	k, zeros := n.kernels, make([]T, n.channels)
	accumulate(k, dst[1], n.batch, n.channels*n.Size(), func(ofGains []T, sample int) {
		w := workspace[T]{kernels: k}
		defer w.release()
		inputRoom := n.room(&w)
		upstreamRoom := n.room(&w)
		slopes := w.values(n.channels)
		inverse := n.inverses[sample]
		read := func(run degreeRun) (x, dy linalg.Matrix[T]) {
			return n.read(inputRoom, p.Inputs[0], &n.Input, run), n.read(upstreamRoom, p.Upstream, &n.Result, run)
		}
		clear(slopes)
		for run := range n.degreesOf(sample) {
			x, dy := read(run)
			k.DotColumns(slopes, x.Data, x.Stride, dy.Data, dy.Stride, x.Rows)
		}
		k.AddScaled(ofGains, ofGains, slopes, inverse)

		zeroth := kernel.Combination[T]{
			Centres: zeros, OfX: w.values(n.channels), OfY: w.values(n.channels), Shifts: zeros,
		}
		fill(zeroth.OfX, -k.Dot(slopes, p.Inputs[1])*inverse*inverse*inverse*T(n.share()))
		k.Affine(zeroth.OfY, p.Inputs[1], inverse, 0)
		higher := zeroth
		higher.OfX = w.values(n.channels)
		k.Affine(higher.OfX, zeroth.OfX, 2, 0)
		for run := range n.degreesOf(sample) {
			x, dy := read(run)
			n.write(inputRoom, dst[0], &n.Input, run, func(dx linalg.Matrix[T]) {
				k.CombineColumns(dx.Data, x.Data, dy.Data, 1, &zeroth)
				k.CombineColumns(dx.Data[n.channels:], x.Data[n.channels:], dy.Data[n.channels:], x.Rows-1, &higher)
			})
		}
	})
}
