package axis

import (
	"fmt"
	"slices"
	"sort"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/permute"
)

// A mean over March may be stamped at its start, in its middle, or on 1 April. This file makes those alike.

const (
	secondsPerDay = 86400
	shortestMonth = 28 * secondsPerDay
)

func (a Axis) length(i int) float64 { return a.Calendar.Between(a.Intervals[i][0], a.Intervals[i][1]) }

// Middle returns the middle of the interval that a time stands for, or else the time itself.
func (a Axis) Middle(i int) calendar.Date {
	if !a.standsForInterval(i) {
		return a.Dates[i]
	}
	return a.Calendar.After(a.Intervals[i][0], a.length(i)/2)
}

// standsForInterval reports whether a time belongs where its interval lies, rather than where it is stamped.
// A forecast's sum or mean does not unless it is over whole months, and nor does a running total or a climatology,
// whose intervals overlap.
func (a Axis) standsForInterval(i int) bool {
	if a.Intervals == nil || a.length(i) == 0 {
		return false
	}
	interval := a.Intervals[i]
	wholeMonths := startsMonth(interval[0]) && startsMonth(interval[1])
	if a.IsForecast && !wholeMonths {
		return false
	}
	for _, j := range []int{i - 1, i + 1} {
		if j >= 0 && j < a.Len && a.Intervals[j] != interval && a.overlap(i, j) > a.length(i)/10 {
			return false
		}
	}
	return a.Attributes["climatology"].Text == ""
}

// overlap returns the seconds that two intervals share.
func (a Axis) overlap(i, j int) float64 {
	first, second := a.Intervals[i], a.Intervals[j]
	across := min(a.Calendar.Between(first[0], second[1]), a.Calendar.Between(second[0], first[1]))
	return min(a.length(i), a.length(j), across)
}

func startsMonth(d calendar.Date) bool {
	return d == calendar.Date{Year: d.Year, Month: d.Month, Day: 1}
}

// dateLabel names a whole day, month or year that is stamped at its end, since that date lies in the next.
func (a Axis) dateLabel(i int) string {
	if !a.standsForInterval(i) || a.Dates[i] != a.Intervals[i][1] {
		return a.Dates[i].String()
	}
	from, to := a.Intervals[i][0], a.Intervals[i][1]
	switch {
	case startsMonth(from) && from.Month == 1 && to == a.Calendar.MonthsAfter(from, 12, 1):
		return fmt.Sprintf("%04d", from.Year)
	case startsMonth(from) && to == a.Calendar.MonthsAfter(from, 1, 1):
		return fmt.Sprintf("%04d-%02d", from.Year, from.Month)
	case from == calendar.Date{Year: from.Year, Month: from.Month, Day: from.Day} && a.length(i) == secondsPerDay:
		return from.String()
	}
	return to.String()
}

// sideOfPeriod compares a time with a year, month or day, which is given by its start and its number of parts.
// An interval is level with the period if its middle is, or if it holds all of the period.
func (a Axis) sideOfPeriod(i int, start calendar.Date, parts int) int {
	if parts > calendar.PartsOfDay || !a.standsForInterval(i) {
		return calendar.Compare(a.Dates[i], start, parts)
	}
	from, to := a.Intervals[i][0], a.Intervals[i][1]
	if compareDates(from, start) <= 0 && calendar.Compare(start, to, parts) < 0 {
		return 0
	}
	return calendar.Compare(a.Middle(i), start, parts)
}

func (a Axis) differsInIntervals(b Axis) bool {
	return a.Intervals != nil && b.Intervals != nil && !slices.Equal(a.Intervals, b.Intervals)
}

// pairIntervals pairs dates in the first of these ways that pairs any:
//   - equal intervals, however they are stamped;
//   - an interval of a month or more with the one time in it, since such means are stamped in all ways;
//   - equal times;
//   - a shorter interval with the one time in it.
func (a Axis) pairIntervals(b Axis) (places []int) {
	ways := []func() []int{
		func() []int { return a.pairEqualIntervals(b) },
		func() []int { return a.pairWithin(b, shortestMonth) },
		func() []int { return a.pairCoordinates(b) },
		func() []int { return a.pairWithin(b, 0) },
	}
	for _, way := range ways {
		places = way()
		if slices.ContainsFunc(places, func(place int) bool { return place != permute.Absent }) {
			break
		}
	}
	return places
}

func (a Axis) pairEqualIntervals(b Axis) []int {
	places := slices.Repeat([]int{permute.Absent}, a.Len)
	known := map[[2]calendar.Date]int{}
	for j, interval := range b.Intervals {
		known[interval] = j
	}
	for i, interval := range a.Intervals {
		if j, found := known[interval]; found {
			places[i] = j
		}
	}
	return places
}

// pairWithin pairs the intervals of whichever axis has them, if they last some seconds, with the times of the other.
// It pairs none if any interval holds several times.
func (a Axis) pairWithin(b Axis, shortest float64) []int {
	none := slices.Repeat([]int{permute.Absent}, a.Len)
	switch {
	case (a.Intervals == nil) == (b.Intervals == nil):
		return none
	case a.Intervals == nil:
		return inverse(b.pairWithin(a, shortest), a.Len)
	}
	sorted, places := b.sorted(), slices.Clone(none)
	firstFrom := func(date calendar.Date) int {
		return sort.Search(b.Len, func(j int) bool { return compareDates(b.Dates[sorted[j]], date) >= 0 })
	}
	for i, interval := range a.Intervals {
		first, end := firstFrom(interval[0]), firstFrom(interval[1])
		if end-first > 1 {
			return none
		}
		if end > first && a.standsForInterval(i) && a.length(i) >= shortest {
			places[i] = sorted[first]
		}
	}
	return places
}

// inverse returns where each of n places stands in a list that may have absent ones.
func inverse(places []int, n int) []int {
	where := slices.Repeat([]int{permute.Absent}, n)
	for i, place := range places {
		if place != permute.Absent {
			where[place] = i
		}
	}
	return where
}
