package remap

import (
	"context"
	"math"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// Conservative gives each cell the mean of the valid values over its area.
// The result lies between the field's extremes, and has its mean if no value is missing.
func (m *Map) Conservative(ctx context.Context, dst, field []float64) error {
	if m.Same() {
		copy(dst, field)
		return nil
	}
	a := averaging{Map: m, field: field}
	a.low, a.high, a.masked = kernel.Extremes(field)
	if m.columns != nil && a.masked {
		return m.eachRing(ctx, func() func(int) { return a.separablyWithGaps(dst) })
	}
	if m.columns != nil {
		return m.eachRing(ctx, func() func(int) { return a.separably(dst) })
	}
	err := m.gather(ctx, dst, func() gatherer { return a.newSums() })
	if err == nil && !m.aligned && !a.masked {
		m.to.restoreIntegral(dst, m.from.integral(field), a.low, a.high)
	}
	return err
}

type averaging struct {
	*Map
	field     []float64
	low, high float64
	masked    bool
}

// withinExtremes takes back what rounding has added to a mean.
func (a *averaging) withinExtremes(mean float64) float64 {
	if mean < a.low {
		return a.low
	}
	if mean > a.high {
		return a.high
	}
	return mean
}

// A total is a cell's integral, and its areas with valid and with missing values.
type total struct{ integral, covered, missing float64 }

// sums have the totals of one ring.
type sums struct {
	averaging
	totals []total
}

func (a averaging) newSums() *sums { return &sums{a, make([]total, a.target.NLon())} }

func (t *total) add(value, area float64) {
	if math.IsNaN(value) {
		t.missing += area
	} else {
		t.integral += area * value
		t.covered += area
	}
}

func (s *sums) add(overlaps []overlap) {
	for _, o := range overlaps {
		s.totals[o.column].add(s.field[o.source], o.area)
	}
}

func (s *sums) finish(ring int, dst []float64) {
	for k, t := range s.totals[:len(dst)] {
		dst[k] = math.NaN()
		if s.isValid(ring, t.covered, t.missing) {
			dst[k] = s.withinExtremes(t.integral / t.covered)
		}
	}
	clear(s.totals)
}

// Where all rings of both grids are alike, an overlap is a height times a width. So the source's
// rings are first summed into one, and only that is divided among the target's columns.

func (m *Map) overlapsOfColumns() []overlap {
	columns := (&sweep{Map: m}).intersect(0, 0, 0, 0, 1)
	for i := range columns {
		columns[i].source -= int32(m.from.rings[0].Start)
	}
	return columns
}

// separably is for a field without gaps, which covers every cell whole.
func (a averaging) separably(dst []float64) func(ring int) {
	k := kernel.Active[float64]()
	integrals, widths := make([]float64, a.source.NLon()), make([]float64, a.target.NLon())
	for _, o := range a.columns {
		widths[o.column] += o.area
	}
	return func(ring int) {
		clear(integrals)
		height := 0.0
		a.eachStrip(ring, func(zone int, top, bottom float64) {
			k.AddScaled(integrals, integrals, a.field[a.from.rings[zone].Start:][:len(integrals)], bottom-top)
			height += bottom - top
		})
		means := dst[a.to.rings[ring].Start:][:len(widths)]
		clear(means)
		for _, o := range a.columns {
			means[o.column] += o.area * integrals[o.source]
		}
		for column, width := range widths {
			means[column] = a.withinExtremes(means[column] / (width * height))
		}
	}
}

func (a averaging) separablyWithGaps(dst []float64) func(ring int) {
	s, width := a.newSums(), a.source.NLon()
	integrals, covered := make([]float64, width), make([]float64, width)
	return func(ring int) {
		clear(integrals)
		clear(covered)
		height := 0.0
		a.eachStrip(ring, func(zone int, top, bottom float64) {
			addValid(integrals, covered, a.field[a.from.rings[zone].Start:][:width], bottom-top)
			height += bottom - top
		})
		for _, o := range a.columns {
			t, valid := &s.totals[o.column], covered[o.source]
			t.integral += o.area * integrals[o.source]
			t.covered += o.area * valid
			t.missing += o.area * (height - valid)
		}
		s.finish(ring, dst[a.to.rings[ring].Start:][:a.target.NLon()])
	}
}

func addValid(integrals, covered, values []float64, height float64) {
	for k, v := range values {
		if !math.IsNaN(v) {
			integrals[k] += height * v
			covered[k] += height
		}
	}
}
