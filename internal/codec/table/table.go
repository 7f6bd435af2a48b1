// Package table reads text tables of values at latitudes and longitudes, as
// spreadsheets, pandas and GMT write them.
package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"
)

// maxColumns is the most columns that a table may have.
const maxColumns = 1024

// A Table has a cell in each column for each row of data.
type Table struct {
	Columns []*Column
	Rows    int
	// jumps has the rows that do not stand on the line after the row before.
	jumps []struct{ row, line int }
	cells int
}

// Line returns a row's line in the file.
func (t *Table) Line(row int) int {
	jump := t.jumps[sort.Search(len(t.jumps), func(i int) bool { return t.jumps[i].row > row })-1]
	return jump.line + row - jump.row
}

// numbersIn counts the rows with two numbers, and those with three for more.
func numbersIn(rows []row) (score int) {
	for _, r := range rows {
		if numbers := len(r.numericColumns()); !r.comment && numbers >= 2 {
			score += min(numbers, 3)
		}
	}
	return score
}

// Parse reads a table, and takes memory for as many rows as the file's size suggests. It passes over titles,
// comments, repeated headers, and notes or totals after the data.
func Parse(raw io.Reader, size int64) (*Table, error) {
	d, err := openDocument(raw)
	if err != nil {
		return nil, err
	}
	delimiter, opening, err := d.sniff([]rune{'\t', ';', '|', ',', blanks}, numbersIn)
	h, found := findHeader(opening, delimiter)
	if !found {
		return nil, errors.Join(ErrNotATable, err)
	}
	t, expected := &Table{}, d.expectedLines(size)
	var stray *row
	err = d.eachRow(delimiter, func(r row) error {
		switch {
		case r.line < h.firstLine || r.comment:
		case !t.knowsAngles(r, h) && h.anglesIn(r) < 2:
			if stray == nil && !slices.Equal(r.cells, h.names) {
				stray = new(r)
			}
		case stray != nil:
			return fmt.Errorf("line %d has no latitude and longitude: %.60q",
				stray.line, strings.Join(stray.cells, string(delimiter)))
		default:
			return t.add(r, h, expected)
		}
		return nil
	})
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("a line is longer than the limit of %d bytes", mostLineBytes)
	case err != nil:
		return nil, err
	case t.Rows == 0:
		return nil, ErrNotATable
	}
	t.settleMarks(h, delimiter)
	return t, nil
}

func (d *document) expectedLines(size int64) int {
	const shortestLine = 16
	bytes := 0
	for _, line := range d.opening {
		bytes += max(len(line), shortestLine)
	}
	return int(size * int64(len(d.opening)) / int64(bytes))
}

// knowsAngles saves parsing the coordinates that earlier rows had too.
func (t *Table) knowsAngles(r row, h header) bool {
	for _, i := range h.angles {
		if t.Rows == 0 {
			return false
		}
		if _, known := t.Columns[i].codeOf[r.cell(i)]; !known {
			return false
		}
	}
	return !r.isSummary()
}

func (t *Table) add(r row, h header, expected int) error {
	const mostCellsLeftOut = 8
	width := max(len(t.Columns), len(r.cells), len(h.names))
	t.cells += len(r.cells)
	switch {
	case h.names != nil && len(r.cells) > len(h.names):
		return fmt.Errorf("line %d has %d cells, but the header has %d: if commas stand before decimals too, "+
			"save the file with semicolons",
			r.line, len(r.cells), len(h.names))
	case width > maxColumns:
		return fmt.Errorf("the table has more than the limit of %d columns", maxColumns)
	case width*t.Rows > mostCellsLeftOut*t.cells+1<<22:
		return fmt.Errorf("the table has %d columns, but its rows leave nearly all of them out", width)
	}
	for i := len(t.Columns); i < width; i++ {
		if t.Rows > 0 || i >= len(r.cells) {
			expected = 0
		}
		t.Columns = append(t.Columns, newColumn(i, h, r.cell(i), t.Rows, expected))
	}
	for i, column := range t.Columns {
		column.add(r.cell(i), r.line, slices.Contains(h.angles[:], i))
	}
	if last := len(t.jumps) - 1; last < 0 || t.jumps[last].line+t.Rows-t.jumps[last].row != r.line {
		t.jumps = append(t.jumps, struct{ row, line int }{t.Rows, r.line})
	}
	t.Rows++
	return nil
}

func (t *Table) settleMarks(h header, delimiter rune) {
	var ofAngles mark
	for _, i := range h.angles {
		c := t.Columns[i]
		for _, m := range c.doubts {
			c.decimal |= m // no angle is in the thousands
		}
		c.doubts, ofAngles = nil, ofAngles|c.decimal
	}
	for _, c := range t.Columns {
		c.settleMarks(ofAngles, delimiter)
	}
}
