package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/geometry"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// Fields are one variable of an open file, or of a series of files: any number of fields on one grid.
// They are read as they are asked for, and are safe for concurrent use.
type Fields struct {
	items
	name, path string
	release    func() error
	layout     layout
	band       sphere.Band
	// validRange is what the file declares.
	validRange [2]float64
	// These are the options'.
	fill          Fill
	genuine       []float64
	dates         DateOrder
	fits          bool
	smoothness    float64
	residualEvery int
	// seen counts the values that Read has given, and filled those of them that were missing.
	seen, filled atomic.Int64

	// A file of arrays or a table has one of these, so that results can be written in its own form.
	origin cf.Origin
	table  *tabular.Table
	// pictures is set if the fields come from those.
	pictures *pictures

	plans *plans
}

type layout struct{ geometry.Layout }

func (l *layout) size() int { return l.Size() }

func (f *Fields) orEmpty() *Fields {
	if f == nil {
		return &Fields{}
	}
	return f
}

// Name returns the variable's name, which may be empty.
func (f *Fields) Name() string { return f.orEmpty().name }

// Units returns the units that the file gives, which may be empty.
func (f *Fields) Units() string { return f.orEmpty().stack.Units }

// Attribute returns the text of one of the variable's attributes, such as "long_name", or nothing.
func (f *Fields) Attribute(name string) string {
	return strings.TrimSpace(f.orEmpty().stack.Attributes[name].Text)
}

// Numbers returns the numbers of one of the variable's attributes, such as "flag_values", as they are stored, or nil.
func (f *Fields) Numbers(name string) []float64 {
	return slices.Clone((&stored.Variable{Attributes: f.orEmpty().stack.Attributes}).Numbers(name))
}

// declaredRange returns the least and the greatest value that the file allows, in the units of Read.
// An end that the file leaves open is infinite.
func (f *Fields) declaredRange() (low, high float64) {
	if f.orEmpty().origin.Grid == nil {
		return math.Inf(-1), math.Inf(1)
	}
	return f.validRange[0], f.validRange[1]
}

// Grid returns the grid that was found.
func (f *Fields) Grid() sphere.Grid { return f.orEmpty().layout.Grid }

// Points returns those of fields that lie on no grid, and otherwise nil. See [Options.Fit].
func (f *Fields) Points() []sphere.Point { return slices.Clone(f.orEmpty().layout.Points) }

// UsualBand returns the band to use when nothing else is known.
func (f *Fields) UsualBand() sphere.Band { return f.orEmpty().band }

// Len returns the number of fields.
func (f *Fields) Len() int { return f.orEmpty().stack.Len() }

// Shape returns the other axes, such as time and level, in the file's order. Fields count through them row by row.
func (f *Fields) Shape() []int { return axis.Shape(f.orEmpty().stack.Axes) }

// Axes returns the axes of Shape, with their names and coordinates.
func (f *Fields) Axes() []Axis { return publicAxes(f.orEmpty().stack.Axes) }

// Scalars returns the coordinates that all the fields share, such as a height of 2 m, as axes of length 1.
func (f *Fields) Scalars() []Axis { return publicAxes(f.orEmpty().stack.Scalars()) }

// Coordinates returns those that are neither axes nor scalars, such as the times and levels of a list of fields.
func (f *Fields) Coordinates() (all []Coordinate) {
	for _, c := range f.orEmpty().stack.Others {
		if len(c.Along) > 0 {
			all = append(all, publicCoordinate(f.stack, c))
		}
	}
	return all
}

// TimeAxis returns the place in Shape of the first axis whose role is time, or −1.
// It has the valid times, unless it has the starts of forecasts that also have an axis of leads.
func (f *Fields) TimeAxis() int { return f.orEmpty().stack.TimeAxis() }

// ValidTimes returns the dates that the fields are valid for, which for a forecast are its start plus its lead.
// It reports false if they have none.
func (f *Fields) ValidTimes() (Coordinate, bool) {
	valid, found := f.orEmpty().stack.Valid()
	if !found || valid.Dates == nil {
		return Coordinate{}, false
	}
	return publicCoordinate(f.stack, valid), true
}

// PadLevels gives a list of fields that differ in their levels an axis for each coordinate, unless it is a table's.
// The combinations that the file lacks become fields whose values are all missing.
// Unlike the other methods, it is not safe for concurrent use.
func (f *Fields) PadLevels() error {
	if f.orEmpty().origin.Grid == nil || !f.stack.ListsLevels() {
		return nil
	}
	return f.stack.Rearrange(nil, true)
}

// PadLeads is like [Fields.PadLevels] for forecasts of several starts and leads that lie along their valid times or
// in a list. It gives the starts and the leads an axis each.
func (f *Fields) PadLeads() error {
	return f.orEmpty().stack.PadLeads()
}

// Orientation tells how the fields of Read differ from the grid. Their first
// column lies at longitude, in degrees, which is less than one step east of 0.
// They are upside down, with the south pole first, if the file has that pole and not the north.
func (f *Fields) Orientation() (longitude float64, upsideDown bool) {
	return f.orEmpty().layout.Longitude, f.orEmpty().layout.UpsideDown
}

// ToGrid returns where a place on the earth lies on the grid, for the fields of Read. That allows
// for their Orientation, and for a rotated pole. All angles are in degrees.
func (f *Fields) ToGrid(latitude, longitude float64) (gridLatitude, gridLongitude float64) {
	return f.orEmpty().layout.ToGrid(latitude, longitude)
}

// liesAs checks that two variables have their values at the same points.
func (f *Fields) liesAs(other *Fields) error {
	return f.layout.LiesAs(&other.layout.Layout, f.path, other.path)
}

// String says what was found.
func (f *Fields) String() string {
	f = f.orEmpty()
	text := "1 field"
	if f.Len() > 1 {
		text = fmt.Sprint(f.Len(), " fields")
	}
	if f.Name() != "" {
		text += fmt.Sprintf(" of %q", f.Name())
	}
	if f.layout.Points != nil {
		text += fmt.Sprintf(" at %d points", len(f.layout.Points))
	} else {
		text += fmt.Sprintf(" on a %v", f.Grid())
	}
	return strings.Join(slices.Concat([]string{text}, f.layout.Notes, f.stack.Labelling()), ", ")
}

// Close closes the files, once the other variables that were opened with this one are closed too.
func (f *Fields) Close() error {
	if f.orEmpty().release == nil {
		return nil
	}
	return f.release()
}

var errNotOpened = errors.New("dataset: Fields must come from Open")

// Read returns count fields from number first on, in the layout of package sphere but
// for [Fields.ToGrid]. A nil dst is allocated. Missing values are filled as
// the options said, or else are an error that counts them.
func (f *Fields) Read(dst []float64, first, count int) ([]float64, error) {
	if f.orEmpty().read == nil {
		return nil, errNotOpened
	}
	dst, err := f.readItems(dst, first, count, f.layout.size())
	if err != nil {
		return nil, err
	}
	hasGaps, err := f.inspect(dst, first)
	if err != nil {
		return nil, err
	}
	if err := f.fillMissing(dst, first, hasGaps); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return dst, nil
}
