package graticule

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/sphere"
)

func evenly(n int, first, last float64) []float64 {
	return floats.Span(make([]float64, n), first, last)
}

func TestEvenlySpacedLatitudesAreNotGausss(t *testing.T) {
	lons := evenly(180, 0, 358)
	for _, step := range []float64{30, 10, 5, 4, 2.5, 2, 1, 0.5, 0.25} {
		n := int(180/step) - 1
		m, err := Recognize(evenly(n, step-90, 90-step), lons, "")
		require.NoError(t, err)
		require.Equal(t, sphere.EquiangularInterior(n, 180), m.Grid)
	}
	// These lie within a fiftieth of a step of Gauss's.
	nearGauss := evenly(94, 88.542, -88.542)
	_, err := Recognize(nearGauss, lons, "")
	require.ErrorIs(t, err, ErrIrregular)
	m, err := Recognize(nearGauss, lons, sphere.KindGauss)
	require.NoError(t, err)
	require.Equal(t, sphere.Gauss(94, 180), m.Grid)
}

func TestRoundedGaussLatitudesAreStillGausss(t *testing.T) {
	for _, n := range []int{2, 3, 4, 5, 8, 32, 48, 64, 94, 96, 128, 160, 192, 256, 640} {
		for _, scale := range []float64{10, 100, 1000, 1e6} {
			var lats []float64
			for _, ring := range sphere.Gauss(n, 8).Rings() {
				lats = append(lats, math.Round(LatitudeOf(ring)*scale)/scale)
			}
			m, err := Recognize(lats, evenly(8, 0, 315), "")
			require.NoError(t, err, "%d rings to 1/%v", n, scale)
			require.Equal(t, sphere.Gauss(n, 8), m.Grid, scale)
		}
	}
}
