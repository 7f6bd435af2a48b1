//go:build !lean

package figure

import (
	"errors"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
)

// knownValues returns those that are not missing, sorted. It is an error if there are none, or if one is infinite.
func knownValues(rings []Ring) ([]float64, error) {
	const nearOverflow = 1e300
	var values []float64
	for _, ring := range rings {
		values = append(values, ring.Values...)
	}
	values = slices.DeleteFunc(values, math.IsNaN)
	slices.Sort(values)
	switch {
	case len(values) == 0:
		return nil, errors.New("every value is missing, so there is nothing to draw")
	case !(max(-values[0], values[len(values)-1]) < nearOverflow):
		return nil, errors.New("a map needs finite values")
	}
	return values, nil
}

// limitsOf returns the least and the greatest of sorted values, unless they lie far beyond nearly all others.
func limitsOf(values []float64) (low, high float64) {
	const outlying, margin = 0.005, 0.25
	least, most := values[0], values[len(values)-1]
	skipped := min(int(math.Ceil(outlying*float64(len(values)))), (len(values)-1)/2)
	low, high = values[skipped], values[len(values)-1-skipped]
	reach := margin * (high - low)
	if reach == 0 { // the few others are all that there is to see
		return least, most
	}
	if least >= low-reach {
		low = least
	}
	if most <= high+reach {
		high = most
	}
	return low, high
}

// shadingFor centres a diverging scale on zero if the limits have both signs.
func shadingFor(low, high float64) palette.ColorMap {
	const rounding = 1e-9
	const nearUnderflow = 1e-300
	// This scale has no white, which would pass for missing points. Its colours grow lighter, as they must.
	shading, _ := moreland.NewLuminance([]color.Color{
		color.NRGBA{R: 50, G: 10, B: 90, A: 255}, color.NRGBA{R: 45, G: 105, B: 150, A: 255},
		color.NRGBA{R: 60, G: 180, B: 120, A: 255}, color.NRGBA{R: 250, G: 230, B: 60, A: 255},
	})
	size := max(math.Abs(low), math.Abs(high))
	switch {
	case size < nearUnderflow:
		low, high = -1, 1
	case high-low < rounding*size: // constant but for rounding
		low, high = low-size/2, high+size/2
	case low < -size/5 && high > size/5:
		shading, low, high = moreland.SmoothBlueRed(), -size, size
	}
	shading.SetMin(low)
	shading.SetMax(high)
	return shading
}
