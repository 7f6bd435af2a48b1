package problem

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// An arrangement is a [dataset.Arrangement], with where its grid lies. A small model may be trained on a fine grid,
// so the usual orders are kept without a number for each point.
type arrangement struct {
	Placement storedPlacement `json:"placement"`
	Axes      []fileAxis      `json:"axes"`
	// Nested is HEALPix's order of that name. The tables are empty for it, and for the grid's own order.
	Nested bool `json:"nested,omitempty"`

	places, points sumTable
	weights        []float64
}

type fileAxis struct {
	Name   string    `json:"name,omitempty"`
	Length int       `json:"length"`
	Values []float64 `json:"values,omitempty"`
}

// A sumTable has indices as those of a [dataset.Arrangement] are.
type sumTable struct{ rows, columns []float64 }

func sumTableOf(offsets [2][]int) sumTable {
	return sumTable{asFloats(offsets[0]), asFloats(offsets[1])}
}

func asFloats(numbers []int) []float64 {
	all := make([]float64, len(numbers))
	for i, n := range numbers {
		all[i] = float64(n)
	}
	return all
}

func (t sumTable) size() int { return len(t.rows) * len(t.columns) }

// all returns nil for an empty table.
func (t sumTable) all() (indices []float64) {
	indices = slices.Grow(indices, t.size())
	for _, row := range t.rows {
		for _, column := range t.columns {
			index := row + column
			if row == permute.Absent || column == permute.Absent {
				index = permute.Absent
			}
			indices = append(indices, index)
		}
	}
	return indices
}

func (t sumTable) fits(size, below int) bool {
	return t.size() == size && size > 0 && min(floats.Min(t.rows), floats.Min(t.columns)) >= permute.Absent &&
		floats.Max(t.rows)+floats.Max(t.columns) < float64(below)
}

// arrangementOf returns nil for a plain series.
func arrangementOf(series *Series) *arrangement {
	if !series.isInFiles() {
		return nil
	}
	f := series.parts[0].fields
	if f.Grid().Size() > mostPoints { // no pipeline will need its order
		return standardArrangement(placementOf(f))
	}
	found := f.Arrangement()
	a := &arrangement{Placement: storedPlacement{DescribeGrid(f.Grid()), placementOf(f).axes}, weights: found.Weights}
	for _, axis := range found.Axes {
		a.Axes = append(a.Axes, fileAxisOf(axis))
	}
	places, points := sumTableOf(found.Places), sumTableOf(found.Points)
	all := places.all()
	switch {
	case points.size() == len(all) && slices.IsSorted(all) && all[0] == 0: // the grid's own order
	case points.size() == len(all) && slices.Equal(all, a.inNestedOrder(sphere.NestedToRing)):
		a.Nested = true
	default:
		a.places, a.points = places, points
	}
	return a
}

// inNestedOrder returns the indices that do as a change of order does, or nil if the grid has no nested order.
func (a *arrangement) inNestedOrder(change func(dst, values []float64, grid sphere.Grid) ([]float64, error)) []float64 {
	if a.grid().Kind() != sphere.KindHEALPix {
		return nil
	}
	indices, _ := change(nil, asFloats(permute.Identity(a.grid().Size())), a.grid())
	return indices
}

func fileAxisOf(axis dataset.Axis) fileAxis {
	if slices.ContainsFunc(axis.Values, func(v float64) bool { return !isFinite(v) }) {
		axis.Values = nil // JSON cannot hold them
	}
	return fileAxis{axis.Name, axis.Len, axis.Values}
}

// standardArrangement has the layout of package sphere.
func standardArrangement(p placement) *arrangement {
	a := &arrangement{Placement: storedPlacement{DescribeGrid(p.grid), p.axes}}
	if p.grid.Ragged() {
		a.Axes = []fileAxis{{Name: "cell", Length: p.grid.Size()}}
		return a
	}
	a.Axes = []fileAxis{{Name: "lat", Length: p.grid.NLat()}, {Name: "lon", Length: p.grid.NLon()}}
	first, upsideDown := p.orientation()
	for _, ring := range p.grid.Rings() {
		latitude := 90 - ring.Colatitude/degree
		if upsideDown {
			latitude = -latitude
		}
		a.Axes[0].Values = append(a.Axes[0].Values, latitude)
	}
	for k := range p.grid.NLon() {
		a.Axes[1].Values = append(a.Axes[1].Values, first+360*float64(k)/float64(p.grid.NLon()))
	}
	return a
}

func (a *arrangement) placement() placement { return placement{a.Placement.Grid(), a.Placement.Axes} }

func (a *arrangement) grid() sphere.Grid { return a.Placement.Grid() }

func (a *arrangement) shape() (shape []int) {
	for _, axis := range a.Axes {
		shape = append(shape, axis.Length)
	}
	return shape
}

func (a *arrangement) isDamaged() bool {
	if a == nil {
		return false
	}
	places, err := value.Size(a.shape())
	if err != nil || a.grid().Validate() != nil {
		return true
	}
	points := a.grid().Size()
	switch {
	case a.weights != nil:
		return len(a.weights)%points != 0 || !a.places.fits(len(a.weights), places)
	case a.places.size()+a.points.size() == 0:
		return places != points
	}
	return !a.places.fits(points, places) || !a.points.fits(places, points)
}

// toGrid takes (batch, channels, the file's axes) to (batch, channels, the grid's).
func (a *arrangement) toGrid(x *graph.Node) *graph.Node {
	places, points := a.places.all(), a.grid().Size()
	if a.Nested {
		places = a.inNestedOrder(sphere.NestedToRing)
	}
	y := picked(x, places)
	if a.weights != nil {
		weights := x.Scope().Constant(a.weights, points, len(a.weights)/points)
		y = y.Reshape(x.Dim(0), x.Dim(1), points, -1).Mul(weights).Over(-1).Sum()
	}
	return withFieldShape(y, a.grid().Shape())
}

// toFile is the inverse of toGrid, which a projection lacks.
func (a *arrangement) toFile(x *graph.Node) *graph.Node {
	points := a.points.all()
	if a.Nested {
		points = a.inNestedOrder(sphere.RingToNested)
	}
	return withFieldShape(picked(x, points), a.shape())
}

// picked flattens each field, and takes its values at the indices unless those are nil. An absent one gives NaN.
func picked(x *graph.Node, indices []float64) *graph.Node {
	s, flat := x.Scope(), withFieldShape(x, []int{-1})
	if indices == nil {
		return flat
	}
	own := s.Constant(indices, len(indices))
	if !slices.Contains(indices, permute.Absent) {
		return flat.Take(-1, own)
	}
	return graph.Where(own.Less(s.Scalar(0)), s.Scalar(math.NaN()), flat.Take(-1, own.Maximum(s.Scalar(0))))
}

func withFieldShape(x *graph.Node, shape []int) *graph.Node {
	return x.Reshape(append([]int{x.Dim(0), x.Dim(1)}, shape...)...)
}
