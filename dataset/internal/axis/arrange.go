package axis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/permute"
)

// Fields that come one by one, as GRIB's messages, a table's rows or the files of a series do, have columns of
// coordinates and no axes. This file finds the axes:
//
//   - A column counts if it tells fields apart that the columns before it do not. The others follow from those.
//   - A column that counts is an axis if each of its coordinates goes with all combinations of the rest.
//   - Those that are left make one axis together, which is a list.

// listName is that of a list.
const listName = "field"

// An Arrangement is the axes of some items.
type Arrangement struct {
	Axes   []Axis
	Others []Coordinate
	// IndexOf has the place of each item in the box of the axes. Items that nothing tells apart have the same.
	IndexOf []int32
}

// A key is a column with the groups of its equal coordinates.
type key struct {
	Column
	split
	// position is that among the columns, which is also the order of the axes.
	position int
}

// Arrange finds the axes of some items. If padded, every column that counts is an axis, and the box may have gaps.
func Arrange(columns []Column, items int, padded bool) (Arrangement, error) {
	keys := make([]key, len(columns))
	for i, c := range columns {
		keys[i] = key{c, splitOf(c), i}
	}
	keys = byPrecedence(keys, items)
	counted, following := count(keys, items)
	slices.SortFunc(counted, func(a, b key) int { return a.position - b.position })
	axes, listed := counted, []key(nil)
	if !padded {
		axes, listed = separate(counted, items)
	}
	if listed != nil {
		list := key{split: together(listed, items), position: listed[0].position}
		axes = append(axes, list)
		slices.SortFunc(axes, func(a, b key) int { return a.position - b.position })
	}
	following = slices.Concat(following, listed)
	slices.SortFunc(following, func(a, b key) int { return a.position - b.position })
	return lay(axes, following, items)
}

// count returns the keys that tell items apart, and those that follow from them.
func count(keys []key, items int) (counted, following []key) {
	sofar, levels := whole(items), whole(items)
	for _, k := range keys {
		finer := sofar.by(k.split)
		counts := k.Use == Counts || k.Use == MayCount && finer.groups > sofar.groups
		// Levels always count, or a field of another level would pass for one more time.
		if k.Role == Level && k.Use != Follows {
			before := levels.groups
			levels = levels.by(k.split)
			counts = counts || levels.groups > before
		}
		if counts {
			counted, sofar = append(counted, k), finer
		} else {
			following = append(following, k)
		}
	}
	return counted, following
}

func together(keys []key, items int) split {
	all := whole(items)
	for _, k := range keys {
		all = all.by(k.split)
	}
	return all
}

// separate returns the keys that make a box with the rest, and those that do not.
func separate(keys []key, items int) (axes, listed []key) {
	all := together(keys, items).groups
	for i, k := range keys {
		rest := together(slices.Concat(keys[:i], keys[i+1:]), items).groups
		if int64(rest)*int64(k.groups) == int64(all) {
			axes = append(axes, k)
		} else {
			listed = append(listed, k)
		}
	}
	return axes, listed
}

// lay makes the axes, of which one without places is the list, and puts the other coordinates along them.
func lay(axes, following []key, items int) (Arrangement, error) {
	const mostPadding = 100
	s := &Stack{}
	indexOf, size := make([]int32, items), int64(1)
	for _, k := range axes {
		size = stored.Times(size, int64(k.groups))
		if size > min(mostPadding*int64(items), 1<<31-1) {
			return Arrangement{}, fmt.Errorf("the %d fields fill less than 1%% of the box of their coordinates", items)
		}
		for item, group := range k.groupOf {
			indexOf[item] = indexOf[item]*int32(k.groups) + group
		}
		if k.Places == nil {
			s.Axes = append(s.Axes, Axis{Name: listName, Role: Other, Len: k.groups, IsList: true})
		} else {
			s.Axes = append(s.Axes, k.coordinatesOf(k.split))
		}
	}
	for _, k := range following {
		if c, found := k.along(axes, items); found {
			s.Others = append(s.Others, c)
		}
	}
	s.labelList()
	return Arrangement{s.Axes, s.Others, indexOf}, nil
}

// coordinatesOf returns the key's coordinate for each group of a split. They have bounds if each group agrees on those.
func (k key) coordinatesOf(s split) Axis {
	firsts := s.firsts()
	a := k.at(firsts)
	if !k.boundsFollow(s) {
		a.Bounds, a.Intervals = nil, nil
	}
	return a
}

