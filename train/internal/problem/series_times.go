package problem

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/permute"
)

// times are those that a series's samples are valid for: sample i is at place placeOf[i] of the axis.
type times struct {
	dataset.Axis
	placeOf []int
	// others has what else tells the samples apart.
	others []string
}

// times returns those of the axis that the samples lie along, unless their valid times differ from that.
func (s *Series) times() times {
	if s.valid != nil {
		return *s.valid
	}
	return times{s.along, s.placeOf, s.memberOf}
}

// keysFor returns the valid times of two series if both have dates, and otherwise the axes that they lie along.
func (s *Series) keysFor(other *Series) (own, theirs times) {
	own, theirs = s.times(), other.times()
	if own.Dates != nil && theirs.Dates != nil {
		return own, theirs
	}
	return times{s.along, s.placeOf, s.memberOf}, times{other.along, other.placeOf, other.memberOf}
}

// validTimesOf returns nil if samples lie along their valid times, or have none. They do not with several starts and
// leads, in a list, or as the members of one time.
func validTimesOf(p *part, along dataset.Axis) *times {
	valid, dated := p.fields.ValidTimes()
	isChannels := func(k int) bool { return !slices.Contains(p.sampleAxes, k) }
	if !dated || len(valid.Along) == 0 && along.Role != dataset.Member || slices.ContainsFunc(valid.Along, isChannels) {
		return nil
	}
	axes := p.fields.Axes()
	if len(valid.Along) == 1 && axes[valid.Along[0]].Dates != nil {
		return nil
	}
	t := &times{Axis: valid.Axis}
	t.others = combinations(axes, p.sampleAxes, func(k int) bool {
		return slices.Contains(valid.Along, k) || axes[k].Len == 1
	})
	for _, field := range p.samples {
		t.placeOf = append(t.placeOf, valid.PlaceOf(field))
	}
	for _, c := range p.fields.Coordinates() {
		for i := 0; i < len(p.samples) && (c.Role == dataset.Member || c.Role == dataset.Level); i++ {
			t.others[i] = strings.TrimPrefix(t.others[i]+", "+c.Label(c.PlaceOf(p.samples[i])), ", ")
		}
	}
	return t
}

// isLeadOfStarts reports whether an axis has the leads of forecasts from several starts, each of which is a sample.
func isLeadOfStarts(f *dataset.Fields, k int, axis dataset.Axis) bool {
	if axis.Role != dataset.Lead {
		return false
	}
	valid, dated := f.ValidTimes()
	return dated && slices.Contains(valid.Along, k)
}

func hasCoordinates(a dataset.Axis) bool { return a.Values != nil || a.Labels != nil }

func (s *Series) sharesKeysWith(other *Series) bool {
	own, theirs := s.keysFor(other)
	a, b := own.Axis, theirs.Axis
	if a.Dates != nil || b.Dates != nil {
		return a.Dates != nil && b.Dates != nil
	}
	sameKind := strings.EqualFold(a.Name, b.Name) || s.IsTimed() && other.IsTimed()
	return hasCoordinates(a) && hasCoordinates(b) && a.Units == b.Units && sameKind
}

// match returns each sample's partner in another series, or −1.
func (s *Series) match(other *Series) ([]int, error) {
	own, theirs := s.keysFor(other)
	places, err := own.PlacesIn(theirs.Axis)
	keyed := s.sharesKeysWith(other)
	switch {
	case other.Len() == 1 && len(other.parts[0].sampleAxes) == 0:
		return make([]int, s.Len()), nil
	case err != nil:
		return nil, err
	case s.valid != nil && s.liesAs(other), !keyed && other.Len() == s.Len() && theirs.Len != own.Len:
		return permute.Identity(s.Len()), nil
	case !keyed && theirs.Len != own.Len:
		return nil, fmt.Errorf("one has %d samples, but the other has %d", s.Len(), other.Len())
	case !keyed:
		places = permute.Identity(own.Len)
	}
	type key struct {
		place  int
		member string
	}
	hasMembers := other.Len() > theirs.Len
	keyOf := func(place int, member string) key {
		if !hasMembers {
			member = ""
		}
		return key{place, member}
	}
	partners := map[key]int{}
	for sample, place := range theirs.placeOf {
		if _, twice := partners[keyOf(place, theirs.others[sample])]; twice {
			return nil, fmt.Errorf("%s has two samples at %s", other.path, theirs.Label(place))
		}
		partners[keyOf(place, theirs.others[sample])] = sample
	}
	matches := slices.Repeat([]int{-1}, s.Len())
	for sample, place := range own.placeOf {
		if partner, found := partners[keyOf(places[place], own.others[sample])]; found {
			matches[sample] = partner
		}
	}
	return matches, nil
}

// liesAs reports whether two series have the same samples in the same order, as forecasts of two variables do.
func (s *Series) liesAs(other *Series) bool {
	own, theirs := s.times(), other.times()
	sameAxis := slices.Equal(labelsOf(s.along), labelsOf(other.along)) && slices.Equal(s.memberOf, other.memberOf)
	return sameAxis && slices.Equal(own.Dates, theirs.Dates) && slices.Equal(own.placeOf, theirs.placeOf)
}

var errListed = errors.New("its fields fill no box of their coordinates, and so make no series: select one " +
	"level, member or lead")

// withLevel tells an output its level, if it has one, and the input that it is like.
func (r *rollout) withLevel(v dataset.Variable, output int) dataset.Variable {
	levels := levelsOf(r.layout.OutputLevels, output)
	switch {
	case r.layout.Alike && output < len(r.layout.Inputs):
		v.Like = r.series.parts[output].fields
	case len(levels) == 1 && slices.Equal(levels, r.series.parts[0].levels):
		v.Like = r.series.parts[0].fields
	case len(levels) == 1:
		v.Level = levels[0]
	}
	return v
}
