package problem

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/sphere"
)

// A model on coefficients knows nothing of what lies above its band, which in real data is a fair part of the error.
// Its outputs get that detail from elsewhere: the target's usual detail, and a share of how the input's
// differs from its own usual one.
type detail struct {
	// mean is that of the target, unless the scheme has a climatology for it.
	mean []float64
	// inputMean is the mean of the input, at the target's points.
	// It is nil if the two are the same variables, or unlike in their channels.
	inputMean []float64
	// gain has each channel's share. variance has the mean square of its detail about the usual.
	gain, variance []float64
	// An ensemble draws the rest, with this deviation at each point and these shares of the degrees above the band.
	deviation, spectrum []float64
}

// A frame is the points that a series is written and judged at. [dataset.Fields] is one.
type frame interface {
	Grid() sphere.Grid
	UsualBand() sphere.Band
	ToGrid(latitude, longitude float64) (float64, float64)
	AnalyzeValues(dst, values []float64, band sphere.Band) ([]float64, sphere.FitReport, error)
	SynthesizeValues(dst, coeffs []float64, band sphere.Band) ([]float64, error)
}

// A carrier is a scheme's detail at the points of one frame.
type carrier struct {
	*Scheme
	frame frame
	// usual has the detail of each term of the climatology that the scheme uses, and usualInput
	// that of the input's mean.
	usual      [][]float64
	usualInput []float64
}

func (s *Scheme) carrierAt(f frame) (c *carrier, err error) {
	c = &carrier{Scheme: s, frame: f}
	if s.detail == nil {
		return c, nil
	}
	move := s.target.moverTo(placementOf(f))
	for _, term := range s.usualTerms() {
		own, err := c.aboveBand(move(term))
		if err != nil {
			return nil, err
		}
		c.usual = append(c.usual, own)
	}
	if s.detail.inputMean != nil {
		c.usualInput, err = c.aboveBand(move(s.detail.inputMean))
	}
	return c, err
}

func (c *carrier) aboveBand(values []float64) ([]float64, error) {
	coeffs, _, err := c.frame.AnalyzeValues(nil, values, c.layout.Band)
	if err != nil {
		return nil, err
	}
	inBand, err := c.frame.SynthesizeValues(nil, coeffs, c.layout.Band)
	if err != nil {
		return nil, err
	}
	return floats.SubTo(inBand, values, inBand), nil
}

// addUsual adds a multiple of the usual detail at a date to the first channels.
func (c *carrier) addUsual(dst []float64, date dataset.Date, factor float64) {
	for k, weight := range c.usualWeights(date)[:len(c.usual)] {
		floats.AddScaled(dst, factor*weight, c.usual[k][:len(dst)])
	}
}

// departure returns how a sample's detail differs from the usual one.
// usualInput says that it is of an input with a mean of its own.
func (c *carrier) departure(series *Series, sample int, usualInput []float64) ([]float64, error) {
	values, err := series.valuesAt(c.frame, sample)
	if err != nil {
		return nil, err
	}
	values, err = c.aboveBand(values)
	if err != nil {
		return nil, err
	}
	if usualInput != nil {
		return floats.SubTo(values, values, usualInput), nil
	}
	date, _ := series.Date(sample)
	c.addUsual(values, date, -1)
	return values, nil
}

// carries reports whether any of an input's detail goes on to the output.
func (c *carrier) carries() bool { return c.detail != nil && floats.Max(c.detail.gain) > 0 }

// advance turns an input's departure, or that of the last output, into that of the next output.
func (c *carrier) advance(departure []float64) {
	for channel, field := range slices.Collect(slices.Chunk(departure, c.frame.Grid().Size())) {
		floats.Scale(c.detail.gain[channel], field)
	}
}

// departuresOf returns those of an example's latest input and of its first target.
// The first is all 0 where it has no bearing on the second.
func (p *Prepared) departuresOf(c *carrier, example int) (input, target []float64, err error) {
	e := p.problem.Examples[example]
	target, err = c.departure(p.problem.Target, e.Targets[0], nil)
	if err != nil {
		return nil, nil, err
	}
	input = make([]float64, len(target))
	if p.inputHasDetail() {
		own, err := c.departure(p.data.Input, e.Inputs[0], c.usualInput)
		if err != nil {
			return nil, nil, err
		}
		copy(input, own)
	}
	return input, target, nil
}

