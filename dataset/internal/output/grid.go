package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
)

// A writtenGrid is a grid as the file has it.
type writtenGrid struct {
	axes []stored.Axis
	// others and mapping are the names that a variable on it must give.
	others  []string
	mapping string
	// Point (i, j) of a field, in the file's order, is at points[0][i] + points[1][j] on the grid.
	points [2][]int
}

// addGrid writes the variables that describe a grid, unless the file has them already.
func (b *builder) addGrid(grid *cf.Grid) *writtenGrid {
	if b.described[grid] != nil {
		return b.described[grid]
	}
	key := fingerprintOfGrid(grid)
	if b.grids[key] == nil {
		b.grids[key] = b.writeGrid(grid)
	}
	written := *b.grids[key]
	l, last := &grid.Layout, len(grid.Axes)-1
	written.points = [2][]int{{0}, l.ColumnsOf(grid.Axes[last].Len)}
	if last == 1 {
		written.points[0] = permute.Inverse(l.Rows, grid.Axes[0].Len)
		for i := range written.points[0] {
			written.points[0][i] *= len(l.Cols)
		}
	}
	b.described[grid] = &written
	return &written
}

func fingerprintOfGrid(grid *cf.Grid) fingerprint {
	var description strings.Builder
	var values [][]float64
	for _, a := range grid.Axes {
		fmt.Fprintf(&description, "%q %d ", a.Name, a.Len)
	}
	for _, c := range grid.Coordinates {
		fmt.Fprintf(&description, "%q %q %v ", coordinateName(c.Name), c.Text("units"), c.Shape())
		values = append(values, c.Values, c.Bounds)
	}
	if grid.Mapping != nil {
		fmt.Fprint(&description, grid.Mapping.Attributes)
	}
	return fingerprintOf(description.String(), values...)
}

func (b *builder) writeGrid(grid *cf.Grid) *writtenGrid {
	written := &writtenGrid{}
	for _, a := range grid.Axes {
		written.axes = append(written.axes, stored.Axis{Name: b.claim(coordinateName(a.Name)), Len: a.Len})
	}
	for _, c := range grid.Coordinates {
		v := &stored.Variable{Type: c.Type, Attributes: portable(c.Attributes)}
		for _, a := range c.Axes {
			v.Axes = append(v.Axes, written.axes[slices.Index(grid.Axes, a)])
		}
		if len(c.Axes) == 1 && coordinateName(c.Name) == coordinateName(c.Axes[0].Name) {
			v.Name = v.Axes[0].Name
		} else {
			v.Name = b.claim(coordinateName(c.Name))
			written.others = append(written.others, v.Name)
		}
		if c.Variable == grid.Mapping {
			v.Attributes = attributesOfMapping(grid.Mapping)
		}
		b.add(v, c.Values)
		if c.Bounds != nil {
			b.addBounds(v, "bounds", c.Bounds)
		}
	}
	isCoordinate := func(c cf.GridCoordinate) bool { return c.Variable == grid.Mapping }
	if grid.Mapping != nil && !slices.ContainsFunc(grid.Coordinates, isCoordinate) {
		written.mapping = b.claim(coordinateName(grid.Mapping.Name))
		v := &stored.Variable{Name: written.mapping, Type: stored.Int32, Attributes: attributesOfMapping(grid.Mapping)}
		b.add(v, []float64{0})
	}
	if grid.IsHEALPix() {
		b.Attributes["Conventions"] = stored.Attribute{Text: "CF-1.13"}
	}
	return written
}

func attributesOfMapping(mapping *stored.Variable) map[string]stored.Attribute {
	own := maps.Clone(mapping.Attributes)
	maps.DeleteFunc(own, func(name string, _ stored.Attribute) bool {
		return name == "coordinates" || strings.HasPrefix(name, "_")
	})
	return own
}
