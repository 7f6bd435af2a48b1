package dataset_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

func allOf(t *testing.T, paths ...string) []*dataset.Fields {
	all := must(dataset.OpenVariables(paths, must(dataset.Variables(paths, dataset.Options{})), dataset.Options{}))
	for _, f := range all {
		t.Cleanup(func() { require.NoError(t, f.Close()) })
	}
	return all
}

func TestAllThatGRIBSaysTellsFieldsApartAndIsWritten(t *testing.T) {
	amongEasilyMisread(t, true)
	for path, want := range map[string]string{
		"buckets.grib":       "tp_3h [3 3] tp_6h [6 6]",
		"totals.grib":        "tp [6 12 18 24 30]",
		"both.grib":          "tp_6h [6 6 6] tp_total [6 12 18]",
		"layers.grib":        "r [1 2 3 4]",
		"soil.grib":          "t [0 10]",
		"clouds.grib":        "tcc_level214 [214] tcc_level224 [224]",
		"percentiles.grib":   "t_percentile10 [10] t_percentile90 [90]",
		"unlike_levels.grib": "t [500 700 850] q [700 850]",
	} {
		all := allOf(t, path)
		for _, all := range [][]*dataset.Fields{all, allOf(t, rewritten(t, all...))} {
			found := ""
			for _, f := range all {
				found += fmt.Sprint(" ", f.Name(), " ", numbersOf(f))
			}
			assert.Equal(t, want, found[1:], path)
		}
	}
	require.Equal(t, []float64{4}, numbersOf(opened(t, "layers.grib level=0.44-0.72")))
	require.Equal(t, [][2]float64{{0, 0.1}, {0.1, 0.4}}, opened(t, rewritten(t, opened(t, "soil.grib"))).Axes()[0].Bounds)

	levels := "level_150.grib level_50000.grib level_250.grib time=2020-01-01T00:00"
	require.Contains(t, opened(t, levels).String(), "150, 250, 50000 Pa")
	require.Equal(t, []float64{150, 50000}, numbersOf(opened(t, levels+" level=1.5hPa,500hPa")))

	for want, files := range map[string]string{
		"some fields are over 3 hours and others over 6 hours": "step_3.grib step_6.grib step_9.grib tp",
		"but level_150.grib has":                               "level_150.grib soil.grib",
	} {
		_, err := opening(files)
		assert.ErrorContains(t, err, want)
	}
	require.Equal(t, []float64{3, 6}, numbersOf(opened(t, "step_3.grib step_6.grib tp")))
}

func TestFieldsThatFillNoBoxAreAList(t *testing.T) {
	amongEasilyMisread(t, true)
	f := opened(t, "ragged.grib")
	require.Equal(t, "other23", rolesOf(f))
	require.Equal(t, "time=2020-01-01T06:00 isobaricInhPa=500", f.Axes()[0].Label(2))
	require.Equal(t, []float64{500, 850, 506, 512, 862}, numbersOf(f)[:5])
	for _, path := range []string{"ragged.grib", rewritten(t, f)} {
		require.Equal(t, "time11", rolesOf(opened(t, path+" level=850")))
		require.Equal(t, "time8 level2", rolesOf(opened(t, path+" time=2020-01-02..")))
	}
	require.NoError(t, f.PadLevels())
	require.Equal(t, "[500 850 506 NaN 512 862]", fmt.Sprint(numbersOf(f)[:6]))
}

func TestOneNameInTwoGroupsMakesTwoVariables(t *testing.T) {
	amongEasilyMisread(t, false)
	_, err := dataset.Variables([]string{"groups.nc"}, dataset.Options{})
	skipWithoutLibrary(t, err)
	for i, f := range allOf(t, rewritten(t, allOf(t, "groups.nc")...)) {
		longitude, _ := f.Orientation()
		require.Equal(t, []any{[]string{"v", "second_v"}[i], []float64{float64(i + 1)}, float64(15 * i)}, []any{f.Name(), numbersOf(f), longitude})
	}
}

func TestHybridLevelsKeepTheirTerms(t *testing.T) {
	amongEasilyMisread(t, false)
	const formula = "a: a b: b p0: p0 ps: ps"
	require.Contains(t, string(must(os.ReadFile(rewritten(t, allOf(t, "hybrid.nc")...)))), formula)
	alone := rewritten(t, opened(t, "hybrid.nc ta level=0.5"))
	require.NotContains(t, string(must(os.ReadFile(alone))), formula, "it would name a surface pressure that is not there")
	terms := opened(t, alone).Coordinates()
	require.Equal(t, []string{"a 0.25", "b 0.25"}, []string{terms[0].String(), terms[1].String()})
}

