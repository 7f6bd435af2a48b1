package calendar

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// reference is the grammar of the date in CF's units of time: y-m-d H:M:S Z. The year is always first, and is never
// short for another. No number needs leading zeros, and the later ones may be left out.
var reference = regexp.MustCompile(`^([-+]?\d{1,8})(?:[-/](\d\d?)(?:[-/](\d\d?)` +
	`(?:(?:t|[ _]+)(\d\d?)(?::(\d\d?)(?::(\d\d?)(\.\d*)?)?)?)?)?)?` +
	` *(?:z|utc|gmt)?(?: *([-+ ])(\d\d?):?(\d\d)?)?$`)

func parseReference(text string) (Written, bool) {
	parts := reference.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Written{}, false
	}
	w := writtenOf(parts[1:7])
	fraction := parts[7]
	sign := parts[8]
	hours := parts[9]
	minutes := parts[10]
	if sign != "" && w.Parts < PartsOfDay {
		return Written{}, false
	}
	seconds, _ := strconv.ParseFloat("0"+fraction, 64)
	w.Microsecond = min(int(math.Round(seconds*1e6)), 999999)
	w.zone = 3600*number(hours) + 60*number(minutes)
	if sign == "-" {
		w.zone = -w.zone
	}
	return w, true
}

var wholeYear = regexp.MustCompile(`\d{4}`)

// origin reads the date that units count from. Beside CF's grammar it takes those that leave no doubt,
// such as 19700101T00 and Ferret's 01-JAN-1900.
func (c Calendar) origin(text string) (Date, bool) {
	if w, ok := fromDigits(text); ok {
		return w.In(c), c.Has(w.Date)
	}
	if w, ok := parseReference(text); ok {
		return w.In(c), c.Has(w.Date)
	}
	dates, _, _ := ParseAll([]string{text}, 0)
	if dates == nil || !wholeYear.MatchString(text) {
		return Date{}, false
	}
	return dates[0], c.Has(dates[0])
}

// afterLeapSeconds has the year and the month at whose start UTC had just gained each of its leap seconds.
var afterLeapSeconds = [][2]int{
	{1972, 7}, {1973, 1}, {1974, 1}, {1975, 1}, {1976, 1}, {1977, 1}, {1978, 1}, {1979, 1}, {1980, 1},
	{1981, 7}, {1982, 7}, {1983, 7}, {1985, 7}, {1988, 1}, {1990, 1}, {1991, 1}, {1992, 7}, {1993, 7},
	{1994, 7}, {1996, 1}, {1997, 7}, {1999, 1}, {2006, 1}, {2009, 1}, {2012, 7}, {2015, 7}, {2017, 1},
}

// withoutLeapSeconds takes the leap seconds out of a count that runs from a date.
func withoutLeapSeconds(from Date, seconds float64) float64 {
	until := func(month [2]int) float64 {
		return Proleptic.Between(from, Date{Year: month[0], Month: month[1], Day: 1})
	}
	for _, month := range afterLeapSeconds {
		if until(month) > 0 && seconds >= until(month) {
			seconds--
		}
	}
	for i := len(afterLeapSeconds) - 1; i >= 0; i-- {
		if at := until(afterLeapSeconds[i]); at <= 0 && seconds < at-1 {
			seconds++
		}
	}
	return seconds
}
