package dataset_test

import (
	"cmp"
	"context"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// regridded returns what was done, and all values of each variable in the result.
func regridded(t *testing.T, options dataset.RegridOptions, variables ...*dataset.Fields) ([]dataset.Regridded, [][]float64) {
	path := filepath.Join(t.TempDir(), "regridded.nc")
	done, err := dataset.Regrid(t.Context(), path, options, variables...)
	require.NoError(t, err)
	var all [][]float64
	for _, f := range variables {
		result := openAllOf(t, path, dataset.Options{Grid: cmp.Or(options.Grid, f.Grid()).Kind()}, f.Name())[0]
		values, _, err := result.ReadMasked(nil, 0, result.Len())
		require.NoError(t, err)
		all = append(all, values)
	}
	return done, all
}

func showers(_ int, lat, lon float64) float64 { return max(0, math.Sin(5*lon+3*lat)+math.Sin(lat)) }

var fifteenDegrees = sphere.EquiangularPoles(13, 24)

func TestRainIsRegriddedAsByCDO(t *testing.T) {
	ofRemapcon := []float64{ // from tools/peers/regrid.py --values
		0.826263695, 1.182134153, 0.914983086, 0.658164856, 1.045945343, 1.107684394, 0.678475038,
		0.870168409, 0.663475375, 0.393863257, 0.750689586, 0.847607970, 0.455728199, 0.553832782,
		0.341393776, 0.176607675, 0.372141462, 0.437955777, 0.241837142, 0.266798382, 0.422297084,
		0.044447668, 0.120653153, 0.134671816, 0.068694564, 0.060626579, 0.120531939, 0.118987599,
		0.017524184, 0, 0.000251138, 0.003264800, 0.017524184, 0.023501357, 0,
	}
	rain := openMadeUp(t, fifteenDegrees, 1, madeUp{"rain; units=mm", showers})
	done, values := regridded(t, dataset.RegridOptions{Grid: sphere.EquiangularCentres(5, 7)}, rain...)
	require.Equal(t, dataset.MethodConservative, done[0].Method)
	require.InDeltaSlice(t, ofRemapcon, values[0], 1e-9)
}

func TestAVariableHasOneMethodForAllItsFields(t *testing.T) {
	spike := func(_ int, lat, lon float64) float64 { return 0.001 + 100*math.Exp(-200*(lat*lat+lon*lon)) }
	warm := ofUndulation(func(x float64) float64 { return 280 + x })
	holed := ofUndulation(func(x float64) float64 { return math.Sqrt(x + 0.5) })
	inTurn := func(formulas ...formula) formula {
		return func(index int, lat, lon float64) float64 { return formulas[index](index, lat, lon) }
	}
	const spectral, conservative = dataset.MethodSpectral, dataset.MethodConservative
	cases := []struct {
		madeUp
		want dataset.Method
	}{
		{madeUp{"warm; units=K", warm}, spectral},
		{madeUp{"touching_zero", ofUndulation(func(x float64) float64 { return x * x })}, spectral},
		{madeUp{"late_spike", inTurn(warm, spike)}, conservative},
		{madeUp{"late_sign", inTurn(spike, undulation)}, spectral},
		{madeUp{"late_mask", inTurn(warm, holed)}, conservative},
		{madeUp{"negative", func(i int, lat, lon float64) float64 { return -spike(i, lat, lon) }}, conservative},
		{madeUp{"in_range; valid_range=[-1 1]", ofUndulation(func(x float64) float64 { return math.Tanh(50 * x) })}, conservative},
		{madeUp{"cloud; units=%", ofUndulation(func(x float64) float64 { return 80 + 20*math.Tanh(50*x) })}, conservative},
		{madeUp{"classes", ofUndulation(math.Round)}, dataset.MethodDominant},
		{madeUp{"late_fraction", inTurn(ofUndulation(math.Round), undulation)}, spectral},
	}
	// The second grid is so long that each batch is one field.
	for _, grid := range []sphere.Grid{sphere.Gauss(20, 40), sphere.Gauss(33, 1<<16)} {
		for i, c := range cases {
			if grid.NLon() > 40 && (i < 2 || i > 4) {
				continue
			}
			variable := openMadeUp(t, fifteenDegrees, 2, c.madeUp)
			done, values := regridded(t, dataset.RegridOptions{Grid: grid}, variable...)
			require.Equal(t, c.want, done[0].Method, c.description)
			natures, err := dataset.FindNatures(t.Context(), variable...)
			require.NoError(t, err)
			require.False(t, slices.ContainsFunc(values[0], func(v float64) bool { return v < natures[0].Low || v > natures[0].High }))

			_, forced := regridded(t, dataset.RegridOptions{Grid: grid, Method: c.want}, variable...)
			require.True(t, floats.EqualFunc(forced[0], values[0], func(a, b float64) bool {
				return math.Abs(a-b) < 1e-12 || math.IsNaN(a) && math.IsNaN(b)
			}), c.description)
		}
	}
}

func TestAnExplicitBandIsSpectral(t *testing.T) {
	rain := openMadeUp(t, fifteenDegrees, 1, madeUp{"rain", showers})
	for _, options := range []dataset.RegridOptions{{BandLimit: 7}, {Smoothing: 0.01}, {Method: dataset.MethodSpectral}} {
		done, values := regridded(t, options, rain...)
		require.Equal(t, dataset.MethodSpectral, done[0].Method)
		require.Negative(t, floats.Min(values[0]))
	}
	_, copied := regridded(t, dataset.RegridOptions{}, rain...)
	require.Equal(t, valuesOfFormula(fifteenDegrees, 1, showers), copied[0])
}

// A rotation about the axis through 0°N 0°E blows straight across both poles.
func acrossEast(_ int, lat, lon float64) float64 { return math.Sin(lat) * math.Cos(lon) }
func acrossNorth(_ int, _, lon float64) float64  { return -math.Sin(lon) }

// These are Q and U of the square of that flow, in the IAU's convention.
func squareQ(i int, lat, lon float64) float64 {
	return math.Pow(acrossEast(i, lat, lon), 2) - math.Pow(acrossNorth(i, lat, lon), 2)
}

func squareU(i int, lat, lon float64) float64 {
	return -2 * acrossEast(i, lat, lon) * acrossNorth(i, lat, lon)
}

func TestPairsAreRightAtThePolesWithAndWithoutAMask(t *testing.T) {
	withoutTropics := func(f formula) formula {
		return func(i int, lat, lon float64) float64 { return f(i, lat, lon) + 0*math.Sqrt(math.Abs(lat)-0.3) }
	}
	to := sphere.EquiangularPoles(19, 36)
	for _, pair := range [][2]madeUp{
		{{"u", acrossEast}, {"v", acrossNorth}},
		{{"Q_STOKES", squareQ}, {"U_STOKES; polarization_convention=IAU", squareU}},
	} {
		for _, from := range []sphere.Grid{sphere.EquiangularCentres(72, 144), sphere.HEALPix(16)} {
			done, values := regridded(t, dataset.RegridOptions{Grid: to}, openMadeUp(t, from, 2, pair[1], pair[0])...)
			require.Len(t, done, 1)
			testkit.Close(t, valuesOfFormula(to, 2, pair[0].values), values[1], 1e-12)
			testkit.Close(t, valuesOfFormula(to, 2, pair[1].values), values[0], 1e-12)

			masked := pair
			masked[0].values, masked[1].values = withoutTropics(pair[0].values), withoutTropics(pair[1].values)
			done, values = regridded(t, dataset.RegridOptions{Grid: to}, openMadeUp(t, from, 1, masked[:]...)...)
			require.Equal(t, dataset.MethodConservative, done[0].Method)
			for part := range pair {
				require.InDeltaSlice(t, valuesOfFormula(to, 1, masked[part].values), values[part], 0.03, from)
			}
		}
	}
}

func TestALonePartDoesNotRing(t *testing.T) {
	from, to := sphere.EquiangularPoles(73, 144), sphere.Gauss(24, 48)
	done, values := regridded(t, dataset.RegridOptions{Grid: to}, openMadeUp(t, from, 1, madeUp{"u; units=m s-1", acrossEast})...)
	require.Equal(t, dataset.MethodConservative, done[0].Method)
	require.InDeltaSlice(t, valuesOfFormula(to, 1, acrossEast), values[0], 0.02)

	_, values = regridded(t, dataset.RegridOptions{Grid: to}, openMadeUp(t, from, 1, madeUp{"u; units=m s-1", undulation})...)
	testkit.Close(t, valuesOfFormula(to, 1, undulation), values[0], 1e-13)
}

func TestRegriddingRefusesAtOnceAndLeavesNothing(t *testing.T) {
	all := openMadeUp(t, fifteenDegrees, 1, madeUp{"rain", showers}, madeUp{"Q_STOKES", squareQ})
	folder := t.TempDir()
	path := filepath.Join(folder, "out.nc")
	for want, options := range map[string]dataset.RegridOptions{
		"there is no method":            {Method: "bilinear"},
		"belong to the spectral method": {Method: dataset.MethodNearest, BandLimit: 4},
		"from 0 to 1":                   {LeastValid: 2},
		"holds at most":                 {BandLimit: 13},
		"a pair needs two":              {Pairs: []dataset.Pair{{Kind: dataset.KindVector, Second: 2}}},
		"one part of a field of spin 2": {BandLimit: 4},
	} {
		_, err := dataset.Regrid(t.Context(), path, options, all...)
		require.ErrorContains(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, method := range []dataset.Method{"", dataset.MethodSpectral, dataset.MethodNearest} {
		_, err := dataset.Regrid(ctx, path, dataset.RegridOptions{Method: method}, all...)
		require.ErrorIs(t, err, context.Canceled)
	}

	huge := dataset.RegridOptions{Grid: sphere.Gauss(sphere.MaxRings, sphere.MaxLongitudes)}
	bytes, err := dataset.RegridBytes(huge, all...)
	require.NoError(t, err)
	require.Greater(t, bytes, 2*8*float64(huge.Grid.Size()))
	if bytes > float64(memory.Lowest().Bytes) {
		_, err = dataset.Regrid(t.Context(), path, huge, all...)
		require.ErrorIs(t, err, memory.ErrTooLarge)
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestVariablesShareTheirPlans(t *testing.T) {
	var variables []madeUp
	for i := range 40 {
		variables = append(variables, madeUp{"x" + strconv.Itoa(i), undulation})
	}
	all := openMadeUp(t, sphere.Gauss(32, 64), 1, variables...)
	heldAfter := func(variables []*dataset.Fields) float64 {
		_, err := dataset.Regrid(t.Context(), filepath.Join(t.TempDir(), "out.nc"), dataset.RegridOptions{BandLimit: 32}, variables...)
		require.NoError(t, err)
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	ofOne := heldAfter(all[:1])
	// The tables of one plan take over 100 kB.
	require.Less(t, heldAfter(all)-ofOne, 1e6)
}
