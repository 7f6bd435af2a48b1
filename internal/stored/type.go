package stored

import (
	"encoding/binary"
	"math"
)

// A Kind is a way to read a value's bits. Its value is NumPy's letter for it.
type Kind byte

// The kinds of number.
const (
	Signed   Kind = 'i'
	Unsigned Kind = 'u'
	Float    Kind = 'f'
	Complex  Kind = 'c'
)

// A Type is how one number is stored.
type Type struct {
	Kind Kind
	// Size is 1, 2, 4 or 8 bytes. For a complex number it is that of each part.
	Size      int
	BigEndian bool
}

// Float64 is the type of values that were parsed from text.
var Float64 = Type{Kind: Float, Size: 8}

// Integer reports whether the type holds whole numbers only.
func (t Type) Integer() bool { return t.Kind == Signed || t.Kind == Unsigned }

// Decode fills dst from raw.
func (t Type) Decode(dst []float64, raw []byte) {
	spare := 64 - 8*t.Size
	for i := range dst {
		bits := t.bits(raw[i*t.Size:][:t.Size])
		switch {
		case t.Kind == Signed:
			dst[i] = float64(int64(bits<<spare) >> spare)
		case t.Kind == Unsigned:
			dst[i] = float64(bits)
		case t.Size == 8:
			dst[i] = math.Float64frombits(bits)
		case t.Size == 4:
			dst[i] = float64(math.Float32frombits(uint32(bits)))
		default:
			dst[i] = half(uint16(bits))
		}
	}
}

func (t Type) bits(raw []byte) (bits uint64) {
	for i, b := range raw {
		if t.BigEndian {
			bits = bits<<8 | uint64(b)
		} else {
			bits |= uint64(b) << (8 * i)
		}
	}
	return bits
}

// half decodes an IEEE 754 binary16 number.
func half(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// AppendFloat64s encodes values in a byte order.
func AppendFloat64s(raw []byte, order binary.AppendByteOrder, values []float64) []byte {
	for _, v := range values {
		raw = order.AppendUint64(raw, math.Float64bits(v))
	}
	return raw
}
