package remap

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

var grids = []sphere.Grid{
	sphere.Gauss(1, 1), sphere.Gauss(8, 15), sphere.EquiangularPoles(13, 24), sphere.EquiangularCentres(9, 20),
	sphere.EquiangularInterior(11, 24), sphere.DriscollHealy(10, 12), sphere.Lobatto(7, 12), sphere.Octahedral(8),
	sphere.ReducedGauss([]int{5, 12, 16, 11, 3}), sphere.HEALPix(1), sphere.HEALPix(3), sphere.HEALPix(4),
}

func shifted(degrees, north float64) Frame {
	return FrameOf(func(lat, lon float64) (float64, float64) { return north * lat, lon - degrees })
}

func tilted() Frame {
	sin, cos := math.Sincos(0.9)
	return Frame{{cos, 0, -sin}, {0, 1, 0}, {sin, 0, cos}}.from(shifted(25, 1))
}

// sampled gives f of each point's place on the earth, and of the grid's own east and north there.
func sampled(grid sphere.Grid, frame Frame, f func(point, east, north vector) float64) []float64 {
	field, back := make([]float64, grid.Size()), frame.inverse()
	eachPointOf(grid, func(place int, point vector) {
		east, north := directionsAt(point)
		field[place] = f(back.apply(point), back.apply(east), back.apply(north).times(back.handedness()))
	})
	return field
}

func moved(t *testing.T, m *Map, method Method, field []float64) []float64 {
	dst := slices.Repeat([]float64{math.Inf(1)}, m.target.Size())
	require.NoError(t, method(t.Context(), dst, field))
	return dst
}

func rain(grid sphere.Grid) []float64 {
	field := testkit.Normal[float64](1, grid.Size())
	for i, v := range field {
		field[i] = max(0, v) * v
	}
	return field
}

func TestOverlapsDivideEveryCellOfBothGrids(t *testing.T) {
	for _, from := range grids {
		for _, to := range grids {
			for _, frame := range []Frame{Upright, shifted(7.5, 1), shifted(-170, 1), shifted(3, -1)} {
				m := New(from, frame, to, Upright, 0.5)
				if !m.aligned {
					continue
				}
				ofSource, ofTarget := make([]float64, from.Size()), make([]float64, to.Size())
				for j, ring := range m.to.rings {
					(&sweep{Map: m}).eachPart(j, func(part []overlap) {
						for _, o := range part {
							ofSource[o.source] += o.area
							ofTarget[ring.Start+int(o.column)] += o.area
						}
					})
				}
				for c, areas := range map[*cells][]float64{&m.from: ofSource, &m.to: ofTarget} {
					for j, ring := range c.rings {
						want := slices.Repeat([]float64{c.area(j)}, ring.Points)
						testkit.Close(t, want, areas[ring.Start:][:ring.Points], 1e-12, from, to, frame)
					}
				}
			}
		}
	}
}

func TestTheMeanAndTheBoundsAreKept(t *testing.T) {
	check := func(from, to sphere.Grid, frame Frame) {
		m, field := New(from, frame, to, Upright, 0.5), rain(from)
		result := moved(t, m, m.Conservative, field)
		require.InDelta(t, cellsOf(from).integral(field), cellsOf(to).integral(result), 1e-13, "%v to %v", from, to)
		require.GreaterOrEqual(t, floats.Min(result), floats.Min(field))
		require.LessOrEqual(t, floats.Max(result), floats.Max(field))
		for range 2 { // while the overlaps are being kept, and from those
			require.Equal(t, result, moved(t, m, m.Conservative, field))
		}
	}
	for i, from := range grids {
		for _, to := range grids {
			check(from, to, shifted(4, 1))
		}
		check(from, grids[(i+5)%len(grids)], tilted())
	}
}

func TestAGaussGridKeepsTheMeanOfItsQuadrature(t *testing.T) {
	from, to := sphere.HEALPix(4), sphere.Gauss(5, 9)
	m, field := New(from, Upright, to, Upright, 0.5), rain(from)
	result, integral := moved(t, m, m.Conservative, field), 0.0
	for _, ring := range to.Rings() {
		integral += ring.Weight * floats.Sum(result[ring.Start:][:ring.Points])
	}
	require.InDelta(t, floats.Sum(field)/192, integral/(4*math.Pi), 1e-14)
}

func TestAHEALPixPixelIsTheMeanOfItsFourChildren(t *testing.T) {
	fine, coarse := sphere.HEALPix(8), sphere.HEALPix(4)
	nested, want := testkit.Normal[float64](1, fine.Size()), make([]float64, coarse.Size())
	for i := range want {
		want[i] = floats.Sum(nested[4*i:][:4]) / 4
	}
	field, err := sphere.NestedToRing(nil, nested, fine)
	require.NoError(t, err)
	m := New(fine, Upright, coarse, Upright, 0.5)
	got, err := sphere.RingToNested(nil, moved(t, m, m.Conservative, field), coarse)
	require.NoError(t, err)
	testkit.Close(t, want, got, 1e-13)
}

