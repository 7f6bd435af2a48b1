// Package npy reads NumPy's .npy and .npz files, and writes the header of the first.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// Magic starts every .npy file.
const Magic = "\x93NUMPY"

// errNotNumbers marks an array of text, dates, records or Python objects. Those are never unpickled.
var errNotNumbers = errors.New("only integers, floats up to 64 bits and their complex kin are read")

// Open describes the array in a .npy file of the given size.
func Open(r io.ReaderAt, size int64) (*stored.Variable, error) {
	v, start, err := readHeader(io.NewSectionReader(r, 0, size), size)
	if err != nil {
		return nil, err
	}
	v.Direct = true
	v.Read = func(dst []float64, first int64) error {
		return stored.ReadAt(dst, r, start+first*int64(v.Type.Size), v.Type)
	}
	return v, nil
}

// readHeader also returns where the values start.
//
// Package npyio cannot do this for us. It cuts the header at fixed distances from its keys, so it reads the valid
// {..., 'shape': (32, 128)} as (32, 1), and panics on keys in another order. It also refuses version 3 and
// Python 2's (3L, 4L), and allocates whatever length a header claims.
func readHeader(r io.Reader, size int64) (*stored.Variable, int64, error) {
	const longestHeader = 1 << 16
	var lead [12]byte // the shortest header is longer than this
	if _, err := io.ReadFull(r, lead[:]); err != nil {
		return nil, 0, endedEarly(err)
	}
	start, length := 12, int64(binary.LittleEndian.Uint32(lead[8:]))
	switch version := lead[6]; {
	case string(lead[:6]) != Magic:
		return nil, 0, errors.New("this is not a .npy file")
	case version == 1:
		start, length = 10, int64(binary.LittleEndian.Uint16(lead[8:]))
	case version != 2 && version != 3:
		return nil, 0, fmt.Errorf("the .npy format has version %d, and only 1 to 3 are known", version)
	}
	if length > longestHeader {
		return nil, 0, fmt.Errorf("the header claims %d bytes, above the limit of %d", length, longestHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(io.MultiReader(bytes.NewReader(lead[start:]), r), text); err != nil {
		return nil, 0, endedEarly(err)
	}
	v, err := parseHeader(string(text))
	if err != nil {
		return nil, 0, err
	}
	valueSize := int64(v.Type.Size)
	if v.Type.Kind == stored.Complex {
		valueSize *= 2
	}
	if needed := int64(start) + length + stored.Times(v.Len(), valueSize); needed > size {
		return nil, 0, stored.CutOff(size, needed)
	}
	return v, int64(start) + length, nil
}

func endedEarly(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return stored.ErrCutOff
	}
	return err
}

var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL,\s]*)\)`)
	digits     = regexp.MustCompile(`\d+`)
)

func parseHeader(text string) (*stored.Variable, error) {
	descr := descrEntry.FindStringSubmatch(text)
	order := orderEntry.FindStringSubmatch(text)
	shape := shapeEntry.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return nil, fmt.Errorf("the header is damaged: %.80q", text)
	}
	t, err := parseType(descr[1])
	if err != nil {
		return nil, err
	}
	v := &stored.Variable{Type: t, Reversed: order[1] == "True"}
	for _, number := range digits.FindAllString(shape[1], -1) {
		n, err := strconv.Atoi(number)
		if err != nil || len(v.Axes) == stored.MaxAxes {
			return nil, fmt.Errorf("the header claims the impossible shape (%.80s)", shape[1])
		}
		v.Axes = append(v.Axes, stored.Axis{Len: n})
	}
	if v.Reversed {
		slices.Reverse(v.Axes)
	}
	return v, nil
}

func parseType(descr string) (stored.Type, error) {
	name := strings.TrimLeft(descr, "<>|=")
	if name == "b1" {
		name = "u1"
	}
	if !slices.Contains(strings.Fields("i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16"), name) {
		if descr == "" {
			descr = "a record"
		}
		return stored.Type{}, fmt.Errorf("the values have the type %.20q, and %w", descr, errNotNumbers)
	}
	t := stored.Type{Kind: stored.Kind(name[0]), BigEndian: descr[0] == '>'}
	t.Size, _ = strconv.Atoi(name[1:])
	if t.Kind == stored.Complex {
		t.Size /= 2
	}
	return t, nil
}

// Header returns the start of a file of little-endian float64 or complex128 values in row-major order.
func Header(kind stored.Kind, shape []int) []byte {
	const alignment, lead = 64, 10
	descr, lengths := "<f8", ""
	if kind == stored.Complex {
		descr = "<c16"
	}
	for _, n := range shape {
		lengths += fmt.Sprint(n, ", ")
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }",
		descr, strings.TrimSuffix(lengths, " "))
	text += strings.Repeat(" ", alignment-1-(lead+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text))), text...)
}

// Format is one array, and Archive is several in a zip file.
var (
	Format = stored.Format{
		Holds: func(s stored.Source) bool { return s.HasAt(0, Magic) },
		Open: func(s stored.Source) (*stored.File, error) {
			v, err := Open(s, s.Size)
			return &stored.File{Variables: []*stored.Variable{v}}, err
		},
		Endings: []string{".npy"}, Create: create,
	}
	Archive = stored.Format{
		Holds: func(s stored.Source) bool { return s.HasAt(0, archiveMagic+"\x03") || s.HasAt(0, archiveMagic+"\x05") },
		Open: func(s stored.Source) (*stored.File, error) {
			variables, err := openArchive(s, s.Size)
			return &stored.File{Variables: variables}, err
		},
	}
)

// create writes variables of one shape as one array of float64 or complex128. Several make a new first axis.
func create(w io.WriterAt, contents *stored.File) (stored.Put, error) {
	first, count := contents.Variables[0], len(contents.Variables)
	shape := first.Shape()
	if count > 1 {
		shape = append([]int{count}, shape...)
	}
	header := Header(first.Type.Kind, shape)
	offsets := make([]int64, count)
	for i, v := range contents.Variables {
		offsets[i] = int64(len(header)) + 8*int64(i)*first.Len()
		if !slices.Equal(v.Shape(), first.Shape()) {
			return nil, fmt.Errorf("one array cannot hold the shapes %v and %v", first.Shape(), v.Shape())
		}
	}
	_, err := w.WriteAt(header, 0)
	return stored.PutAt(w, offsets, slices.Repeat([]stored.Type{stored.Float64}, count)), err
}
