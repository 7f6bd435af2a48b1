package netcdf

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/stored"
)

// VersionFor returns the oldest classic version that holds the variables as doubles.
func VersionFor(variables []*stored.Variable) byte {
	var total int64
	for _, v := range variables {
		total += 8 * v.Len()
	}
	switch {
	case total < math.MaxInt32-maxHeader:
		return 1
	case total < math.MaxUint32-4:
		return 2
	}
	return 5
}

// Header returns the start of a classic file. The values of each variable in turn must follow it, as big-endian doubles.
func Header(version byte, attributes map[string]stored.Attribute, variables []*stored.Variable) []byte {
	// The offsets in the header depend on its own length, which does not depend on them.
	length := len(headerAt(0, version, attributes, variables))
	return headerAt(int64(length), version, attributes, variables)
}

type headerWriter struct {
	raw        []byte
	countWidth int
}

func headerAt(begin int64, version byte, attributes map[string]stored.Attribute, variables []*stored.Variable) []byte {
	var dimensions []stored.Axis
	for _, v := range variables {
		for _, axis := range v.Axes {
			if !slices.Contains(dimensions, axis) {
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
	w.list(variableTag, len(variables))
	for _, v := range variables {
		w.text(v.Name)
		w.count(len(v.Axes))
		for _, axis := range v.Axes {
			w.count(slices.Index(dimensions, axis))
		}
		w.attributes(v.Attributes)
		w.number(4, int64(doubleCode))
		w.number(countWidth, 8*v.Len())
		w.number(offsetWidth, begin)
		begin += 8 * v.Len()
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
			w.number(4, int64(doubleCode))
			w.count(len(numbers))
			w.raw = stored.AppendFloat64s(w.raw, binary.BigEndian, numbers)
		} else {
			w.number(4, int64(charCode))
			w.text(attributes[name].Text)
		}
	}
}
