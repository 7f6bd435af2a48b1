// Package stored describes the arrays in a file, whatever its format.
//
// A format is a package beside this one that gives a [Format], and one entry in dataset/formats.go. It says how to know
// a file, lists the variables with their axes and attributes, and may also write them. All meaning, from CF or from
// names, is worked out below package dataset. A chunked format only unpacks one chunk, and [Variable.ReadInChunks] does
// the rest.
package stored

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrCutOff marks a file that ends before its header says it does.
var ErrCutOff = errors.New("the file is cut off")

// CutOff returns the error for a file of the given size that should have more bytes.
func CutOff(size, needed int64) error {
	return fmt.Errorf("%w: it has %d bytes, and its header describes %d", ErrCutOff, size, needed)
}

// MaxAxes is the most axes that a variable may have, as in NumPy.
const MaxAxes = 64

// A Variable is one array of numbers.
type Variable struct {
	Name string
	// Axes are in the order of storage: the last one varies fastest.
	Axes []Axis
	// Reversed says that the file presents the axes in the opposite order, as Fortran does.
	Reversed bool
	// Listed says that the first axis only lists fields, in any order. Their coordinates make the real axes.
	Listed     bool
	Type       Type
	Attributes map[string]Attribute
	// Read fills dst with the values from place first on. A complex value takes two places.
	Read func(dst []float64, first int64) error
	// Direct says that Read goes straight to the values, so that many short reads cost no more than one long one.
	Direct bool
	// Strings takes the place of Read in a variable of text.
	// It gives nil for one that is too large, or of a kind that is not read.
	Strings func() ([]string, error)
	// Unwritten has the value that the format gives to places that were never written, unless a
	// _FillValue says otherwise.
	Unwritten []float64
	// Unreadable is why Read will fail, if that is known beforehand.
	Unreadable error

	chunks *chunkCache
}

// An Axis is shared by the variables in which it is equal. It has no name in formats that share none.
type Axis struct {
	Name    string
	ID, Len int
}

// An Attribute is text, or numbers of a type.
type Attribute struct {
	Text    string
	Numbers []float64
	Type    Type
}

// Texts makes attributes of pairs of a name and a text. It leaves out those whose text is empty.
func Texts(pairs ...string) map[string]Attribute {
	attributes := map[string]Attribute{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			attributes[pair[0]] = Attribute{Text: pair[1]}
		}
	}
	return attributes
}

// Text returns an attribute's text without the padding round it.
func (v *Variable) Text(name string) string {
	return strings.Trim(v.Attributes[name].Text, " \t\r\n\x00")
}

// Numbers returns an attribute's numbers, also where a writer stored one as text.
func (v *Variable) Numbers(name string) []float64 {
	if number, err := strconv.ParseFloat(strings.TrimSuffix(v.Text(name), "f"), 64); err == nil {
		return []float64{number}
	}
	return v.Attributes[name].Numbers
}

// Len returns the number of values, or [TooMany].
func (v *Variable) Len() int64 { return Count(v.Axes) }

// Shape returns the lengths of the axes, in the order of storage.
func (v *Variable) Shape() []int {
	shape := make([]int, len(v.Axes))
	for i, axis := range v.Axes {
		shape[i] = axis.Len
	}
	return shape
}

// TooMany stands for any count that no file could hold. Sums of a few do not overflow.
const TooMany = math.MaxInt64 / 64

// Times multiplies two counts, and stops at [TooMany].
func Times(a, b int64) int64 {
	if b != 0 && a > TooMany/b {
		return TooMany
	}
	return a * b
}

// Count returns the product of the axes' lengths, or [TooMany].
func Count(axes []Axis) int64 {
	count := int64(1)
	for _, axis := range axes {
		count = Times(count, int64(axis.Len))
	}
	return count
}

// InMemory returns the Read function of values that are already decoded.
func InMemory(values []float64) func(dst []float64, first int64) error {
	return func(dst []float64, first int64) error {
		copy(dst, values[first:])
		return nil
	}
}

// ReadAt fills dst with values of a type that lie one after another from an offset.
func ReadAt(dst []float64, r io.ReaderAt, offset int64, t Type) error {
	buffer := rawBuffers.Get().(*rawBuffer)
	defer rawBuffers.Put(buffer)
	raw := buffer[:]
	for len(dst) > 0 {
		count := min(len(dst), len(raw)/t.Size)
		if n, err := r.ReadAt(raw[:count*t.Size], offset); n < count*t.Size {
			if errors.Is(err, io.EOF) {
				return ErrCutOff
			}
			return err
		}
		t.Decode(dst[:count], raw)
		dst, offset = dst[count:], offset+int64(count*t.Size)
	}
	return nil
}

// A rawBuffer holds bytes between the file and their decoding. It fits in the second cache.
type rawBuffer [1 << 17]byte

var rawBuffers = sync.Pool{New: func() any { return new(rawBuffer) }}
