// Package table reads text tables of values at latitudes and longitudes, as
// spreadsheets, pandas and GMT write them.
package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/stored"
)

// MaxColumns is the most columns that a table may have.
const MaxColumns = 1024

// A Table has a value in each column for each row of data.
type Table struct {
	Columns []*Column
	// Lines has each row's line in the file.
	Lines []int
}

// A Column is named by the header, or else by its number from 1.
type Column struct {
	Name string
	Role stored.Role
	// Label marks a time or a level. Its values count its distinct cells in the order that they appear.
	Label bool
	// Texts has a label's distinct cells.
	Texts []string
	// Values has NaN for a missing value.
	Values []float64
	// Numbers is how many cells are numbers.
	Numbers int
	// Err describes the first cell that is no number, or that could be two.
	Err error

	labels   map[string]float64
	decimal  mark
	doubtful [comma + 1][]int // rows, by mark
}

var labelName = regexp.MustCompile(`(?i)^(?:(?:valid_?|date)?time|date|year|month|day|hour|step|level|lev|plev|member)(?:[^a-z]|$)`)

// Parse reads a table. It passes over titles, comments, repeated headers, and notes or totals after the data.
func Parse(raw []byte) (*Table, error) {
	text, err := decode(raw)
	if err != nil {
		return nil, err
	}
	delimiter := findDelimiter(text)
	h, found := findHeader(text, delimiter)
	if !found {
		return nil, ErrNotATable
	}
	t := &Table{}
	var stray *row
	for r := range rows(text, delimiter) {
		switch {
		case r.line < h.firstLine || r.comment:
		case h.anglesIn(r) < 2:
			if stray == nil && !slices.Equal(r.cells, h.names) {
				stray = &r
			}
		case stray != nil:
			return nil, fmt.Errorf("line %d has no latitude and longitude: %.60q", stray.line, strings.Join(stray.cells, string(delimiter)))
		default:
			if err := t.add(r, h, len(raw)); err != nil {
				return nil, err
			}
		}
	}
	if len(t.Lines) == 0 {
		return nil, ErrNotATable
	}
	t.settleMarks(h, delimiter)
	return t, nil
}

func (t *Table) add(r row, h header, fileSize int) error {
	const mostCellsPerByte = 4
	width := max(len(t.Columns), len(r.cells), len(h.names))
	switch {
	case h.names != nil && len(r.cells) > len(h.names):
		return fmt.Errorf("line %d has %d cells, but the header has %d: if commas stand before decimals too, save the file with semicolons",
			r.line, len(r.cells), len(h.names))
	case width > MaxColumns:
		return fmt.Errorf("the table has more than the limit of %d columns", MaxColumns)
	case width*len(t.Lines) > mostCellsPerByte*fileSize:
		return fmt.Errorf("the table has %d columns, but its rows leave nearly all of them out", width)
	}
	for i := len(t.Columns); i < width; i++ {
		t.Columns = append(t.Columns, newColumn(i, h, len(t.Lines)))
	}
	for i, column := range t.Columns {
		column.add(r.cell(i), r.line, slices.Contains(h.angles[:], i))
	}
	t.Lines = append(t.Lines, r.line)
	return nil
}

func newColumn(i int, h header, rowsBefore int) *Column {
	c := &Column{Name: strconv.Itoa(i + 1), Values: slices.Repeat([]float64{math.NaN()}, rowsBefore)}
	if i < len(h.names) {
		c.Name = h.names[i]
	}
	if h.named && slices.Contains(h.angles[:], i) {
		c.Role = roleOf(c.Name)
	} else if labelName.MatchString(c.Name) && len(h.names) > 3 {
		c.Label, c.labels = true, map[string]float64{}
	}
	return c
}

func (c *Column) add(cell string, line int, angle bool) {
	if c.Label {
		if _, known := c.labels[cell]; !known {
			c.labels[cell], c.Texts = float64(len(c.labels)), append(c.Texts, cell)
		}
		c.Values = append(c.Values, c.labels[cell])
		return
	}
	parse := parseNumber
	if angle {
		parse = parseAngle
	}
	n, ok := parse(cell)
	if ok {
		c.Numbers++
	} else if n = (number{value: math.NaN()}); c.Err == nil && !isMissing(cell) {
		c.Err = fmt.Errorf("line %d has %.40q in column %.40q, which is not a finite number", line, cell, c.Name)
	}
	if n.doubtful != 0 {
		c.doubtful[n.doubtful] = append(c.doubtful[n.doubtful], len(c.Values))
	}
	c.Values, c.decimal = append(c.Values, n.value), c.decimal|n.decimal
}

// settleMarks decides cells like 1,234 by the other cells of their column, or else by the coordinates.
func (t *Table) settleMarks(h header, delimiter rune) {
	var elsewhere mark
	for _, i := range h.angles {
		c := t.Columns[i]
		for m, rows := range c.doubtful {
			if len(rows) > 0 {
				c.decimal, c.doubtful[m] = c.decimal|mark(m), nil // no angle is in the thousands
			}
		}
		elsewhere |= c.decimal
	}
	for _, c := range t.Columns {
		decimal := cmp.Or(c.decimal, elsewhere)
		// Three decimals throughout are a common format. Semicolons hint at a country that groups with points, though.
		if decimal == 0 && len(c.doubtful[point]) == c.Numbers && delimiter != ';' {
			decimal = point
		}
		for m, rows := range c.doubtful {
			switch {
			case len(rows) == 0 || decimal == mark(m):
			case decimal == (point|comma)&^mark(m):
				for _, i := range rows {
					c.Values[i] = math.Round(1000 * c.Values[i])
				}
			default:
				value := c.Values[rows[0]]
				c.Err = cmp.Or(c.Err, fmt.Errorf("line %d is ambiguous: column %.40q could hold %v or %.0f, so save it without thousands separators, or with another number of decimals than three",
					t.Lines[rows[0]], c.Name, value, 1000*value))
			}
		}
	}
}
