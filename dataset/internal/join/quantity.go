package join

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/choice"
)

// checkQuantity returns an error if the pieces say that they hold different things.
func checkQuantity(pieces []Piece) error {
	first, statistic := pieces[0], pieces[0]
	for _, p := range pieces {
		if statisticOf(statistic) == "" {
			statistic = p
		}
		switch {
		case p.Stack.Name != first.Stack.Name:
			return fmt.Errorf("%s has %q, but %s has %q: %w",
				p.Path, p.Stack.Name, first.Path, first.Stack.Name, choice.ErrWhich)
		case p.Stack.Units != first.Stack.Units:
			return fmt.Errorf("%s has the units %q, but %s has %q",
				p.Path, p.Stack.Units, first.Path, first.Stack.Units)
		case statisticOf(p) != "" && statisticOf(p) != statisticOf(statistic):
			return fmt.Errorf("%s has the %s over time, but %s has the %s",
				p.Path, statisticOf(p), statistic.Path, statisticOf(statistic))
		}
	}
	return CheckFrames(pieces)
}

var timeMethod = regexp.MustCompile(`time: *(\w+)`)

// statisticOf returns what was taken over each field's interval, if it has one and the file says.
func statisticOf(p Piece) string {
	found := timeMethod.FindStringSubmatch(p.Stack.Attributes["cell_methods"].Text)
	if found == nil || found[1] == "point" {
		return ""
	}
	return found[1]
}

// CheckFrames returns an error if two of the variables say that they are in different frames, such as the galactic
// and the equatorial. Their pixels are then not at the same places in the sky.
func CheckFrames(pieces []Piece) error {
	frameOf := func(p Piece) string { return strings.TrimSpace(p.Stack.Attributes["coordinate_frame"].Text) }
	var first Piece
	for _, p := range pieces {
		if frameOf(first) == "" {
			first = p
		}
		if frameOf(p) != "" && !strings.EqualFold(frameOf(p), frameOf(first)) {
			return fmt.Errorf("the frames differ: %q in %s is %.40s, but %q in %s is %.40s: rotate one into the "+
				"other's first",
				p.Stack.Name, p.Path, frameOf(p), first.Stack.Name, first.Path, frameOf(first))
		}
	}
	return nil
}

// checkIntervals refuses forecasts whose sums or means are over unlike lengths of time, unless all run from the start.
// A file of each step gives those one name.
func checkIntervals(s *axis.Stack) error {
	const slack = 1.3 // which allows for months
	valid, _ := s.Valid()
	start, isForecast := s.Start()
	if valid.Intervals == nil || !isForecast || start.Dates == nil {
		return nil
	}
	shortest, longest, fromStart := 0.0, 0.0, true
	for index := range s.Len() {
		interval := valid.Intervals[s.PlaceIn(valid, index)]
		length := valid.Calendar.Between(interval[0], interval[1])
		if length > 0 && (shortest == 0 || length < shortest) {
			shortest = length
		}
		longest = max(longest, length)
		fromStart = fromStart && interval[0] == start.Dates[s.PlaceIn(start, index)]
	}
	if fromStart || longest <= slack*shortest {
		return nil
	}
	return fmt.Errorf("some fields are over %v and others over %v: give only the files of one length, "+
		"or put the messages in one GRIB file, where each length is a variable",
		axis.Step{Seconds: shortest}, axis.Step{Seconds: longest})
}
