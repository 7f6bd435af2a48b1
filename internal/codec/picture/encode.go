package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"io"
	"math"
	"slices"
)

// WriteColours writes a PNG of one plane of grey, or of three of red, green and blue. Values are cut to the range
// from 0 to 1, and a pixel with a NaN is transparent. Samples have 16 bits if it is deep, and otherwise 8.
func WriteColours(w io.Writer, planes [][]float64, width int, deep bool) error {
	bounds := image.Rect(0, 0, width, len(planes[0])/width)
	plainGrey := len(planes) == 1 && !slices.ContainsFunc(planes[0], math.IsNaN)
	var canvas draw.RGBA64Image
	switch {
	case plainGrey && deep:
		canvas = image.NewGray16(bounds)
	case plainGrey:
		canvas = image.NewGray(bounds)
	case deep:
		canvas = image.NewNRGBA64(bounds)
	default:
		canvas = image.NewNRGBA(bounds)
	}
	white := float64(math.MaxUint8)
	if deep {
		white = math.MaxUint16
	}
	level := func(v float64) uint16 { return uint16(math.Round(min(max(v, 0), 1)*white) * (math.MaxUint16 / white)) }
	for i := range planes[0] {
		r, g, b := planes[0][i], planes[1%len(planes)][i], planes[2%len(planes)][i]
		if !math.IsNaN(r + g + b) {
			canvas.SetRGBA64(i%width, i/width, color.RGBA64{R: level(r), G: level(g), B: level(b), A: math.MaxUint16})
		}
	}
	return encodePNG(w, canvas)
}

// A MaskForm is a way to store classes. Masks that belong together have the same one.
type MaskForm struct {
	paletted, deep bool
	// spare is an index that no class has, for the missing pixels.
	spare uint8
}

// FormFor returns a form from which [Picture.Codes] gives these classes back: a palette if they fit one,
// or else colours, or else grey levels of 16 bits.
func FormFor(classes []float64) (MaskForm, error) {
	outside := func(most float64) int {
		return slices.IndexFunc(classes, func(c float64) bool { return c < 0 || c > most || c != math.Trunc(c) })
	}
	for spare := math.MaxUint8; spare >= 0 && outside(math.MaxUint8) < 0; spare-- {
		if !slices.Contains(classes, float64(spare)) {
			return MaskForm{paletted: true, spare: uint8(spare)}, nil
		}
	}
	if !slices.ContainsFunc(classes, func(c float64) bool { return colourOf(c) == color.NRGBA{} }) {
		return MaskForm{}, nil
	}
	if i := outside(math.MaxUint16); i >= 0 {
		return MaskForm{}, fmt.Errorf("a PNG holds classes from 0 to %d, or colours, and one is %.0f",
			math.MaxUint16, classes[i])
	}
	return MaskForm{deep: true}, nil
}

// colourOf returns the colour that has a class, or a transparent one if none does.
func colourOf(class float64) color.NRGBA {
	if !(class >= 0 && class < 2*firstColour) || class != math.Trunc(class) {
		return color.NRGBA{}
	}
	r, g, b := int(class), int(class), int(class)
	if digits := int(class) - firstColour; digits >= 0 {
		r, g, b = digits/perChannel/perChannel, digits/perChannel%perChannel, digits%perChannel
	}
	if max(r, g, b) > math.MaxUint8 {
		return color.NRGBA{}
	}
	return color.NRGBA{R: uint8(r), G: uint8(g), B: uint8(b), A: math.MaxUint8}
}

// distinctColours deals the bits of an index out to the channels from their top, so that the first classes differ most.
func distinctColours() color.Palette {
	palette := make(color.Palette, math.MaxUint8+1)
	for index := range palette {
		var channels [3]uint8
		for bit := range 8 {
			channels[bit%3] |= uint8(index>>bit&1) << (7 - bit/3)
		}
		palette[index] = color.NRGBA{R: channels[0], G: channels[1], B: channels[2], A: math.MaxUint8}
	}
	return palette
}

func (form MaskForm) draw(codes []float64, width int) image.Image {
	bounds := image.Rect(0, 0, width, len(codes)/width)
	if form.paletted {
		canvas := image.NewPaletted(bounds, distinctColours())
		for i, code := range codes {
			if math.IsNaN(code) {
				code, canvas.Palette[form.spare] = float64(form.spare), color.NRGBA{}
			}
			canvas.Pix[i] = uint8(code)
		}
		return canvas
	}
	canvas := image.NewNRGBA(bounds)
	for i, code := range codes {
		canvas.SetNRGBA(i%width, i/width, colourOf(code))
	}
	return canvas
}

// WriteMask writes a PNG of classes, which must be among those of the form. A NaN is transparent.
func WriteMask(w io.Writer, codes []float64, width int, form MaskForm) (err error) {
	var encoded bytes.Buffer
	if form.deep {
		levels := make([]float64, len(codes))
		for i, code := range codes {
			levels[i] = code / math.MaxUint16
		}
		err = WriteColours(&encoded, [][]float64{levels}, width, true)
	} else {
		err = encodePNG(&encoded, form.draw(codes, width))
	}
	if err != nil {
		return err
	}
	const afterHeader = 33 // the signature, and the chunk IHDR
	_, headErr := w.Write(append(bytes.Clone(encoded.Next(afterHeader)), chunk("tEXt", classesText)...))
	_, err = encoded.WriteTo(w)
	return errors.Join(headErr, err)
}

func chunk(kind, data string) []byte {
	raw := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), kind+data...)
	return binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE([]byte(kind+data)))
}
