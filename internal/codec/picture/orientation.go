package picture

import (
	"bytes"
	"encoding/binary"
)

// An orientation is the value of EXIF's tag of that name, from 1 to 8. Any other means that the picture is upright.
type orientation int

// The orientations say where the first stored row is shown, and then the first stored column.
const (
	topRight orientation = iota + 2
	bottomRight
	bottomLeft
	leftTop
	rightTop
	rightBottom
	leftBottom
)

func (o orientation) transposes() bool { return o >= leftTop && o <= leftBottom }

// walk returns the offset of the pixel that is shown at the top left, and the steps to the right and down from any.
// It takes the stored size, and the steps to the next stored column and row.
func (o orientation) walk(width, height, column, row int) (start, right, down int) {
	if o == topRight || o == bottomRight || o == rightBottom || o == leftBottom {
		start, column = start+(width-1)*column, -column
	}
	if o == bottomRight || o == bottomLeft || o == rightTop || o == rightBottom {
		start, row = start+(height-1)*row, -row
	}
	if o.transposes() {
		return start, row, column
	}
	return start, column, row
}

const exifPrefix = "Exif\x00\x00"

// orientationIn finds the tag in the first directory of EXIF data, which are laid out as a TIFF file.
// As viewers do, it takes a picture whose data are damaged to be upright.
func orientationIn(exif []byte) orientation {
	const (
		headerBytes, countBytes, entryBytes = 8, 2, 12
		orientationTag, typeLong            = 0x0112, 4
	)
	exif = bytes.TrimPrefix(exif, []byte(exifPrefix))
	if len(exif) < headerBytes {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if bytes.HasPrefix(exif, []byte("II")) {
		order = binary.LittleEndian
	}
	directory := int64(order.Uint32(exif[4:]))
	if directory+countBytes > int64(len(exif)) {
		return 0
	}
	count, entries := int(order.Uint16(exif[directory:])), exif[directory+countBytes:]
	for i := range min(count, len(entries)/entryBytes) {
		entry := entries[i*entryBytes:]
		tag, valueType, value := order.Uint16(entry), order.Uint16(entry[2:]), entry[8:]
		switch {
		case tag != orientationTag:
		case valueType == typeLong:
			return orientation(order.Uint32(value))
		default:
			return orientation(order.Uint16(value))
		}
	}
	return 0
}
