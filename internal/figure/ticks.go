//go:build !lean

package figure

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

func compassTicks(limit, step int, negative, positive string) (ticks plot.ConstantTicks) {
	for degrees := -limit; degrees <= limit; degrees += step {
		angle := int(math.Remainder(float64(degrees), 360))
		label := fmt.Sprintf("%d°", max(angle, -angle))
		if angle < 0 && angle != -180 {
			label += negative
		} else if angle > 0 && angle != 180 {
			label += positive
		}
		ticks = append(ticks, plot.Tick{Value: float64(degrees), Label: label})
	}
	return ticks
}

// exactTicks are gonum's, with the digits that it leaves out: it labels all of 279.999999 to 280.000001 as 280.
type exactTicks struct{}

func (exactTicks) Ticks(low, high float64) []plot.Tick {
	const narrow = 1e-3
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() && high-low < narrow*math.Abs(high) {
			ticks[i].Label = fmt.Sprintf("%.12g", tick.Value)
		}
	}
	return ticks
}

// decadeTicks label 1, 2 and 5 over a few decades, and thin the decades out over many. plot.LogTicks labels
// only powers of ten, and so gives a spectrum of 72 degrees two labels, and one within a decade none.
type decadeTicks struct{}

func (decadeTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	if high < 4*low {
		return exactTicks{}.Ticks(low, high)
	}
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

// roundTicks are the multiples of 1, 2 or 5 times a power of ten. The library's own may be 10, 60 and 110.
type roundTicks struct{}

func (roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	const mostTicks, digits = 8, 10
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostTicks)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > mostTicks {
			step *= factor
		}
	}
	for i := range mostTicks + 1 {
		value := (math.Ceil(low/step) + float64(i)) * step
		if value <= high {
			ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', digits, 64)})
		}
	}
	return ticks
}
