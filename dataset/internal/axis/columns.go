package axis

import (
	"slices"
)

// A Column gives each of some items a coordinate: item i has the one at Places[i].
type Column struct {
	Axis
	Places []int32
	Use    Use
	// InOrder keeps the coordinates in the order that they have. Otherwise they are sorted.
	InOrder bool
}

// A Use says what may become of a column.
type Use int

const (
	// MayCount makes an axis of a column if it tells items apart that the others do not.
	MayCount Use = iota
	// Counts makes an axis of it even if it has one coordinate.
	Counts
	// Follows never does.
	Follows
)

// Columns returns all the coordinates of each item: first the scalars, and then each axis with those along it.
func (s *Stack) Columns() (columns []Column) {
	add := func(c Coordinate, use Use) {
		places := make([]int32, s.Len())
		for i := range places {
			places[i] = int32(s.PlaceIn(c, i))
		}
		// Layers that go by labels have no order but the file's.
		inOrder := use == Counts || c.Role == Level && c.Labels != nil
		columns = append(columns, Column{c.Axis, places, use, inOrder})
	}
	scalars := s.Scalars()
	slices.SortStableFunc(scalars, func(a, b Axis) int { return CompareRoles(a.Role, b.Role) })
	for _, a := range scalars {
		add(Coordinate{Axis: a}, MayCount)
	}
	for k, a := range s.Axes {
		if !a.IsList {
			add(Coordinate{a, []int{k}}, Counts)
		}
		for _, c := range s.Others {
			switch {
			case len(c.Along) == 0 || c.Along[0] != k:
			case a.IsList:
				add(c, MayCount)
			default:
				add(c, Follows)
			}
		}
	}
	return columns
}

// A split puts items in groups, which are numbered in their order.
type split struct {
	groupOf []int32
	groups  int
}

func whole(items int) split { return split{make([]int32, items), 1} }

// splitOf puts the items of equal coordinates in one group.
func splitOf(c Column) split {
	_, rank := c.Distinct()
	if c.InOrder {
		first := inverse32(rank, c.Len)
		for i := range rank {
			rank[i] = first[rank[i]]
		}
	}
	return whole(len(c.Places)).by(split{pick32(rank, c.Places), c.Len})
}

// by splits each group further, as another split of the same items does.
func (s split) by(other split) split {
	keyOf := func(item int) int64 { return int64(s.groupOf[item])*int64(other.groups) + int64(other.groupOf[item]) }
	finer := split{groupOf: make([]int32, len(s.groupOf))}
	if possible := int64(s.groups) * int64(other.groups); possible <= 4*int64(len(s.groupOf)) {
		// Items that nearly fill a box need no map, which matters for decades of hourly fields.
		numbers := make([]int32, possible)
		for item := range s.groupOf {
			numbers[keyOf(item)] = 1
		}
		for key, isUsed := range numbers {
			numbers[key] = int32(finer.groups)
			finer.groups += int(isUsed)
		}
		for item := range s.groupOf {
			finer.groupOf[item] = numbers[keyOf(item)]
		}
		return finer
	}
	numbers := map[int64]int32{}
	var keys []int64
	for item := range s.groupOf {
		if _, known := numbers[keyOf(item)]; !known {
			numbers[keyOf(item)] = 0
			keys = append(keys, keyOf(item))
		}
	}
	slices.Sort(keys)
	for number, key := range keys {
		numbers[key] = int32(number)
	}
	finer.groups = len(keys)
	for item := range s.groupOf {
		finer.groupOf[item] = numbers[keyOf(item)]
	}
	return finer
}

// firsts returns the first item of each group.
func (s split) firsts() []int32 { return inverse32(s.groupOf, s.groups) }

// inverse32 returns where each of n numbers first stands in a list, or −1.
func inverse32(list []int32, n int) []int32 {
	where := slices.Repeat([]int32{-1}, n)
	for i, number := range slices.Backward(list) {
		where[number] = int32(i)
	}
	return where
}

func pick32(all, places []int32) []int32 {
	picked := make([]int32, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// Merge finds the items that have the same place in every column. It returns the columns with one item for each
// such group, and each item's group. That is far fewer for the rows of a table.
func Merge(columns []Column, items int) (merged []Column, groupOf []int32, groups int) {
	all := whole(items)
	for _, c := range columns {
		all = all.by(split{c.Places, c.Len})
	}
	firsts := all.firsts()
	for _, c := range columns {
		c.Places = pick32(c.Places, firsts)
		merged = append(merged, c)
	}
	return merged, all.groupOf, all.groups
}

// at returns the coordinates of some items.
func (c Column) at(items []int32) Axis {
	places := make([]int, len(items))
	for i, item := range items {
		places[i] = int(c.Places[item])
	}
	return c.At(places)
}