// inputHasDetail is false for an input that is spoilt, since its detail has not been.
func (p *Prepared) inputHasDetail() bool {
	l := p.scheme.layout
	switch {
	case p.problem.Alter != nil || p.scheme.detail == nil:
		return false
	case l.Alike:
		return true
	}
	return channelsOf(l.Inputs) == channelsOf(l.Outputs) && p.scheme.target.sameAs(placementOf(p.frame))
}

// spreadOut picks at most so many, evenly.
func spreadOut(all []int, most int) []int {
	if len(all) <= most {
		return all
	}
	some := make([]int, most)
	for i := range some {
		some[i] = all[i*len(all)/most]
	}
	return some
}

// mostFitted is enough examples for a gain and a mean field, each of which is read from the files again.
const mostFitted = 400

// fitDetail also finds what the detail adds to the errors of the held-out examples.
// A run of an earlier format carries none.
func (p *Prepared) fitDetail(ctx context.Context) error {
	s := p.scheme
	if s.layout.OnGrid() || p.climate == nil {
		return nil
	}
	examples := spreadOut(slices.Sorted(slices.Values(p.training)), mostFitted)
	if !p.origin.Earlier {
		s.detail = &detail{}
	}
	if s.detail != nil && !s.layout.Anomalies {
		s.detail.mean = p.climate.Terms()[0]
	}
	if p.inputHasDetail() && !s.layout.Alike {
		var sum average
		for _, sample := range p.samplesOf(examples, inputsOf) {
			values, err := p.data.Input.valuesAt(p.targetFrame(), sample)
			err = cmp.Or(err, ctx.Err())
			if err != nil {
				return err
			}
			sum.add(values)
		}
		s.detail.inputMean = sum.mean()
	}
	c, err := s.carrierAt(p.targetFrame())
	if err == nil && s.detail != nil {
		err = p.fitGains(ctx, c, examples)
	}
	if err != nil {
		return err
	}
	return p.findDetailErrors(ctx, c)
}

// mostGain makes what a forecast passes on fade.
const mostGain = 0.99

// fitGains takes them by least squares.
func (p *Prepared) fitGains(ctx context.Context, c *carrier, examples []int) error {
	points, channels := gridSpace(c.frame.Grid()), p.scheme.layout.OutputChannels()
	d, size := p.scheme.detail, points.Size()
	d.gain, d.variance = make([]float64, channels), make([]float64, channels)
	squares, share := make([]float64, channels), 1/float64(len(examples))
	for _, example := range examples {
		input, target, err := p.departuresOf(c, example)
		if err == nil && p.scheme.layout.Ensemble {
			err = c.addToNoise(target, share)
		}
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		for channel := range channels {
			a, b := input[channel*size:], target[channel*size:]
			d.gain[channel] += points.mean(a, b)
			squares[channel] += points.mean(a, a)
			d.variance[channel] += share * points.mean(b, b)
		}
	}
	for channel, square := range squares {
		// Detail that is only the rounding of a band-limited file is not carried.
		const rounding = 1e-6
		scale := p.scheme.out.scale[channel]
		if square*share <= rounding*rounding*scale*scale {
			d.gain[channel] = 0
			continue
		}
		d.gain[channel] = max(d.gain[channel]/square, 0)
		if p.problem.Forecasts {
			d.gain[channel] = min(d.gain[channel], mostGain)
		}
	}
	for i, variance := range d.deviation {
		d.deviation[i] = math.Sqrt(variance)
	}
	return nil
}

// A detailError has, for each channel, the mean square error of an example's detail, in the data's own units.
type detailError struct {
	// carried is that of a model, and usual that of the usual detail alone.
	carried, usual []float64
}

func (p *Prepared) findDetailErrors(ctx context.Context, c *carrier) error {
	points := gridSpace(c.frame.Grid())
	meanSquares := func(fields []float64) (squares []float64) {
		for field := range slices.Chunk(fields, points.Size()) {
			squares = append(squares, points.mean(field, field))
		}
		return squares
	}
	p.detailErrors = map[int]detailError{}
	for _, example := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.validation, p.test)))) {
		input, target, err := p.departuresOf(c, example)
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		if c.carries() {
			c.advance(input)
		} else {
			clear(input)
		}
		p.detailErrors[example] = detailError{
			usual: meanSquares(target), carried: meanSquares(floats.SubTo(input, target, input)),
		}
	}
	return nil
}
