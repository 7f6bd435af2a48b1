package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/calendar"
)

const (
	monthsPerYear = 12
	daysPerYear   = 365.25
	secondsPerDay = 86400
	// secondsPerMonth is the mean.
	secondsPerMonth = daysPerYear / monthsPerYear * secondsPerDay
	// windowDays is how far WeatherBench 2's window of 61 days reaches. Its weights fall linearly to 0 there.
	windowDays = 30
	// yearHarmonics is the last before the one that the window removes. It passes under 5% of any later one.
	yearHarmonics = 11
	dayHarmonics  = 4
)

// A wave is a function of the time of year times one of the time of day. Each is numbered: 0 is a constant, 1 and 2
// are the cosine and sine of the first harmonic, 3 and 4 those of the second, and so on.
type wave struct {
	Year int `json:"year"`
	Day  int `json:"day"`
}

func harmonicOf(number int) int { return (number + 1) / 2 }

func sinusoid(number int, turns float64) float64 {
	angle := 2 * math.Pi * float64(harmonicOf(number)) * turns
	if number > 0 && number%2 == 0 {
		return math.Sin(angle)
	}
	return math.Cos(angle)
}

// A cycle turns a date into the values of some waves.
type cycle struct {
	Waves []wave `json:"waves"`
	// Monthly data goes by the month alone, wherever in it the stamp lies.
	Monthly bool `json:"monthly"`
	// FirstTime is a time of day that the record has, as a share of the day. The daily waves start there.
	FirstTime float64 `json:"first_time"`
	// GapStart and GapLength, as shares of the year, mark a season that the record lacks. Waves could be anything
	// there, so a date in it is taken as the nearer end.
	GapStart  float64 `json:"gap_start"`
	GapLength float64 `json:"gap_length"`
}

// nearestIn moves a day that only another calendar has, such as 30 February, back to the end of its month.
func nearestIn(c calendar.Calendar, date dataset.Date) (calendar.Date, error) {
	const shortestMonth, longestMonth = 28, 31
	d := date
	for !c.Has(d) && d.Day > shortestMonth && d.Day <= longestMonth {
		d.Day--
	}
	if !c.Has(d) {
		return d, fmt.Errorf("score: the %s calendar has no %s", c, date)
	}
	return d, nil
}

func timeOfDay(d calendar.Date) float64 {
	return float64((d.Hour*60+d.Minute)*60+d.Second) / secondsPerDay
}

func newYear(year int) calendar.Date { return calendar.Date{Year: year, Month: 1, Day: 1} }

func (y cycle) timeOfYear(c calendar.Calendar, d calendar.Date) float64 {
	if y.Monthly {
		return float64(d.Month-1) / monthsPerYear
	}
	return c.Between(newYear(d.Year), d) / c.Between(newYear(d.Year), newYear(d.Year+1))
}

func (y cycle) at(c calendar.Calendar, d calendar.Date) []float64 {
	season := y.timeOfYear(c, d)
	intoGap := math.Mod(season-y.GapStart+1, 1)
	if intoGap < y.GapLength {
		season = y.GapStart + y.GapLength*math.Round(intoGap/y.GapLength)
	}
	values := make([]float64, len(y.Waves))
	for i, w := range y.Waves {
		values[i] = sinusoid(w.Year, season) * sinusoid(w.Day, timeOfDay(d)-y.FirstTime)
	}
	return values
}

// smoothing is the share of a wave that the window passes. It gives a neighbouring month no weight.
func (y cycle) smoothing(w wave) float64 {
	if y.Monthly || w.Year == 0 {
		return 1
	}
	half := math.Pi * float64(harmonicOf(w.Year)) / daysPerYear
	return math.Pow(math.Sin(windowDays*half)/(windowDays*math.Sin(half)), 2)
}

// mostTerms leaves any grid room for the mean, a constant, and the first harmonics of the year and the day.
func mostTerms(size int) int {
	const fewest, all = 6, 1 + (2*yearHarmonics+1)*(2*dayHarmonics+1)
	return min(max(mostValues/size, fewest), all)
}

// possibleCycle has the waves that the dates could tell apart, with the constant first and the slow ones next.
func possibleCycle(l Layout, dates []calendar.Date) cycle {
	// A season must have been seen all round, or else in two years. A daily cycle must have come again.
	const daysForSeason, daysForDailyCycle, widestBridged = 330, 2, 35 / daysPerYear
	c := l.calendar()
	y := cycle{Monthly: l.Step.Months != 0, FirstTime: timeOfDay(dates[0])}
	var days, seasons, times []float64
	for _, d := range dates {
		days = append(days, c.Between(dates[0], d)/secondsPerDay)
		seasons = append(seasons, y.timeOfYear(c, d))
		times = append(times, timeOfDay(d))
	}
	span := slices.Max(days) - slices.Min(days)
	seasons, times = distinct(seasons), distinct(times)
	ofYear, ofDay := 1, 1
	if span >= daysForSeason {
		ofYear = min(len(seasons), 2*yearHarmonics+1)
	}
	if span >= daysForDailyCycle && !y.Monthly && leastGap(distinct(days)) <= daysForDailyCycle {
		ofDay = min(len(times), 2*dayHarmonics+1)
	}
	for i, next := range append(slices.Clone(seasons[1:]), seasons[0]+1) {
		if next-seasons[i] > max(y.GapLength, widestBridged) {
			y.GapStart, y.GapLength = seasons[i], next-seasons[i]
		}
	}
	for year := range ofYear {
		for day := range ofDay {
			y.Waves = append(y.Waves, wave{year, day})
		}
	}
	speed := func(w wave) int { return (2*harmonicOf(w.Year) + 1) * (2*harmonicOf(w.Day) + 1) }
	slices.SortStableFunc(y.Waves, func(a, b wave) int { return cmp.Compare(speed(a), speed(b)) })
	y.Waves = y.Waves[:min(len(y.Waves), mostTerms(l.size())-1, len(dates))]
	return y
}

func distinct[V cmp.Ordered](values []V) []V {
	slices.Sort(values)
	return slices.Compact(values)
}

// leastGap is between sorted days. Where those are all far apart, as monthly means with an even step are, their hours
// drift, and a daily wave would only stand in for some slow change that does not repeat.
func leastGap(days []float64) float64 {
	least := math.Inf(1)
	for i := 1; i < len(days); i++ {
		least = min(least, days[i]-days[i-1])
	}
	return least
}

// candidates lists sets of waves, by their places, from the smallest up. The first is the constant alone.
func (y cycle) candidates() (sets [][]int) {
	for _, year := range []int{0, 1, 2, 3, 4, 6, 8, yearHarmonics} {
		for day := range dayHarmonics + 1 {
			// The daily cycle itself may change with the season, up to this harmonic.
			for _, mixed := range []int{0, 1, 2, year} {
				var set []int
				for i, w := range y.Waves {
					ofYear := harmonicOf(w.Year)
					if ofYear <= year && harmonicOf(w.Day) <= day && (w.Day == 0 || ofYear <= mixed) {
						set = append(set, i)
					}
				}
				if !slices.ContainsFunc(sets, func(other []int) bool { return slices.Equal(set, other) }) {
					sets = append(sets, set)
				}
			}
		}
	}
	slices.SortStableFunc(sets, func(a, b []int) int { return cmp.Compare(len(a), len(b)) })
	return sets
}
