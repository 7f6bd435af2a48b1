package axis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
)

// Select narrows each of the stacks that has an axis of the selection. It is an error if none has.
func Select(selection map[string]string, order calendar.Order, stacks ...*Stack) error {
	// Times come last, since the other choices may leave them an axis of their own.
	var keys, times []string
	for _, key := range slices.Sorted(maps.Keys(selection)) {
		if meansValid(key) {
			times = append(times, key)
		} else {
			keys = append(keys, key)
		}
	}
	keys = append(keys, times...)
	for _, key := range keys {
		c := choice{key: key, wanted: selection[key], order: order}
		for _, s := range stacks {
			if err := c.narrow(s); err != nil {
				return fmt.Errorf("cannot select %s=%s: %w", key, c.wanted, err)
			}
		}
		if c.places == nil {
			has := Describe(slices.Concat(stacks[0].Axes, stacks[0].Scalars()))
			return fmt.Errorf("cannot select %s=%s: there is no such axis, only %s", key, c.wanted, has)
		}
	}
	return nil
}

func meansValid(key string) bool {
	return strings.EqualFold(key, timeName) || strings.EqualFold(key, validName)
}

// A choice is one key of a selection.
type choice struct {
	key, wanted string
	order       calendar.Order
	// places are those that were chosen in the first coordinate that had the key.
	first  Axis
	places []int
}

func (c *choice) narrow(s *Stack) error {
	coordinate, found, err := c.coordinateIn(s)
	if err != nil || !found {
		return err
	}
	// Variables at the same times stay so, even if only some of them stand for intervals.
	places := c.places
	if places == nil || !coordinate.SameAs(c.first) || coordinate.differsInIntervals(c.first) {
		places, err = coordinate.placesFor(c.wanted, c.order)
	}
	if err != nil {
		return err
	}
	if c.places == nil {
		c.first, c.places = coordinate.Axis, places
	}
	return s.keepAt(coordinate, places)
}

// coordinateIn looks for the key among the names of the axes, then among those of the other coordinates,
// and then among their roles. The role of time means the valid time, and so does the name.
func (c *choice) coordinateIn(s *Stack) (_ Coordinate, found bool, err error) {
	all := s.Coordinates()
	isNamed := func(i int) bool {
		isMisnamed := all[i].IsStart && meansValid(c.key)
		return !isMisnamed && strings.EqualFold(cmp.Or(all[i].Name, fmt.Sprint("axis", i)), c.key)
	}
	hasRole := func(i int) bool {
		isStart := all[i].IsStart && (strings.EqualFold(c.key, "start") || strings.EqualFold(c.key, startsName))
		return isStart || strings.EqualFold(string(all[i].Role), c.key)
	}
	valid := s.findValid()
	for _, matches := range []func(i int) bool{
		func(i int) bool { return isNamed(i) && i < len(s.Axes) },
		isNamed,
		func(i int) bool { return i == valid && meansValid(c.key) },
		func(i int) bool { return hasRole(i) && i < len(s.Axes) },
		func(i int) bool { return hasRole(i) && len(all[i].Along) > 0 },
		hasRole,
	} {
		var candidates []Coordinate
		for i := range all {
			if matches(i) {
				candidates = append(candidates, all[i])
			}
		}
		if len(candidates) > 1 {
			return Coordinate{}, true, fmt.Errorf("it could mean %q or %q", candidates[0].Name, candidates[1].Name)
		}
		if len(candidates) == 1 {
			return candidates[0], true, nil
		}
	}
	return Coordinate{}, false, nil
}

// keepAt leaves the items at some places of a coordinate.
func (s *Stack) keepAt(c Coordinate, places []int) error {
	switch len(c.Along) {
	case 0:
		return nil
	case 1:
		s.Take(c.Along[0], places)
		if s.Axes[c.Along[0]].IsList {
			s.unlist(c.Along[0])
		}
		s.Settle()
		return nil
	}
	var kept []int32
	where := inverse(places, c.Len)
	for item := range s.Len() {
		if where[s.PlaceIn(c, item)] >= 0 {
			kept = append(kept, int32(item))
		}
	}
	if len(kept) == s.Len() {
		return nil
	}
	return s.Rearrange(kept, false)
}

// unlist gives axes to what is left of a list, if it now fills a box.
func (s *Stack) unlist(k int) {
	boxed := *s
	if boxed.Rearrange(nil, false) != nil || boxed.HasList() {
		return
	}
	inOrder := len(boxed.Axes) == len(s.Axes) && boxed.Axes[k].Len == s.Axes[k].Len
	for i := 0; i < s.Len() && inOrder; i++ {
		inOrder = boxed.Source(i) == s.Source(i)
	}
	// Labels that go by position can then still be those of all the samples.
	for i := 0; i < len(s.Axes) && inOrder; i++ {
		boxed.Axes[i].Kept = s.Axes[i].Kept
	}
	*s = boxed
}

// HasList reports whether one of the axes is a list.
func (s *Stack) HasList() bool {
	return slices.ContainsFunc(s.Axes, func(a Axis) bool { return a.IsList })
}

// ListsLevels reports whether the items of a list differ in their levels.
func (s *Stack) ListsLevels() bool {
	for k, a := range s.Axes {
		for _, c := range s.Companions(k) {
			if distinct, _ := c.Distinct(); a.IsList && c.Role == Level && distinct.Len > 1 {
				return true
			}
		}
	}
	return false
}
