package netcdf

import (
	"bufio"
	"fmt"
	"io"
	"math"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// maxHeader is far above the largest real header.
const maxHeader = 64 << 20

// A headerReader keeps its first error, after which it returns zeros.
type headerReader struct {
	r                       *bufio.Reader
	size, at                int64
	countWidth, offsetWidth int
	err                     error
}

func (h *headerReader) damaged(format string, args ...any) {
	if h.err == nil {
		h.err = fmt.Errorf("the header is damaged near byte %d: %s", h.at, fmt.Sprintf(format, args...))
	}
}

// has reports whether n more bytes can belong to the header.
func (h *headerReader) has(n int64) bool {
	if h.err == nil && n > h.size-h.at {
		h.err = stored.CutOff(h.size, h.at+n)
	}
	if h.at+n > maxHeader {
		h.damaged("it goes on past the limit of %d MiB", maxHeader>>20)
	}
	return h.err == nil
}

// bytes reads n bytes and their padding.
func (h *headerReader) bytes(n int64) []byte {
	if !h.has(padded(n)) {
		return nil
	}
	raw := make([]byte, padded(n))
	_, h.err = io.ReadFull(h.r, raw)
	h.at += padded(n)
	return raw[:n]
}

func (h *headerReader) bits(width int) (bits uint64) {
	for _, b := range h.bytes(int64(width)) {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

func (h *headerReader) number(width int) int64 { return int64(min(h.bits(width), stored.TooMany)) }
func (h *headerReader) count() int64           { return h.number(h.countWidth) }
func (h *headerReader) name() string           { return string(h.bytes(h.count())) }

func (h *headerReader) typeCode() typeCode {
	code := typeCode(h.bits(4))
	if _, known := types[code]; !known {
		h.damaged("there is no type %d", code)
	}
	return code
}

// list calls read for each entry of a list.
func (h *headerReader) list(tag uint64, read func()) {
	const shortestEntry = 8
	found, entries := h.bits(4), h.count()
	if found != tag && (found != 0 || entries != 0) {
		h.damaged("a list has the tag %d where %d is due", found, tag)
	}
	for h.has(stored.Times(entries, shortestEntry)); entries > 0 && h.err == nil; entries-- {
		read()
	}
}

func (h *headerReader) dimensions() (axes []stored.Axis) {
	h.list(dimensionTag, func() {
		axes = append(axes, stored.Axis{Name: h.name(), ID: len(axes), Len: int(min(h.count(), math.MaxInt))})
	})
	return axes
}

func (h *headerReader) attributes() map[string]stored.Attribute {
	attributes := map[string]stored.Attribute{}
	h.list(attributeTag, func() {
		name, code := h.name(), h.typeCode()
		attribute := stored.Attribute{Type: types[code]}
		raw := h.bytes(stored.Times(h.count(), int64(attribute.Type.Size)))
		if code == charCode {
			attribute.Text = string(raw)
		} else if h.err == nil {
			attribute.Numbers = make([]float64, len(raw)/attribute.Type.Size)
			attribute.Type.Decode(attribute.Numbers, raw)
		}
		attributes[name] = attribute
	})
	return attributes
}

// A placed variable knows where its values lie.
type placed struct {
	*stored.Variable
	code   typeCode
	begin  int64
	record bool // whether the first axis is the unlimited one
}

func (h *headerReader) variables(dimensions []stored.Axis) (variables []placed) {
	h.list(variableTag, func() {
		v := placed{Variable: &stored.Variable{Name: h.name()}}
		for rank := h.count(); rank > 0 && h.err == nil; rank-- {
			switch id := h.count(); {
			case id >= int64(len(dimensions)) || len(v.Axes) == stored.MaxAxes:
				h.damaged("variable %.40q has a dimension that does not exist", v.Name)
			case dimensions[id].Len == 0 && len(v.Axes) > 0:
				h.damaged("variable %.40q has the record dimension after another", v.Name)
			default:
				v.Axes = append(v.Axes, dimensions[id])
				v.record = v.record || dimensions[id].Len == 0
			}
		}
		v.Attributes, v.code = h.attributes(), h.typeCode()
		h.count() // the size, which is redundant, and wrong for large variables
		v.Type, v.begin = types[v.code], h.number(h.offsetWidth)
		variables = append(variables, v)
	})
	return variables
}
