package descent

import (
	"math"
	"strings"

	"github.com/sphaera/sphaera/internal/ir"
)

// Muon moves a matrix along its momentum, with all the singular values of that brought near 1.
// Newton and Schulz's iteration
//
//	X ← a·X + (b·G + c·G²)·X,   G = X·Xᵀ,
//
// does that with products alone.
// These numbers make small singular values grow fastest, and leave all between 0.7 and 1.2.
const (
	Iterations = 5
	Linear     = 3.4445
	Cubic      = -4.7750
	Quintic    = 2.0315
	// LeastNorm keeps a gradient of zero from being divided by.
	LeastNorm = 1e-7
)

// Matrices says how Muon sees a parameter: as so many matrices of one size.
// The zero value is a parameter that it leaves to AdamW.
type Matrices struct{ Count, Rows, Cols int }

// For returns the rule of one parameter.
func (r Rule) For(name string, shape []int) Rule {
	if r.Orthogonal {
		r.Matrices = matricesOf(name[strings.LastIndex(name, ".")+1:], shape)
	}
	return r
}

func matricesOf(name string, shape []int) (m Matrices) {
	switch rank := len(shape); {
	case strings.HasSuffix(name, "bias") || name == "positions":
	case rank == 2:
		m = Matrices{1, shape[0], shape[1]}
	case rank == 3 && name == "weight": // a local convolution, which is one matrix on its taps
		m = Matrices{1, shape[0], shape[1] * shape[2]}
	case rank == 4 && name == "weight":
		m = Matrices{1, shape[0], shape[1] * shape[2] * shape[3]}
	case rank == 3:
		m = Matrices{shape[0], shape[1], shape[2]}
	case rank == 4 && name == "filter": // a complex one
		m = Matrices{shape[0], shape[1], shape[2] * shape[3]}
	}
	if min(m.Rows, m.Cols) < 2 {
		return Matrices{}
	}
	return m
}

// stride gives a change the root mean square that AdamW's usually has, so that one rate serves both.
func (m Matrices) stride() float64 {
	const ofAdamW = 0.2
	return ofAdamW * math.Sqrt(float64(max(m.Rows, m.Cols)))
}

// orthogonalized works on the side whose products are smaller.
func (m Matrices) orthogonalized(direction ir.Term) ir.Term {
	x := direction.Reshape(m.Count, m.Rows, m.Cols)
	x = x.Div(x.Square().SumTo([]int{m.Count, 1, 1}).Sqrt().Maximum(x.Number(LeastNorm)))
	identity := func(side int) ir.Term {
		places := x.Count(side)
		return places.Along(0, 2).Equal(places)
	}
	linear := identity(min(m.Rows, m.Cols)).Scale(Linear)
	polynomial := func(gram ir.Term) ir.Factor {
		return gram.Plain().ExactlyTimes(gram.Plain()).Scale(Quintic).Add(gram.Scale(Cubic)).Add(linear).Plain()
	}
	for range Iterations {
		if m.Rows <= m.Cols {
			x = polynomial(x.Plain().ExactlyTimes(x.T())).ExactlyTimes(x.Plain())
		} else {
			x = x.Plain().ExactlyTimes(polynomial(x.T().ExactlyTimes(x.Plain())))
		}
	}
	return x.Shaped(direction.Shape())
}
