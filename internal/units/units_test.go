package units

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The labels of one row name the same unit, and those of two rows do not.
var spellings = [][]string{
	{"m s**-1", "m/s", "m s-1", "M/S", "m.s^-1", "m s⁻¹", "meters per second", "metre/sec", "m*s^(-1)", "[m/s]", "m s^{-1}"},
	{"km/h", "kilometres per hour"},
	{"knots", "kt"},
	{"Pa", "pascals", "PA", "N m-2", "kg m-1 s-2"},
	{"hPa", "mb", "millibars", "MB", "mbar", "HPA", "100 Pa"},
	{"mPa"},
	{"MPa"},
	{"K", "kelvin", "degK", "degrees_K", "Deg K", "k"},
	{"degC", "°C", "degree_Celsius", "deg C", "Celsius", "degrees C", "DEG C", "degree_C"},
	{"degF", "degrees Fahrenheit"},
	{"m**2 s**-2", "J/kg", "m2/s2", "J kg-1"},
	{"kg m-2 s-1", "kg/m^2/s", "kg/(m2 s)", "Kg/m^2/s"},
	{"mm/day", "mm d-1", "MM/DAY"},
	{"m", "gpm", "METERS"},
	{"mm"},
	{"1", "(0 - 1)", "fraction", "kg kg**-1", "kg/kg"},
	{"%", "percent"},
	{"g/kg", "1e-3"},
	{"s**-1", "1/s", "/s", "Hz"},
	{"1e-5 s-1", "10^-5/s", "10**-5 s**-1"},
	{"uK_CMB", "µK_CMB", "uK_cmb"},
	{"K_CMB"},
	{"K_RJ"},
	{"furlongs", "Furlong"},
	{"~ odd (", "~  ODD ("},
}

func TestLabelsAreTheSameOnlyWithinTheirRow(t *testing.T) {
	for i, row := range spellings {
		for j, other := range spellings {
			for _, a := range row {
				for _, b := range other {
					assert.Equal(t, i == j, Same(a, b), "%q and %q", a, b)
				}
			}
		}
	}
}

func FuzzALabelIsTheSameAsItself(f *testing.F) {
	for _, row := range spellings {
		f.Add(row[0])
	}
	f.Fuzz(func(t *testing.T, label string) { assert.True(t, Same(label, label)) })
}
