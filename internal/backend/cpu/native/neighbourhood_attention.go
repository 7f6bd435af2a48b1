package native

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/local"
	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

func neighbourhoodAttention[T sphere.Float](kind ir.NeighbourhoodAttention, shapes [][]int) definition[T] {
	tiles := must(shared.Get(kind.Neighbourhood, func(n local.Neighbourhood) (*[]local.Tile[T], error) {
		return new(local.Tiles[T](n.Search())), nil
	}))
	q, v := shapes[0], shapes[2]
	a := &neighbours[T]{Set: kernel.Active[T](), tiles: tiles, heads: q[0] * kind.Heads}
	a.keyWidth, a.valueWidth = q[1]/kind.Heads, v[1]/kind.Heads
	a.scale = T(1 / math.Sqrt(float64(a.keyWidth)))
	for _, tile := range *tiles {
		a.mostCentres = max(a.mostCentres, tile.CentreCount)
		a.mostPoints = max(a.mostPoints, tile.PointCount)
	}
	a.ones = slices.Repeat([]T{1}, a.mostCentres)
	centres := a.heads * kind.To.Size()
	return definition[T]{
		forward:     a.forward,
		joint:       a.backward,
		readsResult: true,
		saved:       []saved[T]{{&a.largest, centres}, {&a.factors, centres}},
	}
}

// neighbours attends within each tile by dense products. All heads of all samples count as heads here.
type neighbours[T sphere.Float] struct {
	*kernel.Set[T]
	tiles                       *[]local.Tile[T]
	heads, keyWidth, valueWidth int
	mostCentres, mostPoints     int
	scale                       T
	// For each query, largest has its highest score, and factors what normalises its weights.
	largest, factors []T
	// ones has a value for each of a tile's centres.
	ones []T
}

// A headTask moves one head's fields between their tensors and matrices (points, channels).
type headTask[T sphere.Float] struct {
	workspace[T]
	head, heads int
}

// inTensor views the head's part of a tensor as (channels, points).
func (h *headTask[T]) inTensor(fields []T, width int) linalg.Matrix[T] {
	size := len(fields) / h.heads
	return linalg.Dense(row(fields, h.head, size), width, size/width)
}

func (h *headTask[T]) roomFor(fields []T, width int) linalg.Matrix[T] {
	size := len(fields) / h.heads
	return linalg.Dense(h.values(size), size/width, width)
}

func (h *headTask[T]) load(fields []T, width int) linalg.Matrix[T] {
	m := h.roomFor(fields, width)
	linalg.Copy(h.kernels, m, h.inTensor(fields, width).T())
	return m
}

func (h *headTask[T]) store(fields []T, m linalg.Matrix[T]) {
	linalg.Copy(h.kernels, h.inTensor(fields, m.Cols), m.T())
}

// perQuery views the head's part of what is saved, as (centres, 1).
func (h *headTask[T]) perQuery(saved []T) linalg.Matrix[T] {
	return linalg.Dense(row(saved, h.head, len(saved)/h.heads), len(saved)/h.heads, 1)
}

func (a *neighbours[T]) forward(dst []T, in [][]T) error {
	const tilesPerTask = 32
	tasks := slices.Collect(slices.Chunk(*a.tiles, tilesPerTask))
	outer, inner := parallel.Nested(a.heads)
	outer(a.heads, func(head int) {
		h := headTask[T]{workspace[T]{kernels: a.Set}, head, a.heads}
		defer h.release()
		q := h.load(in[0], a.keyWidth)
		k := h.load(in[1], a.keyWidth)
		v := h.load(in[2], a.valueWidth)
		result := h.roomFor(dst, a.valueWidth)
		a.Affine(q.Data, q.Data, a.scale, 0)
		inner(len(tasks), func(i int) {
			a.eachTile(tasks[i], func(t *tileTask[T]) {
				weights := t.scores(t.atCentres(q), t.atPoints(k))
				largest := t.largestOfColumns(weights)
				t.exponentiate(weights, largest)
				factors := t.sumsOfColumns(weights, linalg.Repeated(a.ones, weights.Rows))
				for centre, sum := range factors.Data {
					factors.Data[centre] = 1 / sum
				}
				mixed := t.product(linalg.Matrix[T]{}, t.atPoints(v).T(), weights)
				t.scaleColumns(mixed, factors)
				t.setCentres(result, t.turned(mixed))
				t.setCentres(h.perQuery(a.largest), largest)
				t.setCentres(h.perQuery(a.factors), factors)
			})
		})
		h.store(dst, result)
	})
	return nil
}

// backward gives each head to one task, since the tiles' keys overlap.
func (a *neighbours[T]) backward(dst [][]T, p pass[T]) {
	parallel.For(a.heads, func(head int) {
		h := headTask[T]{workspace[T]{kernels: a.Set}, head, a.heads}
		defer h.release()
		q := h.load(p.Inputs[0], a.keyWidth)
		k := h.load(p.Inputs[1], a.keyWidth)
		v := h.load(p.Inputs[2], a.valueWidth)
		above, output := h.load(p.Upstream, a.valueWidth), h.load(p.Output, a.valueWidth)
		ofKeys, ofValues := h.roomFor(dst[1], a.keyWidth), h.roomFor(dst[2], a.valueWidth)
		clear(ofKeys.Data)
		clear(ofValues.Data)
		a.Affine(q.Data, q.Data, a.scale, 0)
		a.eachTile(*a.tiles, func(t *tileTask[T]) {
			queries, keys := t.atCentres(q), t.atPoints(k)
			weights := t.scores(queries, keys)
			t.exponentiate(weights, t.atCentres(h.perQuery(a.largest)))
			// The weights have yet to be normalised, so the upstream gradient takes their factors.
			upstream := t.turned(t.atCentres(above))
			t.scaleColumns(upstream, t.atCentres(h.perQuery(a.factors)))
			lessMeans := t.sumsOfColumns(upstream, t.turned(t.atCentres(output))).Data
			t.Affine(lessMeans, lessMeans, -1, 0)
			slopes := t.product(linalg.Repeated(lessMeans, t.PointCount), t.atPoints(v), upstream)
			t.Apply(kernel.Mul, slopes.Data, slopes.Data, weights.Data)

			t.addToPoints(ofKeys, slopes, queries)
			t.addToPoints(ofValues, weights, t.turned(upstream))
			// No other tile reads these queries, so their gradients take their place.
			t.setCentres(q, t.turned(t.product(linalg.Matrix[T]{}, keys.T(), slopes)))
		})
		a.Affine(q.Data, q.Data, a.scale, 0)
		for i, gradient := range [...]linalg.Matrix[T]{q, ofKeys, ofValues} {
			h.store(dst[i], gradient)
		}
	})
}
