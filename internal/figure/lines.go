//go:build !lean

package figure

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// These are Okabe and Ito's colours, which colour-blind readers can tell apart.
var colours = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255},
	{86, 180, 233, 255}, {0, 0, 0, 255},
}

// Figure returns an error if a value is not finite, or is not positive on a logarithmic axis.
func (c Chart) Figure() (Figure, error) {
	const mostDots = 40
	p := newPlot(c.Title, c.X, c.Y)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid)
	legend := plot.NewLegend()
	legend.TextStyle = p.Legend.TextStyle
	legend.Top = true
	legend.Left = true
	legend.YOffs = -24
	legend.Padding = 3
	var legendWidth vg.Length
	for i, s := range c.Series {
		// An empty line keeps its colour, so that a name has the same one in every chart of a page.
		if s.Len() == 0 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(s)
		if err != nil {
			return Figure{}, err
		}
		colour := colours[i%len(colours)]
		line.Color = colour
		line.Width = 1.2
		dots.Color = colour
		dots.Shape = draw.CircleGlyph{}
		dots.Radius = 2
		line.Dashes = plotutil.Dashes(i / len(colours)) // once the colours have run out
		if s.Bold {
			line.Width *= 2
		}
		if c.Names == nil {
			p.Add(line)
		}
		if s.Len() <= mostDots {
			p.Add(dots)
		}
		if s.Low != nil {
			bars, err := plotter.NewYErrorBars(s)
			if err != nil {
				return Figure{}, err
			}
			bars.Color = colour
			p.Add(bars)
		}
		if s.Name != "" {
			legend.Add(s.Name, line)
			legendWidth = max(legendWidth, legend.TextStyle.Width(s.Name)+legend.ThumbnailWidth+16)
		}
	}
	if c.Mark != nil {
		rule := plotter.NewFunction(func(float64) float64 { return *c.Mark })
		rule.Color, rule.Dashes = color.Gray{Y: 90}, plotutil.Dashes(1)
		p.Add(rule)
		p.Y.Min, p.Y.Max = min(p.Y.Min, *c.Mark), max(p.Y.Max, *c.Mark)
	}
	if err := c.scale(p); err != nil {
		return Figure{}, err
	}
	return newFigure(6*vg.Inch+legendWidth, 3.8*vg.Inch, func(canvas draw.Canvas) {
		p.Draw(draw.Crop(canvas, 0, -legendWidth, 0, 0))
		legend.Draw(draw.Crop(canvas, canvas.Size().X-legendWidth+10, 0, 0, 0))
	}), nil
}

func (c Chart) scale(p *plot.Plot) error {
	for axis, logarithmic := range map[*plot.Axis]bool{&p.X: c.LogX, &p.Y: c.LogY} {
		switch margin := (axis.Max - axis.Min) / 25; {
		case logarithmic && !(axis.Min > 0):
			return fmt.Errorf("a logarithmic axis cannot show %v", axis.Min)
		case logarithmic:
			const room = 1.1
			axis.Scale = plot.LogScale{}
			axis.Tick.Marker = decadeTicks{}
			axis.Min, axis.Max = axis.Min/room, axis.Max*room
		default:
			if !(margin > 0) {
				margin = 0.5
			}
			axis.Min, axis.Max = axis.Min-margin, axis.Max+margin
			axis.Tick.Marker = roundTicks{}
		}
	}
	if c.Names != nil {
		var ticks plot.ConstantTicks
		for i, name := range c.Names {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: name})
		}
		p.X.Tick.Marker, p.X.Min, p.X.Max = ticks, -0.5, float64(len(c.Names))-0.5
	}
	return nil
}
