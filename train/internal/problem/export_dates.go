package problem

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/calendar"
)

// A count of seconds does not fit in a float32, so a graph takes a date in its parts, and never forms a number
// above 2²⁴. Every calendar repeats after 400 years, so a table of that era's months is all that it must know.
const (
	dateParts     = 6 // from the year to the second
	yearsPerEra   = 400
	monthsPerYear = 12
	monthsPerEra  = yearsPerEra * monthsPerYear
	secondsPerDay = 86400
)

// An era has the days before each of its months, and then its length.
type era []float64

func eraOf(c calendar.Calendar) era {
	first := calendar.Date{Year: 5 * yearsPerEra, Month: 1, Day: 1} // after the standard calendar's Julian years
	e := make(era, monthsPerEra+1)
	for month := range e {
		e[month] = c.Between(first, c.MonthsAfter(first, month, 1)) / secondsPerDay
	}
	return e
}

// dates are those of a batch. Each part is (batch, 1), and the month and the day count from 0.
// A day past the end of its month stands for the last, so that monthly steps can keep their day.
type dates struct {
	year, month, day, second *graph.Node
	// starts is the era, which has so many days.
	starts *graph.Node
	days   float64
}

// datesOf takes (batch, dateParts). It also returns 1 for each date that is one, and 0 for any other.
func (e era) datesOf(parts *graph.Node) (_ dates, valid *graph.Node) {
	const mostYears = 1 << 22
	s := parts.Scope()
	least := s.Constant([]float64{-mostYears, 1, 1, 0, 0, 0}, dateParts)
	most := s.Constant([]float64{mostYears, monthsPerYear, 31, 23, 59, 59}, dateParts)
	valid = parts.GreaterEqual(least).Mul(parts.LessEqual(most)).Mul(parts.Equal(floor(parts))).Over(1).Keep().Min()
	own := graph.Where(valid, parts, least).Split(1, 1, 1, 1, 1, 1, 1)
	return dates{
		year: own[0], month: own[1].AddScalar(-1), day: own[2].AddScalar(-1),
		second: own[3].Scale(60).Add(own[4]).Scale(60).Add(own[5]),
		starts: s.Constant(e, len(e)), days: e[monthsPerEra],
	}, valid
}

// parts is the inverse of datesOf.
func (d dates) parts() *graph.Node {
	minutes, second := divide(d.second, 60)
	hour, minute := divide(minutes, 60)
	return graph.Concat(1, d.year, d.month.AddScalar(1), d.day.AddScalar(1), hour, minute, second)
}

func floor(x *graph.Node) *graph.Node { return x.Scope().Must(gorgonia.Floor(x.Raw())) }

// divide is for whole numbers. The half keeps rounding from taking a multiple for less than it is.
func divide(x *graph.Node, by float64) (quotient, remainder *graph.Node) {
	quotient = floor(x.AddScalar(0.5).Scale(1 / by))
	return quotient, x.Sub(quotient.Scale(by))
}

// daysBefore counts from the start of the era to that of a month of the date's year, which may be the thirteenth.
func (d dates) daysBefore(month *graph.Node) *graph.Node {
	_, year := divide(d.year, yearsPerEra)
	return d.starts.Take(0, year.Scale(monthsPerYear).Add(month))
}

func (d dates) dayOfEra() *graph.Node {
	return d.daysBefore(d.month).Add(d.day).Minimum(d.daysBefore(d.month.AddScalar(1)).AddScalar(-1))
}

// after is [Series.dateAfter], to the nearest second.
func (d dates) after(step dataset.Step, steps int) dates {
	if steps == 0 {
		return d
	}
	later := d
	if step.Months != 0 {
		years, month := divide(d.month.AddScalar(float64(steps*step.Months)), monthsPerYear)
		later.year, later.month = d.year.Add(years), month
		return later
	}
	seconds := math.Round(float64(steps) * step.Seconds)
	wholeDays := math.Floor(seconds / secondsPerDay)
	carried, second := divide(d.second.AddScalar(seconds-wholeDays*secondsPerDay), secondsPerDay)
	eras, _ := divide(d.year, yearsPerEra)
	moreEras, day := divide(d.dayOfEra().Add(carried).AddScalar(wholeDays), d.days)
	months := d.starts.LessEqual(day).Over(1).Keep().Sum().AddScalar(-1)
	years, month := divide(months, monthsPerYear)
	later.year = eras.Add(moreEras).Scale(yearsPerEra).Add(years)
	later.month, later.day, later.second = month, day.Sub(d.starts.Take(0, months)), second
	return later
}

// ofDay and ofYear return the shares of those that have passed.
func (d dates) ofDay() *graph.Node { return d.second.Scale(1.0 / secondsPerDay) }

func (d dates) ofYear() *graph.Node {
	s := d.year.Scope()
	first, next := d.daysBefore(s.Scalar(0)), d.daysBefore(s.Scalar(monthsPerYear))
	return d.dayOfEra().Sub(first).Add(d.ofDay()).Div(next.Sub(first))
}
