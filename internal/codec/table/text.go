package table

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

var notUTF8 = runes.Predicate(func(r rune) bool { return r == utf8.RuneError })

// asUTF8 reads UTF-8, Windows-1252, and UTF-16 with its byte-order mark.
func asUTF8(raw io.Reader) io.Reader {
	return transform.NewReader(raw, unicode.BOMOverride(runes.If(notUTF8, charmap.Windows1252.NewDecoder(), nil)))
}

const mostLineBytes = 1 << 20

// linesOf scans a file's lines, however it is encoded and they are ended.
func linesOf(raw io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(asUTF8(raw))
	lines.Buffer(make([]byte, 1<<16), mostLineBytes)
	first := true
	lineOf := func(line []byte, consumed int) (int, []byte, error) {
		if hasStrayZeros(line, first) {
			return 0, nil, notTextError{}
		}
		first = false
		return consumed, visible(line), nil
	}
	lines.Split(func(text []byte, atEnd bool) (int, []byte, error) {
		end := bytes.IndexAny(text, "\r\n")
		if end < 0 && atEnd && len(text) > 0 {
			return lineOf(text, len(text))
		}
		after := text[end+1:]
		if end < 0 || len(after) == 0 && !atEnd {
			return 0, nil, nil
		}
		if text[end] == '\r' {
			after = bytes.TrimPrefix(after, []byte{'\n'})
		}
		return lineOf(text[:end], len(text)-len(after))
	})
	return lines
}

// A notTextError is an [ErrNotATable] that names its cause.
type notTextError struct{}

func (notTextError) Is(target error) bool { return target == ErrNotATable }
func (notTextError) Error() string {
	return "it has zero bytes within its text, as UTF-16 without a byte-order mark has: save it as UTF-8"
}

// innerZero matches a zero byte that is not the padding at the end of a cell.
var innerZero = regexp.MustCompile(`\x00[^\x00\x1a,;|\t "]`)

// hasStrayZeros reports whether a line would be garbled by dropping its zero bytes. In UTF-16 the first line may have
// none but that of its line feed, so there even a last one counts.
func hasStrayZeros(line []byte, first bool) bool {
	return bytes.IndexByte(line, 0) >= 0 && (innerZero.Match(line) || first && line[len(line)-1] == 0)
}

func visible(line []byte) []byte {
	const invisible = "\x00\x1a\ufeff\u200b"
	if !slices.ContainsFunc(line, func(b byte) bool { return b < ' ' || b >= utf8.RuneSelf }) {
		return line
	}
	return bytes.Map(func(r rune) rune {
		if strings.ContainsRune(invisible, r) {
			return -1
		}
		return r
	}, line)
}
