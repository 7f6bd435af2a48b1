package axis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
)

// A Step is the time from one field of a series to the next.
// At most one of its numbers is set, and none if the fields have no times.
type Step struct {
	// Months are those of the calendar, whose lengths differ.
	Months  int     `json:"months,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// Count is for times that are plain numbers, in these Units.
	Count float64 `json:"count,omitempty"`
	Units string  `json:"units,omitempty"`
}

// String gives the step in words, such as "6 hours".
func (s Step) String() string { return s.Times(1) }

// Times gives the length of some steps in words.
func (s Step) Times(steps int) string {
	length, unit := float64(steps), "step"
	switch {
	case s.Months != 0:
		length, unit = length*float64(s.Months), "month"
	case s.Count != 0:
		return strings.TrimSpace(fmt.Sprintf("%.7g %s", length*s.Count, s.Units))
	case s.Seconds >= 60:
		length, unit = length*s.Seconds/3600, "hour"
	case s.Seconds != 0:
		length, unit = length*s.Seconds, "second"
	}
	if length != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%.7g %s", length, unit)
}

func (a Axis) isDated() bool { return a.Len > 0 && len(a.Dates) == a.Len }

func (a Axis) isTimed() bool { return len(a.Values) == a.Len && !math.IsNaN(floats.Sum(a.Values)) }

// elapsed returns the coordinates in seconds if it can, and otherwise as they are. An axis without numbers is counted.
func (a Axis) elapsed() (times []float64, inSeconds bool) {
	unit, timed := calendar.Seconds(a.Units), a.isTimed()
	for i := range a.Len {
		switch {
		case a.isDated():
			times = append(times, a.Calendar.Between(a.Dates[0], a.Dates[i]))
		case timed:
			times = append(times, a.Values[i]*cmp.Or(unit, 1))
		default:
			times = append(times, float64(i))
		}
	}
	return times, a.isDated() || unit > 0 && timed
}

// InOrder returns the places from the earliest to the latest. Without numbers or dates, they are in order already.
func (a Axis) InOrder() []int {
	if a.Len > MaxLen {
		return nil
	}
	times, _ := a.elapsed()
	return permute.Ascending(times)
}

// Runs finds the usual step between the times, which is their median. It returns the places in order, in a new run
// after each step that is more than 30% longer or shorter. It is an error if a time is repeated or missing.
func (a Axis) Runs() (runs [][]int, step Step, err error) {
	const rounding = 1e-4
	// Thirds of months differ by less than this, and a time that is left out makes a step twice as long.
	const slack = 0.3
	order := a.InOrder()
	if missing := slices.IndexFunc(a.Values, math.IsNaN); missing >= 0 {
		return nil, step, fmt.Errorf("%s has no value at place %d", cmp.Or(a.Name, "the axis"), missing)
	}
	if len(order) < 2 {
		return slices.Collect(slices.Chunk(order, 1)), step, nil
	}
	if a.Undated != nil && a.Labels != nil {
		return nil, step, fmt.Errorf("the order of %q is not known, since %w", a.Name, a.Undated)
	}
	times, _ := a.elapsed()
	gaps := make([]float64, len(order)-1)
	for i := range gaps {
		gaps[i] = times[order[i+1]] - times[order[i]]
		if gaps[i] == 0 {
			return nil, step, fmt.Errorf("the time %s is repeated, at places %d and %d",
				a.Label(order[i]), order[i], order[i+1])
		}
	}
	usual := slices.Sorted(slices.Values(gaps))[(len(gaps)-1)/2]
	runs, even := [][]int{{order[0]}}, true
	for i, gap := range gaps {
		if math.Abs(gap-usual) > slack*usual {
			runs = append(runs, nil)
		} else if math.Abs(gap-usual) > rounding*usual {
			even = false
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], order[i+1])
	}
	return runs, a.stepOf(usual, even), nil
}

// stepOf takes steps that are about whole months long, and not all alike, to be months.
func (a Axis) stepOf(usual float64, even bool) Step {
	const daysPerMonth = 30.44
	_, inSeconds := a.elapsed()
	days := usual / secondsPerDay
	months := math.Round(days / daysPerMonth)
	aboutMonths := a.Dates != nil && months >= 1 && math.Abs(days-months*daysPerMonth) < 3
	switch {
	case aboutMonths && (!even || days == math.Trunc(days) && keepTheirDay(a.Dates)):
		return Step{Months: int(months)}
	case inSeconds:
		return Step{Seconds: usual}
	case a.isTimed():
		return Step{Count: usual, Units: a.Units}
	}
	return Step{}
}

func keepTheirDay(dates []calendar.Date) bool {
	return !slices.ContainsFunc(dates, func(d calendar.Date) bool { return d.Day != dates[0].Day })
}

// Later returns the axis with its times and their bounds moved on by some steps.
// It reports false if it has no times that the step can be added to.
func (a Axis) Later(step Step, steps int) (Axis, bool) {
	if a.Len < 1 || !a.isTimed() {
		return a, false
	}
	n, later := float64(steps), a
	later.StoredAs, later.Borrowed = stored.Float64, false
	later.Values, later.Bounds = slices.Clone(a.Values), slices.Clone(a.Bounds)
	switch {
	case a.isDated() && (step.Months != 0 || step.Seconds != 0):
		later.moveDates(steps*step.Months, n*step.Seconds)
	case a.Dates != nil:
		return a, false
	case step.Seconds != 0 && calendar.Seconds(a.Units) > 0:
		later.add(n * step.Seconds / calendar.Seconds(a.Units))
	case step.Months != 0 && calendar.Months(a.Units) > 0:
		later.add(n * float64(step.Months) / calendar.Months(a.Units))
	case step.Count != 0 && step.Units == a.Units:
		later.add(n * step.Count)
	default:
		return a, false
	}
	return later, true
}

func (a *Axis) add(amount float64) {
	floats.AddConst(amount, a.Values)
	for i := range a.Bounds {
		floats.AddConst(amount, a.Bounds[i][:])
	}
}

// moveDates keeps the axis's units if they have a fixed length.
func (a *Axis) moveDates(months int, seconds float64) {
	before, c := *a, a.Calendar
	a.Dates, a.Intervals = moved(a.Dates, c, months, seconds), slices.Clone(a.Intervals)
	for end := 0; end < 2 && a.Intervals != nil; end++ {
		ends := make([]calendar.Date, a.Len)
		for i, interval := range a.Intervals {
			ends[i] = interval[end]
		}
		for i, date := range moved(ends, c, months, seconds) {
			a.Intervals[i][end] = date
		}
	}
	for i := 0; i < len(a.Intervals) && months != 0; i++ {
		// The middle of a month stays its middle, even if it is the only time.
		if before.length(i) > 0 && before.Dates[i] == before.Middle(i) {
			a.Dates[i] = c.After(a.Intervals[i][0], a.length(i)/2)
		}
	}
	unit := calendar.Seconds(calendar.Unit(a.Units))
	if unit == 0 {
		a.CountDates()
		return
	}
	for i := range a.Len {
		a.Values[i] += c.Between(before.Dates[i], a.Dates[i]) / unit
	}
	for i := range min(len(a.Bounds), len(a.Intervals)) {
		for end := range 2 {
			a.Bounds[i][end] += c.Between(before.Intervals[i][end], a.Intervals[i][end]) / unit
		}
	}
}

// moved returns dates some months or seconds later. Months keep what the dates share: being the last day, or being
// a certain day, or else only how far they are into their months.
func moved(dates []calendar.Date, c calendar.Calendar, months int, seconds float64) []calendar.Date {
	const lastDay = 31
	sameDay := keepTheirDay(dates)
	atEnds := months != 0 && !slices.ContainsFunc(dates, func(d calendar.Date) bool { return !c.EndsMonth(d) })
	later := make([]calendar.Date, len(dates))
	for i, date := range dates {
		switch {
		case months == 0:
			later[i] = c.After(date, seconds)
		case atEnds:
			later[i] = c.MonthsAfter(date, months, lastDay)
		case sameDay:
			later[i] = c.MonthsAfter(date, months, date.Day)
		default:
			later[i] = c.AsFarInto(date, months)
		}
	}
	return later
}
