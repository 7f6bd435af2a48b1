package calendar

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Order says how to read a date such as 01/02/2000.
type Order int

// The orders. With the zero one, the other dates must tell.
const (
	DayFirst Order = iota + 1
	MonthFirst
)

// Written is a date as it stands in a text.
type Written struct {
	Date
	// Parts counts those that were given: 2 for "2000-01".
	Parts int
	// zone is the seconds by which the clock is ahead of UTC.
	zone int
}

// In returns the date in UTC.
func (w Written) In(c Calendar) Date { return c.After(w.Date, float64(-w.zone)) }

var (
	// The groups are the hour, the minute, the second, am or pm, and the zone's sign, hours and minutes.
	clockAtEnd = regexp.MustCompile(`(?:^|[t _,]+)(\d{1,2})(?::(\d{1,2})(?::(\d{1,2}(?:[.,]\d*)?))?)? ?([ap]m)? ?(?:z|utc|gmt)? ?(?:([-+])(\d{1,2}):?(\d\d)?)?$`)
	zoneAtEnd  = regexp.MustCompile(` ?(?:z|utc|gmt)$| \+?0?0:00$`)
	weekday    = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
	compact    = regexp.MustCompile(`^(\d{4})(\d\d)(?:(\d\d)(?:[t_ ]?(\d\d)(\d\d)?(\d\d)?)?)?z?$`)
	word       = regexp.MustCompile(`(\d+)(?:st|nd|rd|th)?|\pL+`)
	monthNames = strings.Fields("january february march april may june july august september october november december")
)

// MonthNamed returns the number of a month that is named in English, by three letters or more, or else 0.
func MonthNamed(name string) int {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	return 1 + slices.IndexFunc(monthNames, func(month string) bool { return len(name) >= 3 && strings.HasPrefix(month, name) })
}

func number(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil && digits != "" {
		return math.MaxInt32
	}
	return n
}

// Parse reads a date, and perhaps a time of day, in the ways that people and programs write them. It does not check that the date exists.
func Parse(text string, order Order) (w Written, ok bool) {
	text = weekday.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(text), " ")), "")
	if parts := compact.FindStringSubmatch(text); parts != nil {
		w.Date = Date{number(parts[1]), number(parts[2]), number(parts[3]), number(parts[4]), number(parts[5]), number(parts[6]), 0}
		if w.Parts = len(slices.DeleteFunc(parts[1:], func(part string) bool { return part == "" })); w.Parts == 2 {
			w.Day = 1
		}
		return w, true
	}
	// A zone without a sign can only be told from a time of day if one stands before it.
	if trimmed := zoneAtEnd.ReplaceAllString(text, ""); strings.Contains(trimmed, ":") || !strings.HasSuffix(text, ":00") {
		text = trimmed
	}
	if at := clockAtEnd.FindStringSubmatchIndex(text); at != nil {
		if w, ok = parseDay(text[:at[0]], order); ok && w.Parts == 3 && w.setClock(clockAtEnd.FindStringSubmatch(text)) {
			return w, true
		}
	}
	return parseDay(text, order)
}

func (w *Written) setClock(parts []string) bool {
	seconds, _ := strconv.ParseFloat(strings.Replace(parts[3], ",", ".", 1), 64)
	w.Hour, w.Minute, w.Second = number(parts[1]), number(parts[2]), int(seconds)
	w.Microsecond = min(int(math.Round((seconds-math.Floor(seconds))*1e6)), 999999)
	w.Parts = 4 + min(len(parts[2]), 1) + min(len(parts[3]), 1) + min(w.Microsecond, 1)
	if parts[4] != "" {
		if w.Hour > 12 {
			return false
		}
		if w.Hour %= 12; parts[4] == "pm" {
			w.Hour += 12
		}
	}
	if w.zone = 3600*number(parts[6]) + 60*number(parts[7]); parts[5] == "-" {
		w.zone = -w.zone
	}
	return true
}

