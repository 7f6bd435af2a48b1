package ops

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/internal/scratch"
	"github.com/sphaera/sphaera/ops/internal/local"
	"github.com/sphaera/sphaera/sphere"
)

// NeighbourhoodAttention is scaled dot-product attention in which each query sees only its neighbours, and the logarithm of their area is added to
// the scores (Bonev et al. 2025). The queries are (batch, channels, To), the keys (batch, channels, From) and the values (batch, out, From),
// with channels and out multiples of heads. The result is (batch, out, To). It is an error if a query has no neighbour.
//
// It stores no score: the backward pass computes them again. It commutes exactly with the turns that map both grids onto themselves,
// and with every other rotation as nearly as the grid's points can sample a disc.
func NeighbourhoodAttention(queries, keys, values *gorgonia.Node, heads int, n Neighbourhood) (*gorgonia.Node, error) {
	return byDtype(queries, neighbourhoodAttention[float32], neighbourhoodAttention[float64])(queries, keys, values, heads, n)
}

func neighbourhoodAttention[T sphere.Float](q, k, v *gorgonia.Node, heads int, n Neighbourhood) (*gorgonia.Node, error) {
	const op = "NeighbourhoodAttention"
	if err := checkNodes(op, q, k, v); err != nil {
		return nil, err
	}
	if !fieldsOn(q, n.to()) || !fieldsOn(k, n.From) || !fieldsOn(v, n.From) || !slices.Equal(q.Shape()[:2], k.Shape()[:2]) || v.Shape()[0] != k.Shape()[0] ||
		heads < 1 || q.Shape()[1]%heads != 0 || v.Shape()[1]%heads != 0 {
		return nil, shapeError(op, fmt.Sprintf("queries (batch, channels) on a %v, and keys (batch, channels) and values (batch, out) on a %v, in %d heads", n.to(), n.From, heads), q, k, v)
	}
	tiles, err := shared(n, func(n Neighbourhood) (*[]local.Tile[T], error) {
		search, err := n.search(local.TileWaste)
		if err != nil {
			return nil, err
		}
		tiles, err := local.Tiles[T](search)
		return &tiles, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	a := &neighbours[T]{Set: kernel.Active[T](), tiles: tiles, heads: q.Shape()[0] * heads, keyWidth: q.Shape()[1] / heads, valueWidth: v.Shape()[1] / heads}
	a.scale = T(1 / math.Sqrt(float64(a.keyWidth)))
	for _, tile := range *tiles {
		a.mostRows, a.mostCols = max(a.mostRows, tile.Rows), max(a.mostCols, tile.Cols)
	}
	shape := slices.Concat([]int(v.Shape()[:2]), n.to().Shape())
	return define(Definition[T]{Name: op, Shape: shape, Forward: a.forward, JointGradients: a.backward, readsOutput: true}, q, k, v)
}

// neighbours attends within each tile by dense products. All heads of all samples count as heads here.
type neighbours[T sphere.Float] struct {
	*kernel.Set[T]
	tiles                       *[]local.Tile[T]
	heads, keyWidth, valueWidth int
	mostRows, mostCols          int
	scale                       T
}

// A tileTask is one head's work on one tile after another. Its matrices of values are (channels, points).
type tileTask[T sphere.Float] struct {
	*neighbours[T]
	*local.Tile[T]
	// memory is lent anew to each tile, from its start.
	memory *scratch.Buffer[T]
	used   int
}

func (a *neighbours[T]) eachTile(tiles []local.Tile[T], visit func(*tileTask[T])) {
	const matrices, padding = 6, 32
	width, rows, cols := max(a.keyWidth, a.valueWidth)+padding, a.mostRows+padding, a.mostCols+padding
	t := &tileTask[T]{neighbours: a, memory: scratch.Get[T](2*rows*cols + matrices*width*(rows+cols))}
	defer t.memory.Release()
	for i := range tiles {
		t.Tile, t.used = &tiles[i], 0
		visit(t)
	}
}

// matrix starts each row on a vector.
func (t *tileTask[T]) matrix(rows, cols int) linalg.Matrix[T] {
	stride := (cols + t.Lanes - 1) / t.Lanes * t.Lanes
	t.used += rows * stride
	return linalg.Matrix[T]{Data: t.memory.Data[t.used-rows*stride : t.used], Rows: rows, Cols: cols, Stride: stride}
}

// ofHead views a head's fields as (channels, points).
func (a *neighbours[T]) ofHead(fields []T, head, width int) linalg.Matrix[T] {
	size := len(fields) / a.heads
	return linalg.Dense(row(fields, head, size), width, size/width)
}

// eachRun pairs the runs of a head's fields with their columns in a matrix.
func eachRun[T sphere.Float](m, fields linalg.Matrix[T], runs []local.Run, visit func(own, fields []T, count int)) {
	column := 0
	for _, run := range runs {
		if run.Count > 0 {
			visit(m.Data[column:], fields.Data[run.Start:], run.Count)
			column += run.Count
		}
	}
}

func (t *tileTask[T]) gather(fields linalg.Matrix[T], runs []local.Run, columns int) linalg.Matrix[T] {
	m := t.matrix(fields.Rows, columns)
	eachRun(m, fields, runs, func(to, from []T, count int) { t.CopyRows(to, m.Stride, from, fields.Stride, m.Rows, count) })
	return m
}

func (t *tileTask[T]) scatter(fields, m linalg.Matrix[T], runs []local.Run) {
	eachRun(m, fields, runs, func(from, to []T, count int) { t.CopyRows(to, fields.Stride, from, m.Stride, m.Rows, count) })
}

func (t *tileTask[T]) turned(m linalg.Matrix[T]) linalg.Matrix[T] {
	result := t.matrix(m.Cols, m.Rows)
	linalg.Copy(t.Set, result, m.T())
	return result
}

func (t *tileTask[T]) product(start, a, b linalg.Matrix[T]) linalg.Matrix[T] {
	result := t.matrix(a.Rows, b.Cols)
	linalg.Product[T]{Start: start, A: a, B: b}.InCache(t.Set, result)
	return result
}

// softmax returns the scaled queries, the keys, and the weights (centres, points), each row of which has yet to be multiplied by its factor.
func (t *tileTask[T]) softmax(allQueries, allKeys linalg.Matrix[T]) (queries, keys, weights linalg.Matrix[T], factors []T) {
	queries, keys = t.gather(allQueries, t.Centres, t.Rows), t.gather(allKeys, t.Points, t.Cols)
	t.Affine(queries.Data, queries.Data, t.scale, 0)
	weights, factors = t.product(linalg.Dense(t.Bias, t.Rows, t.Cols), queries.T(), keys), t.matrix(1, t.Rows).Row(0)
	for i := range factors {
		row := weights.Row(i)
		factors[i] = 1 / t.ExpSum(row, row, t.Max(row), 1)
	}
	return queries, keys, weights, factors
}

func (t *tileTask[T]) scaleColumns(m linalg.Matrix[T], factors []T) {
	t.ScaleColumns(m.Data, m.Stride, m.Data, m.Stride, m.Rows, factors)
}

// inputsOf returns a head's queries, keys and values. The last two are read many times, so they are
// copied: in the fields, the channels of a point often share one set of the cache, and push each other out.
func (a *neighbours[T]) inputsOf(w *workspace[T], in [][]T, head int) (q, k, v linalg.Matrix[T]) {
	return a.ofHead(in[0], head, a.keyWidth), w.pack(a.ofHead(in[1], head, a.keyWidth)), w.pack(a.ofHead(in[2], head, a.valueWidth))
}

func (a *neighbours[T]) forward(dst []T, in [][]T) error {
	const tilesPerTask = 32
	tasks := slices.Collect(slices.Chunk(*a.tiles, tilesPerTask))
	outer, inner := parallel.Nested(a.heads)
	outer(a.heads, func(head int) {
		w := workspace[T]{kernels: a.Set}
		defer w.release()
		q, k, v := a.inputsOf(&w, in, head)
		inner(len(tasks), func(i int) {
			a.eachTile(tasks[i], func(t *tileTask[T]) {
				_, _, weights, factors := t.softmax(q, k)
				result := t.turned(t.product(linalg.Matrix[T]{}, weights, t.turned(t.gather(v, t.Points, t.Cols))))
				t.scaleColumns(result, factors)
				t.scatter(a.ofHead(dst, head, a.valueWidth), result, t.Centres)
			})
		})
	})
	return nil
}

// backward gives each head to one task, since the tiles' keys overlap.
func (a *neighbours[T]) backward(dst [][]T, p Pass[T]) {
	parallel.For(a.heads, func(head int) {
		w := workspace[T]{kernels: a.Set}
		defer w.release()
		q, k, v := a.inputsOf(&w, p.Inputs, head)
		ofKeys, ofValues := w.matrix(k.Rows, k.Cols), w.matrix(v.Rows, v.Cols)
		clear(ofKeys.Data)
		clear(ofValues.Data)
		a.eachTile(*a.tiles, func(t *tileTask[T]) {
			var none linalg.Matrix[T]
			queries, keys, weights, factors := t.softmax(q, k)
			upstream := t.gather(a.ofHead(p.Upstream, head, a.valueWidth), t.Centres, t.Rows)
			output := t.gather(a.ofHead(p.Output, head, a.valueWidth), t.Centres, t.Rows)
			t.scaleColumns(upstream, factors)
			means := t.matrix(1, t.Rows).Row(0)
			clear(means)
			t.DotColumns(means, upstream.Data, upstream.Stride, output.Data, output.Stride, t.valueWidth)

			slopes := t.product(none, upstream.T(), t.gather(v, t.Points, t.Cols))
			for i, mean := range means {
				t.MulShifted(slopes.Row(i), weights.Row(i), slopes.Row(i), mean, 1)
			}
			ofQueries := t.turned(t.product(none, slopes, t.turned(keys)))
			t.Affine(ofQueries.Data, ofQueries.Data, t.scale, 0)
			t.scatter(a.ofHead(dst[0], head, a.keyWidth), ofQueries, t.Centres)
			t.addTo(ofKeys, queries, slopes)
			t.addTo(ofValues, upstream, weights)
		})
		linalg.Copy(a.Set, a.ofHead(dst[1], head, a.keyWidth), ofKeys)
		linalg.Copy(a.Set, a.ofHead(dst[2], head, a.valueWidth), ofValues)
	})
}

// addTo adds a product (channels, points) to the head's fields.
func (t *tileTask[T]) addTo(fields, a, b linalg.Matrix[T]) {
	sum := t.gather(fields, t.Points, t.Cols)
	linalg.Product[T]{Start: sum, A: a, B: b}.InCache(t.Set, sum)
	t.scatter(fields, sum, t.Points)
}
