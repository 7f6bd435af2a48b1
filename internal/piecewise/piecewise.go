// Package piecewise joins evenly spread values by straight lines.
package piecewise

import "math"

// Shares returns the matrix (places, knots) of each knot's share in each place.
// The first and the last knots lie on the first and the last places.
func Shares(places, knots int) []float64 {
	shares := make([]float64, 0, places*knots)
	for place := range places {
		position := float64(place) * float64(knots-1) / float64(max(places-1, 1))
		for knot := range knots {
			shares = append(shares, max(0, 1-math.Abs(position-float64(knot))))
		}
	}
	return shares
}
