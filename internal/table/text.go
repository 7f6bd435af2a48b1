package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// A decoder gives a file as UTF-8. Package charset tells the encoding from the first kilobyte that it sees,
// which in a table is mostly digits. So it is shown the file from the first byte that is not ASCII.
type decoder struct {
	raw     *bufio.Reader
	decoded io.Reader
}

func (d *decoder) Read(p []byte) (n int, err error) {
	if d.decoded == nil {
		ahead, err := d.raw.Peek(min(len(p), d.raw.Size()))
		if len(ahead) == 0 {
			return 0, err
		}
		switch plain := slices.IndexFunc(ahead, func(b byte) bool { return b >= utf8.RuneSelf }); {
		case plain < 0:
			return d.raw.Read(p[:len(ahead)])
		case plain > 0:
			return d.raw.Read(p[:plain])
		}
		// The package ignores a file's last letter, so it is given an invisible one.
		if d.decoded, err = charset.NewReader(io.MultiReader(d.raw, strings.NewReader("\x00\x00")), ""); err != nil {
			return 0, err
		}
	}
	return d.decoded.Read(p)
}

const mostLineBytes = 1 << 20

// UTF-16 without a byte-order mark comes out as Western letters with a NUL between each two, and these are dropped. Other letters are lost.
var (
	garbled     = regexp.MustCompile(`[^\x00]{2}`)
	errUnmarked = errors.New("it is UTF-16 without a byte-order mark, and has letters that are not Western: save the file as UTF-8")
)

// linesOf scans a file's lines, however it is encoded and they are ended.
func linesOf(raw io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(&decoder{raw: bufio.NewReaderSize(raw, 1<<16)})
	lines.Buffer(make([]byte, 1<<16), mostLineBytes)
	lines.Split(func(text []byte, atEnd bool) (int, []byte, error) {
		end := bytes.IndexAny(text, "\r\n")
		if end < 0 && atEnd && len(text) > 0 {
			return len(text), visible(text), nil
		}
		after := bytes.TrimLeft(text[end+1:], "\x00")
		if end < 0 || len(after) == 0 && !atEnd {
			return 0, nil, nil
		}
		if wide := len(after) > 0 && len(text[end+1:])-len(after) == 1 || bytes.HasSuffix(text[:end], []byte{0}); wide && garbled.Match(text[:end]) {
			return 0, nil, errUnmarked
		}
		if text[end] == '\r' {
			after = bytes.TrimPrefix(after, []byte{'\n'})
		}
		return len(text) - len(after), visible(text[:end]), nil
	})
	return lines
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
