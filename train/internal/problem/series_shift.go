package problem

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
)

// shifted returns, for each sample, the one of its member that is some steps later, or −1. A time may be a tenth
// of a step off. Where the step cannot be added to the times, the series's own usual step is taken.
func (s *Series) shifted(step dataset.Step, steps int) ([]int, error) {
	const slack = 0.1
	runs, _, err := s.along.Runs()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	places := slices.Repeat([]int{-1}, s.along.Len)
	if later, known := s.along.Later(step, steps); known {
		next, _ := s.along.Later(step, 1)
		order := s.along.InOrder()
		own := secondsOf(s.along, s.along)
		wanted := secondsOf(later, s.along)
		tolerance := slack * math.Abs(secondsOf(next, s.along)[0]-own[0])
		for place, time := range wanted {
			i := sort.Search(len(order), func(i int) bool { return own[order[i]] >= time-tolerance })
			if i < len(order) && own[order[i]] <= time+tolerance {
				places[place] = order[i]
			}
		}
	} else {
		for _, run := range runs {
			for i := max(0, -steps); i < min(len(run), len(run)-steps); i++ {
				places[run[i]] = run[i+steps]
			}
		}
	}
	partners := slices.Repeat([]int{-1}, s.Len())
	for _, samples := range s.byMember() {
		for place, sample := range samples {
			if places[place] >= 0 {
				partners[sample] = samples[places[place]]
			}
		}
	}
	return partners, nil
}

// secondsOf counts an axis's dates from another's first. Times without dates stay as they are.
func secondsOf(a, origin dataset.Axis) []float64 {
	if a.Dates == nil {
		return a.Values
	}
	seconds := make([]float64, a.Len)
	for i, date := range a.Dates {
		seconds[i] = calendar.Calendar(a.Calendar).Between(origin.Dates[0], date)
	}
	return seconds
}

// stepsSpanned is at least the number of steps from a series's first time to its last.
func (s *Series) stepsSpanned(step dataset.Step) int {
	next, known := s.along.Later(step, 1)
	if !known {
		return s.along.Len
	}
	const shortestMonthShare = 0.9
	times := secondsOf(s.along, s.along)
	length := shortestMonthShare * math.Abs(secondsOf(next, s.along)[0]-times[0])
	return int(min((floats.Max(times)-floats.Min(times))/length+1, dataset.MaxForecastSteps))
}
