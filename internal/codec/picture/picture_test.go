package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func section(raw []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(raw), 0, int64(len(raw)))
}

func asPNG(t testing.TB, m image.Image, chunks ...[]byte) []byte {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, m))
	return slices.Insert(file.Bytes(), 33, slices.Concat(chunks...)...)
}

func exif(order binary.AppendByteOrder, value uint16) string {
	raw := []byte("MM")
	if order == binary.LittleEndian {
		raw = []byte("II")
	}
	raw = order.AppendUint32(order.AppendUint16(raw, 42), 8)
	raw = order.AppendUint16(order.AppendUint16(order.AppendUint16(raw, 1), 0x0112), 3)
	return string(order.AppendUint16(order.AppendUint32(raw, 1), value)) + "\x00\x00\x00\x00\x00\x00"
}

func asJPEG(t testing.TB, m image.Image, orientation uint16) []byte {
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, m, &jpeg.Options{Quality: 100}))
	data := exifPrefix + exif(binary.LittleEndian, orientation)
	segment := append(binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(len(data)+2)), data...)
	return slices.Insert(file.Bytes(), 2, segment...)
}

func planeOf(t testing.TB, raw []byte, fill func(*Picture, []float64)) []float64 {
	p, err := Decode(section(raw))
	require.NoError(t, err)
	plane := make([]float64, p.Width*p.Height)
	fill(p, plane)
	for i, v := range plane {
		if math.IsNaN(v) {
			plane[i] = -1
		}
	}
	return plane
}

var six = &image.Gray{Pix: []byte{10, 20, 30, 40, 50, 60}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}

func TestEveryOrientationIsApplied(t *testing.T) {
	for value, shown := range map[uint16][]float64{
		0: {10, 20, 30, 40, 50, 60}, 1: {10, 20, 30, 40, 50, 60}, 2: {30, 20, 10, 60, 50, 40},
		3: {60, 50, 40, 30, 20, 10}, 4: {40, 50, 60, 10, 20, 30}, 5: {10, 40, 20, 50, 30, 60},
		6: {40, 10, 50, 20, 60, 30}, 7: {60, 30, 50, 20, 40, 10}, 8: {30, 60, 20, 50, 10, 40},
	} {
		for _, raw := range [][]byte{asPNG(t, six, chunk("eXIf", exif(binary.BigEndian, value))), asJPEG(t, six, value)} {
			require.InDeltaSlice(t, shown, planeOf(t, raw, (*Picture).Codes), 2, "orientation %d", value)
			h, err := ReadHeader(section(raw))
			require.NoError(t, err)
			require.Equal(t, value >= 5, h.Width == 2)
		}
	}
}

func TestColoursAndClassesOfEachKindOfPNG(t *testing.T) {
	bounds := image.Rect(0, 0, 2, 1)
	palette := color.Palette{color.NRGBA{}, color.NRGBA{A: 255}, color.NRGBA{R: 255, G: 51, A: 255}}
	for name, c := range map[string]struct {
		image        image.Image
		green, codes []float64
	}{
		"deep grey": {&image.Gray16{Pix: []byte{0, 1, 255, 255}, Stride: 4, Rect: bounds},
			[]float64{1.0 / 65535, 1}, []float64{1, 65535}},
		"paletted": {&image.Paletted{Pix: []byte{0, 2}, Stride: 2, Rect: bounds, Palette: palette},
			[]float64{-1, 0.2}, []float64{-1, 2}},
		"opaque": {&image.NRGBA{Pix: []byte{0, 0, 7, 255, 51, 51, 51, 255}, Stride: 8, Rect: bounds},
			[]float64{0, 0.2}, []float64{1000000007, 51}},
		"transparent": {&image.NRGBA{Pix: []byte{9, 9, 9, 0, 255, 51, 3, 1}, Stride: 8, Rect: bounds},
			[]float64{-1, 0.2}, []float64{-1, 1255051003}},
	} {
		raw := asPNG(t, c.image)
		require.Equal(t, c.green, planeOf(t, raw, func(p *Picture, plane []float64) { p.Channel(plane, 1) }), name)
		require.Equal(t, c.codes, planeOf(t, raw, (*Picture).Codes), name)
	}
}

func TestAMaskReadsBackAsItsClasses(t *testing.T) {
	for _, classes := range [][]float64{{0, 1, 255}, {0, 300, 65535}, {0, 1000000128, 1255051003}} {
		form, err := FormFor(classes)
		require.NoError(t, err)
		var file bytes.Buffer
		require.NoError(t, WriteMask(&file, append(classes, math.NaN()), 2, form))
		require.Equal(t, append(classes, -1), planeOf(t, file.Bytes(), (*Picture).Codes))
		h, err := ReadHeader(section(file.Bytes()))
		require.NoError(t, err)
		require.True(t, h.Classes)
	}
	_, err := FormFor([]float64{0, -3})
	require.ErrorContains(t, err, "one is -3")
}

func TestAHeaderIsRefusedBeforeThePixels(t *testing.T) {
	claiming := func(width, height uint32) []byte {
		size := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, width), height)
		return slices.Replace(asPNG(t, six), 8, 33, chunk("IHDR", string(size)+"\x08\x00\x00\x00\x00")...)
	}
	_, err := ReadHeader(section(claiming(40000, 20000)))
	require.ErrorContains(t, err, "40000 × 20000 pixels, above the limit of 268435456")
	_, err = ReadHeader(section(claiming(16384, 8192)))
	require.ErrorIs(t, err, errCutOff)
}

func FuzzDecode(f *testing.F) {
	f.Add(asPNG(f, six, chunk("eXIf", exif(binary.BigEndian, 6)), chunk("tEXt", classesText)))
	f.Add(asJPEG(f, six, 7))
	f.Add([]byte(exif(binary.LittleEndian, 3)))
	f.Fuzz(func(t *testing.T, raw []byte) {
		orientationIn(raw)
		h, err := ReadHeader(section(raw))
		if err != nil || h.Width*h.Height > 1<<16 {
			return
		}
		if p, err := Decode(section(raw)); err == nil {
			plane := make([]float64, h.Width*h.Height)
			p.Codes(plane)
			p.Brightness(plane)
			require.False(t, slices.ContainsFunc(plane, func(v float64) bool { return v < 0 || v > 1 }))
		}
	})
}
