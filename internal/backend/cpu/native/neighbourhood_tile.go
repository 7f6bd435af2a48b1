package native

import (
	"slices"

	"github.com/sphaera/sphaera/internal/local"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
)

// A tileTask is one head's work on one tile after another.
// A head's values are (points, channels), so that a run of points is one run of memory.
// Scores are (points, centres), so that a softmax goes down the columns and never has to add up the lanes of a vector.
type tileTask[T sphere.Float] struct {
	*neighbours[T]
	*local.Tile[T]
	// memory is lent anew to each tile, from its start.
	memory *scratch.Buffer[T]
	used   int
}

func (a *neighbours[T]) eachTile(tiles []local.Tile[T], visit func(*tileTask[T])) {
	const scoreMatrices, valueMatrices, padding = 2, 10, 32
	width := max(a.keyWidth, a.valueWidth) + padding
	centres := a.mostCentres + padding
	points := a.mostPoints + padding
	t := &tileTask[T]{
		neighbours: a,
		memory:     scratch.Get[T](scoreMatrices*centres*points + valueMatrices*width*(centres+points)),
	}
	defer t.memory.Release()
	for i := range tiles {
		t.Tile, t.used = &tiles[i], 0
		visit(t)
	}
}

// matrix lends one that starts on a vector, and has no gaps between its rows.
func (t *tileTask[T]) matrix(rows, cols int) linalg.Matrix[T] {
	first := t.used
	t.used += (rows*cols + t.Lanes - 1) &^ (t.Lanes - 1)
	return linalg.Dense(t.memory.Data[first:first+rows*cols], rows, cols)
}

// eachRun pairs the runs of a head's values with their rows in a matrix of the tile.
func eachRun[T sphere.Float](own []T, head linalg.Matrix[T], runs []local.Run, visit func(own, ofHead []T)) {
	for _, run := range runs {
		size := run.Count * head.Cols
		visit(own[:size], head.Data[run.Start*head.Cols:][:size])
		own = own[size:]
	}
}

func (t *tileTask[T]) gather(head linalg.Matrix[T], runs []local.Run, rows int) linalg.Matrix[T] {
	m := t.matrix(rows, head.Cols)
	eachRun(m.Data, head, runs, func(own, ofHead []T) { copy(own, ofHead) })
	return m
}

func (t *tileTask[T]) atCentres(head linalg.Matrix[T]) linalg.Matrix[T] {
	return t.gather(head, t.Centres, t.CentreCount)
}
func (t *tileTask[T]) atPoints(head linalg.Matrix[T]) linalg.Matrix[T] {
	return t.gather(head, t.Points, t.PointCount)
}

func (t *tileTask[T]) setCentres(head, m linalg.Matrix[T]) {
	eachRun(m.Data, head, t.Centres, func(own, ofHead []T) { copy(ofHead, own) })
}

// addToPoints adds a·b to the head's rows at the tile's points.
func (t *tileTask[T]) addToPoints(head, a, b linalg.Matrix[T]) {
	rest := a.Data
	for _, run := range t.Points {
		sums := head.Data[run.Start*head.Cols:]
		t.Product(run.Count, b.Cols, b.Rows, rest, a.Cols, 1, b.Data, b.Cols, sums, b.Cols, sums, b.Cols)
		rest = rest[run.Count*a.Cols:]
	}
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

func (t *tileTask[T]) scores(queries, keys linalg.Matrix[T]) linalg.Matrix[T] {
	return t.product(linalg.Dense(t.Bias, t.PointCount, t.CentreCount), keys, t.turned(queries))
}

// largestOfColumns halves the rows again and again. If their number is odd, the halves overlap.
func (t *tileTask[T]) largestOfColumns(m linalg.Matrix[T]) linalg.Matrix[T] {
	halves, rows := t.matrix((m.Rows+1)/2, m.Cols).Data, m.Data
	for count := m.Rows; ; count = (count + 1) / 2 {
		size := (count + 1) / 2 * m.Cols
		t.Apply(kernel.Maximum, halves[:size], rows[:size], rows[count*m.Cols-size:][:size])
		rows = halves
		if count <= 2 {
			return linalg.Dense(halves[:size], 1, m.Cols)
		}
	}
}

// exponentiate takes each column's value in largest from the scores first.
func (t *tileTask[T]) exponentiate(scores, largest linalg.Matrix[T]) {
	const rowsAtOnce = 16
	repeated := t.matrix(rowsAtOnce, scores.Cols)
	linalg.Copy(t.Set, repeated, linalg.Repeated(largest.Data, rowsAtOnce))
	for rows := range slices.Chunk(scores.Data, len(repeated.Data)) {
		t.Apply(kernel.Sub, rows, rows, repeated.Data[:len(rows)])
	}
	t.ExpSum(scores.Data, scores.Data, 0, 1)
}

// sumsOfColumns returns those of a·b, value by value.
func (t *tileTask[T]) sumsOfColumns(a, b linalg.Matrix[T]) linalg.Matrix[T] {
	sums := t.matrix(1, a.Cols)
	clear(sums.Data)
	t.DotColumns(sums.Data, a.Data, a.Stride, b.Data, b.Stride, a.Rows)
	return sums
}

func (t *tileTask[T]) scaleColumns(m, factors linalg.Matrix[T]) {
	t.ScaleColumns(m.Data, m.Stride, m.Data, m.Stride, m.Rows, factors.Data)
}
