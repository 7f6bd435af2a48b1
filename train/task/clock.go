package task

import (
	"fmt"
	"math"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

// The clock's channels are the cosine and sine of the time of year, which are the same everywhere,
// and those of the local solar time, which fade towards the poles as cos(latitude).
const clockChannels = 4

// A clock has the times of a series's samples, and of the steps after them.
type clock struct {
	series *Series
	step   dataset.Step
	one    []float64
	// cosine and sine are those of the longitude, times cos(latitude).
	cosine, sine []float64
}

// newClock takes the points of a grid from the series's own.
func newClock(s *Series, step dataset.Step, space *Space, band sphere.Band) (*clock, error) {
	if s.along.Dates == nil {
		return nil, fmt.Errorf("%s has no dates, which the time of year and day needs", s.path)
	}
	if space.onGrid {
		band = sphere.BandLimit(min(2, band.MMax))
	}
	c := &clock{series: s, step: step, one: space.one}
	for part, field := range []*[]float64{&c.cosine, &c.sine} {
		*field = make([]float64, band.Size())
		if band.MMax > 1 { // with the Condon–Shortley phase, 2·Re(a·Y₁₁) is −√(3/2π)·cos(latitude)·Re(a·exp(iλ))
			(*field)[band.Index(1, 1)+part] = math.Sqrt(2*math.Pi/3) * float64(2*part-1)
		}
		if space.onGrid {
			var err error
			if *field, err = s.parts[0].fields.SynthesizeValues(nil, *field, band); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// fill sets the channels for some steps after a sample's time.
func (c *clock) fill(dst []float64, sample, steps int) {
	const day = 86400
	date, _ := c.series.Date(sample)
	kind, now := calendar.Calendar(c.series.along.Calendar), calendar.Date(date)
	if steps > 0 {
		now = kind.After(kind.MonthsAfter(now, steps*c.step.Months, now.Day), float64(steps)*c.step.Seconds)
	}
	newYear, nextYear := calendar.Date{Year: now.Year, Month: 1, Day: 1}, calendar.Date{Year: now.Year + 1, Month: 1, Day: 1}
	seconds := kind.Between(newYear, now)
	yearSine, yearCosine := math.Sincos(2 * math.Pi * seconds / kind.Between(newYear, nextYear))
	daySine, dayCosine := math.Sincos(2 * math.Pi * math.Mod(seconds, day) / day)
	size := len(c.one)
	for i, one := range c.one {
		dst[i], dst[size+i] = yearCosine*one, yearSine*one
		dst[2*size+i] = dayCosine*c.cosine[i] - daySine*c.sine[i]
		dst[3*size+i] = daySine*c.cosine[i] + dayCosine*c.sine[i]
	}
}
