package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
)

// The axes of a climatology's file, in the order of its source.
const (
	datedAxis = iota
	dayAxis
	monthAxis
	hourAxis
	otherTimeAxis
)

func undatedNamed(pattern string) axisTest {
	name := regexp.MustCompile("(?i)^(?:" + pattern + ")$")
	return func(_ *dataset.Fields, a dataset.Axis) bool { return a.Dates == nil && name.MatchString(a.Name) }
}

var climatologyAxes = []axisTest{
	datedAxis:     hasDates,
	dayAxis:       undatedNamed("day_?of_?year|doy"),
	monthAxis:     undatedNamed("months?|month_?of_?year"),
	hourAxis:      undatedNamed("hours?|hour_?of_?day"),
	otherTimeAxis: hasRole(dataset.Time),
}

// openClimatology returns that of the options, or nil. A series is fitted at once, and a table stays open.
func (j *Judge) openClimatology(ctx context.Context) (normals, error) {
	path, l := j.settings.Climatology, j.settings.Layout
	if path == "" {
		return nil, nil
	}
	s, err := openLike(l, []string{path}, dataset.Options{}, climatologyAxes...)
	if err != nil {
		return nil, fmt.Errorf("the climatology: %w", err)
	}
	table, err := newNormalTable(s, l.calendar())
	switch {
	case err != nil:
		return nil, errors.Join(fmt.Errorf("the climatology %s %w", path, err), s.close())
	case table != nil:
		return table, nil
	}
	r, err := s.record(l)
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	fitted, err := FitClimatology(ctx, r)
	if err := errors.Join(err, s.close()); err != nil {
		return nil, err
	}
	j.notes = append(j.notes, fmt.Sprintf("The climatology was fitted to the %d times of %s.", len(r.Dates), path))
	return fitted, nil
}

// A normalTable is a climatology that a file has in full. It is used as it stands, and read as it is needed.
type normalTable struct {
	*source
	calendar calendar.Calendar
	// places gives the place on each of the source's axes, for each date that the table has.
	places map[slot][]int
	// used is 1 for the parts of a date that matter, and else 0.
	used slot
}

// A slot is a time of the year.
type slot struct{ month, dayOfYear, minute int }

const minutesPerHour = 60

func slotOf(c calendar.Calendar, d calendar.Date) slot {
	dayOfYear := 1 + int(c.Between(newYear(d.Year), d)/secondsPerDay)
	return slot{d.Month, dayOfYear, d.Hour*minutesPerHour + d.Minute}
}

func (s slot) only(used slot) slot {
	return slot{s.month * used.month, s.dayOfYear * used.dayOfYear, s.minute * used.minute}
}

// newNormalTable returns nil for a series that a climatology has to be fitted to.
func newNormalTable(s *source, c calendar.Calendar) (*normalTable, error) {
	t := &normalTable{source: s, calendar: c, places: map[slot][]int{{}: make([]int, len(s.axes))}}
	dated, other := s.axes[datedAxis], s.axes[otherTimeAxis]
	switch {
	case dated.Len > 1 && !areTwelveMonths(middlesOf(dated)):
		if s.axes[dayAxis].Len > 1 || s.axes[monthAxis].Len > 1 || s.axes[hourAxis].Len > 1 {
			return nil, errors.New("has both dates and times of the year")
		}
		return nil, nil
	case other.Len > 1 && other.Len != monthsPerYear:
		return nil, fmt.Errorf("has %s: it needs dates, or the axis dayofyear or month", other)
	case dated.Len > 1:
		t.expand(datedAxis, slot{month: 1}, func(place int) int { return dated.Middle(place).Month })
	case other.Len > 1:
		t.expand(otherTimeAxis, slot{month: 1}, func(place int) int { return place + 1 })
	}
	t.expand(dayAxis, slot{dayOfYear: 1}, countedFromOne(s.axes[dayAxis]))
	t.expand(monthAxis, slot{month: 1}, countedFromOne(s.axes[monthAxis]))
	hours := s.axes[hourAxis]
	if hours.Len > 1 && hours.Values == nil {
		return nil, fmt.Errorf("has %s: it needs the hours", hours)
	}
	if hours.Values != nil {
		minuteAt := func(place int) int { return int(math.Round(hours.Values[place] * minutesPerHour)) }
		t.expand(hourAxis, slot{minute: 1}, minuteAt)
	}
	return t, nil
}

func areTwelveMonths(dates []dataset.Date) bool {
	var months []int
	for _, date := range dates {
		months = append(months, date.Month)
	}
	return len(dates) == monthsPerYear && len(distinct(months)) == monthsPerYear
}

// countedFromOne numbers days or months. Some files count them from 0, and some give them names or no coordinates.
func countedFromOne(a dataset.Axis) func(place int) int {
	return func(place int) int {
		switch {
		case a.Values != nil && slices.Min(a.Values) < 1:
			return int(a.Values[place]) + 1
		case a.Values != nil:
			return int(a.Values[place])
		}
		return cmp.Or(calendar.MonthNamed(a.Label(place)), place+1)
	}
}

// expand lets one part of the date choose the place on an axis, if the file has that axis.
func (t *normalTable) expand(axis int, part slot, numberAt func(place int) int) {
	if t.axes[axis].Len == 0 {
		return
	}
	plus := func(s slot, n int) slot {
		return slot{s.month + n*part.month, s.dayOfYear + n*part.dayOfYear, s.minute + n*part.minute}
	}
	expanded := map[slot][]int{}
	for before, places := range t.places {
		for place := range t.axes[axis].Len {
			own := slices.Clone(places)
			own[axis] = place
			expanded[plus(before, numberAt(place))] = own
		}
	}
	t.places, t.used = expanded, plus(t.used, 1)
}

func (t *normalTable) varies() bool { return len(t.places) > 1 }

func (t *normalTable) At(dst []float64, date dataset.Date) ([]float64, error) {
	var wanted slot
	if t.used != (slot{}) {
		if date == (dataset.Date{}) {
			return nil, fmt.Errorf("the climatology %s goes by the date, and the forecasts have none", t.name)
		}
		day, err := nearestIn(t.calendar, date)
		if err != nil {
			return nil, err
		}
		wanted = slotOf(t.calendar, day).only(t.used)
	}
	// A table that was made without leap years ends a day early.
	const leapYearsLastDay = 366
	if t.places[wanted] == nil && wanted.dayOfYear == leapYearsLastDay {
		wanted.dayOfYear--
	}
	if t.places[wanted] == nil {
		return nil, fmt.Errorf("the climatology %s has no field for the day and hour of %s", t.name, date)
	}
	if err := t.read(dst, t.places[wanted]...); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(dst, func(v float64) bool { return math.Abs(v) > largest }) {
		return nil, fmt.Errorf("the climatology %s is not finite on %s", t.name, date)
	}
	return dst, nil
}
