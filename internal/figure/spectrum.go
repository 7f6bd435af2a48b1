package figure

import (
	"errors"
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Spectrum draws power against degree on logarithmic axes, which have no room for degree 0 or for zero power.
func Spectrum(title string, power []float64) (Figure, error) {
	var points plotter.XYs
	for l, p := range power {
		if l > 0 && p > 1e-300 {
			points = append(points, plotter.XY{X: float64(l), Y: p})
		}
	}
	if len(points) == 0 {
		return Figure{}, errors.New("there is no power above degree 0 to draw")
	}
	line, dots, err := plotter.NewLinePoints(points)
	if err != nil {
		return Figure{}, err
	}
	blue := color.RGBA{R: 31, G: 96, B: 170, A: 255}
	line.Color, dots.Color, dots.Shape, dots.Radius = blue, blue, draw.CircleGlyph{}, 1.5
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, color.Gray{Y: 225}

	p := newPlot(title, "degree", "power")
	const mostDots = 128
	if p.Add(grid, line); len(points) <= mostDots {
		p.Add(dots)
	}
	p.X.Scale, p.Y.Scale, p.X.Tick.Marker, p.Y.Tick.Marker = plot.LogScale{}, plot.LogScale{}, decadeTicks{}, decadeTicks{}
	p.X.Min, p.X.Max = 1, max(p.X.Max, 2)
	p.Y.Min, p.Y.Max = math.Pow(10, math.Ceil(math.Log10(p.Y.Min))-1), math.Pow(10, math.Floor(math.Log10(p.Y.Max))+1)
	return Figure{6.4 * vg.Inch, 4.2 * vg.Inch, p.Draw}, nil
}

// decadeTicks label 1, 2 and 5 over a few decades, and thin the decades out over many.
type decadeTicks struct{}

func (decadeTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	first, last := int(math.Floor(math.Log10(low))), int(math.Ceil(math.Log10(high)))
	every := 1 + (last-first)/10
	for exponent := first; exponent <= last; exponent += every {
		for digit := 1; digit < 10 && (digit == 1 || every == 1); digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow(10, float64(exponent))}
			if digit == 1 || last-first <= 3 && (digit == 2 || digit == 5) {
				tick.Label = fmt.Sprintf("%.5g", tick.Value)
			}
			if tick.Value >= low && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