func parseDay(text string, order Order) (w Written, ok bool) {
	var numbers []string
	w.Month, w.Day = 1, 1
	named := false
	for _, token := range word.FindAllStringSubmatch(text, 5) {
		switch month := MonthNamed(token[0]); {
		case token[1] != "":
			numbers = append(numbers, token[1])
		case month == 0 || named:
			return w, false
		default:
			w.Month, named = month, true
		}
	}
	if w.Parts = len(numbers); named {
		w.Parts++
	}
	if w.Parts > 3 || len(numbers) == 0 || strings.Contains(text, ":") {
		return w, false
	}

	// A year that comes first has three digits or more, but for those like 1-1-1 in the units of old files.
	last := len(numbers) - 1
	yearFirst := len(numbers[0]) > 2 || !named && w.Parts == 3 && len(numbers[last]) == 1
	year, rest := numbers[last], numbers[:last]
	if yearFirst {
		year, rest = numbers[0], numbers[1:]
	}
	if w.Year = number(year); !yearFirst && len(year) <= 2 {
		if w.Parts < 3 { // Jan-05 could be a day or a year
			return w, false
		}
		const firstOf1900s = 69 // as in POSIX
		w.Year = 1900 + firstOf1900s + (w.Year+100-firstOf1900s)%100
	} else if strings.HasPrefix(text, "-") {
		w.Year = -w.Year
	}
	switch {
	case len(rest) == 0:
	case named:
		w.Day = number(rest[0])
	case len(rest) == 1:
		w.Month = number(rest[0])
	case yearFirst || order == MonthFirst:
		w.Month, w.Day = number(rest[0]), number(rest[1])
	default:
		w.Day, w.Month = number(rest[0]), number(rest[1])
	}
	return w, w.Parts > 1 || len(year) == 4
}

// ErrAmbiguous marks dates whose day and month could be swapped.
var ErrAmbiguous = errors.New("say which comes first")

// ParseAll reads dates that are written alike, and finds their calendar. It returns nil if none of the texts is a date.
// It is an error if only some are, or if the order is zero and both orders give dates.
func ParseAll(texts []string, order Order) ([]Date, Calendar, error) {
	if !slices.ContainsFunc(texts, func(text string) bool { w, ok := Parse(text, order); return ok && w.Parts > 1 }) {
		return nil, "", nil
	}
	orders := []Order{DayFirst, MonthFirst}
	if order != 0 {
		orders = []Order{order}
	}
	furthest := 0
	for _, c := range []Calendar{Proleptic, Days360} {
		var readings [][]Date
		for _, o := range orders {
			dates := c.parseEach(texts, o)
			if furthest = max(furthest, len(dates)); len(dates) == len(texts) {
				readings = append(readings, dates)
			}
		}
		if readings == nil {
			continue
		}
		for i, text := range texts {
			// No country writes the month first between points.
			if first, other := readings[0][i], readings[len(readings)-1][i]; first != other && strings.Count(strings.Fields(text)[0], ".") < 2 {
				return nil, "", fmt.Errorf("the day and the month are ambiguous: %.40q could be %v or %v: write dates as year-month-day, or %w", text, first, other, ErrAmbiguous)
			}
		}
		return readings[0], c, nil
	}
	return nil, "", fmt.Errorf("%.40q is not a date like the others: write dates as year-month-day", texts[furthest])
}

// parseEach stops at the first text that is no date of the calendar.
func (c Calendar) parseEach(texts []string, order Order) (dates []Date) {
	for _, text := range texts {
		w, ok := Parse(text, order)
		if !ok || !c.Has(w.Date) {
			break
		}
		dates = append(dates, w.In(c))
	}
	return dates
}

// FromDigits reads numbers such as yyyymmdd, yyyymmddhh or yyyymm. A fraction is that of a day. It returns nil unless all are dates.
func (c Calendar) FromDigits(values []float64) (dates []Date) {
	for _, v := range values {
		whole := math.Floor(v)
		w, ok := Parse(strconv.FormatFloat(whole, 'f', 0, 64), 0)
		if !ok || v < 1e5 || !c.Has(w.Date) || v != whole && w.Parts != 3 {
			return nil
		}
		dates = append(dates, c.After(w.Date, math.Round((v-whole)*secondsPerDay)))
	}
	return dates
}
