package fused

import "slices"

func size(shape []int) int {
	total := 1
	for _, n := range shape {
		total *= n
	}
	return total
}

// padded puts axes of length 1 before a shape, or takes them away, so that it has the given rank.
func padded(shape []int, rank int) []int {
	if len(shape) >= rank {
		return shape[len(shape)-rank:]
	}
	return append(slices.Repeat([]int{1}, rank-len(shape)), shape...)
}

// firstDifference returns the first axis at which two shapes of one rank differ, or their rank.
func firstDifference(a, b []int) int {
	for axis := range a {
		if a[axis] != b[axis] {
			return axis
		}
	}
	return len(a)
}

// simplified joins neighbouring axes that every shape either has or lacks together, which makes the
// inner loops long. The results start with an axis of length 1, so that a whole domain is a box too.
func simplified(shapes [][]int) (domain []int, simple [][]int) {
	rank := 0
	for _, shape := range shapes {
		rank = max(rank, len(shape))
	}
	domain, simple = []int{1}, make([][]int, len(shapes))
	for i := range simple {
		simple[i] = []int{1}
	}
	var before []bool
	for axis := range rank {
		length, varies := 1, make([]bool, len(shapes))
		for i, shape := range shapes {
			own := padded(shape, rank)[axis]
			length, varies[i] = max(length, own), own > 1
		}
		if length == 1 {
			continue
		}
		if !slices.Equal(varies, before) {
			domain = append(domain, 1)
			for i := range simple {
				simple[i] = append(simple[i], 1)
			}
		}
		last := len(domain) - 1
		domain[last] *= length
		for i := range simple {
			if varies[i] {
				simple[i][last] *= length
			}
		}
		before = varies
	}
	return domain, simple
}

// A cut divides a shape into boxes. A box has one place on each axis before the cut's, up to length
// places on the cut's own, and all of the later axes. So its values lie side by side in any row-major array.
type cut struct{ axis, length int }

// cutOf aims at boxes of the given size, on an axis from first to last.
func cutOf(shape []int, aim, first, last int) cut {
	axis := first
	for axis < last && size(shape[axis+1:]) > aim {
		axis++
	}
	return cut{axis, min(shape[axis], max(1, aim/size(shape[axis+1:])))}
}

// A layout finds the part of an array that belongs to a box of the domain.
type layout struct {
	shape []int
	// strides is zero along the axes that the array is repeated on.
	strides []int
	// after is the number of values in the axes after each one.
	after []int
}

func layoutOf(shape []int) *layout {
	l := &layout{shape: shape, strides: make([]int, len(shape)), after: make([]int, len(shape))}
	for axis, n := range shape {
		l.after[axis] = size(shape[axis+1:])
		if n > 1 {
			l.strides[axis] = l.after[axis]
		}
	}
	return l
}

// offset returns where the box with the given first corner starts.
func (l *layout) offset(corner []int) (offset int) {
	for axis, place := range corner {
		offset += place * l.strides[axis]
	}
	return offset
}

// count returns the number of values in a box.
func (l *layout) count(box cut) int {
	if l.shape[box.axis] == 1 {
		return l.after[box.axis]
	}
	return box.length * l.after[box.axis]
}

// splitBy reports whether different boxes of a shape never share a value of this array.
func (l *layout) splitBy(shape []int, c cut) bool {
	axis := firstDifference(l.shape, shape)
	return axis > c.axis || axis == c.axis && c.length == shape[axis]
}
