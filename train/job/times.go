package job

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
)

// timeAxis returns the axis of a source's samples, if that has times as numbers.
func (s *source) timeAxis() (axis dataset.Axis, found bool) {
	if k := s.fields[0].TimeAxis(); k >= 0 {
		axis = s.fields[0].Axes()[k]
	}
	return axis, axis.Values != nil && !slices.ContainsFunc(axis.Values, math.IsNaN)
}

// sortByTime puts the samples in the order of their times. It is an error if one comes twice.
func (s *source) sortByTime() error {
	axis, found := s.timeAxis()
	if !found {
		return nil
	}
	order := make([]int, axis.Len)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(axis.Values[a], axis.Values[b]) })
	for i := 1; i < len(order); i++ {
		if axis.Values[order[i]] == axis.Values[order[i-1]] {
			return fmt.Errorf("the time %s is repeated, at places %d and %d", axis.Label(order[i]), order[i-1], order[i])
		}
	}
	s.keepSamples(order)
	return nil
}

// pairAtEqualTimes keeps the times that both sources have, in order. It reports whether they have times to go by.
func pairAtEqualTimes(input, target *source) (paired bool, err error) {
	own, ownFound := input.timeAxis()
	other, otherFound := target.timeAxis()
	if !ownFound || !otherFound || (own.Dates == nil) != (other.Dates == nil) || own.Dates == nil && own.Units != other.Units {
		return false, nil
	}
	if err := cmp.Or(input.sortByTime(), target.sortByTime()); err != nil {
		return false, err
	}
	placeAt := map[string]int{}
	for i := range other.Len {
		placeAt[other.Label(i)] = i
	}
	var inputs, targets []int
	for sample := range input.samples {
		if place, shared := placeAt[own.Label(input.placeOf(sample))]; shared {
			inputs, targets = append(inputs, input.placeOf(sample)), append(targets, place)
		}
	}
	if inputs == nil {
		return false, fmt.Errorf("the input has %v, and the target has %v, with no time in common", own, other)
	}
	input.keepSamples(inputs)
	target.keepSamples(targets)
	return true, nil
}

// evenSteps returns the samples after which the next comes at the usual step. All do if there are no times.
func (s *source) evenSteps() (starts []int) {
	// Thirds of months differ by less than this, and a time that is left out makes a step twice as long.
	const slack = 0.3
	steps := slices.Repeat([]float64{1}, s.samples-1)
	if axis, found := s.timeAxis(); found {
		for i := range steps {
			from, to := s.placeOf(i), s.placeOf(i+1)
			if steps[i] = axis.Values[to] - axis.Values[from]; axis.Dates != nil {
				steps[i] = calendar.Calendar(axis.Calendar).Between(calendar.Date(axis.Dates[from]), calendar.Date(axis.Dates[to]))
			}
		}
	}
	sorted := slices.Sorted(slices.Values(steps))
	for i, step := range steps {
		if usual := sorted[(len(sorted)-1)/2]; math.Abs(step-usual) <= slack*usual {
			starts = append(starts, i)
		}
	}
	return starts
}
