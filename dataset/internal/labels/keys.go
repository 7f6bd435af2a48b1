package labels

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/table"
)

// Samples is an axis that samples lie along, followed by its companions.
type Samples []axis.Axis

// Along returns the coordinates of one of a stack's axes.
func Along(s *axis.Stack, k int) Samples { return append(Samples{s.Axes[k]}, s.Companions(k)...) }

// telling returns those of the coordinates that tell the samples apart.
func (s Samples) telling() []axis.Axis {
	return slices.DeleteFunc(slices.Clone(s), func(c axis.Axis) bool {
		// The labels of forecasts are for their valid times, unless those are all that there is.
		isOutranked := c.IsStart && s[0].Dates != nil && !s[0].IsStart
		return !c.HasCoordinates() || isOutranked || len(placesByKey(c, calendar.Parts)) < c.Len
	})
}

var (
	idName   = regexp.MustCompile(`(?i)^(?:id|key|.+[_ ]id)$`)
	timeName = regexp.MustCompile(`(?i)^(?:(?:valid_|date)?time|date|year|month|day|hour)$`)
)

func couldBeKey(name string, samples []Samples) bool {
	name = tabular.WithoutUnits(name)
	for _, c := range slices.Concat(samples...) {
		fits := strings.EqualFold(name, c.Name) || idName.MatchString(name) ||
			c.Role == axis.Time && timeName.MatchString(name)
		if c.HasCoordinates() && fits {
			return true
		}
	}
	return false
}

func keysOfColumns(words []table.Words, order calendar.Order) ([]axis.Column, error) {
	var columns []*table.Column
	for _, w := range words {
		if w.Err != nil {
			return nil, w.Err
		}
		c := &table.Column{Name: w.Name, Texts: w.Cells}
		for row, cell := range w.Cells {
			value, err := strconv.ParseFloat(cell, 64)
			c.Codes, c.Values = append(c.Codes, int32(row)), append(c.Values, value)
			if err == nil {
				c.Numbers++
			}
		}
		columns = append(columns, c)
	}
	keys, _, err := tabular.ColumnsOf(columns, order)
	return keys, err
}

func keysOfAxes(s *axis.Stack) (keys []axis.Column) {
	for k := range s.Axes {
		places := make([]int32, s.Len())
		for row := range places {
			places[row] = int32(s.PlaceIn(axis.Coordinate{Along: []int{k}}, row))
		}
		for _, c := range Along(s, k).telling() {
			keys = append(keys, axis.Column{Axis: c, Places: places})
		}
	}
	return keys
}

// placesByKey finds an axis's places by their coordinates. Dates are cut down to their first few parts.
func placesByKey(a axis.Axis, parts int) map[string]int {
	places := map[string]int{}
	for i := range a.Len {
		places[keyAt(a, i, parts)] = i
	}
	return places
}

func keyAt(a axis.Axis, i, parts int) string {
	if a.Dates == nil {
		return norm.NFC.String(a.Label(i))
	}
	d := a.Dates[i]
	return fmt.Sprint([]int{d.Year, d.Month, d.Day, d.Hour, d.Minute, d.Second, d.Microsecond}[:parts])
}

// placesIn returns each of a coordinate's places in a key, with −1 where that lacks it, and whether it has them all.
// A key of days or months fits samples at any time within those, if there is only one in each.
func placesIn(key, c axis.Axis) (places []int, complete bool) {
	if key.Dates == nil || c.Dates == nil {
		key.Dates, c.Dates = nil, nil
	} else if c.Intervals != nil || key.Intervals != nil {
		places = c.PlacesIn(key)
		if !slices.Contains(places, -1) {
			return places, true
		}
	}
	coarsest := coarsestParts(key)
	for parts := calendar.Parts; parts >= coarsest && !complete && len(placesByKey(c, parts)) == c.Len; parts-- {
		known := placesByKey(key, parts)
		places = slices.Repeat([]int{-1}, c.Len)
		for i := range places {
			if place, found := known[keyAt(c, i, parts)]; found {
				places[i] = place
			}
		}
		complete = !slices.Contains(places, -1)
	}
	return places, complete
}

