package problem

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

// The clock's channels are the cosine and sine of the time of year, which are the same everywhere, and those of the
// local solar time, which fade towards the poles as cos(latitude). A Steady model also gets twice the solar time, as
// the half-daily tide has it.
func (l Layout) clockChannels() int {
	if !l.Clock {
		return 0
	}
	return 2 + 2*l.dailyWaves()
}

func (l Layout) dailyWaves() int {
	if l.Steady {
		return 2
	}
	return 1
}

// trainsOnPartOfAYear reports whether each time of year comes only once.
// It would then only tell the training samples apart, and every later date would be one that the model has never met.
func (p *Prepared) trainsOnPartOfAYear() bool {
	const twelveMonthlyMeans = 330 * 86400 // from the first to the last
	input := p.data.Input
	if input.times().Dates == nil {
		return false
	}
	kind := calendar.Calendar(input.times().Calendar)
	var seconds []float64
	for _, sample := range p.samplesOf(p.training, inputsOf) {
		date, _ := input.Date(sample)
		seconds = append(seconds, kind.Between(input.times().Dates[0], date))
	}
	return floats.Max(seconds)-floats.Min(seconds) < twelveMonthlyMeans
}

// A clock has the times of a series's samples, and of the steps after them.
type clock struct {
	series *Series
	layout Layout
	one    []float64
	// waves has, for each order m from 1, the cosine and the sine of m times the longitude, times
	// cos(latitude) to the power m.
	waves [][2][]float64
}

// newClock takes the points of a grid from a frame.
func newClock(s *Series, l Layout, space *Space, points frame) (*clock, error) {
	if s.times().Dates == nil {
		return nil, fmt.Errorf("%s has no dates, which the time of year and day needs", s.path)
	}
	band := l.Band
	if space.onGrid {
		band = sphere.BandLimit(min(l.dailyWaves()+1, band.MMax))
	}
	// With the Condon–Shortley phase, 2·Re(a·Y_mm) is cos(latitude)^m·Re(a·exp(imλ)) over these.
	sizes := []float64{-math.Sqrt(2 * math.Pi / 3), math.Sqrt(8 * math.Pi / 15)}
	c := &clock{series: s, layout: l, one: space.one, waves: make([][2][]float64, l.dailyWaves())}
	for i := range c.waves {
		for part, sign := range []float64{1, -1} {
			field, m := make([]float64, band.Size()), i+1
			if band.MMax > m {
				field[band.Index(m, m)+part] = sign * sizes[i]
			}
			if space.onGrid {
				var err error
				field, err = points.SynthesizeValues(nil, field, band)
				if err != nil {
					return nil, err
				}
			}
			c.waves[i][part] = field
		}
	}
	return c, nil
}

// fill sets the channels for some steps after a sample's time.
func (c *clock) fill(dst []float64, sample, steps int) {
	const day = 86400
	date, _ := c.series.dateAfter(sample, c.layout.Step, steps)
	kind, now := calendar.Calendar(c.series.times().Calendar), date
	newYear := calendar.Date{Year: now.Year, Month: 1, Day: 1}
	nextYear := calendar.Date{Year: now.Year + 1, Month: 1, Day: 1}
	seconds, size := kind.Between(newYear, now), len(c.one)

	yearSine, yearCosine := math.Sincos(2 * math.Pi * seconds / kind.Between(newYear, nextYear))
	if c.layout.Seasonless {
		yearSine, yearCosine = 0, 0
	}
	floats.ScaleTo(dst[:size], yearCosine, c.one)
	floats.ScaleTo(dst[size:2*size], yearSine, c.one)
	for i, wave := range c.waves {
		sine, cosine := math.Sincos(float64(i+1) * 2 * math.Pi * math.Mod(seconds, day) / day)
		first, second := dst[(2*i+2)*size:], dst[(2*i+3)*size:]
		for k := range size {
			first[k] = cosine*wave[0][k] - sine*wave[1][k]
			second[k] = sine*wave[0][k] + cosine*wave[1][k]
		}
	}
}
