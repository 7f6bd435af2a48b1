package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// ErrNotATable marks a file that is not text, or has no rows of numbers.
var ErrNotATable = errors.New("it holds no table of latitude, longitude and value")

// A row has no empty cells at its end, and at least one cell.
type row struct {
	line    int
	cells   []string
	comment bool
	// width also counts the empty cells.
	width int
}

func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

func (r row) numericColumns() (columns []int) {
	for i, cell := range r.cells {
		if _, ok := parseAngle(cell); ok {
			columns = append(columns, i)
		}
	}
	return columns
}

// blanks stands for any run of spaces and tabs as a delimiter.
const blanks = ' '

// openingLines is how far the search for the delimiter and the header goes.
const openingLines = 1000

// A document is a text whose opening can be read many times, and whose rest once.
type document struct {
	opening [][]byte
	rest    *bufio.Scanner
}

func openDocument(raw io.Reader) (*document, error) {
	d := &document{rest: linesOf(raw)}
	for len(d.opening) < openingLines && d.rest.Scan() {
		line := slices.Clone(d.rest.Bytes())
		if len(d.opening) == 0 && bytes.HasPrefix(line, []byte("sep=")) { // a hint for Excel
			line = nil
		}
		d.opening = append(d.opening, line)
	}
	if errors.Is(d.rest.Err(), bufio.ErrTooLong) {
		return nil, ErrNotATable
	}
	return d, d.rest.Err()
}

// commentMark starts the lines that were comments. The text itself has none.
const commentMark = "\x00"

// A feed gives package csv a document's lines.
type feed struct {
	document
	delimiter     rune
	line, pending []byte
}

func (f *feed) Read(p []byte) (int, error) {
	if len(f.pending) == 0 {
		var line []byte
		switch {
		case len(f.opening) > 0:
			line, f.opening = f.opening[0], f.opening[1:]
		case f.rest != nil && f.rest.Scan():
			line = f.rest.Bytes()
		case f.rest != nil && f.rest.Err() != nil:
			return 0, f.rest.Err()
		default:
			return 0, io.EOF
		}
		// GMT starts comments with # and segments with >, and MATLAB comments with %.
		f.line = f.line[:0]
		if start := bytes.TrimLeft(line, " "); len(start) > 0 && strings.IndexByte("#%>", start[0]) >= 0 && !bytes.HasPrefix(start, []byte("#N/A")) {
			f.line, line = append(f.line, commentMark...), bytes.TrimLeft(start, "#%> ")
		}
		if f.delimiter == blanks {
			line = bytes.Join(bytes.Fields(line), []byte{blanks})
		}
		f.line = append(append(f.line, bytes.TrimRight(line, " ")...), '\n')
		f.pending = f.line
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// eachRow visits the rows until one fails.
func (d document) eachRow(delimiter rune, visit func(row) error) error {
	const mostLinesInCell = 8
	records := csv.NewReader(&feed{document: d, delimiter: delimiter})
	records.Comma, records.FieldsPerRecord, records.LazyQuotes, records.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	for {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r := row{width: len(cells)}
		r.line, _ = records.FieldPos(0)
		cells[0], r.comment = strings.CutPrefix(cells[0], commentMark)
		for i, cell := range cells {
			if strings.Count(cell, "\n") >= mostLinesInCell {
				return fmt.Errorf("line %d opens a quote that does not close at the end of its cell", r.line)
			}
			if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
				r.cells = cells[:i+1]
			}
		}
		if r.cells == nil {
			continue
		}
		if err := visit(r); err != nil {
			return err
		}
	}
}

// sniff returns the delimiter under which the opening rows fit best, with those rows. A comma wins if none fits.
func (d document) sniff(delimiters []rune, fit func([]row) int) (best rune, opening []row, err error) {
	rowsWith := func(delimiter rune) (rows []row, err error) {
		err = document{opening: d.opening}.eachRow(delimiter, func(r row) error {
			rows = append(rows, r)
			return nil
		})
		return rows, err
	}
	best, bestFit := ',', 0
	for _, delimiter := range delimiters {
		rows, _ := rowsWith(delimiter) // the wrong delimiter may well leave a quote open
		// Decimal commas can make a comma seem a little better than the true delimiter.
		if score := fit(rows); 2*score > 3*bestFit || score > bestFit && (best == ',' || bestFit < len(rows)) {
			best, bestFit = delimiter, score
		}
	}
	opening, err = rowsWith(best)
	return best, opening, err
}
