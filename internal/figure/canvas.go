//go:build !lean

package figure

import (
	"image/color"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

func newFigure(width, height vg.Length, drawOn func(draw.Canvas)) Figure {
	const margin, dotsPerInch = 8, 150
	write := func(w io.Writer, canvas vg.CanvasWriterTo) error {
		drawOn(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
		_, err := canvas.WriteTo(w)
		return err
	}
	return Figure{
		png: func(w io.Writer) error {
			pixels := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
			return write(w, vgimg.PngCanvas{Canvas: pixels})
		},
		svg: func(w io.Writer) error {
			// Pixels start white, but this starts clear.
			shapes := vgsvg.New(width, height)
			shapes.SetColor(color.White)
			shapes.Fill(draw.New(shapes).Path())
			return write(w, shapes)
		},
	}
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text = title
	p.X.Label.Text = x
	p.Y.Label.Text = y
	p.Title.Padding = 6
	for _, style := range []*text.Style{
		&p.Title.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label,
		&p.Legend.TextStyle,
	} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: style.Font.Size - 1}
	}
	return p
}
