// Package graticule recognises a global grid from a file's latitudes and longitudes, which may be rounded, shifted,
// repeated or in any order.
package graticule

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/sphere"
)

// These say why coordinates make no grid.
var (
	ErrRegional  = errors.New("regional")
	ErrIrregular = errors.New("irregular")
)

// A Match is a grid, and where the coordinates have its points.
type Match struct {
	Grid sphere.Grid
	// Rows has the place of each ring among the latitudes, and Cols that of each column among the longitudes.
	Rows, Cols []int
	// Repeats maps the longitudes that Cols leaves out as repeats to their column.
	Repeats map[int]int
	// Longitude is that of column 0, in degrees, from 0 to one step.
	Longitude float64
	// UpsideDown marks a Driscoll–Healy grid that has the south pole in place of the north.
	UpsideDown bool
	// Notes tell the user what was found.
	Notes []string
}

// Recognize takes finite coordinates in degrees, at least one of each. If a kind is given, the grid must be of it.
func Recognize(lats, lons []float64, kind sphere.Kind) (Match, error) {
	var m Match
	lonErr := m.fitLongitudes(lons)
	if err := cmp.Or(m.fitLatitudes(lats, max(len(m.Cols), 1), kind), lonErr); err != nil {
		return m, err
	}
	return m, m.Grid.Validate()
}

func (m *Match) notef(format string, args ...any) {
	m.Notes = append(m.Notes, fmt.Sprintf(format, args...))
}

// tolerance returns how far coordinates may lie from a grid with the given step. That is a
// twentieth of it, or up to about a quarter if they were rounded to few decimals.
func tolerance(coordinates []float64, step float64) float64 {
	const justOverAQuarter = 0.26
	const justOverHalf = 0.51
	for unit := 1.0; unit > step/10; unit /= 10 {
		if areMultiples(coordinates, unit) {
			return min(justOverHalf*unit, justOverAQuarter*step)
		}
	}
	return step / 20
}

func areMultiples(coordinates []float64, unit float64) bool {
	const singlePrecision = 4e-5
	return !slices.ContainsFunc(coordinates, func(c float64) bool {
		return math.Abs(math.Remainder(c, unit)) > singlePrecision
	})
}

// noteDeviation mentions a misfit that is more than float32 explains.
func (m *Match) noteDeviation(coordinates string, deviation float64) {
	const leastNoted = 1e-4
	if deviation > leastNoted {
		m.notef("%s up to %.2g° off", coordinates, deviation)
	}
}
