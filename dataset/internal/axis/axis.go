// Package axis labels the fields of a variable: with times, levels, members and whatever else a file has.
//
// An [Axis] is a list of coordinates, and a [Stack] is all those of one variable. The package selects, pairs and
// arranges fields by their labels alone, and never sees their values.
package axis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// MaxLen bounds the coordinates of an axis.
const MaxLen = 1 << 26

// An Axis is a list of coordinates. If the file has none, its Values, Dates and Labels are all nil.
// Its slices are shared with other variables, and never changed.
type Axis struct {
	Name string
	Role Role
	Len  int
	// Values are the coordinates in the Units, if they are numbers. Otherwise Labels has them.
	Values []float64
	Units  string
	Labels []string
	// Dates are those of the Values, if these are times.
	Dates    []calendar.Date
	Calendar calendar.Calendar
	// Bounds, if there are any, has the two ends of each coordinate's cell in the Units. Intervals has their dates.
	Bounds    [][2]float64
	Intervals [][2]calendar.Date

	// IsStart marks the times at which forecasts start. IsForecast marks those that they are valid for.
	IsStart, IsForecast bool
	// IsList marks an axis that only counts fields, which its companions describe.
	IsList bool
	// Undated is why times have no dates, if they seem meant to have some.
	Undated error
	// Borrowed says that the axis has no coordinates of its own, and shows those of a companion.
	Borrowed bool
	// Kept is set if a selection left only some places.
	Kept *Kept

	// These say how the file stores the coordinates.
	Attributes map[string]stored.Attribute
	StoredAs   stored.Type
}

// Kept has the places that an axis had before a selection, and the length that it had.
type Kept struct {
	Places []int
	Of     int
}

// Unnamed returns axes without names or coordinates.
func Unnamed(shape ...int) (axes []Axis) {
	for _, n := range shape {
		axes = append(axes, Axis{Role: Other, Len: n})
	}
	return axes
}

// Counting returns an axis of the numbers from 0 to n−1.
func Counting(name string, n int) Axis {
	a := Axis{Name: name, Role: Other, Len: n, StoredAs: stored.Int32, Values: make([]float64, n)}
	for i := range n {
		a.Values[i] = float64(i)
	}
	return a
}

// HasCoordinates reports whether the axis has values or labels.
func (a Axis) HasCoordinates() bool { return a.Values != nil || a.Labels != nil }

func (a Axis) isSingle() bool { return a.StoredAs.Kind == stored.Float && a.StoredAs.Size == 4 }

// Label returns coordinate number i as text: a date if it is one, and i itself if the axis has no coordinates.
func (a Axis) Label(i int) string {
	switch {
	case i >= 0 && i < len(a.Dates):
		return a.dateLabel(i)
	case i >= 0 && i < len(a.Labels):
		return a.Labels[i]
	case i >= 0 && i < len(a.Values) && a.isSingle():
		return strconv.FormatFloat(a.Values[i], 'f', -1, 32)
	case i >= 0 && i < len(a.Values):
		return strconv.FormatFloat(a.Values[i], 'f', -1, 64)
	}
	return strconv.Itoa(i)
}

// String describes the axis in a few words.
func (a Axis) String() string {
	const mostListed = 4
	text := cmp.Or(a.Name, "an axis")
	if a.Role != Other && a.Role != "" && !strings.EqualFold(a.Name, string(a.Role)) {
		text += fmt.Sprintf(" (%s)", a.Role)
	}
	switch {
	case !a.HasCoordinates():
		return fmt.Sprintf("%s of %d without coordinates", text, a.Len)
	case a.Len > mostListed:
		text += fmt.Sprintf(" %s to %s", a.Label(0), a.Label(a.Len-1))
	default:
		separator := " "
		for i := range a.Len {
			text += separator + a.Label(i)
			separator = ", "
		}
	}
	if a.Dates == nil && a.Units != "" && a.Units != "1" {
		text += " " + a.Units
	}
	if a.Len > mostListed {
		text += fmt.Sprintf(" in %d values", a.Len)
	}
	if a.Dates != nil && !a.Calendar.IsGregorian() {
		text += " of the calendar " + string(a.Calendar)
	}
	return text
}

