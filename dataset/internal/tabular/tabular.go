// Package tabular finds the fields in a table that has a row for each point.
package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/dataset/internal/graticule"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// ErrMissingValues marks the errors that a way to fill missing values would mend.
var ErrMissingValues = errors.New("choose how to fill them")

// Options say what a table does not. Most are those of package dataset.
type Options struct {
	Grid    sphere.Kind
	Fit     bool
	Missing []float64
	Dates   calendar.Order
	// MayLackRows lets a table leave out the rows of missing points.
	MayLackRows bool
	// Wanted has the columns that are going to be read, which therefore are no labels.
	Wanted []string
}

// A Table has each row's point and field.
type Table struct {
	*table.Table
	Points
	// Frames has the number of each row's field.
	Frames []int32

	stack   axis.Stack
	options Options
	// named has all the columns of values, and likely those that may be meant without being named.
	named, likely choice.List[*table.Column]
}

// Read reads a table, and works out its grid and its axes.
func Read(text io.Reader, size int64, options Options) (*Table, error) {
	parsed, err := table.Parse(text, size)
	if errors.Is(err, table.ErrNotATable) {
		return nil, fmt.Errorf("this is not a NetCDF, NumPy or IDX file, and %w", err)
	}
	if err != nil {
		return nil, err
	}
	t := &Table{Table: parsed, options: options}
	t.Points, err = locateRows(parsed, options)
	if errors.Is(err, graticule.ErrRegional) {
		return nil, fmt.Errorf("%w, or the file is cut off", err)
	}
	if err != nil {
		return nil, err
	}
	if err := t.findFields(); err != nil {
		return nil, err
	}
	values := slices.DeleteFunc(slices.Clone(t.Columns), t.Locates)
	if len(values) == 0 {
		return nil, errors.New("the table has no column of values beside its coordinates")
	}
	t.named, t.likely = choice.Among(values, nameOf), choice.Among(values, nameOf)
	likely := slices.DeleteFunc(slices.Clone(values), func(c *table.Column) bool {
		return c.Numbers == 0 || NamesIndex(c.Name)
	})
	if len(likely) > 0 {
		t.likely = choice.Among(likely, nameOf)
	}
	return t, nil
}

func nameOf(c *table.Column) string { return c.Name }

// Locates reports whether a column is one of coordinates or of labels.
func (t *Table) Locates(c *table.Column) bool { return c.Label || c == t.Lat || c == t.Lon }

// findFields splits the rows by their labels. A name like "pressure" may also be that of the values,
// so such a column is only a label if the points would repeat without it.
func (t *Table) findFields() (err error) {
	for {
		labels := slices.DeleteFunc(slices.Clone(t.Columns), func(c *table.Column) bool { return !c.Label })
		t.stack, t.Frames, err = axesOfRows(labels, t.Rows, t.options.Dates)
		if err != nil || t.Rows < 2*t.stack.Len()*t.Layout.Size() {
			return err
		}
		// Beside the labels there must be room for this one, the two angles and the values.
		if len(t.Columns) <= len(labels)+3 || !t.promoteLabel() {
			return nil
		}
	}
}

func (t *Table) promoteLabel() bool {
	for i, c := range t.Columns {
		isWanted := slices.ContainsFunc(t.options.Wanted, func(name string) bool {
			return strings.EqualFold(c.Name, name)
		})
		if t.Locates(c) || axis.RoleOfName(c.Name) == "" || isWanted || len(c.Name) < 2 || c.Numbers < t.Rows {
			continue
		}
		coded := c.Encoded()
		if len(coded.Values) > 1 && len(coded.Values)*t.Layout.Size() <= t.Rows {
			coded.Label, t.Columns[i] = true, coded
			return true
		}
	}
	return false
}

var indexName = regexp.MustCompile(`(?i)^(?:|unnamed: 0|index|id|row|#|no\.?)$`)

// NamesIndex knows the names that pandas, R and people give to row numbers.
func NamesIndex(name string) bool { return indexName.MatchString(name) }

// Names lists the columns of values that are likely to be meant.
func (t *Table) Names() []string { return t.likely.Names() }

// Fields describes the column that is wanted, or the only one. It has no origin, since it is no array.
func (t *Table) Fields(wanted string) (*cf.Variable, error) {
	list := t.named
	if wanted == "" {
		list = t.likely
	}
	column, err := list.Choose(wanted)
	if err != nil {
		return nil, err
	}
	values, err := t.valuesOf(column)
	if err != nil {
		return nil, err
	}
	v := &cf.Variable{Stack: t.stack, ValidRange: [2]float64{math.Inf(-1), math.Inf(1)}}
	read := cf.WithoutMissing(stored.InMemory(values), t.options.Missing)
	v.Stack.Name = column.Name
	v.Read = func(dst []float64, index int) error { return read(dst, int64(index)*int64(len(dst))) }
	return v, nil
}

// DropValues frees the columns of values, once those that are wanted have become fields.
func (t *Table) DropValues() {
	t.Columns = slices.DeleteFunc(t.Columns, func(c *table.Column) bool { return !t.Locates(c) })
	t.named, t.likely = choice.List[*table.Column]{}, choice.List[*table.Column]{}
}

func (t *Table) valuesOf(column *table.Column) ([]float64, error) {
	const sparsest = 100
	grid, size, count := t.Layout.Grid, t.Layout.Size(), t.stack.Len()
	if column.Err != nil {
		return nil, column.Err
	}
	if int64(count)*int64(size) > sparsest*int64(t.Rows) {
		return nil, fmt.Errorf("the grid is %w: %d rows are too few for %d fields on a %v",
			graticule.ErrIrregular, t.Rows, count, grid)
	}
	values, filled := slices.Repeat([]float64{math.NaN()}, count*size), 0
	given := make([]bool, len(values))
	for row, place := range t.Places {
		if place == permute.Absent {
			continue
		}
		at, v := int(t.Frames[row])*size+int(place), column.Values[row]
		if !given[at] {
			values[at], given[at], filled = v, true, filled+1
		} else if cmp.Compare(values[at], v) != 0 {
			return nil, fmt.Errorf("lines %d and %d give one point the different values %g and %g",
				t.Line(t.firstLike(row)), t.Line(row), values[at], v)
		}
	}
	if filled < len(values) && !t.options.MayLackRows {
		return nil, fmt.Errorf("%d of the %d values on the %v are missing, since the file is cut off or has no "+
			"row for them: %w",
			len(values)-filled, len(values), grid, ErrMissingValues)
	}
	return values, nil
}

// firstLike returns the first row that has the point and the field of another.
func (t *Table) firstLike(row int) (first int) {
	for t.Places[first] != t.Places[row] || t.Frames[first] != t.Frames[row] {
		first++
	}
	return first
}
