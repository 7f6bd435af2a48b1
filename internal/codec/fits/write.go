package fits

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A file is made of blocks, and a header of cards.
const blockBytes, cardBytes, mostColumns = 2880, 80, 999

// unseen is HEALPix's mark of a missing pixel.
const unseen = -1.6375e30

type header struct{ strings.Builder }

func (h *header) number(name string, value int) { h.card(name, fmt.Sprintf("%20d", value)) }

// text leaves out an empty value. A header has room for only 68 letters of ASCII.
func (h *header) text(name, value string) {
	value = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '\'' {
			return '_'
		}
		return r
	}, value)
	if value != "" {
		h.card(name, fmt.Sprintf("'%-8.68s'", value))
	}
}

// card leaves out one that a long name makes too long.
func (h *header) card(name, value string) {
	const longestKeyword = 8
	if len(name) > longestKeyword || strings.Contains(name, " ") {
		name = "HIERARCH " + name + " "
	}
	if card := fmt.Sprintf("%-8s= %s", name, value); len(card) <= cardBytes {
		_, _ = fmt.Fprintf(h, "%-*s", cardBytes, card)
	}
}

func (h *header) end() {
	h.WriteString("END")
	h.WriteString(strings.Repeat(" ", padding(int64(h.Len()))))
}

func padding(size int64) int { return int((blockBytes - size%blockBytes) % blockBytes) }

// A table has a column for each field of each variable, and repeat pixels of each in a row.
type table struct {
	variables      []*stored.Variable
	pixels, repeat int64
	// starts has the byte in a row at which each variable's columns begin, and last the length of a row.
	starts []int64
}

func create(w io.WriterAt, contents *stored.File) (stored.Put, error) {
	t, nside := &table{starts: []int64{0}}, 0
	for _, v := range contents.Variables {
		if numbers := v.Numbers("healpix_nside"); len(numbers) == 1 {
			nside = int(numbers[0])
		} else if v.Read == nil {
			t.variables = append(t.variables, v)
		}
	}
	if nside == 0 {
		return nil, errors.New("a FITS file holds maps on a healpix grid, and nothing else: choose that grid, " +
			"or a name that ends in .nc")
	}
	t.pixels, t.repeat = int64(12*nside*nside), 1024
	if t.pixels%t.repeat != 0 {
		t.repeat = int64(4 * nside)
	}
	var columns header
	count, convention := 0, ""
	for _, v := range t.variables {
		fields := v.Len() / t.pixels
		if int64(count)+fields > mostColumns {
			return nil, fmt.Errorf("a FITS table holds up to %d maps: choose a name that ends in .nc", mostColumns)
		}
		for i := range fields {
			name := v.Name
			count++
			if fields > 1 {
				name = fmt.Sprint(name, "_", i)
			}
			columns.text(fmt.Sprint("TTYPE", count), name)
			columns.text(fmt.Sprint("TFORM", count), fmt.Sprint(t.repeat, map[int]string{4: "E", 8: "D"}[v.Type.Size]))
			columns.text(fmt.Sprint("TUNIT", count), v.Text("units"))
		}
		t.starts = append(t.starts, t.starts[len(t.starts)-1]+fields*t.repeat*int64(v.Type.Size))
		convention = cmp.Or(convention, v.Text(stored.PolarizationConvention))
	}
	columns.text("POLCCONV", convention)
	system, err := systemOf(contents.Attributes, t.variables)
	if err != nil {
		return nil, err
	}
	columns.text("COORDSYS", system)
	columns.sharedCards(contents.Attributes, t.variables)
	text := t.headers(nside, count, columns.String())
	start, size := int64(len(text)), t.starts[len(t.starts)-1]*t.pixels/t.repeat
	_, headerErr := w.WriteAt([]byte(text), 0)
	_, paddingErr := w.WriteAt(make([]byte, padding(size)), start+size)
	return t.put(w, start), cmp.Or(headerErr, paddingErr)
}

// headers are those of an empty image, and of the table.
func (t *table) headers(nside, columns int, cards string) string {
	var h header
	yes := fmt.Sprintf("%20s", "T")
	h.card("SIMPLE", yes)
	h.number("BITPIX", 8)
	h.number("NAXIS", 0)
	h.card("EXTEND", yes)
	h.end()
	h.text("XTENSION", "BINTABLE")
	h.number("BITPIX", 8)
	h.number("NAXIS", 2)
	h.number("NAXIS1", int(t.starts[len(t.starts)-1]))
	h.number("NAXIS2", int(t.pixels/t.repeat))
	h.number("PCOUNT", 0)
	h.number("GCOUNT", 1)
	h.number("TFIELDS", columns)
	h.WriteString(cards)
	h.text("PIXTYPE", "HEALPIX")
	h.text("ORDERING", "RING")
	h.number("NSIDE", nside)
	h.number("FIRSTPIX", 0)
	h.number("LASTPIX", int(t.pixels-1))
	h.text("INDXSCHM", "IMPLICIT")
	h.text("OBJECT", "FULLSKY")
	h.end()
	return h.String()
}

func (t *table) put(w io.WriterAt, start int64) stored.Put {
	var raw []byte
	run, rowBytes := make([]float64, t.repeat), t.starts[len(t.starts)-1]
	return func(variable int, first int64, values []float64) error {
		kind := t.variables[variable].Type
		kind.BigEndian = true
		for len(values) > 0 {
			field, row, inRow := first/t.pixels, first%t.pixels/t.repeat, first%t.repeat
			count := copy(run[:t.repeat-inRow], values)
			for i, v := range run[:count] {
				if math.IsNaN(v) {
					run[i] = unseen
				}
			}
			raw = kind.Append(raw[:0], run[:count])
			if _, err := w.WriteAt(raw,
				start+row*rowBytes+t.starts[variable]+(field*t.repeat+inRow)*int64(kind.Size)); err != nil {
				return err
			}
			first, values = first+int64(count), values[count:]
		}
		return nil
	}
}
