// Package areamean averages a field that has gaps.
package areamean

import (
	"math"

	"github.com/sphaera/sphaera/sphere"
)

// OfKnown weighs each value that is not NaN by its area. It is NaN if there is none.
func OfKnown(field []float64, rings []sphere.Ring) float64 {
	var sum, area float64
	for _, ring := range rings {
		for _, v := range field[ring.Start:][:ring.Points] {
			if !math.IsNaN(v) {
				sum, area = sum+ring.Weight*v, area+ring.Weight
			}
		}
	}
	return sum / area
}
