package ops

import (
	"math"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// Scores exist one tile at a time. The forward pass keeps a running softmax,
// and the backward pass computes them again.
const queryTile, keyTile = 128, 256

// A triple is something of q, of k and of v.
type triple[T sphere.Float] [3]linalg.Matrix[T]

// attentionHead is one head of one sample.
type attentionHead[T sphere.Float] struct {
	kernels         *kernel.Set[T]
	q, k, v, output linalg.Matrix[T]
	scale           T
	// For each query, its largest score and the sum of exp((score − largest)·scale).
	largest, sums []T
}

// multiply sets dst to a·b, or adds that to it.
func (h attentionHead[T]) multiply(dst, a, b linalg.Matrix[T], add bool) {
	product := linalg.Product[T]{A: a, B: b}
	if add {
		product.Start = dst
	}
	product.InCache(h.kernels, dst)
}

// dots fills as much of tile as the given queries and keys reach, and returns that part.
func (h attentionHead[T]) dots(tile, byQuery, byKey linalg.Matrix[T], query, key int) linalg.Matrix[T] {
	a, b := byQuery.RowRange(query, queryTile), byKey.Block(0, key, byKey.Rows, keyTile)
	tile = tile.Block(0, 0, a.Rows, b.Cols)
	h.multiply(tile, a, b, false)
	return tile
}

func (h attentionHead[T]) forward() {
	w := workspace[T]{kernels: h.kernels}
	defer w.release()
	q, keys, v := w.pack(h.q), w.pack(h.k.T()), w.pack(h.v)
	tile, running := w.matrix(min(q.Rows, queryTile), min(v.Rows, keyTile)), w.matrix(min(q.Rows, queryTile), v.Cols)

	for query := 0; query < q.Rows; query += queryTile {
		mixed := running.RowRange(0, q.Rows-query)
		for key := 0; key < v.Rows; key += keyTile {
			weights := h.dots(tile, q, keys, query, key)
			for i := range weights.Rows {
				h.extendSoftmax(query+i, weights.Row(i), mixed.Row(i), key == 0)
			}
			h.multiply(mixed, weights, v.RowRange(key, keyTile), key > 0)
		}
		for i := range mixed.Rows {
			h.kernels.Affine(h.output.Row(query+i), mixed.Row(i), 1/h.sums[query+i], 0)
		}
	}
}

// extendSoftmax turns more of a query's scores into weights that are not yet
// divided by their sum. A new largest score shrinks what was mixed before.
func (h attentionHead[T]) extendSoftmax(query int, scores, mixed []T, first bool) {
	largest := h.kernels.Max(scores)
	if first {
		h.largest[query], h.sums[query] = largest, 0
	} else if largest > h.largest[query] {
		shrink := T(math.Exp(float64((h.largest[query] - largest) * h.scale)))
		h.kernels.Affine(mixed, mixed, shrink, 0)
		h.largest[query], h.sums[query] = largest, h.sums[query]*shrink
	}
	h.sums[query] += h.kernels.ExpSum(scores, scores, h.largest[query], h.scale)
}

func (h attentionHead[T]) backward(gradients triple[T], upstream linalg.Matrix[T]) {
	w := workspace[T]{kernels: h.kernels}
	defer w.release()
	q, k, keys, values := w.pack(h.q), w.pack(h.k), w.pack(h.k.T()), w.pack(h.v.T())
	tile, slopeTile := w.matrix(min(q.Rows, queryTile), min(k.Rows, keyTile)), w.matrix(min(q.Rows, queryTile), min(k.Rows, keyTile))

	// Dividing upstream by the softmax's sums saves dividing every weight.
	divided, means := w.matrix(q.Rows, upstream.Cols), w.matrix(1, q.Rows).Data
	for i := range q.Rows {
		h.kernels.Affine(divided.Row(i), upstream.Row(i), 1/h.sums[i], 0)
		means[i] = h.kernels.Dot(divided.Row(i), h.output.Row(i))
	}
	for key := 0; key < k.Rows; key += keyTile {
		for query := 0; query < q.Rows; query += queryTile {
			weights, slopes := h.dots(tile, q, keys, query, key), h.dots(slopeTile, divided, values, query, key)
			for i := range weights.Rows {
				h.kernels.ExpSum(weights.Row(i), weights.Row(i), h.largest[query+i], h.scale)
				h.kernels.MulShifted(slopes.Row(i), weights.Row(i), slopes.Row(i), means[query+i], h.scale)
			}
			h.multiply(gradients[0].RowRange(query, queryTile), slopes, k.RowRange(key, keyTile), key > 0)
			h.multiply(gradients[1].RowRange(key, keyTile), slopes.T(), q.RowRange(query, queryTile), query > 0)
			h.multiply(gradients[2].RowRange(key, keyTile), weights.T(), divided.RowRange(query, queryTile), query > 0)
		}
	}
}
