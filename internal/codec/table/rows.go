package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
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

// A feed gives package csv a document's lines. It keeps those of the present record, so that they can be given again.
type feed struct {
	document
	delimiter rune
	// lines counts those of the document that have been given.
	// The last of them are in record, which may have up to mostLines.
	lines, mostLines int
	record           []byte
	again, pending   []byte
}

func (f *feed) Read(p []byte) (int, error) {
	for len(f.pending) == 0 {
		if bytes.Count(f.record, newline) >= f.mostLines {
			return 0, io.EOF
		}
		start := len(f.record)
		if err := f.addLine(); err != nil {
			return 0, err
		}
		f.lines++
		if bytes.Equal(f.record, newline) {
			f.record = f.record[:0]
		}
		f.pending = f.record[start:]
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

var newline = []byte{'\n'}

func (f *feed) addLine() error {
	var line []byte
	switch {
	case len(f.again) > 0:
		end := bytes.Index(f.again, newline) + 1
		f.record, f.again = append(f.record, f.again[:end]...), f.again[end:]
		return nil
	case len(f.opening) > 0:
		line, f.opening = f.opening[0], f.opening[1:]
	case f.rest != nil && f.rest.Scan():
		line = f.rest.Bytes()
	case f.rest != nil && f.rest.Err() != nil:
		return f.rest.Err()
	default:
		return io.EOF
	}
	// GMT starts comments with # and segments with >, and MATLAB comments with %.
	start := bytes.TrimLeft(line, " ")
	if len(start) > 0 && strings.IndexByte("#%>", start[0]) >= 0 && !bytes.HasPrefix(start, []byte("#N/A")) {
		f.record, line = append(f.record, commentMark...), bytes.TrimLeft(start, "#%> ")
	}
	if f.delimiter == blanks {
		line = bytes.Join(bytes.Fields(line), []byte{blanks})
	}
	f.record = append(append(f.record, bytes.TrimRight(line, " ")...), '\n')
	return nil
}

// nextRecord also returns the record's first line.
// One with a stray quote is read again as a single line, or it could swallow the file.
func (f *feed) nextRecord(records *csv.Reader) (cells []string, line int, err error) {
	const mostLinesInRecord = 8
	f.record, f.mostLines, records.LazyQuotes = f.record[:0], mostLinesInRecord, false
	cells, err = records.Read()
	if errors.Is(err, csv.ErrQuote) || errors.Is(err, csv.ErrBareQuote) {
		f.lines -= bytes.Count(f.record, newline)
		f.again = slices.Concat(f.record, f.again)
		f.record, f.mostLines, records.LazyQuotes = f.record[:0], 1, true
		cells, err = records.Read()
	}
	return cells, f.lines + 1 - bytes.Count(f.record, newline), err
}

// eachRow visits the rows until one fails.
func (d document) eachRow(delimiter rune, visit func(row) error) error {
	lines := &feed{document: d, delimiter: delimiter}
	records := csv.NewReader(lines)
	records.Comma = delimiter
	records.FieldsPerRecord = -1
	records.TrimLeadingSpace = delimiter != '\t'
	for {
		cells, line, err := lines.nextRecord(records)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r := row{line: line, width: len(cells)}
		cells[0], r.comment = strings.CutPrefix(cells[0], commentMark)
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
			if cells[i] != "" {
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
		rows, _ := rowsWith(delimiter)
		// Decimal commas can make a comma seem a little better than the true delimiter.
		if score := fit(rows); 2*score > 3*bestFit || score > bestFit && (best == ',' || bestFit < len(rows)) {
			best, bestFit = delimiter, score
		}
	}
	opening, err = rowsWith(best)
	return best, opening, err
}