func (k key) boundsFollow(s split) bool {
	firsts := s.firsts()
	for item := 0; item < len(k.Places) && k.Bounds != nil; item++ {
		if k.Bounds[k.Places[item]] != k.Bounds[k.Places[firsts[s.groupOf[item]]]] {
			return false
		}
	}
	return true
}

// along finds the fewest axes that a key follows from. There are none for one that a padded box leaves open.
func (k key) along(axes []key, items int) (Coordinate, bool) {
	along := permute.Identity(len(axes))
	keepsBounds := k.boundsFollow(together(axes, items))
	for i := len(axes) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(along), i, i+1)
		s := together(pick(axes, fewer), items)
		if s.by(k.split).groups == s.groups && (!keepsBounds || k.boundsFollow(s)) {
			along = fewer
		}
	}
	s, size := together(pick(axes, along), items), 1
	for _, i := range along {
		size *= axes[i].groups
	}
	if len(along) == 0 {
		along = nil
	}
	return Coordinate{k.coordinatesOf(s), along}, s.groups == size && k.HasCoordinates()
}

// labelList names each item of a list by those of its companions that it takes to tell the items apart.
func (s *Stack) labelList() {
	k := slices.IndexFunc(s.Axes, func(a Axis) bool { return a.IsList })
	if k < 0 {
		return
	}
	list := s.Axes[k]
	list.Labels = make([]string, list.Len)
	sofar := whole(list.Len)
	for _, c := range s.Companions(k) {
		_, rank := c.Distinct()
		finer := sofar.by(split{rank, c.Len})
		if finer.groups == sofar.groups && c.Role != Level {
			continue
		}
		sofar = finer
		for i, label := range list.Labels {
			list.Labels[i] = strings.TrimSpace(label + " " + c.Name + "=" + c.Label(i))
		}
	}
	s.set(k, list)
}

// Rearrange finds new axes for some of the items, or for all if kept is nil. See [Arrange].
func (s *Stack) Rearrange(kept []int32, padded bool) error {
	return s.rearrange(s.Columns(), kept, padded)
}

// PadLeads gives an axis each to the starts and the leads of forecasts that lie along their valid times or in a list.
// It does nothing unless there are several of both.
func (s *Stack) PadLeads() error {
	valid, _ := s.Valid()
	columns := slices.DeleteFunc(s.Columns(), func(c Column) bool { return c.Name == valid.Name })
	for _, is := range []func(Axis) bool{isStart, isLead} {
		at := slices.IndexFunc(columns, func(c Column) bool {
			return is(c.Axis) && c.Use != Counts && splitOf(c).groups > 1
		})
		if at < 0 {
			return nil
		}
		columns[at].Use = Counts
	}
	return s.rearrange(columns, nil, true)
}

func (s *Stack) rearrange(columns []Column, kept []int32, padded bool) error {
	items := s.Len()
	if kept != nil {
		items = len(kept)
		for i := range columns {
			columns[i].Places = pick32(columns[i].Places, kept)
		}
	}
	arranged, err := Arrange(columns, items, padded)
	if err != nil {
		return err
	}
	itemAt := inverse32(arranged.IndexOf, Count(arranged.Axes))
	for item, index := range arranged.IndexOf {
		if int(itemAt[index]) != item {
			return fmt.Errorf("two fields have the same coordinates, in %s", Describe(s.Axes))
		}
	}
	s.Axes, s.Others = arranged.Axes, arranged.Others
	s.reorder(func(index int) int {
		if item := itemAt[index]; kept != nil && item != permute.Absent {
			return int(kept[item])
		}
		return int(itemAt[index])
	})
	s.Settle()
	return nil
}

// byPrecedence returns the keys in the order in which they get to count.
func byPrecedence(keys []key, items int) []key {
	slices.SortStableFunc(keys, func(a, b key) int {
		// Of two for one role, the finer comes first, so that the other follows from it.
		return cmp.Or(cmp.Compare(a.precedence(), b.precedence()), CompareRoles(a.Role, b.Role), b.groups-a.groups)
	})
	find := func(is func(Axis) bool) int { return slices.IndexFunc(keys, func(k key) bool { return is(k.Axis) }) }
	valid := find(func(a Axis) bool { return isValid(a) && a.Dates != nil })
	start, lead := find(isStart), find(isLead)
	if valid < 0 || start < 0 {
		return keys
	}
	f := forecastKeys{valid: keys[valid], start: keys[start]}
	for i, k := range keys {
		switch i {
		case valid, start:
		case lead:
			f.lead = []key{k}
		default:
			f.rest = append(f.rest, k)
		}
	}
	return f.ordered(items)
}

func (k key) precedence() int { return map[Use]int{Counts: 0, MayCount: 1, Follows: 2}[k.Use] }