// Describe describes some axes in a few words.
func Describe(axes []Axis) string {
	var parts []string
	for _, a := range axes {
		parts = append(parts, a.String())
	}
	return cmp.Or(strings.Join(parts, "; "), "no axis but the grid's")
}

// Shape returns the lengths of some axes.
func Shape(axes []Axis) (shape []int) {
	for _, a := range axes {
		shape = append(shape, a.Len)
	}
	return shape
}

// Count returns the product of the axes' lengths.
func Count(axes []Axis) int {
	count := 1
	for _, a := range axes {
		count *= a.Len
	}
	return count
}

// CheckCount returns an error unless a file can hold the items of some axes.
func CheckCount(axes []Axis) error {
	count := int64(1)
	for _, a := range axes {
		count = stored.Times(count, int64(max(a.Len, 0)))
	}
	if count < 1 || count > math.MaxInt32 || len(axes) > stored.MaxAxes-2 {
		return fmt.Errorf("dataset: a file holds 1 to %d fields on up to %d leading axes, not %v",
			math.MaxInt32, stored.MaxAxes-2, Shape(axes))
	}
	return nil
}

// PlacesOf returns an item's place along each axis. Items count through the axes row by row.
func PlacesOf(index int, axes []Axis) []int {
	places := make([]int, len(axes))
	for k := len(axes) - 1; k >= 0; k-- {
		places[k], index = index%axes[k].Len, index/axes[k].Len
	}
	return places
}

// At returns the axis with the coordinates at some places, which may repeat.
func (a Axis) At(places []int) Axis {
	a.Len, a.Kept = len(places), nil
	a.Values = pick(a.Values, places)
	a.Labels = pick(a.Labels, places)
	a.Dates = pick(a.Dates, places)
	a.Bounds, a.Intervals = pick(a.Bounds, places), pick(a.Intervals, places)
	return a
}

func pick[T any](all []T, places []int) []T {
	if all == nil {
		return nil
	}
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// Concat returns an axis like the first, with the coordinates of them all. They must be [Axis.MeasuredAs] it.
// It has bounds only if all of them do.
func Concat(axes ...Axis) Axis {
	all := axes[0]
	all.Len, all.Kept = 0, nil
	all.Values = nil
	all.Labels = nil
	all.Dates = nil
	all.Bounds = nil
	all.Intervals = nil
	sameUnits := true
	for _, a := range axes {
		a = a.inUnits(all.Units)
		all.Len += a.Len
		all.Values = append(all.Values, a.Values...)
		all.Labels = append(all.Labels, a.Labels...)
		all.Dates = append(all.Dates, a.Dates...)
		all.Bounds = append(all.Bounds, a.Bounds...)
		all.Intervals = append(all.Intervals, a.Intervals...)
		sameUnits = sameUnits && a.Units == all.Units
		if a.StoredAs != all.StoredAs {
			all.StoredAs = stored.Float64
		}
	}
	if len(all.Bounds) < all.Len {
		all.Bounds, all.Intervals = nil, nil
	}
	if !sameUnits {
		all.CountDates()
	}
	if slices.ContainsFunc(axes, Axis.isSingle) && !all.isSingle() && all.Dates == nil {
		all.Values = asWritten(axes, all.Values)
	}
	return all
}

// asWritten gives the coordinates of those axes that are float32 the decimals that they print as.
// A level of 0.1 is then the same in both precisions.
func asWritten(axes []Axis, values []float64) []float64 {
	first := 0
	for _, a := range axes {
		for i := first; i < first+a.Len && a.isSingle(); i++ {
			values[i], _ = strconv.ParseFloat(strconv.FormatFloat(values[i], 'g', -1, 32), 64)
		}
		first += a.Len
	}
	return values
}
