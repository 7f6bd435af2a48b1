package score

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/simd/parallel"
)

// A Climatology is the usual sample at each time of the year and the day. It is a sum of a few terms, each of which
// is a sample with a weight that depends on the date. It is safe for concurrent use.
type Climatology struct {
	layout Layout
	cycle  cycle
	// terms has the mean, and then one for each of the cycle's waves.
	terms [][]float64
}

var errNoClimatology = errors.New("score: the climatology was neither fitted nor loaded")

func (c *Climatology) made() bool { return c != nil && len(c.terms) > 0 }

// FitClimatology gives each channel those harmonics of the year and the day that do best on blocks of the record
// that are held out in turn. With a short record or without dates, that is the mean alone.
func FitClimatology(ctx context.Context, r Record) (*Climatology, error) {
	if err := r.validate(ctx); err != nil {
		return nil, err
	}
	samples := r.samples()
	mean, counts := make([]float64, r.size()), make([]float64, r.size())
	err := r.each(ctx, samples, func(_ int, values []float64) error {
		for i, v := range values {
			if !math.IsNaN(v) {
				counts[i]++
				mean[i] += (v - mean[i]) / counts[i]
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, count := range counts {
		if count == 0 {
			mean[i] = math.NaN()
		}
	}
	c := &Climatology{layout: r.detached(), terms: [][]float64{mean}}
	if r.Dates == nil {
		return c, nil
	}
	if err := c.fitCycle(ctx, r); err != nil {
		return nil, err
	}
	return c, nil
}

// detached shares nothing with the caller, and keeps no file alive.
func (l Layout) detached() Layout {
	l.Channels = slices.Clone(l.Channels)
	l.ToGrid = l.orientation().toGrid
	return l
}

// Layout describes the samples that the climatology is for.
func (c *Climatology) Layout() Layout {
	if !c.made() {
		return Layout{}
	}
	return c.layout.detached()
}

// Terms returns the samples that are summed, which the caller must not change. The first is the plain mean, with NaN
// at the points that were never known. The others are 0 there.
func (c *Climatology) Terms() [][]float64 {
	if !c.made() {
		return nil
	}
	return slices.Clone(c.terms)
}

// Weights returns that of each term on a date. The first is 1, and without a date the others are 0.
func (c *Climatology) Weights(date dataset.Date) ([]float64, error) {
	if !c.made() {
		return nil, errNoClimatology
	}
	weights := make([]float64, len(c.terms))
	weights[0] = 1
	if len(c.terms) == 1 || date == (dataset.Date{}) {
		return weights, nil
	}
	day, err := nearestIn(c.layout.calendar(), date)
	if err != nil {
		return nil, err
	}
	copy(weights[1:], c.cycle.at(c.layout.calendar(), day))
	return weights, nil
}

// At returns the sum of the terms on a date. A nil dst is allocated.
func (c *Climatology) At(dst []float64, date dataset.Date) ([]float64, error) {
	weights, err := c.Weights(date)
	if err != nil {
		return nil, err
	}
	if dst == nil {
		dst = make([]float64, c.layout.size())
	}
	if len(dst) != c.layout.size() {
		return nil, fmt.Errorf("score: dst has %d values, and a sample has %d", len(dst), c.layout.size())
	}
	clear(dst)
	addWeighted(dst, weights, c.terms)
	return dst, nil
}

// addWeighted adds to dst as many of the fields as have a weight.
func addWeighted(dst, weights []float64, fields [][]float64) {
	parallel.Ranges(len(dst), len(weights)+1, func(from, to int) {
		for i, weight := range weights {
			floats.AddScaled(dst[from:to], weight, fields[i][from:to])
		}
	})
}

// A Mover returns a sample on another grid. Values that are missing are NaN, on both sides.
type Mover func(sample []float64) ([]float64, error)

// Moved returns the climatology on the points of another layout, which has as many channels.
func (c *Climatology) Moved(to Layout, move Mover) (*Climatology, error) {
	switch err := to.validate(); {
	case !c.made():
		return nil, errNoClimatology
	case err != nil:
		return nil, err
	case move == nil:
		return nil, errors.New("score: the mover is nil")
	case len(to.Channels) != len(c.layout.Channels):
		return nil, fmt.Errorf("score: %d channels cannot be moved to %d", len(c.layout.Channels), len(to.Channels))
	}
	mean, err := move(slices.Clone(c.terms[0]))
	if err != nil {
		return nil, err
	}
	if err := to.checkSample("the moved mean", mean); err != nil {
		return nil, err
	}
	moved := &Climatology{layout: c.Layout(), cycle: c.cycle, terms: [][]float64{slices.Clone(mean)}}
	moved.layout.Grid, moved.layout.ToGrid = to.Grid, to.orientation().toGrid
	others, err := c.moveAll(c.terms[1:], to, move)
	if err != nil {
		return nil, err
	}
	moved.terms = append(moved.terms, others...)
	return moved, nil
}

// moveAll is for fields that hold 0 where the mean is missing. The mover must not take those zeros for data.
func (c *Climatology) moveAll(fields [][]float64, to Layout, move Mover) ([][]float64, error) {
	moved := newFields(len(fields), to.size())
	for i, field := range fields {
		masked := slices.Clone(field)
		for point, mean := range c.terms[0] {
			if math.IsNaN(mean) {
				masked[point] = mean
			}
		}
		values, err := move(masked)
		if err != nil {
			return nil, err
		}
		if err := to.checkSample("a moved field", values); err != nil {
			return nil, err
		}
		for point, v := range values {
			moved[i][point] = orZero(v)
		}
	}
	return moved, nil
}
