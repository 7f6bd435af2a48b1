package problem

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/seen"
)

// used is what a forecast knows of the samples that training and validation saw.
type used struct {
	samples []seen.Sample
	// digests stand in their place in a model of format 2, in ascending order. They know only the exact values.
	digests []float64
}

// The names of its tensors.
const (
	sketchesName = prefix + "sketches"
	timesName    = prefix + "times"
	digestsName  = prefix + "seen"
)

// ErrUnknownPast marks a model that cannot tell whether it has seen a file's fields.
var ErrUnknownPast = errors.New("repeat its train command with --resume, which only adds that record, " +
	"or score every field")

// usedSamples lists those that training saw, and those that validation scored.
func (p *Prepared) usedSamples() []int {
	scored := func(e Example) []int {
		return slices.Concat(e.Inputs, e.Targets[:min(len(e.Targets), p.validatedSteps())])
	}
	samples := p.samplesOf(slices.Concat(p.training, p.validation), inputsOf)
	if p.problem.Forecasts {
		samples = slices.Concat(p.samplesOf(p.training, allOf), p.samplesOf(p.validation, scored))
	}
	isUsed := make([]bool, p.data.Input.Len())
	for _, sample := range samples {
		isUsed[sample] = true
	}
	return slices.DeleteFunc(p.data.Input.InOrder(), func(sample int) bool { return !isUsed[sample] })
}

// sketchesOf describes some samples of a series that has been read.
func (s *Scheme) sketchesOf(series *Series, samples []int) (sketches []seen.Sample, err error) {
	values := make([]float64, series.store.size)
	for _, sample := range samples {
		if err := series.store.get(values, sample); err != nil {
			return nil, err
		}
		// The mean is taken away and not the climatology, so that a copy with other dates has the same sketch.
		s.in.apply(values)
		coeffs, err := s.space.coefficientsOf(values)
		if err != nil {
			return nil, err
		}
		sketches = append(sketches, seen.Sample{
			Sketch: seen.SketchOf(coeffs, s.layout.Band), Time: minuteOf(series.Date(sample)),
		})
	}
	return sketches, nil
}

// minuteOf writes a date as the number yyyymmddHHMM, which no calendar or unit of time changes.
func minuteOf(date dataset.Date, dated bool) float64 {
	if !dated {
		return math.NaN()
	}
	number := date.Year
	for _, part := range []int{date.Month, date.Day, date.Hour, date.Minute} {
		number = 100*number + part
	}
	return float64(number)
}

// seenIn reports, for each sample of a series that has been read, whether training or validation saw it.
func (s *Scheme) seenIn(ctx context.Context, series *Series) ([]bool, error) {
	if s.used.samples != nil {
		file, err := s.sketchesOf(series, permute.Identity(series.Len()))
		if err != nil {
			return nil, err
		}
		return seen.Among(ctx, s.used.samples, file)
	}
	found := make([]bool, series.Len())
	for sample, digest := range series.digests {
		_, found[sample] = slices.BinarySearch(s.used.digests, float64(digest))
	}
	if !slices.Contains(found, true) {
		return nil, fmt.Errorf("this model is from an earlier release, and cannot tell new fields from a copy of "+
			"those it was trained on: %w", ErrUnknownPast)
	}
	return found, nil
}

func (u used) addTo(a train.Archive) {
	if u.samples == nil {
		return
	}
	var sketches, times []float64
	for _, sample := range u.samples {
		sketches = append(sketches, sample.Sketch[:]...)
		times = append(times, sample.Time)
	}
	a.Tensors[sketchesName] = train.Tensor{Array: graph.NewArray(sketches, len(times), seen.SketchSize), Single: true}
	a.Tensors[timesName] = train.Tensor{Array: graph.NewArray(times, len(times))}
}

func usedFrom(a train.Archive) (u used, err error) {
	sketches, times := a.Tensors[sketchesName].Data, a.Tensors[timesName].Data
	if len(sketches) != len(times)*seen.SketchSize {
		return u, errors.New("its record of the samples that it has seen is damaged")
	}
	for i, time := range times {
		u.samples = append(u.samples, seen.Sample{
			Sketch: [seen.SketchSize]float64(sketches[i*seen.SketchSize:]), Time: time,
		})
	}
	u.digests = a.Tensors[digestsName].Data
	return u, nil
}

// validatedSteps is 1 for a run of an earlier format, whose validation did not roll out.
func (p *Prepared) validatedSteps() int {
	if p.origin.Earlier {
		return 1
	}
	return p.scheme.layout.longestRollout()
}
