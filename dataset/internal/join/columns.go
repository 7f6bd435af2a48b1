package join

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
)

// columns has one coordinate as each of the pieces has it.
type columns []axis.Column

// keyed is a piece's columns, with the keys that they are matched by.
type keyed struct {
	keys    []string
	columns []axis.Column
}

// keyedOf matches times and pressures by what they are, since files call them by many names. The rest go by name.
func keyedOf(s *axis.Stack) (k keyed) {
	valid, _ := s.Valid()
	k.columns = s.Columns()
	for _, c := range k.columns {
		key := "name " + c.Name
		switch {
		case c.Role == axis.Time && c.Name == valid.Name:
			key = "valid time"
		case c.IsStart:
			key = "start"
		case c.Role == axis.Lead:
			key = "lead"
		case c.Role == axis.Level && axis.IsPressure(c.Units):
			key = "pressure"
		}
		for slices.Contains(k.keys, key) {
			key += " again"
		}
		k.keys = append(k.keys, key)
	}
	return k
}

// sharedColumns returns the coordinates that all pieces have, in the order of the one with most axes.
// It is an error if they do not all have the same axes, as such or as scalars, and the same kind of level.
func sharedColumns(pieces []Piece) (shared []columns, err error) {
	all, fullest := make([]keyed, len(pieces)), 0
	for i := range pieces {
		all[i] = keyedOf(&pieces[i].Stack)
		if len(pieces[i].Stack.Axes) > len(pieces[fullest].Stack.Axes) {
			fullest = i
		}
	}
	for i, own := range all {
		if !own.hasAxesOf(all[fullest]) || !all[fullest].hasAxesOf(own) || own.differsInLevel(all[fullest]) {
			return nil, errUnlike(pieces[max(i, fullest)], pieces[min(i, fullest)])
		}
	}
	for _, key := range all[fullest].keys {
		var found columns
		for _, own := range all {
			if at := slices.Index(own.keys, key); at >= 0 {
				found = append(found, own.columns[at])
			}
		}
		if len(found) < len(pieces) {
			continue
		}
		unlike := slices.IndexFunc(found, func(c axis.Column) bool {
			return !c.MeasuredAs(found[0].Axis) || !c.HasCoordinates() && c.Len != found[0].Len
		})
		switch {
		case unlike < 0:
			shared = append(shared, found)
		case found.use() == axis.Counts || found.use() == axis.MayCount && found[0].Role != axis.Other:
			return nil, fmt.Errorf("%s has %v, but %s has %v",
				pieces[unlike].Path, found[unlike].Axis, pieces[0].Path, found[0].Axis)
		}
	}
	return shared, nil
}

func errUnlike(p, other Piece) error {
	describe := func(s axis.Stack) string { return axis.Describe(slices.Concat(s.Axes, s.Scalars())) }
	return fmt.Errorf("%s has %s, but %s has %s", p.Path, describe(p.Stack), other.Path, describe(other.Stack))
}

func (k keyed) hasAxesOf(other keyed) bool {
	for i, c := range other.columns {
		if c.Use == axis.Counts && !slices.Contains(k.keys, other.keys[i]) {
			return false
		}
	}
	return true
}

// differsInLevel reports whether both have levels, and no kind of level in common.
func (k keyed) differsInLevel(other keyed) bool {
	levels := func(k keyed) (keys []string) {
		for i, c := range k.columns {
			if c.Role == axis.Level {
				keys = append(keys, k.keys[i])
			}
		}
		return keys
	}
	own, others := levels(k), levels(other)
	return own != nil && others != nil && !slices.ContainsFunc(own, func(key string) bool {
		return slices.Contains(others, key)
	})
}

// use makes an axis of what any piece has as one, and none of what any has only as a companion.
func (all columns) use() axis.Use {
	for _, use := range []axis.Use{axis.Counts, axis.Follows} {
		if slices.ContainsFunc(all, func(c axis.Column) bool { return c.Use == use }) {
			return use
		}
	}
	return axis.MayCount
}

// merged returns one column for the fields of all the pieces.
func (all columns) merged() axis.Column {
	merged := axis.Column{Axis: all[0].Axis, Use: all.use(), InOrder: all[0].InOrder}
	var axes []axis.Axis
	first := int32(0)
	for _, c := range all {
		merged.InOrder = merged.InOrder && c.SameAs(all[0].Axis)
		for _, place := range c.Places {
			merged.Places = append(merged.Places, first+place)
		}
		if c.HasCoordinates() { // places without any are the same in every piece
			axes, first = append(axes, c.Axis), first+int32(c.Len)
		}
	}
	if axes != nil {
		merged.Axis = axis.Concat(axes...)
	}
	return merged
}
