package dataset

import (
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/internal/permute"
)

// An Arrangement relates one field as its file holds it to the same field in the layout of [Fields.Read].
// Places count through the Axes row by row, and points through the grid.
type Arrangement struct {
	// Axes are those of one field, in the file's order. Two of latitude and longitude have the file's Values.
	Axes []Axis
	// Places has the place of each point, and Points the point at each place. Each is a table of sums, row by row:
	// entry (j, k) is [0][j] + [1][k]. It is lacking if either of those is −1.
	Places, Points [2][]int
	// Weights is set, in place of Points, for flat pictures. Each point is then a weighted sum over four Places.
	Weights []float64
}

// Arrangement returns how the file holds a field. Tables count as having the layout of Read, and panoramas as
// having the size of the grid. Scattered points have no arrangement.
func (f *Fields) Arrangement() Arrangement {
	switch {
	case f.Grid().Validate() != nil:
		return Arrangement{}
	case f.layout.ImageHeight > 0:
		return f.projection(f.layout.ImageHeight, f.layout.ImageWidth, 1)
	case f.ArePictures() && f.pictures.View == ViewFlat:
		size, _ := f.pictures.UsualSize()
		_, size = size.Shrink(make([]float64, size.Height*size.Width), max(size.Height, size.Width)/f.Grid().NLat())
		return f.projection(size.Height, size.Width, math.MaxUint8)
	case f.origin.Grid == nil:
		return arrangementOf(cf.StandardOrigin(f.Grid(), f.layout.Longitude, f.layout.UpsideDown))
	}
	return arrangementOf(f.origin)
}

func arrangementOf(origin cf.Origin) Arrangement {
	l, last := &origin.Layout, len(origin.Axes)-1
	a := Arrangement{Axes: axesOfGrid(origin.Grid)}
	rows, columns := []int{0}, l.ColumnsOf(origin.Axes[last].Len)
	if last > 0 {
		rows = permute.Inverse(l.Rows, origin.Axes[0].Len)
	}
	a.Places = [2][]int{timesStride(l.Rows, len(columns)), slices.Clone(l.Cols)}
	a.Points = [2][]int{timesStride(rows, len(l.Cols)), columns}
	if slices.Index(origin.Order, last) < slices.Index(origin.Order, 0) {
		a.Places = [2][]int{slices.Clone(l.Rows), timesStride(l.Cols, len(rows))}
		slices.Reverse(a.Points[:])
		slices.Reverse(a.Axes)
	}
	return a
}

func timesStride(places []int, stride int) []int {
	offsets := slices.Clone(places)
	for i, place := range places {
		if place != permute.Absent {
			offsets[i] *= stride
		}
	}
	return offsets
}

func axesOfGrid(grid *cf.Grid) (axes []Axis) {
	for _, along := range grid.Axes {
		own := Axis{Name: along.Name, Role: Other, Len: along.Len}
		// Latitude and longitude are the first of the coordinates.
		first := slices.IndexFunc(grid.Coordinates, func(c cf.GridCoordinate) bool {
			return len(c.Axes) == 1 && c.Axes[0] == along
		})
		if first >= 0 && len(grid.Axes) > 1 {
			own.Values = slices.Clone(grid.Coordinates[first].Values)
			own.Units = grid.Coordinates[first].Text("units")
		}
		axes = append(axes, own)
	}
	return axes
}

// projection is for pictures whose values, times the factor, are bytes.
func (f *Fields) projection(height, width int, toBytes float64) Arrangement {
	const corners = 4
	size := f.Grid().Size()
	a := Arrangement{
		Axes:   []Axis{{Name: "row", Role: Other, Len: height}, {Name: "column", Role: Other, Len: width}},
		Places: [2][]int{{0}, make([]int, corners*size)}, Weights: make([]float64, corners*size),
	}
	used := make([]int, size)
	for _, t := range bilinearTaps[float64](f.Grid(), height, width) {
		at := corners*t.point + used[t.point]
		a.Places[1][at], a.Weights[at] = t.pixel, toBytes*t.weight
		used[t.point]++
	}
	return a
}
