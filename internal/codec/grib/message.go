package grib

import (
	"fmt"
	"math"
	"time"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// functions has ecCodes's. Those that return a number give a status.
type functions struct {
	open      func(context uintptr, message *byte, length uint) uintptr
	close     func(handle uintptr) int32
	text      func(handle uintptr, key string, text *byte, length *uint) int32
	number    func(handle uintptr, key string, value *float64) int32
	code      func(handle uintptr, key string, value *int64) int32
	setNumber func(handle uintptr, key string, value float64) int32
	size      func(handle uintptr, key string, size *uint) int32
	numbers   func(handle uintptr, key string, values *float64, length *uint) int32
	describe  func(status int32) string
}

var eccodes = library.Library[functions]{
	Name:     "eccodes",
	Files:    "GRIB files",
	Packages: "libeccodes0 on Debian and Ubuntu, eccodes on Fedora, in Homebrew and from conda-forge",
	Bind: func(b *library.Binder, f *functions) {
		library.Bind(b, &f.open, "codes_handle_new_from_message_copy")
		library.Bind(b, &f.close, "codes_handle_delete")
		library.Bind(b, &f.text, "codes_get_string")
		library.Bind(b, &f.number, "codes_get_double")
		library.Bind(b, &f.code, "codes_get_long")
		library.Bind(b, &f.setNumber, "codes_set_double")
		library.Bind(b, &f.size, "codes_get_size")
		library.Bind(b, &f.numbers, "codes_get_double_array")
		library.Bind(b, &f.describe, "codes_get_error_message")
	},
}

// A message is open in ecCodes.
type message struct {
	codes  *functions
	handle uintptr
}

// use opens a record for as long as visit runs.
func (r record) use(s stored.Source, visit func(message) error) error {
	raw, err := r.read(s)
	if err != nil {
		return err
	}
	return library.OnThread(func() error {
		codes, err := eccodes.Load()
		if err != nil {
			return err
		}
		handle := codes.open(0, &raw[0], uint(len(raw)))
		if handle == 0 {
			return fmt.Errorf("the GRIB message at byte %d is damaged", r[0].start)
		}
		defer codes.close(handle)
		return visit(message{codes, handle})
	})
}

// text is empty for a key that the message lacks, or does not know the value of.
func (m message) text(key string) string {
	buffer, length := make([]byte, 256), uint(255)
	if m.codes.text(m.handle, key, &buffer[0], &length) != 0 || library.Text(buffer) == "unknown" {
		return ""
	}
	return library.Text(buffer)
}

func (m message) lookUp(key string) (value float64, found bool) {
	if m.codes.number(m.handle, key, &value) != 0 {
		return 0, false
	}
	return value, true
}

func (m message) defines(key string) bool {
	var size uint
	return m.codes.size(m.handle, key, &size) == 0
}

// number is 0 for a key that the message lacks.
func (m message) number(key string) float64 {
	value, _ := m.lookUp(key)
	return value
}

// code is like number, for a key whose value is an entry of a table.
func (m message) code(key string) int64 {
	var value int64
	if m.codes.code(m.handle, key, &value) != 0 {
		return 0
	}
	return int64(int32(value)) // C's long has only these bits on some systems
}

func (m message) has(flag string) bool { return m.number(flag) != 0 }

// fill sets dst to an array, which must be that long.
func (m message) fill(dst []float64, key string) error {
	var size uint
	status := m.codes.size(m.handle, key, &size)
	if status == 0 && (size != uint(len(dst)) || size == 0) {
		return fmt.Errorf("a GRIB message is damaged: it has %d %s, not %d", size, key, len(dst))
	}
	if status == 0 {
		status = m.codes.numbers(m.handle, key, &dst[0], &size)
	}
	if status != 0 {
		return fmt.Errorf("cannot decode the %s of a GRIB message: %s", key, m.codes.describe(status))
	}
	return nil
}

// values has NaN where a bitmap or the packing leaves a point out.
func (m message) values(dst []float64) error {
	const missing = 0x1p120
	if status := m.codes.setNumber(m.handle, "missingValue", missing); status != 0 {
		return fmt.Errorf("cannot mark the missing values of a GRIB message: %s", m.codes.describe(status))
	}
	err := m.fill(dst, "values")
	for i, v := range dst {
		if v == missing {
			dst[i] = math.NaN()
		}
	}
	return err
}

// moment reads a date and a time of day, which are written as yyyymmdd and hhmm.
func (m message) moment(dateKey, timeKey string) time.Time {
	date, clock := int(m.number(dateKey)), int(m.number(timeKey))
	return time.Date(date/10000, time.Month(date/100%100), date%100, clock/100, clock%100, 0, 0, time.UTC)
}

func (m message) seconds(dateKey, timeKey string) int64 { return m.moment(dateKey, timeKey).Unix() }
