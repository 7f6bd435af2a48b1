// Package figure draws the command's plots and maps.
package figure

import (
	"fmt"
	"image/color"
	"io"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/sphaera/sphaera/internal/atomicfile"
)

// A Figure is a drawing of a fixed size.
type Figure struct {
	width, height vg.Length
	draw          func(draw.Canvas)
}

// Supports reports whether Save knows the path's format.
func Supports(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".png" || extension == ".svg"
}

// Save writes a PNG or an SVG file, as the name says, whole or not at all.
func (f Figure) Save(path string) error {
	if !Supports(path) {
		return fmt.Errorf("cannot draw %s: the name must end in .png or .svg", path)
	}
	if strings.EqualFold(filepath.Ext(path), ".png") {
		return atomicfile.Write(path, f.WritePNG)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return f.write(w, vgsvg.New(f.width, f.height)) })
}

// WritePNG writes the figure as a PNG file.
func (f Figure) WritePNG(w io.Writer) error {
	const dotsPerInch = 150
	return f.write(w, vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(f.width, f.height), vgimg.UseDPI(dotsPerInch))})
}

func (f Figure) write(w io.Writer, canvas vg.CanvasWriterTo) error {
	const margin = 8
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	f.draw(draw.Crop(whole, margin, -margin, margin, -margin))
	_, err := canvas.WriteTo(w)
	return err
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text, p.Title.Padding = title, x, y, 6
	for _, style := range []*text.Style{&p.Title.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: style.Font.Size - 1}
	}
	return p
}
