package axis

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/permute"
)

// compare orders coordinate i of one axis and j of another, which has the same kind of coordinates in the same units.
func compare(a *Axis, i int, b *Axis, j int) int {
	switch {
	case a.Dates != nil:
		return compareDates(a.Dates[i], b.Dates[j])
	case a.Labels != nil:
		return compareLabels(a.Labels[i], b.Labels[j])
	case a.Values == nil:
		return cmp.Compare(i, j)
	}
	x, y := a.Values[i], b.Values[j]
	if x == float64(float32(y)) && a.isSingle() || y == float64(float32(x)) && b.isSingle() {
		return 0
	}
	return cmp.Compare(x, y)
}

func compareDates(a, b calendar.Date) int { return calendar.Compare(a, b, calendar.Parts) }

var digits = regexp.MustCompile(`\d+`)

// compareLabels puts run2 before run10.
func compareLabels(a, b string) int {
	if a == b {
		return 0
	}
	padded := func(label string) string {
		return digits.ReplaceAllStringFunc(label, func(number string) string { return fmt.Sprintf("%020s", number) })
	}
	return cmp.Or(cmp.Compare(padded(a), padded(b)), cmp.Compare(a, b))
}

// sorted returns the places from the least coordinate to the greatest.
func (a Axis) sorted() []int {
	places := permute.Identity(a.Len)
	slices.SortStableFunc(places, func(i, j int) int { return compare(&a, i, &a, j) })
	return places
}

// Distinct returns the axis's coordinates once each and sorted, and where each of its places is among those.
func (a Axis) Distinct() (Axis, []int32) {
	var firsts []int
	placeOf := make([]int32, a.Len)
	for _, place := range a.sorted() {
		if len(firsts) == 0 || compare(&a, firsts[len(firsts)-1], &a, place) != 0 {
			firsts = append(firsts, place)
		}
		placeOf[place] = int32(len(firsts) - 1)
	}
	return a.At(firsts), placeOf
}

// MeasuredAs reports whether the coordinates of two axes can be compared.
func (a Axis) MeasuredAs(b Axis) bool {
	if a.Dates != nil || b.Dates != nil {
		alike := a.Calendar == b.Calendar || a.Calendar.IsGregorian() && b.Calendar.IsGregorian()
		return a.Dates != nil && b.Dates != nil && alike
	}
	size, _ := conversion(a.Units, b.Units)
	sameKind := (a.Values == nil) == (b.Values == nil) && (a.Labels == nil) == (b.Labels == nil)
	return sameKind && (a.Units == b.Units || size > 0)
}

// SameAs reports whether two axes have the same coordinates in the same order.
func (a Axis) SameAs(b Axis) bool {
	if a.Len != b.Len || !a.MeasuredAs(b) {
		return false
	}
	b = b.inUnits(a.Units)
	for i := range a.Len {
		if compare(&a, i, &b, i) != 0 {
			return false
		}
	}
	return true
}

// PlacesIn returns the place in another axis of each coordinate, or −1 where that has none like it.
// Dates pair whatever their calendars, and times that stand for intervals pair as [Axis.pairIntervals] says.
func (a Axis) PlacesIn(b Axis) []int {
	switch {
	case a.SameAs(b) && !a.differsInIntervals(b):
		return permute.Identity(a.Len)
	case a.Dates != nil && b.Dates != nil:
		return a.pairIntervals(b)
	case !a.MeasuredAs(b):
		return slices.Repeat([]int{permute.Absent}, a.Len)
	}
	return a.pairCoordinates(b.inUnits(a.Units))
}

func (a Axis) pairCoordinates(b Axis) []int {
	sorted, places := b.sorted(), slices.Repeat([]int{permute.Absent}, a.Len)
	for i := range places {
		at, found := slices.BinarySearchFunc(sorted, i, func(j, i int) int { return compare(&b, j, &a, i) })
		if found {
			places[i] = sorted[at]
		}
	}
	return places
}

// CheckDates returns an error if either axis has times that could not be decoded, unless the other has the same kind.
func (a Axis) CheckDates(b Axis) error {
	if a.Undated == nil {
		a, b = b, a
	}
	if a.Undated != nil && b.HasCoordinates() && !a.MeasuredAs(b) {
		return fmt.Errorf("%q has no dates to pair by, since %w", a.Name, a.Undated)
	}
	return nil
}
