package netcdf

import (
	"encoding/binary"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// create writes the oldest classic version that holds the contents.
func create(w io.WriterAt, contents *stored.File) (stored.Put, error) {
	var total int64
	for _, v := range contents.Variables {
		total += 8 * v.Len()
	}
	version := byte(5)
	if total < math.MaxInt32-maxHeader {
		version = 1
	} else if total < math.MaxUint32-4 {
		version = 2
	}
	return createVersion(w, contents, version)
}

// An entry is a variable as the file has it. values is nil for one whose values come later.
type entry struct {
	*stored.Variable
	code   typeCode
	values []byte
	begin  int64
}

func (e entry) size() int64 { return padded(e.Len() * int64(types[e.code].Size)) }

func createVersion(w io.WriterAt, contents *stored.File, version byte) (stored.Put, error) {
	var entries []*entry
	for _, v := range slices.Concat(contents.Texts, contents.Variables) {
		e, err := entryOf(v)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	// The offsets in the header depend on its own length, which does not depend on them.
	end := int64(len(header(version, contents.Attributes, entries)))
	var offsets []int64
	var later []stored.Type
	for _, e := range entries {
		e.begin, end = end, end+e.size()
		if e.values == nil {
			offsets, later = append(offsets, e.begin), append(later, types[e.code])
		} else if _, err := w.WriteAt(append(e.values, make([]byte, -len(e.values)&3)...), e.begin); err != nil {
			return nil, err
		}
	}
	_, err := w.WriteAt(header(version, contents.Attributes, entries), 0)
	return stored.PutAt(w, offsets, later), err
}

func entryOf(v *stored.Variable) (*entry, error) {
	switch {
	case v.Strings != nil:
		return textEntry(v)
	case v.Read == nil:
		return &entry{Variable: v, code: codeFor(v.Type, nil)}, nil
	}
	values := make([]float64, v.Len())
	err := v.Read(values, 0)
	code := codeFor(v.Type, values)
	return &entry{Variable: v, code: code, values: types[code].Append([]byte{}, values)}, err
}

// textEntry gives labels one more axis, for their bytes. That is how the classic formats keep text.
func textEntry(v *stored.Variable) (*entry, error) {
	texts, err := v.Strings()
	letters := stored.Axis{Name: v.Name + "_letters", ID: -1, Len: 1}
	for _, text := range texts {
		letters.Len = max(letters.Len, len(text))
	}
	e := &entry{Variable: &stored.Variable{Name: v.Name, Axes: append(slices.Clone(v.Axes), letters)}, code: charCode}
	e.Attributes = map[string]stored.Attribute{"_Encoding": {Text: "utf-8"}}
	maps.Copy(e.Attributes, v.Attributes)
	for _, text := range texts {
		e.values = append(append(e.values, text...), make([]byte, letters.Len-len(text))...)
	}
	return e, err
}

// codeFor keeps float32 and small whole numbers as they are. All else becomes a double.
func codeFor(t stored.Type, values []float64) typeCode {
	switch {
	case t.Kind == stored.Float && t.Size == 4:
		return floatCode
	case t.Integer() &&
		values != nil &&
		!slices.ContainsFunc(values, func(v float64) bool {
			return !(math.Abs(v) < math.MaxInt32) || v != math.Trunc(v)
		}):
		return intCode
	}
	return doubleCode
}

type headerWriter struct {
	raw        []byte
	countWidth int
}

func header(version byte, attributes map[string]stored.Attribute, entries []*entry) []byte {
	var dimensions []stored.Axis
	numberOf := map[string]int{}
	for _, e := range entries {
		for _, axis := range e.Axes {
			if _, known := numberOf[axis.Name]; !known {
				numberOf[axis.Name] = len(dimensions)
				dimensions = append(dimensions, axis)
			}
		}
	}
	countWidth, offsetWidth := widths(version)
	w := &headerWriter{append([]byte(ClassicMagic), version), countWidth}
	w.count(0) // records
	w.list(dimensionTag, len(dimensions))
	for _, axis := range dimensions {
		w.text(axis.Name)
		w.count(axis.Len)
	}
	w.attributes(attributes)
	w.list(variableTag, len(entries))
	for _, e := range entries {
		w.text(e.Name)
		w.count(len(e.Axes))
		for _, axis := range e.Axes {
			w.count(numberOf[axis.Name])
		}
		w.attributes(e.Attributes)
		w.number(4, int64(e.code))
		w.number(countWidth, e.size())
		w.number(offsetWidth, e.begin)
	}
	return w.raw
}

func (w *headerWriter) number(width int, n int64) {
	w.raw = append(w.raw, binary.BigEndian.AppendUint64(nil, uint64(n))[8-width:]...)
}

func (w *headerWriter) count(n int) { w.number(w.countWidth, int64(n)) }

func (w *headerWriter) text(s string) {
	w.count(len(s))
	w.raw = append(append(w.raw, s...), make([]byte, -len(s)&3)...)
}

func (w *headerWriter) list(tag int64, entries int) {
	w.number(4, tag*int64(min(entries, 1)))
	w.count(entries)
}

func (w *headerWriter) attributes(attributes map[string]stored.Attribute) {
	w.list(attributeTag, len(attributes))
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		w.text(name)
		if numbers := attributes[name].Numbers; numbers != nil {
			code := codeFor(attributes[name].Type, numbers)
			w.number(4, int64(code))
			w.count(len(numbers))
			w.raw = types[code].Append(w.raw, numbers)
		} else {
			w.number(4, int64(charCode))
			w.text(attributes[name].Text)
		}
	}
}
