package picture

import (
	"image"
	"image/color"
	"image/draw"
	"io"
	"math"
)

// A Picture has been decoded. Its planes are (Height, Width) from the top left, with NaN where it is fully transparent.
type Picture struct {
	Header
	// samples has a pixel's samples side by side, each of sampleBytes: one for grey or an index, and otherwise four.
	samples               []byte
	sampleBytes, perPixel int
	start, right, down    int
	// palette is empty unless the samples are indices.
	palette []pixel
}

// A pixel has red, green, blue and the opacity, not multiplied together.
type pixel [4]int

const opacity = 3

// Decode reads a whole file, unless [ReadHeader] refuses it.
func Decode(file *io.SectionReader) (*Picture, error) {
	h, err := ReadHeader(file)
	if err != nil {
		return nil, err
	}
	decoded, err := decodeImage(fromStart(file), h.Lossy)
	if err != nil {
		return nil, explained(err)
	}
	p := &Picture{Header: h}
	p.take(decoded)
	return p, nil
}

// DecodingBytes is about the most memory that [Decode] takes. A progressive JPEG keeps all its coefficients.
func (h Header) DecodingBytes() float64 {
	const perPixelOfPNG, perPixelOfJPEG = 8, 20
	if h.Lossy {
		return perPixelOfJPEG * float64(h.Width) * float64(h.Height)
	}
	return perPixelOfPNG * float64(h.Width) * float64(h.Height)
}

func (p *Picture) take(decoded image.Image) {
	var stride int
	p.sampleBytes, p.perPixel = 1, len(pixel{})
	switch m := decoded.(type) {
	case *image.Gray:
		p.samples, stride, p.perPixel = m.Pix, m.Stride, 1
	case *image.Gray16:
		p.samples = m.Pix
		stride = m.Stride
		p.perPixel = 1
		p.sampleBytes = 2
	case *image.Paletted:
		p.samples, stride, p.perPixel = m.Pix, m.Stride, 1
		for _, entry := range m.Palette {
			c, _ := color.NRGBAModel.Convert(entry).(color.NRGBA)
			p.palette = append(p.palette, pixel{int(c.R), int(c.G), int(c.B), int(c.A)})
		}
	case *image.NRGBA:
		p.samples, stride = m.Pix, m.Stride
	case *image.NRGBA64:
		p.samples, stride, p.sampleBytes = m.Pix, m.Stride, 2
	case *image.RGBA: // which the decoders give only for opaque pictures
		p.samples, stride = m.Pix, m.Stride
	case *image.RGBA64:
		p.samples, stride, p.sampleBytes = m.Pix, m.Stride, 2
	default: // a JPEG's YCbCr or CMYK
		converted := image.NewRGBA(m.Bounds())
		draw.Draw(converted, m.Bounds(), m, m.Bounds().Min, draw.Src)
		p.samples, stride = converted.Pix, converted.Stride
	}
	size := decoded.Bounds().Size()
	p.start, p.right, p.down = p.orientation.walk(size.X, size.Y, p.perPixel*p.sampleBytes, stride)
}

func (p *Picture) white() int { return 1<<(8*p.sampleBytes) - 1 }

func (p *Picture) sample(offset, number int) int {
	if p.sampleBytes == 1 {
		return int(p.samples[offset+number])
	}
	return int(p.samples[offset+2*number])<<8 | int(p.samples[offset+2*number+1])
}

func (p *Picture) pixelAt(offset int) pixel {
	first := p.sample(offset, 0)
	switch {
	case p.palette != nil:
		return p.palette[first]
	case p.perPixel == 1:
		return pixel{first, first, first, p.white()}
	}
	return pixel{first, p.sample(offset, 1), p.sample(offset, 2), p.sample(offset, opacity)}
}

func (p *Picture) fill(plane []float64, valueOf func(c pixel, offset int) float64) {
	for y := range p.Height {
		row, offset := plane[y*p.Width:][:p.Width], p.start+y*p.down
		for x := range row {
			row[x] = math.NaN()
			if c := p.pixelAt(offset); c[opacity] > 0 {
				row[x] = valueOf(c, offset)
			}
			offset += p.right
		}
	}
}

// Channel fills a plane with the red (0), the green (1) or the blue (2), from 0 to 1.
func (p *Picture) Channel(plane []float64, channel int) {
	white := float64(p.white())
	p.fill(plane, func(c pixel, _ int) float64 { return float64(c[channel]) / white })
}

// Brightness fills a plane with the grey level, from 0 to 1. Colours are weighted as in JPEG.
func (p *Picture) Brightness(plane []float64) {
	const red, green, blue = 299, 587, 114
	white := float64((red + green + blue) * p.white())
	p.fill(plane, func(c pixel, _ int) float64 { return float64(red*c[0]+green*c[1]+blue*c[2]) / white })
}

// The class of a colour is the decimal number 1RRRGGGBBB, so that it can be read, and is no grey level.
const (
	firstColour = 1_000_000_000
	perChannel  = 1000
)

// Codes fills a plane with classes: the index in a palette, the level of a grey as it is stored, or 1RRRGGGBBB.
func (p *Picture) Codes(plane []float64) {
	// The decoder has stretched levels of fewer than 8 bits.
	stretch, toByte := p.white()/(1<<p.Depth-1), 8*(p.sampleBytes-1)
	p.fill(plane, func(c pixel, offset int) float64 {
		switch {
		case p.palette != nil:
			return float64(p.samples[offset])
		case c[0] == c[1] && c[1] == c[2]:
			return float64(c[0] / stretch)
		}
		return float64(firstColour + (c[0]>>toByte*perChannel+c[1]>>toByte)*perChannel + c[2]>>toByte)
	})
}
