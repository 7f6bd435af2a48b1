package sphere

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere/internal/wigner"
)

// Rotate returns the coefficients of the rotated fields, for which
// rotated(R·p) = f(p). It takes a batch and a destination as a [Plan] does, and
// O(LMax³) time. A rotation mixes the orders of each degree, so it is an error
// if MMax < LMax, unless Beta is 0.
func Rotate[T Float](dst, coeffs []T, band Band, r Rotation) ([]T, error) {
	return RotateEach(dst, coeffs, band, []Rotation{r})
}

// RotateEach is [Rotate] with a rotation of its own for each sample.
// The batch is split evenly among the rotations, so a sample may have several channels.
func RotateEach[T Float](dst, coeffs []T, band Band, rotations []Rotation) ([]T, error) {
	dst, count, err := coefficientBatch("Rotate", dst, band.Size(), coeffs, band)
	if err != nil {
		return nil, err
	}
	if len(rotations) == 0 || count%len(rotations) != 0 {
		return nil, fmt.Errorf("sphere: %d sets of coefficients cannot be split evenly among %d rotations",
			count, len(rotations))
	}
	for _, r := range rotations {
		if err := r.validate(); err != nil {
			return nil, err
		}
		if band.MMax < band.LMax && r.Beta != 0 {
			return nil, fmt.Errorf("sphere: a rotation that tilts the polar axis needs MMax = LMax, "+
				"got LMax %d and MMax %d", band.LMax, band.MMax)
		}
	}
	// The samples of a group share the work of preparing each degree.
	const mostInGroup = 64
	perSample := count / len(rotations) * band.Size()
	groups := (len(rotations) + mostInGroup - 1) / mostInGroup
	outer := parallel.For
	inner := parallel.Serial
	if groups < 2*parallel.Workers() && count*band.Size() >= 1<<12 {
		outer, inner = inner, outer
	}
	outer(groups, func(g int) {
		first, last := g*mostInGroup, min((g+1)*mostInGroup, len(rotations))
		rotateGroup(dst[first*perSample:last*perSample], coeffs[first*perSample:], band, rotations[first:last], inner)
	})
	return dst, nil
}

// With T the quarter turn about y, whose matrices do not depend on the angles,
//
//	Rz(α)·Ry(β)·Rz(γ) = Rz(α + π/2)·T·Rz(β − π)·T·Rz(γ + π/2),
//
// and a turn about z multiplies each order by a phase.
type turns struct{ before, between, after []complex128 }

func turnsOf(r Rotation, orders int) turns {
	if r.Beta == 0 {
		return turns{before: phases(r.Gamma, 0, orders), after: phases(r.Alpha, 0, orders)}
	}
	return turns{phases(r.Gamma, 1, orders), phases(r.Beta, 2, orders), phases(r.Alpha, 1, orders)}
}

// phases returns exp(−i·m·(angle + quarters·π/2)) for each order. The quarters are exact.
func phases(angle float64, quarters, orders int) []complex128 {
	angle = math.Remainder(angle, 2*math.Pi)
	factors := make([]complex128, orders)
	for m := range factors {
		factors[m] = cmplx.Rect(1, -float64(m)*angle) * [...]complex128{1, -1i, -1, 1i}[m*quarters%4]
	}
	return factors
}

func rotateGroup[T Float](dst, coeffs []T, band Band, rotations []Rotation, spread func(int, func(int))) {
	const degreesPerTask = 16
	all, tilts := make([]turns, len(rotations)), false
	for i, r := range rotations {
		all[i], tilts = turnsOf(r, band.MMax), tilts || r.Beta != 0
	}
	count, tasks := len(dst)/band.Size(), (band.LMax+degreesPerTask-1)/degreesPerTask
	spread(tasks, func(task int) {
		// Each task takes degrees from all over, since the high ones cost the most.
		quarter, degree := wigner.NewQuarterTurn(band.LMax), make([]complex128, band.MMax)
		for l := task; l < band.LMax; l += tasks {
			if tilts {
				quarter.Prepare(l)
			}
			for i := range count {
				at, own := i*band.Size()+band.Index(l, 0), degree[:band.Orders(l)]
				for m := range own {
					own[m] = pairAt(coeffs, at+2*m)
				}
				own[0] = complex(real(own[0]), 0)
				all[i*len(all)/count].apply(own, quarter)
				row := dst[at:][:2*band.MMax]
				for m, v := range own {
					setEntry(row[2*m:], m, T(real(v)), T(imag(v)))
				}
				clear(row[2*len(own):])
			}
		}
	})
}

func (t turns) apply(degree []complex128, quarter *wigner.QuarterTurn) {
	multiply := func(phases []complex128) {
		for m := range degree {
			degree[m] *= phases[m]
		}
	}
	multiply(t.before)
	if t.between != nil {
		quarter.Apply(degree)
		multiply(t.between)
		quarter.Apply(degree)
	}
	multiply(t.after)
}
