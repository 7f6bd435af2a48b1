package axis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
)

// A Stack is all that labels the items of one variable, which are fields or sets of coefficients.
// Its methods replace its slices and never write to them, so a copy is independent.
type Stack struct {
	Name, Units         string
	Attributes, Globals map[string]stored.Attribute
	// Single says that the source has no more than float32's precision.
	Single bool
	// Items count through the Axes row by row. Others are the coordinates beside those.
	Axes   []Axis
	Others []Coordinate
	// Notes tell the user what was found.
	Notes []string

	// source has been set if the items are no longer those of the file in their order.
	source func(index int) int
}

// A Coordinate lies along some of a stack's axes, and counts through those row by row.
// It is a scalar if it lies along none, and a companion if along one.
type Coordinate struct {
	Axis
	Along []int
}

// Len returns the number of items.
func (s *Stack) Len() int { return Count(s.Axes) }

// Source returns the number that an item has in its file, or [permute.Absent] for one that only pads a box.
func (s *Stack) Source(index int) int {
	if s.source == nil || index == permute.Absent {
		return index
	}
	return s.source(index)
}

// reorder records that each item now is the one that had another index.
func (s *Stack) reorder(earlier func(index int) int) {
	before := Stack{source: s.source}
	s.source = func(index int) int { return before.Source(earlier(index)) }
}

// Coordinates returns the axes, each along itself, and then the others.
func (s *Stack) Coordinates() []Coordinate {
	all := make([]Coordinate, 0, len(s.Axes)+len(s.Others))
	for k, a := range s.Axes {
		all = append(all, Coordinate{a, []int{k}})
	}
	return append(all, s.Others...)
}

// along returns the other coordinates that lie along exactly these axes.
func (s *Stack) along(axes ...int) (found []Axis) {
	for _, c := range s.Others {
		if slices.Equal(c.Along, axes) {
			found = append(found, c.Axis)
		}
	}
	return found
}

// Scalars returns the coordinates that all items share.
func (s *Stack) Scalars() []Axis { return s.along() }

// Companions returns the other coordinates that lie along one axis alone.
func (s *Stack) Companions(k int) []Axis { return s.along(k) }

// PlaceIn returns an item's place in a coordinate.
func (s *Stack) PlaceIn(c Coordinate, index int) (place int) {
	for _, k := range c.Along {
		place = place*s.Axes[k].Len + index/Count(s.Axes[k+1:])%s.Axes[k].Len
	}
	return place
}

// Relaid returns a coordinate's values for other axes than it has now: the same in another order, or more of them.
func (s *Stack) Relaid(c Coordinate, along []int) Coordinate {
	axes := pick(s.Axes, along)
	places := make([]int, Count(axes))
	for i := range places {
		at := PlacesOf(i, axes)
		for _, k := range c.Along {
			places[i] = places[i]*s.Axes[k].Len + at[slices.Index(along, k)]
		}
	}
	return Coordinate{c.At(places), along}
}

// Take keeps some places of one axis, in their order.
func (s *Stack) Take(k int, places []int) {
	old := s.Axes[k]
	if slices.Equal(places, permute.Identity(old.Len)) {
		return
	}
	s.Others = slices.Clone(s.Others)
	for i, c := range s.Others {
		if at := slices.Index(c.Along, k); at >= 0 {
			inner := Count(pick(s.Axes, c.Along[at+1:]))
			kept := permute.Identity(c.Len / old.Len * len(places))
			for j := range kept {
				kept[j] = placeBefore(j, places, old.Len, inner)
			}
			s.Others[i].Axis = c.At(kept)
		}
	}
	narrowed := old.At(places)
	narrowed.Kept = &Kept{Places: slices.Clone(places), Of: old.Len}
	if old.Kept != nil {
		narrowed.Kept = &Kept{Places: pick(old.Kept.Places, places), Of: old.Kept.Of}
	}
	inner := Count(s.Axes[k+1:])
	s.Axes = slices.Clone(s.Axes)
	s.Axes[k] = narrowed
	s.reorder(func(index int) int { return placeBefore(index, places, old.Len, inner) })
}

