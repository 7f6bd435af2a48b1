package table

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Words are a column of text, named by the header or else by its number from 1.
type Words struct {
	Name  string
	Cells []string
	// Err describes the first cell that is missing.
	Err error
}

// ParseWords reads a table that should have count rows, below any titles and a header. A header that has a
// name which is known may have any number of rows below it. Another is told by there being one row too many.
func ParseWords(raw io.Reader, count int, known func(name string) bool) ([]Words, error) {
	d, err := openDocument(raw)
	if err != nil {
		return nil, err
	}
	delimiter, _, _ := d.sniff([]rune{'\t', ';', ','}, splitsRows) // an error comes again with the rows
	var all []row
	cells := 0
	if err := d.eachRow(delimiter, func(r row) error {
		if !r.comment {
			all, cells = append(all, r), cells+len(r.cells)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	names, all, named := cutHeader(all, count, known)
	if len(all) == 0 || len(all) != count && !named {
		return nil, fmt.Errorf("there are %d rows for %d samples: each needs one, "+
			"with at most titles and a header above them", len(all), count)
	}
	count = len(all)
	columns := make([]Words, min(max(len(names.cells), len(all[0].cells)), maxColumns, 8*cells/count))
	for i := range columns {
		c := &columns[i]
		c.Name = names.cell(i)
		if names.cells == nil {
			c.Name = strconv.Itoa(i + 1)
		}
		for _, r := range all {
			cell := norm.NFC.String(strings.Join(strings.Fields(r.cell(i)), " "))
			if n, ok := parsePlain(cell); ok && n.doubtful == 0 && n.value == float64(int32(n.value)) {
				cell = strconv.Itoa(int(n.value)) // so that 1 and 1.0 are one class
			}
			c.Cells = append(c.Cells, cell)
			switch {
			case c.Err != nil:
			case cell == "" || cell == "NA" || strings.EqualFold(cell, "nan") || cell == "#N/A":
				c.Err = fmt.Errorf("line %d has no label in column %.40q", r.line, c.Name)
			case strings.ContainsFunc(cell, unicode.IsControl):
				c.Err = fmt.Errorf("line %d has control characters: save the file as UTF-8", r.line)
			case len(r.cells) > len(columns):
				c.Err = fmt.Errorf("line %d has %d cells, where the first has %d", r.line, len(r.cells), len(columns))
			}
		}
		switch {
		case c.Err != nil:
		case names.cells == nil && standsApart(c.Cells):
			c.Err = fmt.Errorf("%.40q looks like a header, which leaves %d labels for %d samples: "+
				"add the missing one, or a header", c.Cells[0], count-1, count)
		case len(names.cells) == 1 && slices.Contains(c.Cells, c.Name):
			c.Err = fmt.Errorf("%.40q looks like a label, which makes %d for %d samples: remove one, "+
				"or rename the header", c.Name, count+1, count)
		}
	}
	return columns, nil
}

// mostTitles bounds the rows above a header.
const mostTitles = 5

func cutHeader(all []row, count int, known func(name string) bool) (names row, body []row, named bool) {
	for i, r := range all[:min(len(all), mostTitles+1)] {
		isWhole := i+1 < len(all) && len(r.cells) >= len(all[i+1].cells)
		if isWhole && len(all) != count && slices.ContainsFunc(r.cells, known) && !recurs(r, all[i+1:]) {
			return r, all[i+1:], true
		}
	}
	above := len(all) - count
	if above < 1 || above > mostTitles+1 || count < 1 {
		return row{}, all, false
	}
	// A title is narrower than the rows, or is a phrase that none of them has.
	isTitle := func(r row) bool {
		return len(r.cells) < len(all[above].cells) ||
			strings.Contains(strings.Join(r.cells, " "), " ") && !recurs(r, all[above:])
	}
	if slices.ContainsFunc(all[:above-1], func(r row) bool { return !isTitle(r) }) {
		return row{}, all, false
	}
	names = all[above-1]
	if len(names.cells) == 1 && len(all[above].cells) > 1 {
		names = row{}
	}
	return names, all[above:], false
}

func recurs(r row, later []row) bool {
	return slices.ContainsFunc(later, func(other row) bool { return slices.Equal(other.cells, r.cells) })
}

// splitsRows is 1 if a delimiter splits the first row, or all those below any titles alike. One row says
// little, since a label may have a delimiter in it.
func splitsRows(rows []row) int {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.comment })
	if len(rows) == 0 {
		return 0
	}
	width := rows[len(rows)-1].width
	ragged := slices.ContainsFunc(rows[min(mostTitles, len(rows)/2):], func(r row) bool { return r.width != width })
	if rows[0].width > 1 || width > 1 && !ragged {
		return 1
	}
	return 0
}

// standsApart reports whether the first cell is the only word among numbers, or the only one of
// many that is not repeated.
func standsApart(cells []string) bool {
	const many = 10
	counts, words := map[string]int{}, 0
	for _, cell := range cells {
		counts[cell]++
		if _, isNumber := parsePlain(cell); !isNumber {
			words++
		}
	}
	singles := 0
	for _, count := range counts {
		if count == 1 {
			singles++
		}
	}
	_, isNumber := parsePlain(cells[0])
	return !isNumber && counts[cells[0]] == 1 && len(cells) > 1 && (words == 1 || singles == 1 && len(cells) >= many)
}

// AsText keeps a spreadsheet from running a cell as a formula. Numbers stay as they are.
func AsText(cell string) string {
	if _, isNumber := parsePlain(cell); !isNumber && strings.IndexAny(cell, "=+-@\t\r") == 0 {
		return "'" + cell
	}
	return cell
}
