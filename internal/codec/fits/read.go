// Package fits reads HEALPix maps and coefficients from FITS files through the system's CFITSIO, and writes maps.
package fits

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// magic starts a FITS file.
const magic = "SIMPLE  ="

// Format is FITS, plain or compressed with gzip.
var Format = stored.Format{
	Holds:    holds,
	Open:     open,
	Endings:  []string{".fits", ".fit"},
	Named:    true,
	OwnOrder: true,
	Create:   create,
}

func holds(s stored.Source) bool {
	if !s.HasAt(0, "\x1f\x8b") {
		return s.HasAt(0, magic)
	}
	start := make([]byte, len(magic))
	if plain, err := gzip.NewReader(io.NewSectionReader(s, 0, s.Size)); err == nil {
		_, _ = io.ReadFull(plain, start) // a short one is no FITS
	}
	return string(start) == magic
}

// A file is open in CFITSIO.
type file struct {
	stored.File
	*functions
	handle uintptr
	status int32
	// mapTables counts those that were found so far.
	mapTables int
}

// CFITSIO's codes.
const (
	endOfFile, readError = 107, 108
	binaryTable          = 2
	logicalCode          = 14
)

// columnTypes has those of CFITSIO's codes that stand for numbers.
var columnTypes = map[int32]stored.Type{
	11: {Kind: stored.Unsigned, Size: 1}, 12: {Kind: stored.Signed, Size: 1},
	logicalCode: {Kind: stored.Unsigned, Size: 1},
	20:          {Kind: stored.Unsigned, Size: 2}, 21: {Kind: stored.Signed, Size: 2},
	30: {Kind: stored.Unsigned, Size: 4}, 31: stored.Int32, 40: {Kind: stored.Unsigned, Size: 4}, 41: stored.Int32,
	80: {Kind: stored.Unsigned, Size: 8}, 81: {Kind: stored.Signed, Size: 8},
	42: stored.Float32, 82: stored.Float64,
}

// failure returns the status as an error, and clears it.
func (f *file) failure() error {
	status, text := f.status, make([]byte, 81)
	f.status = 0
	switch status {
	case 0:
		return nil
	case endOfFile, readError:
		return stored.ErrCutOff
	}
	f.describe(status, &text[0])
	return fmt.Errorf("the FITS file is cut off or damaged: %s", library.Text(text))
}

// text is empty for a keyword that the header lacks.
func (f *file) text(name string) string {
	var status int32
	value, comment := make([]byte, 81), make([]byte, 81)
	f.keyword(f.handle, name, &value[0], &comment[0], &status)
	return strings.TrimSpace(library.Text(value))
}

func open(s stored.Source) (*stored.File, error) {
	f := &file{}
	return &f.File, library.OnThread(func() (err error) {
		f.functions, err = cfitsio.Load()
		if err != nil {
			return err
		}
		if f.openOnDisk(&f.handle, s.Path, 0, &f.status) != 0 {
			return f.failure()
		}
		release := func() error {
			f.close(f.handle, &f.status)
			f.handle = 0
			return f.failure()
		}
		if err := f.describeTables(); err != nil {
			return errors.Join(err, release())
		}
		f.Release = func() error { return library.OnThread(release) }
		return nil
	})
}

func (f *file) describeTables() (err error) {
	var kind int32
	var sets []*almTable
	f.Attributes = f.cards()
	primaryFrame := f.text("COORDSYS")
	for unit := int32(2); err == nil && f.moveTo(f.handle, unit, &kind, &f.status) == 0; unit++ {
		switch {
		case kind != binaryTable:
		case f.holdsCoefficients():
			var set *almTable
			set, err = f.describeCoefficients(unit)
			sets = append(sets, set)
		case f.holdsMaps():
			err = f.describeMaps(unit, cmp.Or(f.text("COORDSYS"), primaryFrame))
		}
	}
	f.status = 0 // The units end with the file, or with whatever follows them.
	if err != nil {
		return err
	}
	if sets != nil {
		f.Variables = append(f.Variables, coefficientsOf(sets))
	}
	if len(f.Variables) == 0 {
		return errors.New("the FITS file has no binary table of HEALPix pixels or coefficients, " +
			"or is cut off before it")
	}
	return nil
}

// A column has repeat values in each row.
type column struct {
	*file
	unit, number, code int32
	repeat, count      int64
}

// columnAt describes one of the present table. It is an error if the file ends before its last number.
func (f *file) columnAt(unit, number int32) (column, error) {
	var rows, width int64
	c := column{file: f, unit: unit, number: number}
	f.rows(f.handle, &rows, &f.status)
	if f.columnType(f.handle, number, &c.code, &c.repeat, &width, &f.status) != 0 {
		return c, f.failure()
	}
	c.count = stored.Times(rows, c.repeat)
	if !c.numeric() {
		return c, nil
	}
	return c, c.read(make([]float64, 1), c.count-1)
}

func (c column) numeric() bool { return columnTypes[c.code] != stored.Type{} && c.count > 0 }

// read must run on the libraries' thread.
func (c column) read(dst []float64, first int64) error {
	var kind, anyNull int32
	if c.handle == 0 {
		return os.ErrClosed
	}
	if len(dst) == 0 {
		return nil
	}
	row, inRow, count := first/c.repeat+1, first%c.repeat+1, int64(len(dst))
	c.moveTo(c.handle, c.unit, &kind, &c.status)
	if c.code == logicalCode {
		const undefined = 2
		meanings, flags := [...]float64{0, 1, undefined: math.NaN()}, make([]byte, count)
		c.readLogical(c.handle, c.number, row, inRow, count, undefined, &flags[0], &anyNull, &c.status)
		for i, flag := range flags {
			dst[i] = meanings[min(flag, undefined)]
		}
		return c.failure()
	}
	c.readColumn(c.handle, c.number, row, inRow, count, math.NaN(), &dst[0], &anyNull, &c.status)
	for i, v := range dst {
		// As in healpy, the mark may have been rounded, or scaled by a little.
		const tolerance = 1e-5
		if math.Abs(v-unseen) <= tolerance*-unseen {
			dst[i] = math.NaN()
		}
	}
	return c.failure()
}
