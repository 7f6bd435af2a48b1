package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

var timeName = regexp.MustCompile(`(?i)^(?:(?:valid_?|date)?time|timestamp|date|year|month|day|hour)(?:[^a-z]|$)`)

// errNoSeries marks a table whose header names no time.
var errNoSeries = errors.New("a table of a plain series needs a header with a column such as time, date or year")

// ErrHasPlaces marks a table whose header names a latitude and a longitude.
var ErrHasPlaces = errors.New("its rows have a latitude and a longitude")

// seriesHeader takes the last row that names a time and something else, before the first that has a number or a date.
func seriesHeader(opening []row) (names row, found bool) {
	for _, r := range opening {
		switch {
		case len(r.cells) > 1 && slices.ContainsFunc(r.cells, timeName.MatchString):
			names, found = r, true
		case found && !r.comment && r.hasData():
			return names, true
		}
	}
	return names, false
}

// hasData tells the rows of a series from titles and closing notes.
func (r row) hasData() bool {
	return len(r.numericColumns()) > 0 || slices.ContainsFunc(r.cells, isDate)
}

// ParseSeries reads a table with a row for each time and no places. The columns of the time are labels.
func ParseSeries(raw io.Reader) ([]*Column, error) {
	d, err := openDocument(raw)
	if err != nil {
		return nil, err
	}
	delimiter, opening, err := d.sniff([]rune{'\t', ';', '|', ',', blanks}, func(rows []row) int {
		names, found := seriesHeader(rows)
		if !found {
			return 0
		}
		return len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.width != names.width }))
	})
	names, found := seriesHeader(opening)
	if !found {
		return nil, errors.Join(errNoSeries, err)
	}
	if _, hasPlaces := headerOf(names, roleOf); hasPlaces {
		return nil, ErrHasPlaces
	}
	var columns []*Column
	for _, name := range names.cells[:min(len(names.cells), maxColumns)] {
		c := &Column{Name: name, Label: timeName.MatchString(name)}
		if c.Label {
			c.codeOf = map[string]int32{}
		}
		columns = append(columns, c)
	}
	err = d.eachRow(delimiter, func(r row) error {
		if r.line <= names.line || r.comment || r.isSummary() || !r.hasData() {
			return nil
		}
		if len(r.cells) > len(columns) {
			return fmt.Errorf("line %d has %d cells, but the header has %d: if commas stand before decimals too, "+
				"save the file with semicolons",
				r.line, len(r.cells), len(columns))
		}
		for i, c := range columns {
			c.add(r.cell(i), r.line, false)
		}
		return nil
	})
	for _, c := range columns {
		c.settleMarks(0, delimiter)
	}
	return columns, err
}
