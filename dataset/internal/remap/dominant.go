package remap

import (
	"context"
	"math"
)

// Dominant gives each cell the value that covers most of it. A tie goes to the least.
func (m *Map) Dominant(ctx context.Context, dst, field []float64) error {
	if m.Same() {
		copy(dst, field)
		return nil
	}
	return m.gather(ctx, dst, func() gatherer {
		return &tally{Map: m, field: field, areas: map[candidate]float64{}, totals: make([]total, m.target.NLon())}
	})
}

type candidate struct {
	column int32
	value  float64
}

// A tally has the area that each value covers in each cell of one ring.
type tally struct {
	*Map
	field  []float64
	areas  map[candidate]float64
	totals []total
}

func (t *tally) add(overlaps []overlap) {
	// Classes come in patches, so a run of one is summed before it is looked up.
	var run float64
	for i, o := range overlaps {
		value := t.field[o.source]
		t.totals[o.column].add(value, o.area)
		if math.IsNaN(value) {
			continue
		}
		run += o.area
		if i+1 == len(overlaps) || overlaps[i+1].column != o.column || t.field[overlaps[i+1].source] != value {
			t.areas[candidate{o.column, value}] += run
			run = 0
		}
	}
}

func (t *tally) finish(ring int, dst []float64) {
	const rounding = 1e-9
	largest := make([]float64, len(dst))
	for c, area := range t.areas {
		largest[c.column] = max(largest[c.column], area)
	}
	for k, cell := range t.totals[:len(dst)] {
		dst[k] = math.NaN() // which stays, since the least of it and anything is NaN
		if t.isValid(ring, cell.covered, cell.missing) {
			dst[k] = math.Inf(1)
		}
	}
	for c, area := range t.areas {
		if area >= (1-rounding)*largest[c.column] {
			dst[c.column] = min(dst[c.column], c.value)
		}
	}
	clear(t.areas)
	clear(t.totals)
}
