package axis

import (
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A forecast's field has three times: its start, its lead, and their sum, which it is valid for. Files give any two,
// or all three, and call either end "time". This file works out which is which, so that all else can go by the last.

// The names of the times, where a file has none.
const (
	timeName   = "time"
	validName  = "valid_time"
	startsName = "forecast_reference_time"
	periodName = "forecast_period"
)

func (a Axis) standardName() string { return strings.TrimSpace(a.Attributes["standard_name"].Text) }

// saysValid reports whether the file itself says that a time is the one that fields are valid for.
func (a Axis) saysValid() bool {
	return a.standardName() == "time" || strings.HasPrefix(strings.ToLower(a.Name), "valid")
}

func isValid(a Axis) bool { return a.Role == Time && !a.IsStart && a.HasCoordinates() }
func isStart(a Axis) bool { return a.Role == Time && a.IsStart }
func isLead(a Axis) bool  { return a.Role == Lead && a.Values != nil }

// find returns the place in [Stack.Coordinates] of the first of a kind, or −1.
func (s *Stack) find(is func(Axis) bool) int {
	return slices.IndexFunc(s.Coordinates(), func(c Coordinate) bool { return is(c.Axis) })
}

// set replaces the coordinate at a place in [Stack.Coordinates].
func (s *Stack) set(place int, a Axis) {
	if place < len(s.Axes) {
		s.Axes = slices.Clone(s.Axes)
		s.Axes[place] = a
		return
	}
	s.Others = slices.Clone(s.Others)
	s.Others[place-len(s.Axes)].Axis = a
}

// findValid prefers dates to other times, and takes a start that has no lead to be valid itself.
func (s *Stack) findValid() int {
	isDated := func(a Axis) bool { return isValid(a) && a.Dates != nil }
	for _, is := range []func(Axis) bool{isDated, isValid, isStart} {
		found := s.find(is)
		// An axis of times that are plain numbers still counts for more than a date that all fields share.
		if found >= 0 && (len(s.Coordinates()[found].Along) > 0 || s.TimeAxis() < 0 || s.find(isStart) >= 0) {
			return found
		}
	}
	return s.TimeAxis()
}

// Valid returns the times that the items are valid for, and reports whether they have any.
func (s *Stack) Valid() (Coordinate, bool) {
	found := s.findValid()
	if found < 0 {
		return Coordinate{}, false
	}
	return s.Coordinates()[found], true
}

// TimeAxis returns the place of the first axis whose role is time, or −1.
func (s *Stack) TimeAxis() int {
	return slices.IndexFunc(s.Axes, func(a Axis) bool { return a.Role == Time })
}

// Settle gives a forecast its valid times, and makes those the axis if they follow the starts or the leads alone.
func (s *Stack) Settle() {
	s.markStart()
	s.addValid()
	valid := s.findValid()
	if valid < 0 || s.find(isStart) < 0 && s.find(isLead) < 0 {
		return
	}
	times := s.Coordinates()[valid]
	times.IsForecast = true
	s.set(valid, times.Axis)
	if valid >= len(s.Axes) && times.Dates != nil {
		s.promote(valid)
	}
}

// markStart finds a start that the file does not mark as one.
func (s *Stack) markStart() {
	all := s.Coordinates()
	time := s.find(func(a Axis) bool { return a.Role == Time && a.Dates != nil })
	lead := s.find(isLead)
	if time < 0 || s.find(isStart) >= 0 || all[time].saysValid() {
		return
	}
	hasValid := s.find(func(a Axis) bool { return a.Dates != nil && a.saysValid() }) >= 0
	// Beside CF's own forecast_period, a plain time is the valid one, unless each of them has an axis.
	leadIsAdded := lead >= 0 && (lead < len(s.Axes) || len(all[lead].Along) == 0 && all[lead].Name != periodName)
	if lead >= 0 && hasValid || leadIsAdded && canBeAdded(all[lead].Axis) {
		all[time].IsStart = true
		s.set(time, all[time].Axis)
	}
}

func canBeAdded(lead Axis) bool {
	const mostSeconds = 1e12
	isTooLong := func(value float64) bool { return !(math.Abs(value)*calendar.Seconds(lead.Units) < mostSeconds) }
	return calendar.Seconds(lead.Units)+calendar.Months(lead.Units) > 0 && !slices.ContainsFunc(lead.Values, isTooLong)
}

// addValid adds the sum of the start and the lead, unless the file has it.
func (s *Stack) addValid() {
	all, starts, leads := s.Coordinates(), s.find(isStart), s.find(isLead)
	if starts < 0 || leads < 0 || all[starts].Dates == nil || !canBeAdded(all[leads].Axis) {
		return
	}
	along := slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[starts].Along, all[leads].Along))))
	hasValid := s.find(func(a Axis) bool { return isValid(a) && a.Dates != nil }) >= 0
	if hasValid || stored.Times(int64(all[starts].Len), int64(all[leads].Len)) > MaxLen && len(along) > 1 {
		return
	}
	start, lead := s.Relaid(all[starts], along), s.Relaid(all[leads], along)
	valid := Axis{Name: validName, Role: Time, Len: start.Len, Calendar: start.Calendar, Attributes: validAttributes()}
	var intervals [][2]calendar.Date
	for i, date := range start.Dates {
		valid.Dates = append(valid.Dates, lead.after(start.Calendar, date, lead.Values[i]))
		if lead.Bounds != nil {
			from, to := lead.Bounds[i][0], lead.Bounds[i][1]
			intervals = append(intervals, [2]calendar.Date{
				lead.after(start.Calendar, date, from), lead.after(start.Calendar, date, to),
			})
		}
	}
	valid.SetIntervals(intervals)
	valid.CountDates()
	s.Others = append(slices.Clip(s.Others), Coordinate{valid, along})
}

