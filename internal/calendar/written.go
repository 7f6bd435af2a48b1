package calendar

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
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

// A layout is one for [time.Parse], with the parts of a date that it reaches to.
type layout struct {
	text  string
	parts int
	// order is set if the layout is only for dates of that order.
	order Order
}

// dayLayouts have one blank wherever a text has any separator.
var dayLayouts = []layout{
	{"2006 1 2", 3, 0}, {"2006 002", 3, 0}, {"2006 1", 2, 0}, {"2006", 1, 0}, {"1 2006", 2, 0},
	{"2 1 2006", 3, DayFirst}, {"2 1 06", 3, DayFirst}, {"1 2 2006", 3, MonthFirst}, {"1 2 06", 3, MonthFirst},
	{"2 Jan 2006", 3, 0}, {"Jan 2 2006", 3, 0}, {"2006 Jan 2", 3, 0}, {"2 Jan 06", 3, 0}, {"Jan 2 06", 3, 0},
	{"Jan 2006", 2, 0}, {"2006 Jan", 2, 0}, {"20060102", 3, 0},
}

// clockLayouts have no blanks. The parser takes a fraction after the seconds by itself.
var clockLayouts = []layout{
	{"15:4:5", 6, 0}, {"15:4", 5, 0}, {"15", 4, 0}, {"3:4:5pm", 6, 0}, {"3:4pm", 5, 0}, {"3pm", 4, 0},
	{"150405", 6, 0}, {"1504", 5, 0},
}

var zoneLayouts = []string{"", "-07:00", "-0700", "-07"}

var (
	weekday = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
	// clockAtEnd splits a text into what may be a day, and what may be a time of day with its zone.
	clockAtEnd = regexp.MustCompile(`^(.+?)(?:[t _,]+)(\d[\d:.,]* ?(?:[ap]m)? ?(?:z|utc|gmt)? ?(?:[-+][\d:]+)?)$`)
	nameOfUTC  = regexp.MustCompile(` |z|utc|gmt`)
	dayWord    = regexp.MustCompile(`(\d+)(?:st|nd|rd|th)?|\pL+|:`)
	isoWeek    = regexp.MustCompile(`^(\d{4})-?w(\d\d)(?:-?([1-7]))?$`)
	longYear   = regexp.MustCompile(`^-?\d{3,}-`)
)

// Parse reads a date, and perhaps a time of day, in the ways that people and programs write them.
// The date may exist only in some calendars, or in none.
func Parse(text string, order Order) (Written, bool) {
	text = weekday.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(text), " ")), "")
	if w, ok := fromDigits(strings.TrimSuffix(text, "z")); ok {
		return w, true
	}
	if w, ok := parseDay(text, order); ok {
		return w, true
	}
	if parts := clockAtEnd.FindStringSubmatch(text); parts != nil {
		w, ok := parseDay(parts[1], order)
		if ok && w.Parts == PartsOfDay && w.setClock(nameOfUTC.ReplaceAllString(parts[2], "")) {
			return w, true
		}
	}
	// The standard library knows only the Gregorian calendar, which has no 30 February.
	if longYear.MatchString(text) {
		w, ok := parseReference(text)
		return w, ok && w.Parts >= PartsOfDay
	}
	return Written{}, false
}

func parseDay(text string, order Order) (Written, bool) {
	if parts := isoWeek.FindStringSubmatch(text); parts != nil {
		return dayOfWeek(number(parts[1]), number(parts[2]), max(number(parts[3]), 1))
	}
	if strings.HasPrefix(text, "-") {
		return Written{}, false
	}
	var words []string
	for _, word := range dayWord.FindAllStringSubmatch(text, PartsOfDay+1) {
		if month := MonthNamed(word[0]); month > 0 {
			words = append(words, time.Month(month).String()[:3])
		} else if word[1] != "" {
			words = append(words, word[1])
		} else {
			return Written{}, false
		}
	}
	text = strings.Join(words, " ")
	for _, l := range dayLayouts {
		if l.order != 0 && (l.order == MonthFirst) != (order == MonthFirst) {
			continue
		}
		if day, err := time.Parse(l.text, text); err == nil {
			return Written{Date: dateOf(day), Parts: l.parts}, true
		}
	}
	return Written{}, false
}

func dateOf(day time.Time) Date {
	return Date{Year: day.Year(), Month: int(day.Month()), Day: day.Day()}
}

// dayOfWeek follows ISO 8601, whose first week is the one with 4 January. The standard library has no layout for it.
func dayOfWeek(year, week, weekday int) (Written, bool) {
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	sinceMonday := (int(fourth.Weekday()) + 6) % 7
	day := fourth.AddDate(0, 0, 7*(week-1)+weekday-1-sinceMonday)
	_, found := day.ISOWeek()
	return Written{Date: dateOf(day), Parts: PartsOfDay}, found == week
}

func (w *Written) setClock(text string) bool {
	for _, zone := range zoneLayouts {
		for _, l := range clockLayouts {
			clock, err := time.ParseInLocation(l.text+zone, text, time.UTC)
			if err != nil {
				continue
			}
			w.Hour, w.Minute, w.Second = clock.Clock()
			w.Microsecond = clock.Nanosecond() / int(time.Microsecond)
			w.Parts = l.parts + min(w.Microsecond, 1)
			_, w.zone = clock.Zone()
			return true
		}
	}
	return false
}

var onlyDigits = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)?(\d\d)?(\d\d)?(\d\d)?$`)

// fromDigits reads yyyymm, and as many more parts as there are digits for.
func fromDigits(text string) (Written, bool) {
	parts := onlyDigits.FindStringSubmatch(text)
	if parts == nil {
		return Written{}, false
	}
	return writtenOf(parts[1:]), true
}

// writtenOf takes the year, month, day, hour, minute and second, of which the later ones may be empty.
func writtenOf(parts []string) Written {
	numbers := []int{0, 1, 1, 0, 0, 0}
	given := slices.Index(append(slices.Clip(parts), ""), "")
	for i, part := range parts[:given] {
		numbers[i] = number(part)
	}
	return Written{Date: Date{numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5], 0}, Parts: given}
}

// number reads a few digits. It is 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// MonthNamed returns the number of a month that is named in English, by three letters or more, or else 0.
func MonthNamed(name string) int {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), name) {
			return int(month)
		}
	}
	return 0
}
