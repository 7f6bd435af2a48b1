package axis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
)

// dateWithComma matches "Jan 2, 2000", which is no list.
var dateWithComma = regexp.MustCompile(`^\pL{3,}\.? \d\d?, ?\d{4}[^,]*$`)

// placesFor returns the places of a list of values and ranges. Those of a range keep the axis's order.
func (a Axis) placesFor(wanted string, order calendar.Order) (places []int, err error) {
	items, taken := strings.Split(wanted, ","), make([]bool, a.Len)
	if slices.Contains(a.Labels, wanted) || a.Dates != nil && dateWithComma.MatchString(wanted) {
		items = []string{wanted}
	}
	for _, item := range items {
		holds, err := a.rangeOf(item, order)
		if err != nil {
			return nil, err
		}
		hit := false
		for i := range a.Len {
			if !holds(i) {
				continue
			}
			hit = true
			if !taken[i] {
				places, taken[i] = append(places, i), true
			}
		}
		if !hit {
			return nil, fmt.Errorf("nothing is at %s, in %v", strings.TrimSpace(item), a)
		}
	}
	return places, nil
}

// rangeOf returns a function that tells the places of one value or range.
func (a Axis) rangeOf(item string, order calendar.Order) (func(place int) bool, error) {
	from, to, isRange := strings.Cut(item, "..")
	if !isRange || slices.Contains(a.Labels, item) {
		from, to = item, item
	}
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	if from+to == "" {
		return nil, fmt.Errorf("a value is missing, for %v", a)
	}
	fromSide, fromErr := a.sideOf(from, order)
	toSide, toErr := a.sideOf(to, order)
	return func(i int) bool {
		// A range with both ends may be written from either.
		f, t := fromSide(i), toSide(i)
		return f >= 0 && t <= 0 || from != "" && to != "" && f <= 0 && t >= 0
	}, cmp.Or(fromErr, toErr)
}

// sideOf returns a function that compares each coordinate with one as a user wrote it.
// All are level with an empty text.
func (a Axis) sideOf(text string, order calendar.Order) (func(place int) int, error) {
	switch {
	case text == "":
		return func(int) int { return 0 }, nil
	case a.Labels != nil:
		return func(i int) int { return compareLabels(a.Labels[i], text) }, nil
	case a.Dates != nil:
		return a.sideOfDate(text, order)
	case a.Undated != nil && calendar.LooksLikeDate(text, calendar.PartsOfYear):
		return nil, fmt.Errorf("%q has no dates, since %w. To go by its numbers, write them as 2000.0",
			a.Name, a.Undated)
	}
	wanted, ok := a.numberOf(text)
	if !ok {
		return nil, fmt.Errorf("%q is not a number, as those of %v are", text, a)
	}
	return func(i int) int {
		switch {
		case a.Values == nil:
			return cmp.Compare(float64(i), wanted)
		case a.isSingle():
			return cmp.Compare(float32(a.Values[i]), float32(wanted))
		case math.Abs(a.Values[i]-wanted) <= 1e-14*math.Abs(wanted):
			return 0
		}
		return cmp.Compare(a.Values[i], wanted)
	}, nil
}

var withUnits = regexp.MustCompile(`^(.*[\d.]) *(\pL+)$`)

// numberOf reads a number in the axis's units, or in others of pressure or of time that it names.
func (a Axis) numberOf(text string) (float64, bool) {
	from, to := 1.0, 1.0
	if parts := withUnits.FindStringSubmatch(text); parts != nil && parts[2] != a.Units {
		text = parts[1]
		from, to = conversion(parts[2], a.Units)
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, a.Units)), 64)
	number = number * from / to
	return number, err == nil && !math.IsNaN(number)
}

// sideOfDate takes a date to last as long as its last part: 2000-01 is all of January.
func (a Axis) sideOfDate(text string, order calendar.Order) (func(place int) int, error) {
	written, ok := calendar.Parse(text, order)
	if !ok && order == 0 {
		written, ok = calendar.Parse(text, calendar.MonthFirst)
	}
	if !ok {
		return nil, fmt.Errorf("%q is not a date such as 2000, 2000-01 or 2000-01-31T06:00", text)
	}
	if _, _, err := calendar.ParseAll([]string{text}, order); errors.Is(err, calendar.ErrAmbiguous) {
		return nil, err
	}
	date := written.Date
	if a.Calendar.Has(date) {
		date = written.In(a.Calendar)
	}
	return func(i int) int { return a.sideOfPeriod(i, date, written.Parts) }, nil
}
