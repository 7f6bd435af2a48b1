package graticule

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
)

// A latitudeFit compares a file's latitudes with those of one grid.
type latitudeFit struct {
	grid       sphere.Grid
	upsideDown bool
	// uneven marks a grid whose rings are not evenly spaced.
	uneven bool
	// deviation is the largest distance, which the file's latitude worst has from the grid's.
	deviation, worst float64
}

// SouthFirst is the note on latitudes that start in the south.
const SouthFirst = "south first"

// LatitudeOf is in degrees.
func LatitudeOf(ring sphere.Ring) float64 { return 90 - ring.Colatitude*180/math.Pi }

func (m *Match) fitLatitudes(lats []float64, nlon int, kind sphere.Kind) error {
	m.Rows = permute.Ascending(lats)
	slices.Reverse(m.Rows)
	northFirst := make([]float64, len(lats))
	for j, row := range m.Rows {
		northFirst[j] = lats[row]
	}
	north, south, step := northFirst[0], northFirst[len(lats)-1], 180/float64(len(lats))
	allowed := tolerance(lats, step)
	if m.Rows[0] > m.Rows[len(lats)-1] {
		m.notef(SouthFirst)
	}

	best := bestFit(northFirst, nlon, kind, allowed)
	if best.deviation > allowed && hasPolarCaps(northFirst, allowed) {
		northFirst[0], northFirst[len(lats)-1] = 90, -90
		if capped := bestFit(northFirst, nlon, kind, allowed); capped.deviation <= allowed {
			best = capped
			m.notef("the half cells at %.6g° and %.6g° taken as the poles", north, south)
		}
	}
	switch spacing := (north - south) / float64(max(len(lats)-1, 1)); {
	case best.deviation <= allowed && len(lats) > 1:
	case max(90-north, 90+south) > 1.25*spacing:
		return fmt.Errorf("the grid is %w: its latitudes run only from %.6g° to %.6g°", ErrRegional, south, north)
	case math.Abs(north+south) > 2*allowed && best.grid.Kind() != sphere.KindDriscollHealy:
		return fmt.Errorf("the grid is %w: its latitudes, from %.6g° to %.6g°, are not symmetric about the equator",
			ErrIrregular, south, north)
	default:
		return fmt.Errorf("the grid is %w: the nearest kind is %s, and latitude %.6g° is %.2g° off that",
			ErrIrregular, best.grid.Kind(), best.worst, best.deviation)
	}
	if kind != "" && kind != best.grid.Kind() {
		return fmt.Errorf("the coordinates are those of a %v, not %s", best.grid, kind)
	}
	m.Grid, m.UpsideDown = best.grid, best.upsideDown
	if m.UpsideDown {
		slices.Reverse(m.Rows)
		m.notef("with the south pole in place of the north")
	}
	m.noteDeviation("latitudes", best.deviation)
	return nil
}

// hasPolarCaps reports whether the outer rings are the centres of half cells at the poles, as in finite-volume models.
func hasPolarCaps(northFirst []float64, allowed float64) bool {
	centre := 90 - 45/float64(len(northFirst)-1)
	return len(northFirst) > 4 &&
		max(math.Abs(northFirst[0]-centre), math.Abs(northFirst[len(northFirst)-1]+centre)) <= allowed
}

// bestFit prefers the wanted kind if that is within what is allowed.
func bestFit(northFirst []float64, nlon int, wanted sphere.Kind, allowed float64) latitudeFit {
	// Small grids of different kinds coincide, and then the first of these should win.
	const rounding = 1e-9
	best := latitudeFit{deviation: math.Inf(1)}
	n := len(northFirst)
	for _, candidate := range []latitudeFit{
		{grid: sphere.EquiangularPoles(n, 1)},
		{grid: sphere.EquiangularCentres(n, 1)},
		{grid: sphere.DriscollHealy(n, 1)},
		{grid: sphere.DriscollHealy(n, 1), upsideDown: true},
		{grid: sphere.Gauss(n, 1), uneven: true},
		{grid: sphere.Lobatto(n, 1), uneven: true},
		{grid: sphere.EquiangularInterior(n, 1)},
	} {
		fit, valid := candidate.measure(northFirst)
		fit.grid = fit.grid.Kind().Grid(n, nlon)
		if valid && fit.grid.Kind() == wanted && fit.deviation <= allowed {
			return fit
		}
		if fit.uneven && evenlySpaced(northFirst, fit.deviation) {
			continue
		}
		if valid && fit.deviation < best.deviation-rounding {
			best = fit
		}
	}
	return best
}

// evenlySpaced reports whether even steps explain the latitudes far better than a grid that they miss by deviation.
// Gauss's are so nearly even that they lie within the tolerance of many that are.
func evenlySpaced(latitudes []float64, deviation float64) bool {
	const alwaysEven, farBetter = 3, 4
	if len(latitudes) <= alwaysEven {
		return false
	}
	// Rounding alone can make them even, as it does for 128 rings at one decimal.
	for _, unit := range []float64{0.1, 0.01} {
		if areMultiples(latitudes, unit) && deviation <= unit/2 {
			return false
		}
	}
	even := floats.Span(make([]float64, len(latitudes)), latitudes[0], latitudes[len(latitudes)-1])
	return farBetter*floats.Distance(latitudes, even, math.Inf(1)) < deviation
}

func (f latitudeFit) measure(northFirst []float64) (fit latitudeFit, valid bool) {
	rings := f.grid.Rings()
	for j, ring := range rings {
		lat, want := northFirst[j], LatitudeOf(ring)
		if f.upsideDown {
			lat, want = northFirst[len(rings)-1-j], -want
		}
		if deviation := math.Abs(lat - want); deviation > f.deviation {
			f.deviation, f.worst = deviation, lat
		}
	}
	return f, rings != nil
}
