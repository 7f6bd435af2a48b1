package axis

import (
	"slices"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// DecodeTimes finds the dates of an axis whose labels are dates, or whose values count time from a date or spell one.
// Other coordinates stay as they are.
func (a *Axis) DecodeTimes(calendarName string, order calendar.Order) error {
	c, err := calendar.Named(calendarName)
	var dates []calendar.Date
	switch {
	case a.Labels != nil:
		dates, c, err = calendar.ParseAll(a.Labels, order)
	case err != nil:
	case calendar.Counts(a.Units):
		dates, err = c.Decode(a.Values, a.Units)
	case calendar.Seconds(a.Units) == 0:
		dates = c.FromDigits(a.Values, a.Units)
	}
	if len(dates) == 0 {
		return err
	}
	a.Dates, a.Calendar = dates, c
	if c == calendar.UTC { // whose counts include leap seconds, which nothing else here allows for
		a.Calendar = calendar.Proleptic
	}
	if a.Labels != nil || c == calendar.UTC {
		a.CountDates()
	}
	return nil
}

// CountDates gives dates and their intervals the values and units that CF asks for.
func (a *Axis) CountDates() {
	all := slices.Clone(a.Dates)
	for _, interval := range a.Intervals {
		all = append(all, interval[:]...)
	}
	values, units := a.Calendar.Encode(all)
	a.Values = values[:a.Len:a.Len]
	a.Units = units
	a.Labels = nil
	a.StoredAs = stored.Float64
	a.Bounds = nil
	for ends := range slices.Chunk(values[a.Len:], 2) {
		a.Bounds = append(a.Bounds, [2]float64(ends))
	}
}

// SetIntervals gives each date the interval that it stands for. The two ends may come in either order.
// Intervals that are all empty, or that lie far from their dates, say nothing and are not taken.
func (a *Axis) SetIntervals(intervals [][2]calendar.Date) bool {
	lasts := false
	for i, interval := range intervals {
		if compareDates(interval[0], interval[1]) > 0 {
			interval = [2]calendar.Date{interval[1], interval[0]}
			intervals[i] = interval
		}
		length := a.Calendar.Between(interval[0], interval[1])
		into := a.Calendar.Between(interval[0], a.Dates[i])
		if length > 0 && (into < -length || into > 2*length) {
			return false
		}
		lasts = lasts || length > 0
	}
	if lasts {
		a.Intervals = intervals
	}
	return lasts
}
