package ir

import (
	"math"

	"gorgonia.org/tensor"
)

// A Check op equals its input, which may hold ints. On the CPU a value that is out of range ends the run with an
// error. Its decomposition gives NaN there, since other back ends cannot stop halfway.
type Check struct {
	gradientFree
	Range
	// Complaint is the error, with %[1]v for the value and perhaps %[2]d for its place.
	Complaint string
}

// A Range is the numbers from 0 to Most, or only the whole ones. The zero Range has every value, even NaN.
type Range struct {
	Limited, Whole bool
	Most           float64
}

// Indices are the places on an axis of some length.
func Indices(length int) Range { return Range{Limited: true, Whole: true, Most: float64(length - 1)} }

// UpTo has the finite numbers from 0 to most.
func UpTo(most float64) Range { return Range{Limited: true, Most: most} }

// Has reports whether v is in the range.
func (r Range) Has(v float64) bool {
	return !r.Limited || v >= 0 && v <= r.Most && !math.IsInf(v, 1) && (!r.Whole || v == math.Floor(v))
}

// Checked adds a [Check] op in a precision.
func (x Term) Checked(dtype tensor.Dtype, valid Range, complaint string) Term {
	return NewIn(x.Graph(), Op{Kind: Check{Range: valid, Complaint: complaint}, Shape: x.Shape(), Dtype: dtype}, x)
}

func (Check) trace(a inputAxis) int { return a.axis }

func (c Check) decompose(in []Term, _ []int) Term {
	x := in[0].Detach()
	if !c.Limited {
		return x
	}
	nearest := x.Clamp(0, c.Most)
	if c.Whole {
		nearest = nearest.Floor()
	}
	return Where(x.Equal(nearest).Mul(x.IsFinite()), x, x.Number(math.NaN()))
}
