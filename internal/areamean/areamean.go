// Package areamean averages a field that has gaps.
package areamean

import "math"

// A Mean weighs each value that is not NaN by its area. The zero Mean is empty.
type Mean struct{ sum, area float64 }

// AddRing takes in values that each stand for the same area.
func (m *Mean) AddRing(values []float64, area float64) {
	for _, v := range values {
		if !math.IsNaN(v) {
			m.sum, m.area = m.sum+area*v, m.area+area
		}
	}
}

// Value is NaN if no value is known.
func (m *Mean) Value() float64 { return m.sum / m.area }
