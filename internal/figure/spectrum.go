package figure

import "errors"

// PowerLine is a spectrum for logarithmic axes, which have no room for degree 0 or for zero power.
func PowerLine(name string, power []float64) Series {
	const nearUnderflow = 1e-300
	s := Series{Name: name}
	for l, p := range power {
		if l > 0 && p > nearUnderflow {
			s.X, s.Y = append(s.X, float64(l)), append(s.Y, p)
		}
	}
	return s
}

// Spectrum draws power against degree on logarithmic axes.
func Spectrum(title, quantity string, power []float64) (Figure, error) {
	s := PowerLine("", power)
	if s.Len() == 0 {
		return Figure{}, errors.New("there is no power above degree 0 to draw")
	}
	return Chart{Title: title, X: "degree", Y: quantity, LogX: true, LogY: true, Series: []Series{s}}.Figure()
}
