package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

// A layout says where a file keeps the points of a grid: point (j, k) is at
// rows[j] + cols[k]. Points that are listed one by one make a single row.
type layout struct {
	grid       sphere.Grid
	rows, cols []int
	// repeats maps the places that cols leaves out as repeats to their column.
	repeats map[int]int
	// longitude is that of column 0, in degrees, from 0 to one step.
	longitude float64
	// upsideDown marks a Driscoll–Healy grid that has the south pole in place of the north.
	upsideDown bool
	// rotation turns a grid with a rotated pole into its place.
	rotation sphere.Rotation
	// points are set, in place of the grid, if they make none.
	points []sphere.Point
	// notes tell the user what was found.
	notes []string
}

// absent in cols stands for a point that the file leaves out.
const absent = -1

func (l *layout) notef(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

func counting(n int) []int {
	places := make([]int, n)
	for i := range places {
		places[i] = i
	}
	return places
}

func scaled(places []int, stride int) []int {
	result := make([]int, len(places))
	for i, place := range places {
		result[i] = place * stride
	}
	return result
}

// ascending returns the places of values from the least to the greatest.
func ascending(values []float64) []int {
	order := counting(len(values))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	return order
}

// layoutOfAxes recognises a grid from its coordinates in degrees. Its rows and cols are places in those.
func layoutOfAxes(lats, lons []float64, kind sphere.Kind) (layout, error) {
	var l layout
	if err := checkAngles(lats, lons); err != nil {
		return l, err
	}
	if len(lats) > sphere.MaxRings || len(lons) > 2*sphere.MaxLongitudes {
		return l, fmt.Errorf("the grid is %w or too large: it has %d latitudes and %d longitudes, where the limits are %d and %d",
			errIrregular, len(lats), len(lons), sphere.MaxRings, sphere.MaxLongitudes)
	}
	lonErr := l.fitLongitudes(lons)
	if err := cmp.Or(l.fitLatitudes(lats, max(len(l.cols), 1), kind), lonErr); err != nil {
		return l, err
	}
	return l, l.grid.Validate()
}

func checkAngles(lats, lons []float64) error {
	if len(lats) == 0 || len(lons) == 0 {
		return errors.New("there are no coordinates")
	}
	for _, lat := range lats {
		if !(math.Abs(lat) <= 90.1) {
			return fmt.Errorf("there is a latitude of %g, outside −90 to 90", lat)
		}
	}
	for _, lon := range lons {
		if !(math.Abs(lon) <= 1080) {
			return fmt.Errorf("there is a longitude of %g, outside −1080 to 1080", lon)
		}
	}
	return nil
}

// tolerance returns how far coordinates may lie from a grid with the given step. That is a
// twentieth of it, or up to about a quarter if they were rounded to few decimals.
func tolerance(coordinates []float64, step float64) float64 {
	for unit := 1.0; unit > step/10; unit /= 10 {
		if !slices.ContainsFunc(coordinates, func(c float64) bool { return math.Abs(math.Remainder(c, unit)) > 4e-5 }) {
			return min(0.51*unit, 0.26*step)
		}
	}
	return step / 20
}

// noteDeviation mentions a misfit that is more than float32 explains.
func (l *layout) noteDeviation(coordinates string, deviation float64) {
	if deviation > 1e-4 {
		l.notef("%s up to %.2g° off", coordinates, deviation)
	}
}

// columnsOf returns the column of each of the file's n places along cols, repeats too.
func (l *layout) columnsOf(n int) []int {
	columns := inverse(l.cols, n)
	for place, column := range l.repeats {
		columns[place] = column
	}
	return columns
}

// toEarth refers the coefficients of fields as they are read to longitude 0, with north up.
func (l *layout) toEarth(coeffs []float64, band sphere.Band) error {
	l.reorient(sphere.Complex128(coeffs), band, -1)
	return rotate(coeffs, band, l.rotation)
}

// fromEarth undoes toEarth.
func (l *layout) fromEarth(coeffs []float64, band sphere.Band) error {
	err := rotate(coeffs, band, l.rotation.Inverse())
	l.reorient(sphere.Complex128(coeffs), band, 1)
	return err
}

func rotate(coeffs []float64, band sphere.Band, r sphere.Rotation) error {
	if r == (sphere.Rotation{}) {
		return nil
	}
	rotated, err := sphere.Rotate(nil, coeffs, band, r)
	copy(coeffs, rotated)
	return err
}

// reorient goes from the file's orientation to the library's with a way of −1, and back with 1.
func (l *layout) reorient(coeffs []complex128, band sphere.Band, way float64) {
	phases := make([]complex128, band.MMax)
	for m := range phases {
		phases[m] = cmplx.Rect(1, way*float64(m)*l.longitude*math.Pi/180)
	}
	for row := range len(coeffs) / band.MMax {
		degree := row % band.LMax
		for m, phase := range phases[:band.Orders(degree)] {
			if l.upsideDown && (degree+m)%2 == 1 {
				phase = -phase
			}
			coeffs[row*band.MMax+m] *= phase
		}
	}
}
