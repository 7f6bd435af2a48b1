//go:build !lean

package figure

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"sort"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Figure fails if a value is infinite, or if all are missing.
func (m Map) Figure() (Figure, error) {
	values, err := knownValues(m.Rings)
	others := values
	if err == nil && m.ColouredAs != nil {
		others, err = knownValues(m.ColouredAs)
	}
	if err != nil {
		return Figure{}, err
	}
	low, high := limitsOf(others)
	if m.Centred {
		low, high = min(low, -high), max(high, -low)
	}
	shading := shadingFor(low, high)
	if m.Limits != nil {
		shading = shadingFor(m.Limits[0], m.Limits[1])
		shading.SetMin(m.Limits[0])
		shading.SetMax(m.Limits[1])
	}
	v := view{cmp.Or(m.Projection, EqualArea), m.Latitude, m.Longitude}
	world := v.plot(m.Title, m.raster(v, shading))
	if least, most := values[0], values[len(values)-1]; least < shading.Min() || most > shading.Max() {
		world.X.Label.Padding = 6
		world.X.Label.Text = fmt.Sprintf("Full range: %.6g to %.6g", least, most)
	}
	bar := newPlot("", "", m.Units)
	bar.Add(&plotter.ColorBar{ColorMap: shading, Vertical: true})
	bar.HideX()
	bar.Y.Padding, bar.Y.Tick.Marker = 0, exactTicks{}

	width, height := 8.4*vg.Inch, 4.4*vg.Inch
	if m.Small {
		width, height = 5*vg.Inch, 2.7*vg.Inch
	} else if v.Projection == Globe {
		width, height = 6.4*vg.Inch, 5.4*vg.Inch
	}
	return newFigure(width, height, func(c draw.Canvas) { drawBeside(c, world, bar, v.aspect()) }), nil
}

// aspect is the map's width over its height.
func (v view) aspect() vg.Length {
	if v.Projection == Globe {
		return 1
	}
	return 2
}

func drawBeside(c draw.Canvas, world, bar *plot.Plot, aspect vg.Length) {
	const barWidth, gap = 14, 12
	labels := bar.DataCanvas(c).Min.X - c.Min.X
	left := draw.Crop(c, 0, -(barWidth + labels + gap), 0, 0)
	area := world.DataCanvas(left)
	spareX := max(area.Size().X-aspect*area.Size().Y, 0) / 2
	spareY := max(area.Size().Y-area.Size().X/aspect, 0) / 2
	left = draw.Crop(left, spareX, -spareX, spareY, -spareY)
	// A long title gets smaller letters, where it would otherwise be cut off.
	if title := &world.Title; title.TextStyle.Width(title.Text) > left.Size().X {
		title.TextStyle.Font.Size *= left.Size().X / title.TextStyle.Width(title.Text)
	}
	world.Draw(left)
	// The bar is as tall as the map itself.
	area = world.DataCanvas(left)
	bar.Draw(draw.Crop(c, c.Size().X-barWidth-labels, 0, area.Min.Y-c.Min.Y, area.Max.Y-c.Max.Y))
}

func (v view) plot(title string, picture image.Image) *plot.Plot {
	world := newPlot(title, "", "")
	if v.Projection == Rectangular {
		world.Add(plotter.NewImage(picture, v.longitude-180, -90, v.longitude+180, 90))
		world.X.Tick.Marker = compassTicks(540, 60, "W", "E")
		world.Y.Tick.Marker = compassTicks(90, 30, "S", "N")
	} else {
		world.Add(plotter.NewImage(picture, -1, -1, 1, 1), graticule{v, world.X.Tick.Label})
		world.HideAxes()
	}
	world.X.Padding, world.Y.Padding = 0, 0
	return world
}

// smallMapColumns is about as many pixels as a small map covers in its picture.
const smallMapColumns = 600

