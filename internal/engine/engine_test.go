package engine

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/testkit"
)

// Package sphere holds the engines against ducc0, on every kind of grid.

func centres(nlat, nlon int) Grid {
	return Grid{NLat: nlat, NLon: nlon, Size: nlat * nlon, Spacing: Centres, RingPairs: func() (pairs []RingPair) {
		for j := range nlat / 2 {
			theta := (float64(j) + 0.5) * math.Pi / float64(nlat)
			pairs = append(pairs, RingPair{
				Colatitude: theta, Cos: math.Cos(theta), Sin: math.Sin(theta),
				Start: j * nlon, South: (nlat - 1 - j) * nlon, Points: nlon, Weight: 2 * math.Pi / float64(nlon),
			})
		}
		return pairs
	}}
}

func TestCoarseRingsAreTakenOnlyWhereTheyPay(t *testing.T) {
	pairsFor := func(nlat, lmax int) int {
		return newStreamed[float64](kernel.Active[float64](), centres(nlat, 8), Band{lmax, 4}, Harmonics{}).coarsePairs()
	}
	require.Equal(t, 128, pairsFor(720, 256))
	require.Zero(t, pairsFor(720, 512))
	require.Zero(t, pairsFor(4096, 1024))
}

// Analysis goes by the coarse rings, and its adjoint through the meridian.
func TestAnalysisAndItsAdjointAgreeAlongTheirTwoWays(t *testing.T) {
	grid, band := centres(128, 20), Band{30, 9}
	e := New[float64](grid, band, Harmonics{}, NeverTabled)
	x, y := testkit.Normal[float64](1, grid.Size), testkit.Normal[float64](2, band.size())
	ax, aty := make([]float64, len(y)), make([]float64, len(x))
	e.ToCoefficients(ax, x, 1, Analysis)
	e.ToFields(aty, y, 1, AdjointAnalysis)
	require.InEpsilon(t, floats.Dot(ax, y), floats.Dot(x, aty), 1e-12)
}
