package interpolate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/sphere"
)

func smooth(p Place) float64 {
	sin, cos := math.Sincos(p.Colatitude)
	return cos + sin*math.Cos(p.Longitude-1) + sin*sin*math.Sin(2*p.Longitude)
}

func sampled(grid sphere.Grid) (places []Place, field []float64) {
	for _, ring := range grid.Rings() {
		for k := range ring.Points {
			places = append(places, Place{ring.Colatitude, ring.Longitude + 2*math.Pi*float64(k)/float64(ring.Points)})
			field = append(field, smooth(places[len(places)-1]))
		}
	}
	return places, field
}

func worstError(grid sphere.Grid) (worst float64) {
	rng, places := rand.New(rand.NewPCG(1, 1)), []Place{{0, 1}, {math.Pi, 2}, {0.001, -3}}
	for range 500 {
		places = append(places, Place{math.Pi * rng.Float64(), 20*rng.Float64() - 10})
	}
	_, field := sampled(grid)
	got := make([]float64, len(places))
	NewBicubic(grid, places).Apply(got, field)
	for i, place := range places {
		worst = max(worst, math.Abs(got[i]-smooth(place)))
	}
	return worst
}

func TestTheErrorIsOfFourthOrder(t *testing.T) {
	for _, kind := range []sphere.Kind{sphere.KindGauss, sphere.KindEquiangularPoles, sphere.KindEquiangularCentres} {
		require.InEpsilon(t, 16, worstError(kind.Grid(24, 48))/worstError(kind.Grid(48, 96)), 0.2, kind)
	}
	require.Less(t, worstError(sphere.HEALPix(16)), 0.01)
}

func TestAFieldAndItsMaskComeBackAtItsOwnPoints(t *testing.T) {
	grid := sphere.EquiangularPoles(7, 12)
	places, field := sampled(grid)
	field[30] = math.NaN()
	got := make([]float64, len(field))
	NewBicubic(grid, places).Apply(got, field)
	require.InDeltaSlice(t, field, got, 1e-12)
}
