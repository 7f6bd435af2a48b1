package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
)

// unitsInName matches a header such as "level (hPa)".
var unitsInName = regexp.MustCompile(`^(.+?)\s*[(\[](.+)[)\]]$`)

// WithoutUnits returns "level" for a header such as "level (hPa)".
func WithoutUnits(header string) string { return unitsInName.ReplaceAllString(header, "$1") }

// axesOfRows returns a table's axes, each sorted by value, and the number of each row's field.
func axesOfRows(labels []*table.Column, rows int, order calendar.Order) (s axis.Stack, frames []int32, err error) {
	columns, notes, err := ColumnsOf(labels, order)
	if err != nil {
		return s, nil, err
	}
	// The order of the table's columns does not matter either.
	slices.SortStableFunc(columns, func(a, b axis.Column) int {
		return cmp.Or(axis.CompareRoles(a.Role, b.Role), b.Len-a.Len)
	})
	columns, frames, fields := axis.Merge(columns, rows)
	arranged, err := axis.Arrange(columns, fields, false)
	if err != nil {
		return s, nil, err
	}
	for row, field := range frames {
		frames[row] = arranged.IndexOf[field]
	}
	s = axis.Stack{Axes: arranged.Axes, Others: arranged.Others, Notes: notes}
	s.Settle()
	return s, frames, nil
}