func TestTheSeparablePathAgreesWithThePlainOne(t *testing.T) {
	from, to := sphere.DriscollHealy(20, 36), sphere.Gauss(7, 11)
	field := rain(from)
	for _, masked := range []bool{false, true} {
		for i := 0; masked && i < len(field); i++ {
			if i%36 < 9 || i%7 == 0 {
				field[i] = math.NaN()
			}
		}
		m := New(from, shifted(4, -1), to, Upright, 0.5)
		require.NotNil(t, m.columns)
		fast := moved(t, m, m.Conservative, field)
		m.columns = nil
		require.InDeltaSlice(t, moved(t, m, m.Conservative, field), fast, 1e-14)
		require.Equal(t, masked, floats.HasNaN(fast))
	}
}

func TestEveryMethodPutsAFieldInItsPlace(t *testing.T) {
	slope := func(point, _, _ vector) float64 { return point.dot(vector{0.6, -0.48, 0.64}) }
	for _, from := range []sphere.Grid{sphere.DriscollHealy(60, 120), sphere.HEALPix(16), sphere.Octahedral(48)} {
		for _, frame := range []Frame{shifted(100, 1), shifted(2, -1), tilted()} {
			if frame != shifted(100, 1) && from == sphere.HEALPix(16) {
				continue // no file has it
			}
			to := sphere.HEALPix(8)
			m, field := New(from, frame, to, Upright, 0.5), sampled(from, frame, slope)
			want := sampled(to, Upright, slope)
			require.InDeltaSlice(t, want, moved(t, m, m.Conservative, field), 0.015)
			require.InDeltaSlice(t, want, moved(t, m, m.Nearest, field), 0.07)
			require.InDeltaSlice(t, want, moved(t, m, m.Dominant, field), 0.1)
		}
	}
}

func TestNearestAgreesWithASearchOfAllPoints(t *testing.T) {
	for _, from := range grids {
		var points []vector
		eachPointOf(from, func(_ int, point vector) { points = append(points, point) })
		own := cellsOf(from)
		eachPointOf(sphere.Gauss(17, 31), func(_ int, point vector) {
			point = tilted().apply(point)
			found := points[own.nearest(point)].dot(point)
			require.False(t, slices.ContainsFunc(points, func(p vector) bool { return p.dot(point) > found+1e-8 }), from)
		})
	}
}

func TestDominantGoesByAreaAndKeepsTheMask(t *testing.T) {
	nan := math.NaN()
	// The middle ring of three has as much area as the others together. The target's cells cover two columns each.
	m := New(sphere.EquiangularCentres(3, 8), shifted(-22.5, 1), sphere.Gauss(1, 4), Upright, 0.5)
	field := []float64{
		1, 1, 9, 9, nan, nan, 4, nan,
		7, 7, 5, 5, nan, 3, nan, nan,
		1, 2, 9, 9, nan, nan, 4, 4,
	}
	require.InDeltaSlice(t, []float64{7, 5, nan, nan}, moved(t, m, m.Dominant, field), 0)
	require.InDeltaSlice(t, []float64{33.0 / 8, 7, nan, nan}, moved(t, m, m.Conservative, field), 1e-14)
	m.leastValid = 0
	require.Equal(t, []float64{7, 5, 3, 4}, moved(t, m, m.Dominant, field))
}

func TestPairsAreTurnedWithTheirFrames(t *testing.T) {
	a, b := vector{1, 0, 0}, vector{0.3, 0.8, 0.5}
	partsOf := func(pair Pair, grid sphere.Grid, frame Frame) []float64 {
		part := func(second bool) []float64 {
			return sampled(grid, frame, func(point, east, north vector) float64 {
				if pair.Upright {
					east, north = directionsAt(point)
				}
				z := complex(a.dot(east), a.dot(north))
				if pair.Spin == 2 {
					z *= complex(b.dot(east), b.dot(north))
				}
				if !second {
					return real(z)
				} else if pair.Reversed {
					return -imag(z)
				}
				return imag(z)
			})
		}
		return append(part(false), part(true)...)
	}
	for _, c := range []struct {
		from  sphere.Grid
		frame Frame
		to    sphere.Grid
	}{
		{sphere.HEALPix(16), Upright, sphere.HEALPix(8)},
		{sphere.HEALPix(32), Upright, sphere.EquiangularPoles(37, 72)},
		{sphere.DriscollHealy(60, 120), shifted(2, -1), sphere.HEALPix(8)},
		{sphere.EquiangularPoles(91, 180), shifted(1, 1), sphere.EquiangularPoles(37, 72)},
		{sphere.EquiangularPoles(61, 120), tilted(), sphere.Gauss(24, 48)},
	} {
		m := New(c.from, c.frame, c.to, Upright, 0.5)
		for _, pair := range []Pair{{Spin: 1}, {Spin: 2}, {Spin: 2, Reversed: true}, {Spin: 1, Upright: true}} {
			got := make([]float64, 2*c.to.Size())
			require.NoError(t, m.Both(t.Context(), m.Conservative, pair, got, partsOf(pair, c.from, c.frame)))
			require.InDeltaSlice(t, partsOf(pair, c.to, Upright), got, 0.04, "%v %+v", c.from, pair)
		}
	}
}

func TestACancelledMapStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m := New(grids[1], Upright, grids[2], Upright, 0.5)
	for _, method := range []Method{m.Conservative, m.Dominant, m.Nearest} {
		require.ErrorIs(t, method(ctx, make([]float64, grids[2].Size()), rain(grids[1])), context.Canceled)
	}
}
