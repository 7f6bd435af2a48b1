// Package join makes one series of a variable that is spread over files.
package join

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
)

// A Piece is what one file has of a variable.
type Piece struct {
	Path  string
	Stack axis.Stack
}

// An Owner is where one of a series's fields is: in which piece, and under which number in that piece's file.
type Owner struct{ Piece, Index int32 }

// Pieces joins the pieces by their coordinates. Those that all share keep their order, and the others are sorted.
// It is an error if the pieces are not of one quantity, or hold a field twice, or leave one out.
func Pieces(pieces []Piece) (axis.Stack, []Owner, error) {
	var owners []Owner
	joined := axis.Stack{Single: true}
	for number, p := range pieces {
		if int64(len(owners))+int64(p.Stack.Len()) > math.MaxInt32 {
			return joined, nil, fmt.Errorf("the files have more than the limit of %d fields", math.MaxInt32)
		}
		for index := range p.Stack.Len() {
			owners = append(owners, Owner{int32(number), int32(index)})
		}
		joined.Single = joined.Single && p.Stack.Single
	}
	if err := checkQuantity(pieces); err != nil {
		return joined, nil, err
	}
	shared, err := sharedColumns(pieces)
	if err != nil {
		return joined, nil, err
	}
	var columns []axis.Column
	for _, c := range shared {
		columns = append(columns, c.merged())
	}
	arranged, err := axis.Arrange(columns, len(owners), false)
	if err != nil {
		return joined, nil, err
	}
	first := pieces[0].Stack
	joined.Name, joined.Units = first.Name, first.Units
	joined.Attributes, joined.Globals = first.Attributes, first.Globals
	joined.Axes, joined.Others, joined.Notes = arranged.Axes, arranged.Others, first.Notes
	joined.Settle()
	owners, err = inOrder(pieces, owners, arranged)
	if err != nil {
		return joined, nil, err
	}
	if joined.HasList() && !mayBeList(pieces, &joined) {
		return joined, nil, gapIn(pieces, shared)
	}
	return joined, owners, checkIntervals(&joined)
}

// inOrder puts the owners in the order of the joined axes.
func inOrder(pieces []Piece, owners []Owner, arranged axis.Arrangement) ([]Owner, error) {
	none := Owner{-1, -1}
	ordered := slices.Repeat([]Owner{none}, axis.Count(arranged.Axes))
	for item, index := range arranged.IndexOf {
		if ordered[index] != none {
			return nil, errTwice(pieces[ordered[index].Piece], pieces[owners[item].Piece], int(owners[item].Index))
		}
		ordered[index] = owners[item]
	}
	for i, o := range ordered {
		ordered[i].Index = int32(pieces[o.Piece].Stack.Source(int(o.Index)))
	}
	return ordered, nil
}

func errTwice(first, second Piece, index int) error {
	where := ""
	for _, c := range second.Stack.Coordinates() {
		isAxis := slices.ContainsFunc(second.Stack.Axes, func(a axis.Axis) bool { return a.Name == c.Name })
		if c.HasCoordinates() && (isAxis || len(c.Along) == 0 && c.Role != axis.Other) {
			where += fmt.Sprintf(" %s=%s", c.Name, c.Label(second.Stack.PlaceIn(c, index)))
		}
	}
	if where == "" {
		return fmt.Errorf("%s and %s have no coordinates, such as times, to put them in order", first.Path, second.Path)
	}
	return fmt.Errorf("%s and %s both have a field at%s", first.Path, second.Path, where)
}

// mayBeList allows for forecasts of unlike lengths, and for files that are lists themselves.
// Otherwise fields that fill no box mean that a file is missing.
func mayBeList(pieces []Piece, joined *axis.Stack) bool {
	varies := func(is func(axis.Axis) bool) bool {
		return slices.ContainsFunc(joined.Coordinates(), func(c axis.Coordinate) bool {
			return is(c.Axis) && c.Len > 1
		})
	}
	isStart := func(a axis.Axis) bool { return a.IsStart }
	isLead := func(a axis.Axis) bool { return a.Role == axis.Lead }
	hasList := slices.ContainsFunc(pieces, func(p Piece) bool { return p.Stack.HasList() })
	return hasList || varies(isStart) && varies(isLead) && !joined.ListsLevels()
}

// gapIn names a difference that leaves a gap. Files are expected to differ in their times, so those come last.
func gapIn(pieces []Piece, shared []columns) error {
	for _, role := range []axis.Role{axis.Level, axis.Member, axis.Other, axis.Lead, axis.Time} {
		for _, all := range shared {
			other := slices.IndexFunc(all, func(c axis.Column) bool { return !c.SameAs(all[0].Axis) })
			if all[0].Role == role && all.use() != axis.Follows && other >= 0 {
				return fmt.Errorf("the files leave fields out: %s has %v, but %s has %v",
					pieces[other].Path, all[other].Axis, pieces[0].Path, all[0].Axis)
			}
		}
	}
	return errors.New("the files leave fields out")
}
