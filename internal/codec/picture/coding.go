//go:build !lean

package picture

import (
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"io"
)

func decodeConfig(r io.Reader, lossy bool) (image.Config, error) {
	if lossy {
		return jpeg.DecodeConfig(r)
	}
	return png.DecodeConfig(r)
}

func decodeImage(r io.Reader, lossy bool) (image.Image, error) {
	if lossy {
		return jpeg.Decode(r)
	}
	return png.Decode(r)
}

func encodePNG(w io.Writer, picture image.Image) error { return png.Encode(w, picture) }

func isUnusualJPEG(err error) bool {
	_, unusual := errors.AsType[jpeg.UnsupportedError](err)
	return unusual
}
