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

// The names of the baselines.
const (
	persistenceName = "persistence"
	climatologyName = "climatology"
	meanName        = "mean"
	anomalyName     = "anomaly persistence"
	dampedName      = "damped persistence"
	linearName      = "linear"
)

// maxLead is far above the steps of any forecast that a file can hold.
const maxLead = 1 << 30

// Baselines are the simple forecasts that a model has to beat. They are safe for concurrent use.
type Baselines struct {
	climatology *Climatology
	damping     damping
	linear      linear
	// quantiles are those of the training anomalies at each point, at the middles of equal shares.
	quantiles [][]float64
}

var errNoBaselines = errors.New("score: the baselines were neither fitted nor loaded")

func (b *Baselines) made() bool { return b != nil && b.climatology.made() }

// FitBaselines fits a climatology as [FitClimatology] does, and the other baselines to the anomalies from it. Of a
// long record those take a few thousand samples, in stretches from all of it.
func FitBaselines(ctx context.Context, r Record) (*Baselines, error) {
	climatology, err := FitClimatology(ctx, r)
	if err != nil {
		return nil, err
	}
	b := &Baselines{climatology: climatology}
	a := anomalies{r, climatology}
	s := newSketch(r, climatology.terms[0])
	lags := newLagSums(r.size())
	err = a.each(ctx, s.samples, func(row int, anomaly []float64) {
		lags.add(anomaly, s.follows(row-1, 1))
		s.set(row, anomaly)
	})
	if err != nil {
		return nil, err
	}
	s.normalize()
	b.damping = fitDamping(r.Layout, lags, s)
	b.linear, err = fitLinear(ctx, a, s, b.damping)
	if err != nil {
		return nil, err
	}
	b.quantiles, err = fitQuantiles(ctx, a)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// anomalies are a record's samples less their climatology.
type anomalies struct {
	record      Record
	climatology *Climatology
}

func (a anomalies) each(ctx context.Context, samples []int, visit func(place int, anomaly []float64)) error {
	normal := make([]float64, a.record.size())
	return a.record.each(ctx, samples, func(place int, values []float64) error {
		if _, err := a.climatology.At(normal, a.record.date(samples[place])); err != nil {
			return err
		}
		floats.Sub(values, normal)
		visit(place, values)
		return nil
	})
}

// Climatology returns the one that the anomalies are from.
func (b *Baselines) Climatology() *Climatology {
	if !b.made() {
		return nil
	}
	return b.climatology
}

// Damping returns the share of its anomaly that each point keeps after one step, as a sample of values from 0 to 1.
func (b *Baselines) Damping() []float64 {
	if !b.made() {
		return nil
	}
	return slices.Clone(b.damping.first)
}

// Moved returns the baselines on other points, as [Climatology.Moved] does.
func (b *Baselines) Moved(to Layout, move Mover) (*Baselines, error) {
	if !b.made() {
		return nil, errNoBaselines
	}
	climatology, err := b.climatology.Moved(to, move)
	if err != nil {
		return nil, err
	}
	fields, err := b.climatology.moveAll(b.fields(), to, move)
	if err != nil {
		return nil, err
	}
	moved := *b
	moved.climatology = climatology
	if err := moved.setFields(fields, len(b.linear.patterns)); err != nil {
		return nil, err
	}
	return &moved, nil
}

// fields lists all that lies on the grid, but for the climatology.
func (b *Baselines) fields() [][]float64 {
	return slices.Concat([][]float64{b.damping.first}, b.linear.patterns, b.quantiles)
}

// setFields is the inverse of fields.
func (b *Baselines) setFields(fields [][]float64, patterns int) error {
	b.damping.first = fields[0]
	b.linear.patterns = fields[1:][:patterns]
	b.quantiles = fields[1+patterns:]
	for i, v := range b.damping.first {
		b.damping.first[i] = min(max(v, 0), mostDamping)
	}
	return b.linear.prepare(b.climatology.layout, b.climatology.terms[0])
}

// A Start is what a forecast begins from.
type Start struct {
	// Order rises with time, as a sample's number does. Starts that are near in it may have correlated errors.
	Order int
	Date  dataset.Date
	Field []float64
}

// Forecast returns each baseline's forecast, by its name, for some steps after a start. The date is the one that the
// forecast is for. Points that the start or the climatology lacks are NaN in those that need them.
func (b *Baselines) Forecast(start Start, lead int, date dataset.Date) (map[string][]float64, error) {
	if !b.made() {
		return nil, errNoBaselines
	}
	if err := checkLead(lead); err != nil {
		return nil, err
	}
	r := newRivals(b.climatology.layout, b, nil, true)
	from, err := r.begin(start)
	if err != nil {
		return nil, err
	}
	if err := r.forecast(from, lead, date); err != nil {
		return nil, err
	}
	forecasts := map[string][]float64{}
	for i, name := range r.names {
		forecasts[name] = r.forecasts[i]
	}
	return forecasts, nil
}

func checkLead(lead int) error {
	if lead < 1 || lead > maxLead {
		return fmt.Errorf("score: a lead counts steps from 1 to %d, got %d", maxLead, lead)
	}
	return nil
}

// mostDraws is the number of samples that the quantiles are taken from.
func mostDraws(size int) int {
	const fewest, most = 16, 512
	return min(max(mostValues/size, fewest), most)
}

// quantileCount is ample: with 32 the CRPS of a Gaussian is within 0.1% of the true one, and with 8 within 1%.
func quantileCount(size int) int {
	const fewest, most = 8, 32
	return min(max(mostValues/size, fewest), most)
}

func fitQuantiles(ctx context.Context, a anomalies) ([][]float64, error) {
	size := a.record.size()
	samples := thinned(a.record.samples(), mostDraws(size))
	draws := make([]float32, size*len(samples))
	err := a.each(ctx, samples, func(place int, anomaly []float64) {
		for point, v := range anomaly {
			draws[point*len(samples)+place] = float32(v)
		}
	})
	if err != nil {
		return nil, err
	}
	quantiles := newFields(quantileCount(size), size)
	parallel.Each(size, len(samples), func(point int) {
		own := draws[point*len(samples):][:len(samples)]
		own = slices.DeleteFunc(own, func(v float32) bool { return math.IsNaN(float64(v)) })
		if len(own) == 0 || ctx.Err() != nil {
			return
		}
		slices.Sort(own)
		for i, quantile := range quantiles {
			quantile[point] = float64(own[(2*i+1)*len(own)/(2*len(quantiles))])
		}
	})
	return quantiles, ctx.Err()
}
