// Package calendar reads dates, and counts time in the calendars of the CF conventions.
package calendar

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
)

// A Calendar has one of CF's names.
type Calendar string

// The calendars. Standard is Julian up to 4 October 1582, and Gregorian from the next day, the 15th.
const (
	Standard  Calendar = "standard"
	Proleptic Calendar = "proleptic_gregorian"
	Julian    Calendar = "julian"
	NoLeap    Calendar = "noleap"
	allLeap   Calendar = "all_leap"
	Days360   Calendar = "360_day"
	// tai and UTC have Gregorian dates. Only the counts that [Calendar.Decode] reads in UTC include leap seconds.
	tai Calendar = "tai"
	UTC Calendar = "utc"
)

// IsGregorian reports whether the calendar has today's dates.
func (c Calendar) IsGregorian() bool { return c == Standard || c == Proleptic || c == tai || c == UTC }

// Named returns the calendar of an attribute, which may be empty.
func Named(name string) (Calendar, error) {
	aliases := map[Calendar]Calendar{
		"":          Standard,
		"gregorian": Standard,
		"proleptic": Proleptic,
		"366_day":   allLeap,
		"360":       Days360,
		"360_days":  Days360,
		"365_day":   NoLeap, "365_days": NoLeap, "365": NoLeap, "no_leap": NoLeap,
	}
	given := Calendar(strings.ToLower(strings.TrimSpace(name)))
	switch c := cmp.Or(aliases[given], given); c {
	case Standard, Proleptic, Julian, NoLeap, allLeap, Days360, tai, UTC:
		return c, nil
	}
	return "", fmt.Errorf("the calendar %.40q is not one of CF's", name)
}

// A Date is a moment in some calendar, in UTC. Month and Day count from 1.
type Date struct{ Year, Month, Day, Hour, Minute, Second, Microsecond int }

func (d Date) String() string {
	text := fmt.Sprintf("%04d-%02d-%02d", d.Year, d.Month, d.Day)
	if d.Hour|d.Minute|d.Second|d.Microsecond == 0 {
		return text
	}
	text += fmt.Sprintf("T%02d:%02d", d.Hour, d.Minute)
	if d.Second|d.Microsecond == 0 {
		return text
	}
	return text + strings.TrimSuffix(strings.TrimRight(fmt.Sprintf(":%02d.%06d", d.Second, d.Microsecond), "0"), ".")
}

// Parts is the number of a date's parts, from the year to the microsecond. The first few name a year, a month or a day.
const (
	PartsOfYear  = 1
	PartsOfMonth = 2
	PartsOfDay   = 3
	Parts        = 7
)

// Compare orders two dates by their first few parts. With 2, all dates of a month are equal.
func Compare(a, b Date, parts int) int {
	first, second := a.parts(), b.parts()
	for i := range parts {
		if first[i] != second[i] {
			return cmp.Compare(first[i], second[i])
		}
	}
	return 0
}

func (d Date) parts() [Parts]int {
	return [Parts]int{d.Year, d.Month, d.Day, d.Hour, d.Minute, d.Second, d.Microsecond}
}

const (
	secondsPerDay = 24 * 60 * 60
	// mostYears keeps every count of seconds far within what a float64 holds exactly.
	mostYears = 1 << 24
)

var gregorianStart = Date{Year: 1582, Month: 10, Day: 15}

func floorDiv(a, b int64) int64 { return int64(math.Floor(float64(a) / float64(b))) }

// dayOf counts days from a start of the calendar's own. A day beyond its month runs on into the next.
func (c Calendar) dayOf(d Date) int64 {
	year, month, day := int64(d.Year), int64(d.Month-1), int64(d.Day-1)
	// Counted from March, the months' lengths follow one formula, and a leap day is the year's last.
	fromMarch := (153*((month+10)%12)+2)/5 + day
	marchYear := year - (11-month)/10
	switch c {
	case Days360:
		return 360*year + 30*month + day
	case NoLeap:
		return 365*marchYear + fromMarch
	case allLeap:
		return 366*marchYear + fromMarch
	}
	days := 365*marchYear + floorDiv(marchYear, 4) + fromMarch
	if c == Julian || c == Standard && Compare(d, gregorianStart, 3) < 0 {
		return days
	}
	const agreedInYear200 = 2
	return days - floorDiv(marchYear, 100) + floorDiv(marchYear, 400) + agreedInYear200
}

// dateOf is the inverse of dayOf.
func (c Calendar) dateOf(day int64) Date {
	if c == Standard {
		if day < Proleptic.dayOf(gregorianStart) {
			return Julian.dateOf(day)
		}
		return Proleptic.dateOf(day)
	}
	yearLength := float64(c.dayOf(Date{Year: 400, Month: 1, Day: 1})-c.dayOf(Date{Month: 1, Day: 1})) / 400
	d := Date{Year: int(math.Floor(float64(day)/yearLength)) + 2, Month: 1, Day: 1}
	for c.dayOf(d) > day {
		d.Year--
	}
	for d.Month = 12; c.dayOf(d) > day; {
		d.Month--
	}
	d.Day += int(day - c.dayOf(d))
	return d
}

// Has reports whether the date exists in the calendar.
func (c Calendar) Has(d Date) bool {
	if max(d.Year, -d.Year) > mostYears || d.Month < 1 || d.Month > 12 || d.Day < 1 || d.Day > 31 ||
		min(d.Hour, d.Minute, d.Second, d.Microsecond) < 0 || d.Hour > 23 || d.Minute > 59 || d.Second > 59 {
		return false
	}
	return Compare(c.dateOf(c.dayOf(d)), d, 3) == 0
}

func (d Date) clock() time.Duration {
	return time.Duration(d.Hour)*time.Hour + time.Duration(d.Minute)*time.Minute + time.Duration(d.Second)*time.Second +
		time.Duration(d.Microsecond)*time.Microsecond
}

// Between returns the seconds from one date to another.
func (c Calendar) Between(from, to Date) float64 {
	return float64(c.dayOf(to)-c.dayOf(from))*secondsPerDay + (to.clock() - from.clock()).Seconds()
}

// After returns the date some seconds later.
// It rounds to a microsecond, or to a second if the number's last digits are noise.
func (c Calendar) After(d Date, seconds float64) Date {
	const lastBits = 0x1p-49
	const noiseInSeconds = 5e-6
	if whole := math.Round(seconds); math.Abs(seconds-whole) <= max(noiseInSeconds, lastBits*math.Abs(seconds)) {
		seconds = whole
	}
	days := math.Floor(seconds / secondsPerDay)
	clock := d.clock() + time.Duration(math.Round((seconds-days*secondsPerDay)*1e6))*time.Microsecond
	const day = 24 * time.Hour
	later := c.dateOf(c.dayOf(d) + int64(days) + int64(clock/day))
	clock %= day
	later.Hour, later.Minute = int(clock/time.Hour), int(clock%time.Hour/time.Minute)
	later.Second = int(clock % time.Minute / time.Second)
	later.Microsecond = int(clock % time.Second / time.Microsecond)
	return later
}
