package figure

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"
)

func compassTicks(limit, step int, negative, positive string) (ticks plot.ConstantTicks) {
	for degrees := -limit; degrees <= limit; degrees += step {
		label := fmt.Sprintf("%d°", max(degrees, -degrees))
		if degrees < 0 && degrees != -180 {
			label += negative
		} else if degrees > 0 && degrees != 180 {
			label += positive
		}
		ticks = append(ticks, plot.Tick{Value: float64(degrees), Label: label})
	}
	return ticks
}

// shortTicks stand at round numbers, and keep their labels short at any scale.
type shortTicks struct{}

func (shortTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	const mostSteps = 8
	unit := math.Pow(10, math.Floor(math.Log10((high-low)/mostSteps)))
	step := unit
	for _, factor := range []float64{2, 5, 10} {
		if (high-low)/step > mostSteps {
			step = factor * unit
		}
	}
	for i := math.Ceil(low / step); i*step <= high && len(ticks) <= mostSteps; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: fmt.Sprintf("%.12g", i*step+0)})
	}
	return ticks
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
