package score

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
)

// The axes of a file of forecasts, in the order of its source. Runs of different lengths make a list.
const (
	timeAxis = iota
	leadAxis
	listAxis
	memberAxis
	forecastAxisCount
)

var forecastAxes = []axisTest{
	timeAxis:   hasRole(dataset.Time),
	leadAxis:   hasRole(dataset.Lead),
	listAxis:   listsTimes,
	memberAxis: hasRole(dataset.Member),
}

func listsTimes(f *dataset.Fields, a dataset.Axis) bool {
	valid, _ := f.ValidTimes()
	isThis := func(k int) bool { return f.Axes()[k].Name == a.Name }
	return a.Role == dataset.Other && slices.ContainsFunc(valid.Along, isThis)
}

// A schedule lists the forecasts of a file that have a truth.
type schedule struct {
	// runs are in the order of time.
	runs []run
	// step is the longest that all leads are a whole number of. It is stride of the truth's steps, or else that is 0.
	step   dataset.Step
	stride int
	// firstStart is the earliest of all, even if it is not scored.
	firstStart dataset.Date
	unpaired   int
}

// A run is the forecasts from one start, by rising lead. Its truth is the sample at the start, or −1.
type run struct {
	date  dataset.Date
	truth int
	steps []runStep
}

type runStep struct {
	lead    int
	seconds float64
	// places are those of the first member on the source's axes, and truth is a sample.
	places [forecastAxisCount]int
	truth  int
}

func newSchedule(forecasts *source, truth dataset.Axis, truthStep dataset.Step) (s schedule, err error) {
	first := forecasts.channels[0]
	starts, valid, err := timesOf(first.fields)
	if err != nil {
		return s, fmt.Errorf("%s %w", forecasts.name, err)
	}
	validInTruth, err := valid.PlacesIn(truth)
	if err != nil {
		return s, err
	}
	startInTruth, err := starts.PlacesIn(truth)
	if err != nil {
		return s, err
	}
	c, _ := calendar.Named(valid.Calendar)
	s.firstStart = slices.MinFunc(starts.Dates, compareDates)
	runs := map[dataset.Date]run{}
	for _, places := range forecasts.eachForecast() {
		field := first.field(places[:]...)
		start, time := starts.placeOf(field), valid.placeOf(field)
		date := starts.Dates[start]
		seconds := math.Round(c.Between(date, valid.Dates[time]))
		if validInTruth[time] < 0 || seconds <= 0 {
			s.unpaired++
			continue
		}
		step := runStep{seconds: seconds, places: places, truth: validInTruth[time]}
		runs[date] = run{date, startInTruth[start], append(runs[date].steps, step)}
	}
	if len(runs) == 0 {
		return s, fmt.Errorf("no forecast is for a time that the truth has: they have %s, and it has %s",
			valid.Axis, truth)
	}
	for _, date := range slices.SortedFunc(maps.Keys(runs), compareDates) {
		s.runs = append(s.runs, runs[date])
	}
	return s, s.countLeads(truthStep)
}

// eachForecast lists the places of the first member's.
func (s *source) eachForecast() (all [][forecastAxisCount]int) {
	for time := range max(s.axes[timeAxis].Len, 1) {
		for lead := range max(s.axes[leadAxis].Len, 1) {
			for item := range max(s.axes[listAxis].Len, 1) {
				all = append(all, [forecastAxisCount]int{timeAxis: time, leadAxis: lead, listAxis: item})
			}
		}
	}
	return all
}

// countLeads finds the step. Where it can, that is a whole number of the truth's, which may be months.
func (s *schedule) countLeads(truthStep dataset.Step) error {
	// Months and their thirds differ in length by less than this share of a step.
	const slack = 0.15
	unit := truthStep.Seconds + float64(truthStep.Months)*secondsPerMonth
	inSeconds, inSteps, fits := 0, 0, unit > 0
	for _, r := range s.runs {
		for _, step := range r.steps {
			steps := math.Round(step.seconds / unit)
			fits = fits && steps >= 1 && math.Abs(step.seconds/unit-steps) < slack
			inSeconds = greatestDivisor(inSeconds, int(step.seconds))
			if fits {
				inSteps = greatestDivisor(inSteps, int(steps))
			}
		}
	}
	length := float64(inSeconds)
	s.step = dataset.Step{Seconds: length}
	if fits {
		length, s.stride = unit*float64(inSteps), inSteps
		s.step = dataset.Step{Seconds: truthStep.Seconds * float64(inSteps), Months: truthStep.Months * inSteps}
	}
	for _, r := range s.runs {
		slices.SortFunc(r.steps, func(a, b runStep) int { return cmp.Compare(a.seconds, b.seconds) })
		for i := range r.steps {
			r.steps[i].lead = int(math.Round(r.steps[i].seconds / length))
			if i > 0 && r.steps[i].lead == r.steps[i-1].lead {
				return fmt.Errorf("several forecasts are for %s after %s: select one, or give the members an axis",
					s.step.Times(r.steps[i].lead), r.date)
			}
		}
	}
	return nil
}

func greatestDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (s schedule) leads() int {
	leads := map[int]bool{}
	for _, r := range s.runs {
		for _, step := range r.steps {
			leads[step.lead] = true
		}
	}
	return len(leads)
}

// precedes reports whether a sample of the truth was over before the first start.
func (s schedule) precedes(truth dataset.Axis, sample int) bool {
	if truth.Intervals != nil && compareDates(truth.Intervals[sample][1], s.firstStart) > 0 {
		return false
	}
	return compareDates(truth.Dates[sample], s.firstStart) < 0
}
