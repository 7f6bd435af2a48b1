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

// ErrAmbiguous marks dates whose day and month could be swapped.
var ErrAmbiguous = errors.New("say which comes first")

// ParseAll reads dates that are written alike, and finds their calendar. It returns nil if none of the texts is a date.
// It is an error if only some are, or if the order is zero and both orders give dates.
func ParseAll(texts []string, order Order) ([]Date, Calendar, error) {
	isDate := func(text string) bool { return LooksLikeDate(text, 2) }
	if !slices.ContainsFunc(texts, isDate) {
		return nil, "", nil
	}
	orders := []Order{order}
	if order == 0 {
		orders = []Order{DayFirst, MonthFirst}
	}
	furthest := 0
	for _, c := range []Calendar{Proleptic, Days360} {
		var readings [][]Date
		for _, o := range orders {
			dates := c.parseEach(texts, o)
			furthest = max(furthest, len(dates))
			if len(dates) == len(texts) {
				readings = append(readings, dates)
			}
		}
		if readings == nil {
			continue
		}
		if order == 0 {
			if err := checkReadings(texts, append(readings, c.withYearFirst(texts))); err != nil {
				return nil, "", err
			}
		}
		return readings[0], c, nil
	}
	return nil, "", fmt.Errorf("%.40q is not a date like the others: write dates as year-month-day", texts[furthest])
}

// LooksLikeDate reports whether a text has at least some parts of a date, in either order.
func LooksLikeDate(text string, parts int) bool {
	return slices.ContainsFunc([]Order{DayFirst, MonthFirst}, func(order Order) bool {
		w, ok := Parse(text, order)
		return ok && w.Parts >= parts
	})
}

// checkReadings returns an error if any reading of the texts differs from the first.
func checkReadings(texts []string, readings [][]Date) error {
	for _, other := range readings[1:] {
		for i, date := range other {
			// No country writes the month first between points.
			hasPoints := strings.Count(strings.Fields(texts[i])[0], ".") >= 2
			if date != readings[0][i] && !hasPoints {
				return fmt.Errorf("the day and the month are ambiguous: %.40q could be %v or %v: "+
					"write dates as year-month-day with all of the year, or %w",
					texts[i], readings[0][i], date, ErrAmbiguous)
			}
		}
	}
	return nil
}

var shortISO = regexp.MustCompile(`^\d\d-\d\d-\d\d(?:\D|$)`)

// withYearFirst reads dates such as 20-03-13 as ISO 8601 without the century. It returns nil unless all can be.
func (c Calendar) withYearFirst(texts []string) []Date {
	whole := make([]string, len(texts))
	for i, text := range texts {
		if !shortISO.MatchString(text) {
			return nil
		}
		whole[i] = "20" + text
	}
	dates := c.parseEach(whole, 0)
	if len(dates) < len(texts) {
		return nil
	}
	return dates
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

// FromDigits reads numbers such as yyyymm, yyyymmdd or yyyymmddhh. It returns nil unless all are dates.
// A fraction is that of a day, or of a month if the units are those that cdo gives for that.
func (c Calendar) FromDigits(values []float64, units string) (dates []Date) {
	for _, v := range values {
		whole, fraction := math.Modf(v)
		w, ok := fromDigits(strconv.FormatFloat(whole, 'f', 0, 64))
		if !ok || !c.Has(w.Date) {
			return nil
		}
		length := 0.0
		switch {
		case w.Parts == PartsOfDay:
			length = secondsPerDay
		case w.Parts == PartsOfMonth && strings.HasPrefix(units, "month as "):
			length = c.Between(w.Date, c.MonthsAfter(w.Date, 1, 1))
		case fraction != 0:
			return nil
		}
		dates = append(dates, c.After(w.Date, math.Round(fraction*length)))
	}
	return dates
}
