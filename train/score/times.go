package score

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
)

// A labelling gives each field a place on an axis of its values.
type labelling struct {
	dataset.Axis
	placeOf func(field int) int
}

// labellingOf looks among a variable's axes and all its other coordinates.
func labellingOf(f *dataset.Fields, is func(dataset.Axis) bool) (labelling, bool) {
	stride := f.Len()
	for _, axis := range slices.Concat(f.Axes(), f.Scalars()) {
		stride /= axis.Len
		if is(axis) {
			return labelling{axis, func(field int) int { return field / stride % axis.Len }}, true
		}
	}
	for _, c := range f.Coordinates() {
		if is(c.Axis) {
			return labelling{c.Axis, c.PlaceOf}, true
		}
	}
	return labelling{}, false
}

func isTimedLead(a dataset.Axis) bool {
	// This is 30,000 years.
	const mostSeconds = 1e12
	unit := calendar.Seconds(a.Units) + calendar.Months(a.Units)*secondsPerMonth
	return a.Role == dataset.Lead && a.Values != nil && unit > 0 &&
		!slices.ContainsFunc(a.Values, func(v float64) bool { return !(math.Abs(v*unit) < mostSeconds) })
}

// timesOf returns when each field's forecast starts, and when it is valid.
func timesOf(f *dataset.Fields) (starts, valid labelling, err error) {
	times, dated := f.ValidTimes()
	if !dated {
		return starts, valid, errors.New("has no dates to pair the forecasts by")
	}
	own := labelling{times.Axis, times.PlaceOf}
	if starts, found := labellingOf(f, func(a dataset.Axis) bool { return a.IsStart && a.Dates != nil }); found {
		return starts, own, nil
	}
	leads, found := labellingOf(f, isTimedLead)
	switch {
	case !found:
		return starts, valid, errors.New("does not say when its forecasts start: " +
			"it needs a lead in units of time, such as hours, or a forecast_reference_time")
	// Starts are often copied from the truth's times, with attributes that call them valid. Only the name is meant.
	case slices.ContainsFunc(f.Axes(), isTimedLead) && !strings.HasPrefix(strings.ToLower(own.Name), "valid"):
		return own, own.shifted(f.Len(), leads, 1), nil
	}
	return own.shifted(f.Len(), leads, -1), own, nil
}

// shifted adds the leads to the dates of some fields, or with a sign of −1 takes them away.
func (l labelling) shifted(fields int, leads labelling, sign float64) labelling {
	c, _ := calendar.Named(l.Calendar)
	dateOf := func(field int) dataset.Date {
		date, lead := l.Dates[l.placeOf(field)], sign*leads.Values[leads.placeOf(field)]
		if months := calendar.Months(leads.Units); months > 0 {
			return c.MonthsAfter(date, int(lead*months), date.Day)
		}
		return c.After(date, lead*calendar.Seconds(leads.Units))
	}
	dates := map[dataset.Date]bool{}
	for field := range fields {
		dates[dateOf(field)] = true
	}
	axis := dataset.Axis{Name: "time", Role: dataset.Time, Len: len(dates), Calendar: l.Calendar}
	axis.Dates = slices.SortedFunc(maps.Keys(dates), compareDates)
	axis.Values, axis.Units = c.Encode(axis.Dates)
	return labelling{axis, func(field int) int {
		place, _ := slices.BinarySearchFunc(axis.Dates, dateOf(field), compareDates)
		return place
	}}
}
