package ops

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/internal/parallel"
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
		a.mostCentres, a.mostPoints = max(a.mostCentres, tile.CentreCount), max(a.mostPoints, tile.PointCount)
	}
	a.ones = slices.Repeat([]T{1}, a.mostCentres)
	shape := slices.Concat([]int(v.Shape()[:2]), n.to().Shape())
	centres := a.heads * n.to().Size()
	return define(Definition[T]{
		Name: op, Shape: shape, Forward: a.forward, JointGradients: a.backward, readsOutput: true, kept: []kept[T]{{&a.largest, centres}, {&a.factors, centres}},
	}, q, k, v)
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

// perQuery views the head's part of what is kept, as (centres, 1).
func (h *headTask[T]) perQuery(kept []T) linalg.Matrix[T] {
	return linalg.Dense(row(kept, h.head, len(kept)/h.heads), len(kept)/h.heads, 1)
}

func (a *neighbours[T]) forward(dst []T, in [][]T) error {
	const tilesPerTask = 32
	tasks := slices.Collect(slices.Chunk(*a.tiles, tilesPerTask))
	outer, inner := parallel.Nested(a.heads)
	outer(a.heads, func(head int) {
		h := headTask[T]{workspace[T]{kernels: a.Set}, head, a.heads}
		defer h.release()
		q, k, v, result := h.load(in[0], a.keyWidth), h.load(in[1], a.keyWidth), h.load(in[2], a.valueWidth), h.roomFor(dst, a.valueWidth)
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
func (a *neighbours[T]) backward(dst [][]T, p Pass[T]) {
	parallel.For(a.heads, func(head int) {
		h := headTask[T]{workspace[T]{kernels: a.Set}, head, a.heads}
		defer h.release()
		q, k, v := h.load(p.Inputs[0], a.keyWidth), h.load(p.Inputs[1], a.keyWidth), h.load(p.Inputs[2], a.valueWidth)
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
