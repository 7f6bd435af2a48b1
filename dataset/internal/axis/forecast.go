package axis

import (
	"maps"
	"slices"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
)

// Stamps are the times of forecasts. Each has a coordinate for every step and start, with the steps outermost.
// They are empty if the starts have no times that the step can be added to.
type Stamps struct {
	Steps, Members       int
	Valid, Start, Period Axis
	// From is the coordinate of the starts, among those that the stack had.
	From Coordinate
}

// Known reports whether the forecasts have times.
func (t Stamps) Known() bool { return t.Valid.Len > 0 }

// Count returns the number of forecasts from each start.
func (t Stamps) Count() int { return max(t.Steps, 1) * max(t.Members, 1) }

// Ahead turns the labels of some fields into those of the forecasts that start from them. Several steps make
// a new first axis. If the fields have no times, along names the axis that they follow each other on.
func (s *Stack) Ahead(step Step, steps int, along string) Stamps {
	from := s.findValid()
	if from < 0 || !s.Coordinates()[from].HasCoordinates() {
		from = slices.IndexFunc(s.Axes, func(a Axis) bool { return a.Name == along })
	}
	t := Stamps{Steps: steps}
	if from >= 0 {
		t.stamp(s.Coordinates()[from], step)
	}
	switch {
	case !t.Known():
		s.addLeads(t)
	case from >= len(s.Axes) && len(t.From.Along) > 0:
		s.continueForecasts(from, t, step)
	default:
		s.startForecasts(from, t)
	}
	s.labelList()
	return t
}

func (t *Stamps) stamp(from Coordinate, step Step) {
	const secondsPerHour = 3600
	start := from.Axis
	start.Borrowed, start.Kept, start.IsStart = false, nil, false
	if start.Dates != nil && !calendar.Counts(start.Units) {
		start.CountDates()
	}
	period := Axis{Name: periodName, Role: Lead, Len: t.Steps * start.Len, Units: start.Units, StoredAs: stored.Float64}
	var valid []Axis
	for steps := 1; steps <= t.Steps; steps++ {
		later, known := start.Later(step, steps)
		if !known {
			return
		}
		valid = append(valid, later)
		for i := range start.Len {
			length := later.Values[i] - start.Values[i]
			if start.Dates != nil {
				length = start.Calendar.Between(start.Dates[i], later.Dates[i]) / secondsPerHour
			}
			period.Values = append(period.Values, length)
		}
	}
	t.From = from
	t.Start = start
	t.Valid = Concat(valid...)
	t.Period = period
	t.Start.IsStart, t.Start.Bounds, t.Start.Intervals = true, nil, nil
	t.Start.Attributes = stored.Texts("long_name", "start of the forecast")
	t.Valid.Attributes = stored.Texts("long_name", "valid time")
	if start.Dates != nil {
		maps.Copy(t.Start.Attributes, stored.Texts("standard_name", startsName))
		t.Valid.Attributes = validAttributes()
		t.Period.Units = "hours"
		t.Period.Attributes = stored.Texts("standard_name", periodName)
	}
}

// leads returns the period of each step if that is equally long from every start, which months are not.
func (t Stamps) leads() (Axis, bool) {
	const rounding = 1e-9
	var firsts []int
	for periods := range slices.Chunk(t.Period.Values, t.Start.Len) {
		if slices.Max(periods)-slices.Min(periods) > rounding*periods[0] {
			return Axis{}, false
		}
		firsts = append(firsts, len(firsts)*t.Start.Len)
	}
	return t.Period.At(firsts), true
}

func tellsTime(c Coordinate) bool { return c.Role == Time || c.Role == Lead }

