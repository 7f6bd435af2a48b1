//go:build lean

package picture

import (
	"errors"
	"image"
	"io"
)

var errLean = errors.New("this program was built with the tag lean, which leaves out PNG and JPEG")

func decodeConfig(io.Reader, bool) (image.Config, error) { return image.Config{}, errLean }
func decodeImage(io.Reader, bool) (image.Image, error)   { return nil, errLean }
func encodePNG(io.Writer, image.Image) error             { return errLean }
func isUnusualJPEG(error) bool                           { return false }
