// Package picture reads PNG and JPEG files as planes of numbers, and writes PNG. The standard library does the coding.
// This package adds what that passes over: the EXIF orientation, a PNG's bit depth, and limits.
package picture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"slices"
)

// MaxPixels bounds a picture. A panorama of 23170 × 11585 fits.
const MaxPixels = 1 << 28

// The files of each format start with these bytes.
const (
	PNGMagic  = "\x89PNG\r\n\x1a\n"
	JPEGMagic = "\xff\xd8\xff"
)

// isPicture reports whether a file that starts with these bytes is a PNG or a JPEG.
func isPicture(start []byte) bool {
	return bytes.HasPrefix(start, []byte(PNGMagic)) || bytes.HasPrefix(start, []byte(JPEGMagic))
}

// A Header is what a file says before its pixels.
type Header struct {
	// Width and Height are those of the picture as it is shown, which EXIF may have turned.
	Width, Height int
	// Depth is the bits of each stored sample.
	Depth int
	// Grey says that it can have no colours, and Lossy that it is a JPEG.
	Grey, Lossy bool
	// Palette is nil unless the pixels are indices.
	Palette color.Palette
	// Classes says that [WriteMask] wrote it.
	Classes bool

	orientation orientation
}

// ReadHeader reads no pixels. It is an error if there are more than [MaxPixels].
func ReadHeader(file *io.SectionReader) (h Header, err error) {
	start := bytesAt(file, 0, len(PNGMagic))
	if !isPicture(start) {
		return h, errors.New("it is neither a PNG nor a JPEG")
	}
	h.Lossy = string(start) != PNGMagic
	scan := h.scanPNG
	if h.Lossy {
		scan = h.scanJPEG
	}
	config, err := decodeConfig(fromStart(file), h.Lossy)
	switch {
	case err != nil:
		return h, explained(err)
	case config.Width < 1 || config.Height < 1:
		return h, errors.New("the picture has no pixels")
	case int64(config.Width)*int64(config.Height) > MaxPixels:
		return h, fmt.Errorf("the picture has %d × %d pixels, above the limit of %d in all: scale it down",
			config.Width, config.Height, MaxPixels)
	}
	h.Width, h.Height = config.Width, config.Height
	h.Palette, _ = config.ColorModel.(color.Palette)
	if err := scan(file, config); err != nil {
		return h, err
	}
	if h.orientation.transposes() {
		h.Width, h.Height = h.Height, h.Width
	}
	return h, nil
}

func fromStart(file *io.SectionReader) io.Reader {
	return bufio.NewReader(io.NewSectionReader(file, 0, file.Size()))
}

// bytesAt returns fewer bytes where the file ends.
func bytesAt(file *io.SectionReader, offset int64, count int) []byte {
	found := make([]byte, count)
	n, _ := file.ReadAt(found, offset) // the decoder meets any other failure too, and reports it
	return found[:n]
}

var errCutOff = errors.New("the picture is cut off")

func explained(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errCutOff
	}
	if isUnusualJPEG(err) {
		return fmt.Errorf("%w: save the picture as a PNG, or as an ordinary JPEG", err)
	}
	return fmt.Errorf("the picture is damaged: %w", err)
}

// classesText is the keyword and the text of the PNG chunk that marks a mask.
const classesText = "Content\x00classes"

// scanPNG goes through the chunks that come before the pixels. Each has a length, a type, its data and a checksum.
func (h *Header) scanPNG(file *io.SectionReader, _ image.Config) error {
	const (
		depthAt, headBytes, checksumBytes = 24, 8, 4
		usesColour                        = 2 // a bit of the colour type
		mostExifBytes                     = 1 << 16
		bestCompression                   = 1032 // of deflate
	)
	depthAndType := bytesAt(file, depthAt, 2)
	if len(depthAndType) < 2 {
		return errCutOff
	}
	h.Depth = int(depthAndType[0])
	h.Grey = depthAndType[1]&usesColour == 0 || h.Palette != nil && !slices.ContainsFunc(h.Palette, hasHue)
	if int64(h.Width)*int64(h.Height)*int64(h.Depth)/8 > file.Size()*bestCompression {
		return errCutOff
	}
	for at := int64(len(PNGMagic)); ; {
		head := bytesAt(file, at, headBytes)
		if len(head) < headBytes {
			return errCutOff
		}
		length := int64(binary.BigEndian.Uint32(head))
		switch string(head[4:]) {
		case "IDAT":
			return nil
		case "eXIf":
			h.orientation = orientationIn(bytesAt(file, at+headBytes, int(min(length, mostExifBytes))))
		case "tEXt":
			text := bytesAt(file, at+headBytes, int(min(length, int64(len(classesText))+1)))
			h.Classes = h.Classes || string(text) == classesText
		}
		at += headBytes + length + checksumBytes
	}
}

func hasHue(c color.Color) bool {
	r, g, b, _ := c.RGBA()
	return r != g || g != b
}

// scanJPEG goes through the segments that come before the pixels. Each has a marker, and a length that counts itself.
func (h *Header) scanJPEG(file *io.SectionReader, config image.Config) error {
	const (
		markerBytes, headBytes          = 2, 4
		prefix, application1, startScan = 0xff, 0xe1, 0xda
	)
	h.Depth, h.Grey = 8, config.ColorModel == color.GrayModel
	for at := int64(markerBytes); ; {
		head := bytesAt(file, at, headBytes)
		if len(head) < headBytes {
			return errCutOff
		}
		length := int(binary.BigEndian.Uint16(head[markerBytes:]))
		switch {
		case head[0] != prefix || head[1] == prefix || head[1] == 0: // padding, which decoders pass over
			at++
			continue
		case head[1] == startScan:
			return nil
		case head[1] == application1:
			data := bytesAt(file, at+headBytes, max(length-markerBytes, 0))
			if bytes.HasPrefix(data, []byte(exifPrefix)) {
				h.orientation = orientationIn(data)
				return nil
			}
		}
		at += markerBytes + int64(length)
	}
}
