package native

import (
	"math"

	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// Scores exist one tile at a time. The forward pass keeps a running softmax,
// and the backward pass computes them again.
const queryTile, keyTile = 128, 256

// An attentionTask is the queries of one head of one sample, from first on. Its methods count queries from there.
type attentionTask[T sphere.Float] struct {
	workspace[T]
	op                         *tokenAttention[T]
	in                         [][]T
	index, sample, head, first int
	scale                      T
	largest, inverses          []T
}

// view returns the head's q, k or v, or its gradient.
func (t *attentionTask[T]) view(values [][]T, part int) linalg.Matrix[T] {
	return headView(values[t.op.qkv[part].input], t.op.qkv[part], t.sample, t.head)
}

func (t *attentionTask[T]) queriesOf(values []T, at headLayout) linalg.Matrix[T] {
	return headView(values, at, t.sample, t.head).RowRange(t.first, len(t.largest))
}

// scaledQueries packs q/√d.
func (t *attentionTask[T]) scaledQueries() linalg.Matrix[T] {
	q := t.queriesOf(t.in[t.op.qkv[0].input], t.op.qkv[0])
	scaled, factors := t.matrix(q.Rows, q.Cols), t.values(q.Cols)
	fill(factors, t.scale)
	t.kernels.ScaleColumns(scaled.Data, scaled.Stride, q.Data, q.Stride, q.Rows, factors)
	return scaled
}

// keysSeenBy returns how many keys matter to the queries below end.
func (t *attentionTask[T]) keysSeenBy(end int) int {
	if t.op.causal {
		return min(t.op.keys, t.first+min(end, len(t.largest)))
	}
	return t.op.keys
}

// product sets dst to a·b, or adds that to it. The factors are already packed.
func (t *attentionTask[T]) product(dst, a, b linalg.Matrix[T], add bool) {
	product := linalg.Product[T]{A: a, B: b}
	if add {
		product.Start = dst
	}
	product.InCache(t.kernels, dst)
}

func (t *attentionTask[T]) newTile() linalg.Matrix[T] {
	return t.matrix(min(len(t.largest), queryTile), min(t.op.keys, keyTile))
}

// dots fills as much of tile as the given queries and keys reach, and returns that part.
func (t *attentionTask[T]) dots(tile, byQuery, byKey linalg.Matrix[T], query, key int) linalg.Matrix[T] {
	a, b := byQuery.RowRange(query, tile.Rows), byKey.ColRange(key, tile.Cols)
	tile = tile.Block(0, 0, a.Rows, b.Cols)
	t.product(tile, a, b, false)
	return tile
}

func (t *attentionTask[T]) scores(tile, q, keys linalg.Matrix[T], query, key int) linalg.Matrix[T] {
	tile = t.dots(tile, q, keys, query, key)
	for i := 0; i < tile.Rows && t.op.changeScores(); i++ {
		adjustScores(t.kernels, &t.op.scoreRules, tile.Row(i), t.in, t.sample, t.head, t.first+query+i, key)
	}
	return tile
}

// survivors fills factors with what dropout does to one query's weights from a key on.
func (t *attentionTask[T]) survivors(factors []T, query, key int) []T {
	dropFactors(t.op.dropout, factors, t.in[len(t.in)-1][t.sample], (t.head*t.op.queries+t.first+query)*t.op.keys+key)
	return factors
}

// noScore is below every real score, and unlike −∞ it can be subtracted from −∞.
const noScore = -math.MaxFloat32

// inverse makes the weights of a query that sees no key zero.
func inverse[T sphere.Float](sum T) T {
	if sum == 0 {
		return 0
	}
	return 1 / sum
}

func (t *attentionTask[T]) forward(output linalg.Matrix[T]) {
	seen := t.keysSeenBy(output.Rows)
	q := t.scaledQueries()
	keys := t.pack(t.view(t.in, 1).RowRange(0, seen).T())
	v := t.pack(t.view(t.in, 2).RowRange(0, seen))
	tile := t.newTile()
	running := t.matrix(min(q.Rows, queryTile), v.Cols)
	factors := t.values(keyTile)
	sums := t.inverses
	for query := 0; query < q.Rows; query += queryTile {
		mixed := running.RowRange(0, q.Rows-query)
		for key := 0; key < t.keysSeenBy(query+queryTile); key += keyTile {
			weights := t.scores(tile, q, keys, query, key)
			for i := range weights.Rows {
				row := weights.Row(i)
				sums[query+i] = t.extendSoftmax(row, mixed.Row(i), &t.largest[query+i], sums[query+i], key == 0)
				if t.op.dropout.Share > 0 {
					t.kernels.MulKept(row, row, t.survivors(factors[:len(row)], query+i, key))
				}
			}
			t.product(mixed, weights, v.RowRange(key, keyTile), key > 0)
		}
		for i := range mixed.Rows {
			t.inverses[query+i] = inverse(sums[query+i])
			t.kernels.Affine(output.Row(query+i), mixed.Row(i), t.inverses[query+i], 0)
		}
	}
}

// extendSoftmax turns more of a query's scores into weights that are not yet divided by
// their sum, and returns that sum. A new largest score shrinks what was mixed before.
func (t *attentionTask[T]) extendSoftmax(scores, mixed []T, largest *T, sum T, first bool) T {
	top := t.kernels.Max(scores)
	if math.IsInf(float64(top), -1) {
		top = noScore
	}
	if first || sum == 0 {
		*largest, sum = top, 0
	} else if top > *largest {
		shrink := T(math.Exp(float64(*largest - top)))
		t.kernels.Affine(mixed, mixed, shrink, 0)
		*largest, sum = top, sum*shrink
	}
	return sum + t.kernels.ExpSum(scores, scores, *largest, 1)
}

func (t *attentionTask[T]) showWeights(all linalg.Matrix[T]) {
	t.scores(all, t.scaledQueries(), t.pack(t.view(t.in, 1).T()), 0, 0)
	for i := range all.Rows {
		t.kernels.Affine(all.Row(i), all.Row(i), inverse(t.extendSoftmax(all.Row(i), nil, &t.largest[i], 0, true)), 0)
	}
}

func (t *attentionTask[T]) backward(dq, dk, dv linalg.Matrix[T], bias []T, output, upstream linalg.Matrix[T]) {
	k, seen := t.kernels, t.keysSeenBy(dq.Rows)
	q, scaledK := t.scaledQueries(), t.pack(t.view(t.in, 1).RowRange(0, seen))
	keys, values := t.pack(scaledK.T()), t.pack(t.view(t.in, 2).RowRange(0, seen).T())
	tile, slopeTile, factors := t.newTile(), t.newTile(), t.values(keyTile)
	whole := scaledK.Data[:seen*scaledK.Stride]
	k.Affine(whole, whole, t.scale, 0)

	// Dividing upstream by the softmax's sums saves dividing every weight.
	divided, means := t.matrix(q.Rows, upstream.Cols), t.values(q.Rows)
	for i := range q.Rows {
		k.Affine(divided.Row(i), upstream.Row(i), t.inverses[i], 0)
		means[i] = k.Dot(divided.Row(i), output.Row(i))
	}
	for key := seen; key < dk.Rows; key++ {
		clear(dk.Row(key))
		clear(dv.Row(key))
	}
	for key := 0; key < seen; key += keyTile {
		started := false
		for query := 0; query < q.Rows; query += queryTile {
			if key >= t.keysSeenBy(query+queryTile) {
				continue
			}
			weights := t.scores(tile, q, keys, query, key)
			slopes := t.dots(slopeTile, divided, values, query, key)
			for i := range weights.Rows {
				t.throughSoftmax(slopes.Row(i), weights.Row(i), factors, bias, means[query+i], query+i, key)
			}
			t.product(dq.RowRange(query, queryTile), slopes, scaledK.RowRange(key, keyTile), key > 0)
			t.product(dk.RowRange(key, slopes.Cols), slopes.T(), q.RowRange(query, queryTile), started)
			t.product(dv.RowRange(key, slopes.Cols), weights.T(), divided.RowRange(query, queryTile), started)
			started = true
		}
	}
}

// throughSoftmax turns scores into the weights that were used, and those weights' slopes into the scores'.
func (t *attentionTask[T]) throughSoftmax(slopes, scores, factors, bias []T, mean T, query, key int) {
	k, dropping := t.kernels, t.op.dropout.Share > 0
	k.ExpSum(scores, scores, t.largest[query], 1)
	if dropping {
		k.MulKept(slopes, slopes, t.survivors(factors[:len(scores)], query, key))
	}
	k.MulShifted(slopes, scores, slopes, mean, 1)
	if dropping {
		k.MulKept(scores, scores, factors)
	}
	if bias != nil {
		sum := scoreRow(bias, *t.op.bias, t.sample, t.head, t.first+query)[key:][:len(slopes)]
		k.AddScaled(sum, sum, slopes, 1)
	}
}
