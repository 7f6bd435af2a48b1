package stored

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/sphaera/sphaera/internal/simd/kernel"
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

// The types of results. Values that were parsed from text are Float64 too.
var (
	Float32 = Type{Kind: Float, Size: 4}
	Float64 = Type{Kind: Float, Size: 8}
	Int32   = Type{Kind: Signed, Size: 4}
)

// Integer reports whether the type holds whole numbers only.
func (t Type) Integer() bool { return t.Kind == Signed || t.Kind == Unsigned }

// Decode fills dst from raw.
func (t Type) Decode(dst []float64, raw []byte) {
	if t.Kind == Float && t.Size == 4 { // most of what is ever read
		kernel.Widen(dst, raw, t.BigEndian)
		return
	}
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

func (t Type) bits(raw []byte) (all uint64) {
	switch len(raw) {
	case 1:
		return uint64(raw[0])
	case 2:
		all = uint64(binary.LittleEndian.Uint16(raw))
	case 4:
		all = uint64(binary.LittleEndian.Uint32(raw))
	default:
		all = binary.LittleEndian.Uint64(raw)
	}
	if t.BigEndian {
		return bits.ReverseBytes64(all) >> (64 - 8*len(raw))
	}
	return all
}

// Append encodes values, which must be within the type's range. As a float of 2 bytes, all but zero become NaN.
func (t Type) Append(raw []byte, values []float64) []byte {
	const halfNaN = 0x7e00
	if t.Size == 8 && !t.Integer() && !t.BigEndian { // most of what is ever written
		for _, v := range values {
			raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(v))
		}
		return raw
	}
	if t.Size == 4 && !t.Integer() && t.BigEndian { // NetCDF's float, which is most of the rest
		for _, v := range values {
			raw = binary.BigEndian.AppendUint32(raw, math.Float32bits(float32(v)))
		}
		return raw
	}
	for _, v := range values {
		var all uint64
		switch {
		case t.Kind == Signed:
			all = uint64(int64(v))
		case t.Kind == Unsigned:
			all = uint64(v)
		case t.Size == 8:
			all = math.Float64bits(v)
		case t.Size == 4:
			all = uint64(math.Float32bits(float32(v)))
		case v != 0:
			all = halfNaN
		}
		if t.BigEndian {
			all = bits.ReverseBytes64(all << (64 - 8*t.Size))
		}
		raw = binary.LittleEndian.AppendUint64(raw, all)[:len(raw)+t.Size]
	}
	return raw
}

// half decodes an IEEE 754 binary16 number.
func half(bits uint16) float64 {
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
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
