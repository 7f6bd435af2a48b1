// Package netcdf reads and writes the classic NetCDF formats CDF-1, 2 and 5, and
// reads NetCDF-4 through the system's library.
package netcdf

import (
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// The starts of a classic and of a NetCDF-4 file.
const (
	ClassicMagic = "CDF"
	HDF5Magic    = "\x89HDF\r\n\x1a\n"
)

// Classic is CDF-1, 2 and 5.
var Classic = stored.Format{
	Holds: func(s stored.Source) bool {
		return s.HasAt(0, ClassicMagic) &&
			slices.ContainsFunc([]byte{0, 1, 2, 3, 4, 5, 6, 7, 8}, func(version byte) bool {
				return s.HasAt(3, string(version))
			})
	},
	Open:    func(s stored.Source) (*stored.File, error) { return openClassic(s, s.Size) },
	Endings: []string{".nc", ".cdf"}, Named: true, Create: create,
}

// Four is NetCDF-4, which is a kind of HDF5.
var Four = stored.Format{Holds: func(s stored.Source) bool { return superblockOf(s) >= 0 }, Open: open4}

// mostLetters bounds a variable of text.
const mostLetters = 1 << 24

// asTexts describes a variable by its texts. An array of letters has one axis more than those.
func asTexts(v *stored.Variable, letters bool, read func() ([]string, error)) *stored.Variable {
	texts := &stored.Variable{Name: v.Name, Axes: v.Axes, Attributes: v.Attributes, Strings: read}
	if letters {
		texts.Axes = v.Axes[:max(len(v.Axes)-1, 0)]
	}
	return texts
}

// splitLetters returns the texts along the last axis of an array of characters.
func splitLetters(raw []byte, axes []stored.Axis) (texts []string) {
	width := 1
	if len(axes) > 0 {
		width = axes[len(axes)-1].Len
	}
	for text := range slices.Chunk(raw, max(width, 1)) {
		texts = append(texts, strings.TrimRight(string(text), " \x00"))
	}
	return texts
}

// unwritten returns the library's default fill value. Bytes have none, since every value of theirs may be data.
func unwritten(code typeCode) []float64 {
	return map[typeCode][]float64{
		3: {-32767}, intCode: {-2147483647}, floatCode: {9.969209968386869e36}, doubleCode: {9.969209968386869e36},
		8: {65535}, 9: {4294967295}, 10: {-9223372036854775806}, 11: {18446744073709551614},
	}[code]
}

// The tags of the header's lists.
const (
	dimensionTag = 10
	variableTag  = 11
	attributeTag = 12
)

// A typeCode is NetCDF's number for a type.
type typeCode int32

const (
	charCode   typeCode = 2
	intCode    typeCode = 4
	floatCode  typeCode = 5
	doubleCode typeCode = 6
	stringCode typeCode = 12
)

var types = map[typeCode]stored.Type{
	1:         big(stored.Signed, 1),
	charCode:  big(stored.Unsigned, 1),
	3:         big(stored.Signed, 2),
	intCode:   big(stored.Signed, 4),
	floatCode: big(stored.Float, 4), doubleCode: big(stored.Float, 8),
	7:  big(stored.Unsigned, 1),
	8:  big(stored.Unsigned, 2),
	9:  big(stored.Unsigned, 4),
	10: big(stored.Signed, 8),
	11: big(stored.Unsigned, 8),
}

func big(kind stored.Kind, size int) stored.Type {
	return stored.Type{Kind: kind, Size: size, BigEndian: true}
}

// widths returns the bytes of a count and of an offset in a version's header.
func widths(version byte) (count, offset int) {
	switch version {
	case 1:
		return 4, 4
	case 2:
		return 4, 8
	}
	return 8, 8
}

// padded rounds a size up to the format's four bytes.
func padded(size int64) int64 { return (size + 3) &^ 3 }
