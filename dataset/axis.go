package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/calendar"
)

// A Role is what an axis counts.
type Role = axis.Role

// The roles. A lead is the time since a forecast's start, and a member is one run of an ensemble.
const (
	Time   Role = axis.Time
	Level  Role = axis.Level
	Member Role = axis.Member
	Lead   Role = axis.Lead
	Other  Role = axis.Other
	// Channel is the colours of a picture, or the last axis of an array that has its grid before that.
	Channel Role = axis.Channel
)

// A Date is a moment in UTC, in the calendar of its axis: a Year, Month, Day, Hour, Minute, Second and Microsecond.
// Month and Day count from 1. It is no [time.Time], since the calendars of climate models have days such as
// 30 February. It prints as in ISO 8601, without a time of day that is zero.
type Date = calendar.Date

// A Step is the time from one field of a series to the next: some Months of the calendar, some Seconds, or for times
// that are plain numbers a Count in their Units. At most one of those is set, and none if the fields have no times.
// It prints in words, such as "6 hours".
type Step = axis.Step

// An Axis is one that fields lie along, beside latitude and longitude. If the file has
// no coordinates for it, its Values, Dates and Labels are all nil.
type Axis struct {
	Name string
	Role Role
	Len  int
	// Values are its coordinates in its Units, if they are numbers. Otherwise Labels has them.
	Values []float64
	Units  string
	Labels []string
	// Dates are those of the Values, if these are times. Calendar then has one of CF's names, such as "noleap".
	Dates    []Date
	Calendar string
	// Bounds has the two ends of each coordinate's cell in the Units, if the file does. Intervals has their dates.
	Bounds    [][2]float64
	Intervals [][2]Date
	// IsStart marks times at which forecasts start. All other times are those that fields are valid for.
	IsStart bool

	// rest has what else the file says.
	rest *axis.Axis
}

func publicAxis(a axis.Axis) Axis {
	return Axis{
		Name: a.Name, Role: a.Role, Len: a.Len, Units: a.Units, Calendar: string(a.Calendar), IsStart: a.IsStart,
		Values: slices.Clone(a.Values), Labels: slices.Clone(a.Labels), Dates: slices.Clone(a.Dates),
		Bounds: slices.Clone(a.Bounds), Intervals: slices.Clone(a.Intervals), rest: &a,
	}
}

func publicAxes(axes []axis.Axis) (public []Axis) {
	for _, a := range axes {
		public = append(public, publicAxis(a))
	}
	return public
}

// inner takes only those of the slices that are as long as the axis, since a caller may have made it.
func (a Axis) inner() (own axis.Axis) {
	if a.rest != nil {
		own = *a.rest
	}
	own.Name = a.Name
	own.Role = a.Role
	own.Len = max(a.Len, 0)
	own.Units = a.Units
	own.Calendar, own.IsStart = calendar.Calendar(a.Calendar), a.IsStart
	own.Values = ofLength(a.Values, a.Len)
	own.Labels = ofLength(a.Labels, a.Len)
	own.Dates = ofLength(a.Dates, a.Len)
	own.Bounds = ofLength(a.Bounds, len(own.Values))
	own.Intervals = ofLength(a.Intervals, len(own.Dates))
	return own
}

func ofLength[T any](values []T, length int) []T {
	if len(values) != length || length == 0 {
		return nil
	}
	return values
}

// Label returns coordinate number i as text: a date if it is one, and i itself if the axis has no coordinates.
// A mean over a day, month or year that is stamped at its end has the name of that period, such as "2000-03".
func (a Axis) Label(i int) string { return a.inner().Label(i) }

// String describes the axis in a few words.
func (a Axis) String() string { return a.inner().String() }

// Middle returns date number i or, if that stands for an interval as a monthly mean does, the middle of the interval.
// It is the zero Date if there is none.
func (a Axis) Middle(i int) Date {
	if own := a.inner(); i >= 0 && i < len(own.Dates) {
		return own.Middle(i)
	}
	return Date{}
}

// InOrder returns the axis's places from the earliest to the latest.
// Without numbers or dates, they are in order already.
func (a Axis) InOrder() []int { return a.inner().InOrder() }

// Runs finds the usual step between an axis's times, which is their median. It returns the places in order, in a new
// run after each step that is more than 30% longer or shorter. It is an error if a time is repeated or missing.
func (a Axis) Runs() (runs [][]int, step Step, err error) { return a.inner().Runs() }

// Later returns the axis with its times and their bounds moved on by some steps.
// It reports false if it has no times that the step can be added to.
func (a Axis) Later(step Step, steps int) (Axis, bool) {
	later, known := a.inner().Later(step, steps)
	return publicAxis(later), known
}

// PlacesIn returns, for each coordinate, the place of the same one in another axis, or −1. Means over one interval are
// the same however they are stamped. It is an error if one axis has dates, and the other times that cannot be decoded.
func (a Axis) PlacesIn(other Axis) ([]int, error) {
	own, others := a.inner(), other.inner()
	if err := own.CheckDates(others); err != nil || own.Len > axis.MaxLen || others.Len > axis.MaxLen {
		return nil, cmp.Or(err, fmt.Errorf("dataset: an axis may have up to %d coordinates", axis.MaxLen))
	}
	return own.PlacesIn(others), nil
}

// A Coordinate labels fields without being one of their axes, as the valid times of several starts and leads do.
type Coordinate struct {
	// Axis has its different values, sorted.
	Axis
	// Along has the places in [Fields.Shape] of the axes that it varies along.
	Along []int

	placeOf func(field int) int
}

// PlaceOf returns the place of a field's value in the coordinate's Axis, or −1 if there is no such field.
func (c Coordinate) PlaceOf(field int) int {
	if c.placeOf == nil {
		return -1
	}
	return c.placeOf(field)
}

func publicCoordinate(s axis.Stack, c axis.Coordinate) Coordinate {
	distinct, places := c.Distinct()
	return Coordinate{publicAxis(distinct), slices.Clone(c.Along), func(field int) int {
		if field < 0 || field >= s.Len() {
			return -1
		}
		return int(places[s.PlaceIn(c, field)])
	}}
}
