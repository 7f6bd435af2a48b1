// Package geometry says where on the earth a file's values lie: on which grid, in which order, and how that is turned.
package geometry

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// A Layout says where a file keeps the points of a grid: point (j, k) is at Rows[j] + Cols[k].
// Points that are listed one by one make a single row. One that the file leaves out is [permute.Absent] in Cols.
type Layout struct {
	Grid       sphere.Grid
	Rows, Cols []int
	// Repeats maps the places that Cols leaves out as repeats to their column.
	Repeats map[int]int
	// Longitude is that of column 0, in degrees, from 0 to one step.
	Longitude float64
	// UpsideDown marks a Driscoll–Healy grid that has the south pole in place of the north.
	UpsideDown bool
	// Rotation turns a grid with a rotated pole into its place.
	Rotation sphere.Rotation
	// Points are set, in place of the grid, if they make none.
	Points []sphere.Point
	// ImageHeight and ImageWidth are set if the fields are projected from images of bytes.
	ImageHeight, ImageWidth int
	// Notes tell the user what was found.
	Notes []string
}

// These mark the errors that an option would mend.
var (
	ErrWhichGrid = errors.New("choose a grid")
	ErrNoGrid    = errors.New("fit its points by least squares")
)

// Notef adds a note.
func (l *Layout) Notef(format string, args ...any) {
	l.Notes = append(slices.Clip(l.Notes), fmt.Sprintf(format, args...))
}

// Size returns the number of points.
func (l *Layout) Size() int { return cmp.Or(len(l.Points), l.Grid.Size()) }

// UsualBand leaves about nine scattered points for each coefficient.
func (l *Layout) UsualBand() sphere.Band {
	const mostDegrees = 512
	if l.Points == nil {
		return l.Grid.UsualBand()
	}
	return sphere.BandLimit(min(max(int(math.Sqrt(float64(len(l.Points)))/3), 1), mostDegrees))
}

// Standard returns the layout of package sphere.
func Standard(grid sphere.Grid) Layout {
	if grid.Ragged() {
		return Layout{Grid: grid, Rows: []int{0}, Cols: permute.Identity(grid.Size())}
	}
	return Layout{Grid: grid, Rows: permute.Identity(grid.NLat()), Cols: permute.Identity(grid.NLon())}
}

// OfAxes recognises a grid from its coordinates in degrees. Its rows and columns are places in those.
func OfAxes(lats, lons []float64, kind sphere.Kind) (Layout, error) {
	if err := CheckAngles(lats, lons); err != nil {
		return Layout{}, err
	}
	if len(lats) > sphere.MaxRings || len(lons) > 2*sphere.MaxLongitudes {
		return Layout{}, fmt.Errorf("the grid is %w or too large: it has %d latitudes and %d longitudes, "+
			"where the limits are %d and %d", graticule.ErrIrregular, len(lats), len(lons), sphere.MaxRings,
			sphere.MaxLongitudes)
	}
	m, err := graticule.Recognize(lats, lons, kind)
	return Layout{
		Grid: m.Grid, Rows: m.Rows, Cols: m.Cols, Repeats: m.Repeats,
		Longitude: m.Longitude, UpsideDown: m.UpsideDown, Notes: m.Notes,
	}, err
}

// SuggestFit marks the refusal of points that make no grid. A fit cannot make up the rest for a regional one.
func SuggestFit(err error, asked sphere.Kind) error {
	if asked != "" || !errors.Is(err, graticule.ErrIrregular) {
		return err
	}
	return fmt.Errorf("%w: %w", err, ErrNoGrid)
}

// ColumnsOf returns the column of each of the file's n places along Cols, repeats too.
func (l *Layout) ColumnsOf(n int) []int {
	columns := permute.Inverse(l.Cols, n)
	for place, column := range l.Repeats {
		columns[place] = column
	}
	return columns
}

// LiesAs checks that the values of two files, which it calls by the given names, are at the same points.
func (l *Layout) LiesAs(other *Layout, name, otherName string) error {
	// This is how well float32 keeps a longitude, in degrees.
	const rounding = 1e-4
	switch {
	case !slices.Equal(l.Points, other.Points):
		return fmt.Errorf("%s and %s have different points", name, otherName)
	case l.Grid != other.Grid:
		return fmt.Errorf("%s has a %v, but %s has a %v", name, l.Grid, otherName, other.Grid)
	case math.Abs(l.Longitude-other.Longitude) > rounding:
		return fmt.Errorf("%s has a longitude of %.6g°, where %s has %.6g°",
			name, l.Longitude, otherName, other.Longitude)
	case l.UpsideDown != other.UpsideDown || l.Rotation != other.Rotation:
		return fmt.Errorf("the grids of %s and %s have different poles", name, otherName)
	}
	return nil
}
