package sphere

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/so3"
)

// An Alignment is a rotation at which the correlation of two fields has a peak.
type Alignment struct {
	Rotation Rotation
	// Correlation is Pearson's, over the sphere and the channels: 1 for a perfect fit.
	Correlation float64
}

// ErrConstant marks a field that has nothing to align.
var ErrConstant = errors.New("the field is constant")

// Align finds the rotations that take other to field.
// It returns up to eight distinct peaks of their correlation, the best first.
// Both are the coefficients of the same channels, in a band with MMax = LMax. Each channel counts by its variance.
//
// It searches a grid of all rotations with the degrees below 64, and refines each peak by Newton's method with all the
// degrees. If the fields have a symmetry, such as one about an axis, several peaks are equally high.
func Align(field, other []float64, band Band) ([]Alignment, error) {
	const searchedDegrees = 64
	if err := band.Validate(); err != nil {
		return nil, err
	}
	if band.MMax != band.LMax || len(field) != len(other) || len(field) == 0 || len(field)%band.Size() != 0 {
		return nil, fmt.Errorf("sphere: Align needs two equally many sets of coefficients with MMax = LMax, "+
			"got %d and %d values of the band %d × %d",
			len(field), len(other), band.LMax, band.MMax)
	}
	lmax := min(band.LMax, searchedDegrees)
	pair, err := newFieldPair(field, other, band, lmax)
	if err != nil {
		return nil, err
	}
	peaks := pair.search()
	for {
		parallel.For(len(peaks), func(i int) { peaks[i] = pair.refine(peaks[i].Rotation) })
		peaks = distinct(peaks, resolution(lmax))
		if lmax == band.LMax {
			return peaks, nil
		}
		// A peak of one band lies within the narrower peak of a band twice as wide.
		lmax = min(2*lmax, band.LMax)
		pair, err = newFieldPair(field, other, band, lmax)
		if err != nil {
			return nil, err
		}
	}
}

// resolution is the angle within which a band cannot have two peaks.
func resolution(lmax int) float64 { return math.Pi / float64(max(lmax, 4)) }

// A fieldPair is two fields without their means, each of unit norm.
type fieldPair struct {
	field, other []float64
	band         Band
}

func newFieldPair(field, other []float64, from Band, lmax int) (p fieldPair, err error) {
	p.band = BandLimit(lmax)
	p.field, err = standardized(field, from, p.band)
	if err != nil {
		return p, fmt.Errorf("sphere: cannot align with the first field: %w", err)
	}
	p.other, err = standardized(other, from, p.band)
	if err != nil {
		return p, fmt.Errorf("sphere: cannot align the second field: %w", err)
	}
	return p, nil
}

func standardized(coeffs []float64, from, to Band) ([]float64, error) {
	// A transform leaves this share of a constant in the other degrees.
	const rounding = 1e-12
	own, largestMean := make([]float64, len(coeffs)/from.Size()*to.Size()), 0.0
	for c := range len(coeffs) / from.Size() {
		source, target := item(coeffs, c, from.Size()), item(own, c, to.Size())
		largestMean = max(largestMean, math.Abs(source[0]))
		for l := 1; l < to.LMax; l++ {
			copy(target[to.Index(l, 0):to.Index(l, l+1)], source[from.Index(l, 0):])
			target[to.Index(l, 0)+1] = 0
		}
	}
	norm := math.Sqrt(overlapOf(own, own, to))
	switch {
	case math.IsNaN(norm) || math.IsInf(norm, 0):
		return nil, errors.New("its coefficients are not finite")
	case norm <= rounding*largestMean:
		return nil, fmt.Errorf("%w in the degrees below %d", ErrConstant, to.LMax)
	}
	floats.Scale(1/norm, own)
	return own, nil
}

// overlapOf is the integral of the product of two fields, summed over their channels.
func overlapOf(a, b []float64, band Band) (sum float64) {
	for at := 0; at < len(a); at += band.Size() {
		for l := range band.LMax {
			sum += degreeDot(a[at:], b[at:], band, l)
		}
	}
	return sum
}

// search returns the highest peaks on a grid that is a little finer than the band.
func (p fieldPair) search() []Alignment {
	const leastRings = 8
	grid := RotationGrid{max(5*p.band.LMax/4, leastRings)}
	plan := RotationPlan[float64]{so3.New[float64](p.band.LMax, grid.Rings, false)}
	values, _ := plan.Correlate(nil, p.field, p.other, len(p.field)/p.band.Size()) // Align has checked the lengths
	var peaks []Alignment
	rotationAt := grid.Rotations()
	for i, v := range values {
		if v >= 0 && isPeak(values, i, grid) {
			rotation, _ := rotationAt(i)
			peaks = append(peaks, Alignment{rotation, v})
		}
	}
	return distinct(peaks, resolution(p.band.LMax))
}

// isPeak reports whether no neighbour on the grid is higher. Both α and γ go round.
func isPeak(values []float64, index int, grid RotationGrid) bool {
	steps := 2 * grid.Rings
	ring, alpha, gamma := index/steps/steps, index/steps%steps, index%steps
	for r := max(ring-1, 0); r <= min(ring+1, grid.Rings-1); r++ {
		for a := alpha + steps - 1; a <= alpha+steps+1; a++ {
			for g := gamma + steps - 1; g <= gamma+steps+1; g++ {
				if values[(r*steps+a%steps)*steps+g%steps] > values[index] {
					return false
				}
			}
		}
	}
	return true
}

// distinct returns the highest peaks that are further apart than an angle, in order.
func distinct(peaks []Alignment, apart float64) (kept []Alignment) {
	const most = 8
	slices.SortStableFunc(peaks, func(a, b Alignment) int { return cmp.Compare(b.Correlation, a.Correlation) })
	for _, peak := range peaks {
		near := func(higher Alignment) bool { return higher.Rotation.AngleTo(peak.Rotation) < apart }
		if len(kept) < most && !slices.ContainsFunc(kept, near) {
			kept = append(kept, peak)
		}
	}
	return kept
}