func validAttributes() map[string]stored.Attribute {
	return stored.Texts("standard_name", "time", "long_name", "valid time")
}

// after returns the date that is some of a lead's units later than another.
func (a Axis) after(c calendar.Calendar, date calendar.Date, count float64) calendar.Date {
	if months := calendar.Months(a.Units); months > 0 {
		whole := math.Floor(min(max(count*months, -MaxLen), MaxLen))
		from := c.MonthsAfter(date, int(whole), date.Day)
		to := c.MonthsAfter(date, int(whole)+1, date.Day)
		return c.After(from, math.Round(min(max(count*months-whole, 0), 1)*c.Between(from, to)))
	}
	return c.After(date, count*calendar.Seconds(a.Units))
}

// promote swaps the valid times with the one axis of starts or leads that they vary along, if there is one.
func (s *Stack) promote(valid int) {
	times := s.Coordinates()[valid]
	if len(times.Along) == 0 {
		return
	}
	varying := slices.DeleteFunc(slices.Clone(times.Along), func(k int) bool { return s.Axes[k].Len == 1 })
	k := append(varying, times.Along...)[0]
	old := s.Axes[k]
	if len(varying) > 1 || !isStart(old) && !isLead(old) || old.Dates != nil && old.SameAs(times.Axis) {
		return
	}
	times.Kept, old.Kept = old.Kept, nil
	s.set(k, times.Axis)
	s.Others = slices.Delete(slices.Clone(s.Others), valid-len(s.Axes), valid-len(s.Axes)+1)
	if !old.Borrowed {
		s.Others = append(s.Others, Coordinate{old, []int{k}})
	}
	// A second axis of time would leave readers in doubt.
	if lone := slices.IndexFunc(s.Axes, isStart); lone >= 0 && s.Axes[lone].Len == 1 {
		s.makeScalar(lone)
	}
}

// makeScalar removes an axis of length 1, and keeps its coordinates.
func (s *Stack) makeScalar(k int) {
	others := slices.Clone(s.Others)
	for i, c := range others {
		others[i].Along = slices.DeleteFunc(slices.Clone(c.Along), func(along int) bool { return along == k })
	}
	if !s.Axes[k].Borrowed {
		others = append(others, Coordinate{Axis: s.Axes[k]})
	}
	s.Others = others
	s.Drop(k)
}

// Start returns the times at which forecasts start, and reports whether the items have any.
func (s *Stack) Start() (Coordinate, bool) {
	found := s.find(isStart)
	if found < 0 {
		return Coordinate{}, false
	}
	return s.Coordinates()[found], true
}

// WithOneTimeAxis returns a stack in which all dates that vary lie along the axis of time, whatever else they lie
// along. One time that all items share becomes that axis if need be.
// cdo takes any axis for time that has dates of its own.
func (s *Stack) WithOneTimeAxis() *Stack {
	varies := func(c Coordinate) bool { return c.Dates != nil && len(c.Along) > 0 }
	scalar := slices.IndexFunc(s.Others, func(c Coordinate) bool { return c.Dates != nil && len(c.Along) == 0 })
	if !slices.ContainsFunc(s.Others, varies) || s.TimeAxis() < 0 && scalar < 0 {
		return s
	}
	with := *s
	with.Others = slices.Clone(s.Others)
	if s.TimeAxis() < 0 {
		with.Others = slices.Delete(with.Others, scalar, scalar+1)
		with.prepend(s.Others[scalar].Axis)
	}
	for i, c := range with.Others {
		if varies(c) && !slices.Contains(c.Along, with.TimeAxis()) {
			with.Others[i] = with.Relaid(c, append([]int{with.TimeAxis()}, c.Along...))
		}
	}
	return &with
}