// coarsestParts returns the parts of a date that a key may be meant to have: those of a month, of a day, or all.
func coarsestParts(key axis.Axis) int {
	hasClock := func(d calendar.Date) bool { return d != calendar.Date{Year: d.Year, Month: d.Month, Day: d.Day} }
	switch {
	case key.Dates == nil || slices.ContainsFunc(key.Dates, hasClock):
		return calendar.Parts
	case slices.ContainsFunc(key.Dates, func(d calendar.Date) bool { return d.Day != 1 }):
		return calendar.PartsOfDay
	}
	return calendar.PartsOfMonth
}

// keyFor returns the key that belongs to an axis, and each of the axis's places in it. There are none if no key does.
func (l Labels) keyFor(samples Samples) (key axis.Column, places []int, err error) {
	for _, c := range samples.telling() {
		for _, key := range slices.Backward(l.keys) {
			bothDated := key.Dates != nil && c.Dates != nil
			isIts := bothDated || strings.EqualFold(key.Name, c.Name) && key.Dates == nil
			switch places, complete := placesIn(key.Axis, c); {
			case complete && (isIts || idName.MatchString(key.Name)):
				return key, places, nil
			case isIts && err == nil:
				lacking := c.Label(max(slices.Index(places, -1), 0))
				err = fmt.Errorf("there is no label for %s %s: the labels have %v", c.Name, lacking, key.Axis)
			}
		}
	}
	return key, nil, err
}

// JoinedTo returns the label of each sample, row by row, and the names of the keys that it went by.
// It returns none if the file has no key for any of the axes.
func (l Labels) JoinedTo(samples []Samples) (labels, keys []string, err error) {
	s := &axis.Stack{}
	for _, along := range samples {
		s.Axes = append(s.Axes, along[0])
	}
	rowKeys, sampleKeys := make([]int, len(l.Names)), make([]int, s.Len())
	for k, along := range samples {
		key, places, err := l.keyFor(along)
		if err != nil {
			return nil, nil, err
		} else if places == nil {
			continue
		}
		keys = append(keys, key.Name)
		for row := range rowKeys {
			rowKeys[row] = rowKeys[row]*key.Len + int(key.Places[row])
		}
		for sample := range sampleKeys {
			place := s.PlaceIn(axis.Coordinate{Along: []int{k}}, sample)
			sampleKeys[sample] = sampleKeys[sample]*key.Len + places[place]
		}
	}
	if keys == nil {
		return nil, nil, nil
	}
	labels, err = l.lookUp(rowKeys, sampleKeys, strings.Join(keys, " and "))
	return labels, keys, err
}

func (l Labels) lookUp(rowKeys, sampleKeys []int, keys string) (labels []string, err error) {
	rowOf := map[int]int{}
	for row, key := range rowKeys {
		if earlier, twice := rowOf[key]; twice && l.Names[earlier] != l.Names[row] {
			return nil, fmt.Errorf("labels %d and %d have the same %s, but are %.40q and %.40q",
				earlier+1, row+1, keys, l.Names[earlier], l.Names[row])
		}
		rowOf[key] = row
	}
	for sample, key := range sampleKeys {
		row, found := rowOf[key]
		if !found {
			return nil, fmt.Errorf("there is no label for the %s of sample %d", keys, sample)
		}
		labels = append(labels, l.Names[row])
	}
	return labels, nil
}

// Counts returns how many samples there are, and how many there were before any selection.
func Counts(samples []Samples) (selected, whole int) {
	selected, whole = 1, 1
	for _, along := range samples {
		of := along[0].Len
		if along[0].Kept != nil {
			of = along[0].Kept.Of
		}
		selected, whole = selected*along[0].Len, whole*of
	}
	return selected, whole
}

// Selected picks from the labels of all the samples those of the ones that were selected.
func (l Labels) Selected(samples []Samples) (labels []string) {
	var axes []axis.Axis
	for _, along := range samples {
		axes = append(axes, along[0])
	}
	for sample := range axis.Count(axes) {
		row := 0
		for k, place := range axis.PlacesOf(sample, axes) {
			if kept := axes[k].Kept; kept != nil {
				row = row*kept.Of + kept.Places[place]
			} else {
				row = row*axes[k].Len + place
			}
		}
		labels = append(labels, l.Names[row])
	}
	return labels
}
