// Package netcdf reads and writes the classic NetCDF formats CDF-1, 2 and 5, and
// reads NetCDF-4 through the system's library.
package netcdf

import "github.com/sphaera/sphaera/internal/stored"

// The starts of a classic and of a NetCDF-4 file.
const (
	ClassicMagic = "CDF"
	HDF5Magic    = "\x89HDF\r\n\x1a\n"
)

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
	doubleCode typeCode = 6
	stringCode typeCode = 12
)

var types = map[typeCode]stored.Type{
	1: big(stored.Signed, 1), charCode: big(stored.Unsigned, 1), 3: big(stored.Signed, 2), 4: big(stored.Signed, 4),
	5: big(stored.Float, 4), doubleCode: big(stored.Float, 8),
	7: big(stored.Unsigned, 1), 8: big(stored.Unsigned, 2), 9: big(stored.Unsigned, 4), 10: big(stored.Signed, 8), 11: big(stored.Unsigned, 8),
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