func (m Map) raster(v view, shading palette.ColorMap) image.Image {
	const shades = 255
	columns := MapColumns
	if m.Small {
		columns = smallMapColumns
	}
	rows := columns / int(v.aspect())
	unit := shading.Max() - shading.Min()
	picture := image.NewPaletted(image.Rect(0, 0, columns, rows), color.Palette{color.White})
	for i := range shades {
		shade, _ := shading.At(shading.Min() + (float64(i)+0.5)/shades*unit)
		picture.Palette = append(picture.Palette, shade)
	}
	for row := range rows {
		y := 1 - (2*float64(row)+1)/float64(rows)
		for column := range columns {
			x := (2*float64(column)+1)/float64(columns) - 1
			if value := m.valueAt(v, x, y); !math.IsNaN(value) {
				shade := min(max((value-shading.Min())/unit*shades, 0), shades-1)
				picture.SetColorIndex(column, row, 1+uint8(shade))
			}
		}
	}
	return picture
}

// valueAt returns NaN off the sphere, and where the nearest point is missing.
func (m Map) valueAt(v view, x, y float64) float64 {
	latitude, longitude, onSphere := v.place(x, y)
	if !onSphere {
		return math.NaN()
	}
	if m.ToRings != nil {
		latitude, longitude = m.ToRings(latitude, longitude)
	}
	return nearest(m.Rings, latitude, longitude)
}

func nearest(rings []Ring, latitude, longitude float64) float64 {
	colatitude := (90 - latitude) * radian
	ring := rings[sort.Search(len(rings)-1, func(j int) bool {
		return rings[j].Colatitude+rings[j+1].Colatitude > 2*colatitude
	})]
	turns := longitude/360 - ring.Longitude/(2*math.Pi)
	return ring.Values[int(math.Round((turns-math.Floor(turns))*float64(len(ring.Values))))%len(ring.Values)]
}

// A graticule draws the edge of a round map, and its parallels and meridians with their labels.
type graticule struct {
	view
	labels text.Style
}

func (g graticule) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	trace := func(style draw.LineStyle, at func(degrees float64) (x, y float64, visible bool)) {
		lines := [][]vg.Point{nil}
		for degrees := -180.0; degrees <= 180; degrees++ {
			if x, y, visible := at(degrees); visible {
				lines[len(lines)-1] = append(lines[len(lines)-1], vg.Point{X: toX(x), Y: toY(y)})
			} else if lines[len(lines)-1] != nil {
				lines = append(lines, nil)
			}
		}
		c.StrokeLines(style, lines...)
	}
	g.labels.Font.Size = 6
	g.labels.XAlign = text.XLeft
	g.labels.YAlign = text.YBottom
	g.labels.Color = color.Gray{Y: 40}
	label := func(latitude, east float64, words string) {
		if x, y, visible := g.point(latitude, east); visible && x*x+y*y < 0.95 {
			c.FillText(g.labels, vg.Point{X: toX(x) + 1, Y: toY(y) + 1}, words)
		}
	}
	faint := draw.LineStyle{Color: color.NRGBA{A: 70}, Width: 0.4}
	for _, parallel := range compassTicks(60, 30, "S", "N") {
		trace(faint, func(east float64) (float64, float64, bool) { return g.point(parallel.Value, east) })
		if parallel.Value != 0 {
			label(parallel.Value, 0, parallel.Label)
		}
	}
	for _, meridian := range compassTicks(180, 60, "W", "E")[1:] {
		east := math.Remainder(meridian.Value-g.longitude, 360)
		trace(faint, func(degrees float64) (float64, float64, bool) { return g.point(degrees/2, east) })
		label(math.Trunc(g.latitude/60)*45, east, meridian.Label)
	}
	trace(draw.LineStyle{Color: color.Black, Width: 0.7}, func(degrees float64) (float64, float64, bool) {
		return math.Cos(degrees * radian), math.Sin(degrees * radian), true
	})
}
