package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// ErrNotATable marks a file that is not text, or has no rows of numbers.
var ErrNotATable = errors.New("it holds no table of latitude, longitude and value")

// decode returns the file as UTF-8 with plain line ends.
func decode(raw []byte) (string, error) {
	var from encoding.Encoding
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}) || len(raw) > 1 && raw[0] != 0 && raw[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}) || len(raw) > 1 && raw[0] == 0 && raw[1] != 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case !utf8.Valid(raw):
		from = charmap.Windows1252
	}
	if from != nil {
		var err error
		if raw, err = from.NewDecoder().Bytes(raw); err != nil {
			return "", err
		}
	}
	text := strings.TrimRight(string(raw), "\x00\x1a")
	if strings.ContainsRune(text, 0) {
		return "", ErrNotATable
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "").Replace(text), nil
}

// A row has no empty cells at its end, and at least one cell.
type row struct {
	line    int
	cells   []string
	comment bool
}

func (r row) cell(i int) string {
	if i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

// blanks stands for any run of spaces and tabs as a delimiter.
const blanks = ' '

func rows(text string, delimiter rune) iter.Seq[row] {
	return func(yield func(row) bool) {
		for line, rest := 1, text; rest != ""; {
			var content string
			content, rest = cutRecord(rest)
			r := row{line: line}
			line += 1 + strings.Count(content, "\n")
			// GMT starts comments with # and segments with >, and MATLAB comments with %.
			if trimmed := strings.TrimLeft(content, " "); trimmed != "" && strings.ContainsRune("#%>", rune(trimmed[0])) && !strings.HasPrefix(trimmed, "#N/A") {
				content, r.comment = strings.TrimLeft(trimmed, "#%> "), true
			}
			if r.cells = split(content, delimiter); len(r.cells) > 0 && !yield(r) {
				return
			}
		}
	}
}

// cutRecord takes one line, or the few that a quoted cell spans. A stray quote must not swallow the file.
func cutRecord(text string) (record, rest string) {
	const mostLines = 8
	first, afterFirst, _ := strings.Cut(text, "\n")
	quotes, end := 0, 0
	for range mostLines {
		line, after, _ := strings.Cut(text[end:], "\n")
		if quotes += strings.Count(line, `"`); quotes%2 == 0 {
			return text[:end+len(line)], after
		}
		end = len(text) - len(after)
	}
	return first, afterFirst
}

func split(record string, delimiter rune) (cells []string) {
	switch {
	case strings.Contains(record, `"`):
		if delimiter == blanks {
			record = strings.TrimSpace(strings.ReplaceAll(record, "\t", " "))
		}
		reader := csv.NewReader(strings.NewReader(record))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, true, delimiter != '\t'
		cells, _ = reader.Read() // lazy quotes leave nothing to go wrong
	case delimiter == blanks:
		cells = strings.Fields(record)
	default:
		cells = strings.Split(record, string(delimiter))
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// openingRows is how far the search for the delimiter and the header goes.
const openingRows = 1000

// findDelimiter picks the one that gives the most rows with two numbers and, at a tie, the most with three.
func findDelimiter(text string) rune {
	best, bestScore := ',', 0
	for _, delimiter := range []rune{'\t', ';', '|', ',', blanks} {
		score, seen := 0, 0
		for r := range rows(text, delimiter) {
			if numbers := len(r.numericColumns()); !r.comment && numbers >= 2 {
				score += min(numbers, 3)
			}
			if seen++; seen == openingRows {
				break
			}
		}
		// Decimal commas can make a comma seem a little better than the true delimiter.
		if 2*score > 3*bestScore || score > bestScore && (best == ',' || bestScore < seen) {
			best, bestScore = delimiter, score
		}
	}
	return best
}

func (r row) numericColumns() (columns []int) {
	for i, cell := range r.cells {
		if _, ok := parseAngle(cell); ok {
			columns = append(columns, i)
		}
	}
	return columns
}
