package graticule

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/permute"
)

func (m *Match) fitLongitudes(lons []float64) error {
	const rounding = 1e-9
	order := permute.Ascending(lons)
	west, step := lons[order[0]], typicalGap(lons, order)
	if step == 0 {
		return fmt.Errorf("the grid is %w: its only longitude is %.6g°", ErrRegional, west)
	}
	// What comes round again, or twice, repeats an earlier column.
	order = slices.CompactFunc(order, func(a, b int) bool { return lons[a] == lons[b] })
	order = slices.DeleteFunc(order, func(i int) bool { return lons[i] > west+360-step/2 })
	n := len(order)
	if float64(n)*step < 360-step/2 && widestGap(lons, order) > 1.5*step {
		return fmt.Errorf("the grid is %w: its longitudes have a gap of %.4g°, where their step is %.4g°",
			ErrRegional, widestGap(lons, order), step)
	}

	step = 360 / float64(n)
	starts := make([]float64, n) // the first longitude, as each column has it
	for k, i := range order {
		starts[k] = lons[i] - float64(k)*step
	}
	start, scatter := floats.Sum(starts)/float64(n), floats.Max(starts)-floats.Min(starts)
	if scatter/2 > tolerance(lons, step) {
		return fmt.Errorf("the grid is %w: its %d longitudes are up to %.2g° off an even step of %.6g°",
			ErrIrregular, n, scatter/2, step)
	}
	// Rounded coordinates nearly always stand for a start at a whole or half step.
	steps := start / step
	if nearest := math.Round(2*steps) / 2; math.Abs(nearest-steps)*step <= scatter+rounding {
		steps = nearest
	}
	whole := math.Floor(steps)
	roll := (n - int(whole)%n) % n
	m.Cols, m.Longitude = slices.Concat(order[roll:], order[:roll]), (steps-whole)*step

	if steps != 0 {
		m.notef("longitudes from %.6g°", steps*step)
	}
	if n < len(lons) {
		m.Repeats = map[int]int{}
		for i, column := range permute.Inverse(m.Cols, len(lons)) {
			if column == permute.Absent {
				m.Repeats[i] = (int(math.Round((lons[i]-m.Longitude)/step))%n + n) % n
			}
		}
		m.notef("%d repeated longitude left out", len(lons)-n)
	}
	m.noteDeviation("longitudes", max(floats.Max(starts)-steps*step, steps*step-floats.Min(starts)))
	return nil
}

// typicalGap averages the gaps that are near the median, so that rounding cancels. It is 0 if there are none.
func typicalGap(lons []float64, order []int) float64 {
	var gaps []float64
	for k := 1; k < len(order); k++ {
		if gap := lons[order[k]] - lons[order[k-1]]; gap > 0 {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	median := gaps[(len(gaps)-1)/2]
	gaps = slices.DeleteFunc(gaps, func(gap float64) bool { return gap < 0.4*median || gap > 1.6*median })
	return min(floats.Sum(gaps)/float64(len(gaps)), 360)
}

func widestGap(lons []float64, order []int) float64 {
	widest := lons[order[0]] + 360 - lons[order[len(order)-1]]
	for k := 1; k < len(order); k++ {
		widest = max(widest, lons[order[k]]-lons[order[k-1]])
	}
	return widest
}