// placeBefore returns the index that an item had before an axis of some length was cut down to some places.
// inner items lie at each of its places.
func placeBefore(index int, places []int, length, inner int) int {
	outer, place := index/inner/len(places), places[index/inner%len(places)]
	return (outer*length+place)*inner + index%inner
}

// Keep leaves one item, whose coordinates become scalars.
func (s *Stack) Keep(index int) {
	var scalars []Coordinate
	for _, c := range s.Coordinates() {
		if c.HasCoordinates() && !c.Borrowed && !c.IsList {
			scalars = append(scalars, Coordinate{Axis: c.At([]int{s.PlaceIn(c, index)})})
		}
	}
	s.Axes, s.Others = nil, scalars
	s.reorder(func(int) int { return index })
}

// Drop removes some axes, with the coordinates that lie along them. That leaves the items' sources as they
// are only if each has the length 1.
func (s *Stack) Drop(axes ...int) {
	isDropped := func(k int) bool { return slices.Contains(axes, k) }
	left := slices.DeleteFunc(permute.Identity(len(s.Axes)), isDropped)
	var others []Coordinate
	for _, c := range s.Others {
		if !slices.ContainsFunc(c.Along, isDropped) {
			others = append(others, Coordinate{c.Axis, pick(inverse(left, len(s.Axes)), c.Along)})
		}
	}
	s.Axes, s.Others = pick(s.Axes, left), others
}

// Labelling describes the axes and the scalars, for a sentence that says what was found.
func (s *Stack) Labelling() (parts []string) {
	valid, _ := s.Valid()
	repeatsValid := func(a Axis) bool { return a.Name != valid.Name && a.Dates != nil && a.SameAs(valid.Axis) }
	all := slices.Concat(s.Axes, slices.DeleteFunc(s.Scalars(), repeatsValid))
	if slices.ContainsFunc(all, func(a Axis) bool { return a.Name != "" }) {
		parts = append(parts, "at "+Describe(all))
	}
	return append(parts, s.Notes...)
}

// AlignWith puts an axis in the order of another. It is an error if they have different coordinates.
// The error goes on from a sentence that describes both.
func (s *Stack) AlignWith(k int, wanted Axis) error {
	own := s.Axes[k]
	if !own.MeasuredAs(wanted) {
		return errors.New("they cannot be compared")
	}
	places := wanted.PlacesIn(own)
	if lacking := slices.Index(places, permute.Absent); lacking >= 0 {
		return fmt.Errorf("the first lacks %s", wanted.Label(lacking))
	}
	if lacking := slices.Index(inverse(places, own.Len), permute.Absent); lacking >= 0 {
		return fmt.Errorf("the second lacks %s", own.Label(lacking))
	}
	s.Take(k, places)
	return nil
}

func isSingleLevel(a Axis) bool { return a.Role == Level && a.Len == 1 && a.HasCoordinates() }

// SingleLevels returns the levels that all items share, be they scalars or axes.
func (s *Stack) SingleLevels() []Axis {
	return slices.DeleteFunc(slices.Concat(s.Axes, s.Scalars()), func(a Axis) bool { return !isSingleLevel(a) })
}

// SetLevels replaces the levels that all items share. If one was an axis, so is the first of the new ones.
// If there are none, that axis goes only if it may.
func (s *Stack) SetLevels(levels []Axis, mayDrop bool) {
	s.Others = slices.DeleteFunc(slices.Clone(s.Others), func(c Coordinate) bool { return isSingleLevel(c.Axis) })
	switch k := slices.IndexFunc(s.Axes, isSingleLevel); {
	case k >= 0 && len(levels) > 0:
		s.set(k, levels[0])
		levels = levels[1:]
	case k >= 0 && mayDrop:
		s.Drop(k)
	}
	for _, level := range levels {
		s.Others = append(s.Others, Coordinate{Axis: level})
	}
}

// Squeeze makes scalars of the axes that have one coordinate, but for that of time.
func (s *Stack) Squeeze() {
	for k, a := range slices.Backward(s.Axes) {
		if a.Len == 1 && a.Role != Time && a.HasCoordinates() {
			s.makeScalar(k)
		}
	}
}
