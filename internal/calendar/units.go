package calendar

import (
	"fmt"
	"math"
	"regexp"
	"strings"
)

var secondsOfUnit = func() map[string]float64 {
	lengths := map[string]float64{}
	for names, seconds := range map[string]float64{
		"weeks week": 7 * secondsPerDay, "days day d": secondsPerDay, "hours hour hrs hr h": 3600,
		"minutes minute mins min": 60, "seconds second secs sec s": 1, "milliseconds millisecond msecs msec ms": 1e-3,
		"microseconds microsecond usec us": 1e-6, "nanoseconds nanosecond ns": 1e-9,
	} {
		for name := range strings.FieldsSeq(names) {
			lengths[name] = seconds
		}
	}
	return lengths
}()

// Seconds returns the length of a unit of time such as "hours", or 0 if it is none of fixed length.
func Seconds(unit string) float64 { return secondsOfUnit[strings.ToLower(strings.TrimSpace(unit))] }

var monthsOfUnit = map[string]float64{"month": 1, "mon": 1, "year": 12, "yr": 12, "common_year": 12}

// Months returns the length of a unit of time such as "years" in months, or 0 if it is not counted in those.
func Months(unit string) float64 {
	return monthsOfUnit[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")]
}

var counted = regexp.MustCompile(`(?i)^\s*(\w+)(?:\s+(?:since|after|from|ref)\s+|\s*@\s*)(.+)$`)

// Unit returns what units such as "hours since 2000-01-01" count, or nothing if they count from no date.
func Unit(units string) string {
	if parts := counted.FindStringSubmatch(units); parts != nil {
		return parts[1]
	}
	return ""
}

// Counts reports whether units count time from a date, as "hours since 2000-01-01" do.
func Counts(units string) bool { return counted.MatchString(units) }

// Decode turns counts of time into dates.
//
// Months and years are those of the calendar. CF defines them as fixed fractions of a tropical year, and warns against
// them for that reason: the files that have them mean January, February and so on.
func (c Calendar) Decode(values []float64, units string) ([]Date, error) {
	parts := counted.FindStringSubmatch(units)
	if parts == nil {
		return nil, fmt.Errorf("the units %.60q do not count time from a date", units)
	}
	start, ok := c.origin(strings.TrimSpace(parts[2]))
	if !ok {
		return nil, fmt.Errorf("the units %.60q do not end in a date of the calendar %s, as year-month-day", units, c)
	}
	seconds, months := Seconds(parts[1]), Months(parts[1])
	if seconds == 0 && months == 0 {
		return nil, fmt.Errorf("%.40q is not a unit of time", parts[1])
	}
	dates := make([]Date, len(values))
	for i, v := range values {
		if !(math.Abs(v)*(seconds/(360*secondsPerDay)+months/12) < mostYears/2) {
			return nil, fmt.Errorf("time %d is %v, which is missing or no date", i, v)
		}
		if months == 0 && c == UTC {
			dates[i] = c.After(start, withoutLeapSeconds(start, v*seconds))
			continue
		}
		if months == 0 {
			dates[i] = c.After(start, v*seconds)
			continue
		}
		whole := math.Floor(v * months)
		from := c.MonthsAfter(start, int(whole), start.Day)
		to := c.MonthsAfter(start, int(whole)+1, start.Day)
		dates[i] = c.After(from, math.Round((v*months-whole)*c.Between(from, to)))
	}
	return dates, nil
}

// Encode counts dates from the first one's day, in the largest unit that makes them all whole.
func (c Calendar) Encode(dates []Date) (values []float64, units string) {
	start := Date{Year: dates[0].Year, Month: dates[0].Month, Day: dates[0].Day}
	for _, unit := range []string{"days", "hours", "minutes", "seconds"} {
		values, units = values[:0], unit+" since "+start.String()
		whole := true
		for _, d := range dates {
			values = append(values, c.Between(start, d)/Seconds(unit))
			whole = whole && values[len(values)-1] == math.Trunc(values[len(values)-1])
		}
		if whole {
			break
		}
	}
	return values, units
}