func TestWindsOnARotatedGridFollowWhatTheFileSays(t *testing.T) {
	amongEasilyMisread(t, true)
	// A turn about an axis has the vorticity 2·cos(the angle from it). The grid's own pole is at 40°N 190°E.
	for path, axis := range map[string][2]float64{"earth_winds.grib": {0, 0}, "grid_winds.grib": {40, 190}} {
		var want []float64
		for _, p := range pointsOf(band.Grid()) {
			lat, lon, poleLat := p[0]*math.Pi/180, (p[1]-axis[1])*math.Pi/180, axis[0]*math.Pi/180
			want = append(want, 2*(math.Sin(lat)*math.Sin(poleLat)+math.Cos(lat)*math.Cos(poleLat)*math.Cos(lon)))
		}
		want = append(must(must(sphere.NewPlan[float64](band.Grid(), band)).Analyze(nil, want)), make([]float64, band.Size())...)
		analyzed := func(parts []*dataset.Fields) []float64 {
			coeffs, _, err := must(dataset.NewVectors(parts[0], parts[1])).Analyze(nil, 0, 1, band)
			return must(coeffs, err)
		}
		parts := allOf(t, path)
		testkit.Close(t, want, analyzed(parts), 1e-5, path)
		for _, grid := range []sphere.Grid{{}, band.Grid()} {
			out := filepath.Join(t.TempDir(), "out.nc")
			require.NoError(t, must(dataset.CreateOn(out, grid, parts...)).WriteVector(0, 1, 0, want, band))
			testkit.Close(t, want, analyzed(allOf(t, out)), 1e-5, path)
		}
	}
}

func TestAGuessNeverOverrulesTheFile(t *testing.T) {
	amongEasilyMisread(t, false)
	require.Equal(t, []float64{15}, numbersOf(opened(t, "empty_range.nc")))
	for path, want := range map[string]string{
		"twelve_months.nc": `its one axis, "time", is time`, "zonal_mean.nc": "is latitude", "stations.nc": "is not one of cells",
		"ugrid.nc": `"corners" is a mesh's table of indices`,
	} {
		for _, options := range []dataset.Options{{}, {Grid: sphere.KindHEALPix}, {Fit: true, Variable: map[bool]string{true: "corners"}[path == "ugrid.nc"]}} {
			_, err := dataset.Open(path, options)
			assert.ErrorContains(t, err, want)
		}
	}
	sine := make([]float64, band.Size())
	sine[band.Index(1, 0)] = math.Sqrt(4 * math.Pi / 3)
	for _, path := range []string{"nest_nside.nc", "nest_level.nc", "nest_global.nc", "mpas.nc"} {
		paths := []string{path}
		if path != "mpas.nc" {
			paths = append(paths, rewritten(t, opened(t, path)))
		}
		for _, path := range paths {
			_, coeffs, err := analyze(path, dataset.Options{Fit: filepath.Base(path) == "mpas.nc"})
			require.NoError(t, err, path)
			testkit.Close(t, sine, coeffs, 1e-6, path)
		}
	}
}

func TestVariablesInUnlikeFramesAreNeverPutTogether(t *testing.T) {
	inFrame := func(name, frame string) string {
		file := must(os.Create(filepath.Join(t.TempDir(), name+".nc")))
		must(netcdf.Classic.Create(file, &stored.File{Variables: []*stored.Variable{{
			Name: name, Axes: []stored.Axis{{Name: "cell", Len: 12}}, Type: stored.Float64,
			Attributes: stored.Texts("coordinate_frame", frame), Read: stored.InMemory(make([]float64, 12)),
		}}}))
		require.NoError(t, file.Close())
		return file.Name()
	}
	a, b := inFrame("a", "galactic"), inFrame("b", "equatorial")
	_, err := dataset.OpenVariables([]string{a, b}, []string{"a", "b"}, dataset.Options{})
	require.ErrorContains(t, err, "the frames differ")
	_, err = dataset.CreateOn(a+".nc", sphere.Grid{}, opened(t, a), opened(t, b))
	require.ErrorContains(t, err, "the frames differ")
	require.Len(t, allOf(t, a, inFrame("b", "galactic"), inFrame("c", "")), 3)
}

func TestAFileIsOpenedOnceForAllItsVariables(t *testing.T) {
	grid := sphere.Gauss(2, 4)
	allocations := func(count int) float64 {
		path, variables := filepath.Join(t.TempDir(), "many.nc"), make([]dataset.Variable, count)
		for i := range variables {
			variables[i].Name = fmt.Sprint("v", i)
		}
		require.NoError(t, must(dataset.CreateVariables(path, grid, nil, variables...)).Write(0, make([]float64, count*grid.Size())))
		var before, after runtime.MemStats
		descriptors, _ := os.ReadDir("/proc/self/fd")
		runtime.ReadMemStats(&before)
		all := allOf(t, path)
		rewritten(t, all...)
		runtime.ReadMemStats(&after)
		now, _ := os.ReadDir("/proc/self/fd")
		require.LessOrEqual(t, len(now), len(descriptors)+3)

		require.NoError(t, all[0].Close())
		require.Len(t, must(all[1].Read(nil, 0, 1)), grid.Size(), "the others keep the file open")
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	require.Less(t, allocations(1000), 15*allocations(100))
}