// ColumnsOf reads the coordinates in some columns of labels. Columns that make one date together become one.
func ColumnsOf(labels []*table.Column, order calendar.Order) (columns []axis.Column, notes []string, err error) {
	for _, c := range withWholeDates(labels) {
		a, err := axisOf(c)
		if err == nil && (a.Role == axis.Time || a.Role == axis.Other && a.Labels != nil) {
			notes, err = readTimes(&a, order, notes)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		distinct, placeOf := a.Distinct()
		if distinct.Dates != nil {
			distinct.CountDates()
		}
		column := axis.Column{Axis: distinct, Places: make([]int32, len(c.Codes))}
		for row, code := range c.Codes {
			column.Places[row] = placeOf[code]
		}
		columns = append(columns, column)
	}
	return columns, notes, nil
}

// axisOf returns a coordinate for each of a column's different cells.
func axisOf(c *table.Column) (axis.Axis, error) {
	a := axis.Axis{Name: c.Name, Len: len(c.Texts), Values: c.Values, StoredAs: stored.Float64}
	if parts := unitsInName.FindStringSubmatch(c.Name); parts != nil {
		a.Name, a.Units = parts[1], parts[2]
	}
	a.Role = cmp.Or(axis.RoleOfName(a.Name), axis.Other)
	if empty := slices.Index(c.Texts, ""); empty >= 0 && a.Len > 1 && a.Role == axis.Time {
		return a, fmt.Errorf("row %d of the data leaves it empty", slices.Index(c.Codes, int32(empty))+1)
	}
	if c.Numbers == a.Len {
		return a, c.Err
	}
	a.Values, a.Labels = numbersOfWords(c.Texts)
	return a, nil
}

var (
	// countedTime matches the times that are no dates, and whose order is still plain: t12, 2000-Q3, 06:30.
	countedTime    = regexp.MustCompile(`^(?:\D*\d+|\d{4}\D+\d+|\d+(?::\d\d)+)$`)
	monthAndNumber = regexp.MustCompile(`^(?:(\pL+)\W?\d\d?|\d\d?\W?(\pL+))$`)
)

var digits = regexp.MustCompile(`\d+`)

// readTimes finds a column's dates, and adds to some notes. Words whose order is not known lose the role of time.
func readTimes(a *axis.Axis, order calendar.Order, notes []string) ([]string, error) {
	const firstSerial, lastSerial = 10000, 80000 // 1927 to 2119
	isSerial := a.Values != nil && slices.Min(a.Values) >= firstSerial && slices.Max(a.Values) <= lastSerial
	if strings.EqualFold(a.Name, "date") && a.Units == "" && isSerial {
		a.Units = "days since 1899-12-30"
		notes = append(notes, "with dates taken as a spreadsheet's numbers of days")
	}
	if err := a.DecodeTimes("", order); err != nil {
		return nil, err
	}
	if a.Dates != nil {
		a.Role, a.IsStart = axis.Time, axis.NamesStart(a.Name)
	}
	if a.Role != axis.Time || len(a.Labels) < 2 {
		return notes, nil
	}
	parts := monthAndNumber.FindStringSubmatch(a.Labels[0])
	if parts != nil && calendar.MonthNamed(parts[1]+parts[2]) > 0 {
		return nil, fmt.Errorf("%q is ambiguous, since it could have a day or a year: write dates as year-month-day",
			a.Labels[0])
	}
	words := digits.ReplaceAllString(a.Labels[0], "")
	isUnlike := func(label string) bool {
		return !countedTime.MatchString(label) || digits.ReplaceAllString(label, "") != words
	}
	if slices.ContainsFunc(a.Labels, isUnlike) {
		a.Role = axis.Other
		a.Undated = errors.New("its cells are no dates: write them as year-month-day")
	}
	return notes, nil
}

var numberWithUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(hPa|mb|mbar|Pa|m|km|h|hours?|days?)$`)

// numbersOfWords gives the names of months, and cells like "500 hPa", the numbers that they are sorted by.
// Other words stay.
func numbersOfWords(texts []string) (values []float64, labels []string) {
	unit := ""
	for i, text := range texts {
		value, own := float64(calendar.MonthNamed(text)), ""
		if parts := numberWithUnit.FindStringSubmatch(text); parts != nil {
			value, _ = strconv.ParseFloat(parts[1], 64)
			own = strings.TrimSuffix(parts[2], "s")
		}
		if value == 0 && own == "" || i > 0 && own != unit {
			return nil, texts
		}
		values, unit = append(values, value), own
	}
	return values, nil
}

var clockCell = regexp.MustCompile(`(?i)^\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?)? ?(?:[ap]m|z|utc)?$`)

// withWholeDates joins columns of the year, month and day, and a date with its time of day.
func withWholeDates(labels []*table.Column) []*table.Column {
	labels = slices.Clone(labels)
	find := func(name string) int {
		return slices.IndexFunc(labels, func(c *table.Column) bool {
			return strings.EqualFold(strings.TrimSpace(WithoutUnits(c.Name)), name)
		})
	}
	join := func(first, second, between, name string) bool {
		a, b := find(first), find(second)
		isNoClock := func(text string) bool { return !clockCell.MatchString(text) }
		if a < 0 || b < 0 || between == " " && slices.ContainsFunc(labels[b].Texts, isNoClock) {
			return false
		}
		labels[a] = joinedColumn(name, labels[a], labels[b], between)
		labels = slices.Delete(labels, b, b+1)
		return true
	}
	year, isNoYear := find("year"), func(text string) bool { return len(text) != 4 }
	if find("date") < 0 && find("time") < 0 && year >= 0 && !slices.ContainsFunc(labels[year].Texts, isNoYear) {
		if join("year", "month", "-", "date") {
			join("date", "day", "-", "date")
		}
	}
	if !join("date", "time", " ", "time") {
		join("date", "hour", " ", "time")
	}
	return labels
}

func joinedColumn(name string, a, b *table.Column, between string) *table.Column {
	joined := &table.Column{Name: name, Codes: make([]int32, len(a.Codes))}
	codeOf := map[[2]int32]int32{}
	for row := range joined.Codes {
		both := [2]int32{a.Codes[row], b.Codes[row]}
		if _, known := codeOf[both]; !known {
			codeOf[both] = int32(len(joined.Texts))
			joined.Texts = append(joined.Texts, a.Texts[both[0]]+between+b.Texts[both[1]])
		}
		joined.Codes[row] = codeOf[both]
	}
	return joined
}