// startForecasts labels forecasts from an axis of times, or from one time that all the fields share.
func (s *Stack) startForecasts(from int, t Stamps) {
	// The fields may be forecasts themselves, whose starts and leads no longer hold.
	s.Others = slices.DeleteFunc(slices.Clone(s.Others), tellsTime)
	along, isAxis := t.From.Along, from < len(s.Axes)
	lone := slices.IndexFunc(s.Axes, func(a Axis) bool { return a.Role == Lead && a.Len == 1 })
	if lone >= 0 && lone != from {
		s.retire(lone)
	}
	leads, even := t.leads()
	if t.Steps == 1 {
		t.Start.Name = startsName
		if t.Valid.Name == startsName || t.Valid.Name == periodName {
			t.Valid.Name = timeName
		}
		s.place(from, isAxis, t.Valid)
		s.Others = append(s.Others, Coordinate{t.Start, along})
		if even {
			s.Others = append(s.Others, Coordinate{Axis: leads})
		} else {
			s.Others = append(s.Others, Coordinate{t.Period, along})
		}
		return
	}
	if t.Start.saysValid() || t.Start.Name == periodName {
		t.Start.Name = timeName
	}
	t.Valid.Name = validName
	s.place(from, isAxis, t.Start)
	along = s.addLeads(t, along...)
	s.Others = append(s.Others, Coordinate{t.Valid, along})
	if !even {
		s.Others = append(s.Others, Coordinate{t.Period, along})
	}
}

// place puts times where the starts were: on their axis, or among the scalars.
func (s *Stack) place(from int, isAxis bool, times Axis) {
	if isAxis {
		s.set(from, times)
	} else {
		s.Others = append(s.Others, Coordinate{Axis: times})
	}
}

// retire keeps an axis of leads that the fields had, under a name and a role that no reader takes for the new ones.
func (s *Stack) retire(k int) {
	old := s.Axes[k]
	old.Name, old.Role = "input_lead", Other
	old.Attributes = stored.Texts("long_name", "lead of the field that the forecast starts from")
	s.set(k, old)
}

// continueForecasts labels forecasts from fields whose valid times are no axis, such as those of several starts
// and leads. They keep their starts.
func (s *Stack) continueForecasts(from int, t Stamps, step Step) {
	for i, c := range s.Coordinates() {
		if c.Role != Lead {
			continue
		}
		later, known := c.Later(step, 1)
		switch {
		case t.Steps == 1 && known:
			s.set(i, later)
		case i < len(s.Axes):
			s.retire(i)
		default:
			c.Name, c.Role, c.Attributes = "input_"+c.Name, Other, nil
			s.set(i, c.Axis)
		}
	}
	t.Valid.Name = t.From.Name
	s.Others = slices.Delete(slices.Clone(s.Others), from-len(s.Axes), from-len(s.Axes)+1)
	along := s.addLeads(t, t.From.Along...)
	s.Others = append(s.Others, Coordinate{t.Valid, along})
}

// addLeads puts an axis of the steps before the others, if there are several.
// It returns that axis and some others, by the places that they then have.
func (s *Stack) addLeads(t Stamps, others ...int) []int {
	if t.Steps == 1 {
		return others
	}
	leads, even := Axis{}, false
	if t.Known() {
		leads, even = t.leads()
	}
	if !even {
		leads = Counting("", t.Steps+1).At(permute.Identity(t.Steps + 1)[1:])
		leads.Units, leads.Attributes = "1", stored.Texts("long_name", "steps from the start")
		leads.StoredAs = stored.Float64
	}
	leads.Name, leads.Role = "lead", Lead
	s.prepend(leads)
	return append([]int{0}, shifted(others)...)
}

// AddMembers puts an axis of an ensemble's members before the others.
// The single member that the start was, such as ERA5's number 0, would be a wrong label for them.
func (s *Stack) AddMembers(count int) {
	s.Others = slices.DeleteFunc(slices.Clone(s.Others), func(c Coordinate) bool {
		return c.Role == Member && len(c.Along) == 0
	})
	members := Counting("member", count)
	members.Role, members.Attributes = Member, stored.Texts("standard_name", "realization")
	s.prepend(members)
}

func (s *Stack) prepend(a Axis) {
	s.Axes = slices.Concat([]Axis{a}, s.Axes)
	s.Others = slices.Clone(s.Others)
	for i, c := range s.Others {
		s.Others[i].Along = shifted(c.Along)
	}
}

// shifted returns the places that axes have once another is put before them.
func shifted(along []int) (later []int) {
	for _, k := range along {
		later = append(later, k+1)
	}
	return later
}
