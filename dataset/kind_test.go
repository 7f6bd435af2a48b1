package dataset_test

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/sphere"
)

// A formula gives a field's value from its number, and a latitude and a longitude in radians.
type formula = func(index int, lat, lon float64) float64

// A madeUp is a variable for a test. Its description is its name and then its attributes, as in "t; units=K".
type madeUp struct {
	description string
	values      formula
}

func eachLatLon(grid sphere.Grid, visit func(lat, lon float64)) {
	for _, ring := range grid.Rings() {
		for k := range ring.Points {
			visit(math.Pi/2-ring.Colatitude, ring.Longitude+2*math.Pi*float64(k)/float64(ring.Points))
		}
	}
}

func valuesOfFormula(grid sphere.Grid, count int, f formula) (values []float64) {
	for index := range count {
		eachLatLon(grid, func(lat, lon float64) { values = append(values, f(index, lat, lon)) })
	}
	return values
}

// openMadeUp writes count fields of each variable to a file without coordinates, and opens them.
func openMadeUp(t *testing.T, grid sphere.Grid, count int, variables ...madeUp) []*dataset.Fields {
	var axes []stored.Axis
	if count > 1 {
		axes = []stored.Axis{{Name: "sample", Len: count}}
	}
	for i, n := range grid.Shape() {
		axes = append(axes, stored.Axis{Name: []string{"rows", "columns"}[i], Len: n})
	}
	var contents stored.File
	var names []string
	for _, v := range variables {
		parts, attributes := strings.Split(v.description, "; "), stored.Texts()
		for _, part := range parts[1:] {
			name, text, _ := strings.Cut(part, "=")
			attribute := stored.Attribute{Text: text}
			if strings.HasPrefix(text, "[") {
				attribute = stored.Attribute{Type: stored.Float64}
				for word := range strings.FieldsSeq(strings.Trim(text, "[]")) {
					number, err := strconv.ParseFloat(word, 64)
					require.NoError(t, err)
					attribute.Numbers = append(attribute.Numbers, number)
				}
			}
			attributes[name] = attribute
		}
		names = append(names, parts[0])
		contents.Variables = append(contents.Variables, &stored.Variable{
			Name: parts[0], Axes: axes, Type: stored.Float64, Attributes: attributes,
			Read: stored.InMemory(valuesOfFormula(grid, count, v.values)),
		})
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "made_up.nc"))
	require.NoError(t, err)
	_, err = netcdf.Classic.Create(file, &contents)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	return openAllOf(t, file.Name(), dataset.Options{Grid: grid.Kind()}, names...)
}

func openAllOf(t *testing.T, path string, options dataset.Options, names ...string) []*dataset.Fields {
	all, err := dataset.OpenVariables([]string{path}, names, options)
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, f := range all {
			require.NoError(t, f.Close())
		}
	})
	return all
}

func undulation(_ int, lat, lon float64) float64 { return math.Cos(lat) * math.Sin(lon+0.1) }

func ofUndulation(f func(float64) float64) formula {
	return func(index int, lat, lon float64) float64 { return f(undulation(index, lat, lon)) }
}

func TestKindsAndBoundsOfScalars(t *testing.T) {
	inf := math.Inf(1)
	kelvins := ofUndulation(func(x float64) float64 { return math.Round(280 + 5*x) })
	threeSteps := ofUndulation(func(x float64) float64 { return math.Round(1 + x) })
	zeroOrOne := ofUndulation(func(x float64) float64 { return math.Round(max(x, 0)) })
	codes := ofUndulation(func(x float64) float64 { return []float64{210, 10, 130, 50, 190}[int(2.4+2.4*x)] })
	share := ofUndulation(func(x float64) float64 { return 0.5 + 0.49*x })
	for _, c := range []struct {
		madeUp
		kind      dataset.Kind
		low, high float64
	}{
		{madeUp{"v", undulation}, dataset.KindSmooth, -inf, inf},
		{madeUp{"t; units=K", kelvins}, dataset.KindSmooth, 0, inf},
		{madeUp{"t", kelvins}, dataset.KindSmooth, 0, inf},
		{madeUp{"t; valid_range=[150 350]", kelvins}, dataset.KindSmooth, 150, 350},
		{madeUp{"sst; valid_min=[-1]", undulation}, dataset.KindBounded, -1, inf},
		{madeUp{"tp; units=m", ofUndulation(func(x float64) float64 { return max(x, 0) })}, dataset.KindBounded, 0, inf},
		{madeUp{"packed", ofUndulation(func(x float64) float64 { return max(x, -1e-18) })}, dataset.KindBounded, -1e-18, inf},
		{madeUp{"depth", ofUndulation(func(x float64) float64 { return min(x, 0) })}, dataset.KindBounded, -inf, 0},
		{madeUp{"tcc; units=(0 - 1)", share}, dataset.KindBounded, 0, 1},
		{madeUp{"x; standard_name=sea_ice_area_fraction", zeroOrOne}, dataset.KindBounded, 0, 1},
		{madeUp{"r; units=%", ofUndulation(func(x float64) float64 { return 50 + 49*x })}, dataset.KindBounded, 0, 100},
		{madeUp{"r; units=%", ofUndulation(func(x float64) float64 { return 60 + 59*x })}, dataset.KindBounded, 0, inf},
		{madeUp{"rain; units=mm", threeSteps}, dataset.KindBounded, 0, inf},
		{madeUp{"storm_count", threeSteps}, dataset.KindBounded, 0, inf},
		{madeUp{"ice; flag_values=[251 252]", threeSteps}, dataset.KindBounded, 0, inf},
		{madeUp{"lsm", share}, dataset.KindBounded, 0, inf},
		{madeUp{"lsm; units=(0 - 1)", zeroOrOne}, dataset.KindClass, 0, 1},
		{madeUp{"cover; flag_values=[0 1 2]", threeSteps}, dataset.KindClass, 0, inf},
		{madeUp{"quality; flag_masks=[1 2]", threeSteps}, dataset.KindClass, 0, inf},
		{madeUp{"slt; units=~", kelvins}, dataset.KindClass, 0, inf},
		{madeUp{"x; units=(Code table 4.201)", kelvins}, dataset.KindClass, 0, inf},
		{madeUp{"x", zeroOrOne}, dataset.KindClass, 0, 1},
		{madeUp{"x", threeSteps}, dataset.KindClass, 0, inf},
		{madeUp{"x", codes}, dataset.KindClass, 0, inf},
	} {
		natures, err := dataset.FindNatures(t.Context(), openMadeUp(t, sphere.Gauss(32, 64), 2, c.madeUp)...)
		require.NoError(t, err)
		require.Equal(t, dataset.Nature{Kind: c.kind, Low: c.low, High: c.high}, natures[0], c.description)
	}
}

func TestPairsAreFoundAndGuessesDoNotMisfire(t *testing.T) {
	gauss, healpix := sphere.Gauss(6, 12), sphere.HEALPix(2)
	for _, c := range []struct {
		grid            sphere.Grid
		variables, want string
	}{
		{gauss, "t | v | u", "vector u v"},
		{gauss, "10u | 100u | 100v | 10v | u10 | v10", "vector 10u 10v, vector 100u 100v, vector u10 v10"},
		{gauss, "UWND | VWND | uas | vas | taux | tauy | ewss | nsss", "vector UWND VWND, vector uas vas, vector taux tauy, vector ewss nsss"},
		{gauss, "10m_u_component_of_wind | 10m_v_component_of_wind", "vector 10m_u_component_of_wind 10m_v_component_of_wind"},
		{gauss, "a; standard_name=northward_wind | b; standard_name=eastward_wind", "vector b a"},
		{gauss, "u; standard_name=northward_wind | v; standard_name=eastward_wind", "vector v u"},
		{gauss, "a; long_name=Zonal current | b; long_name=Meridional current", "vector a b"},
		{gauss, "var131; standard_name=x_wind | var132; standard_name=y_wind", "vector var131 var132"},
		{gauss, "u; cell_methods=time: mean (interval: 15 min) | v", "vector u v"},
		{gauss, "q; long_name=interpolated humidity | u | u_var | v_var", ""},
		{gauss, "u_std | v_std | uu | vu | uv | vv", ""},
		{gauss, "a; standard_name=square_of_eastward_wind | b; standard_name=square_of_northward_wind", ""},
		{gauss, "u; cell_methods=time: variance | v; cell_methods=time: variance", ""},
		{gauss, "u; units=J | v; units=m3", ""},
		{gauss, "t | q | u", ""},
		{healpix, "t | q | u | v", "vector u v"},
		{healpix, "t; units=K | q; units=kg/kg | u; units=m/s", ""},
		{healpix, "q; standard_name=specific_humidity | u", ""},
		{healpix, "T | Q | U", "stokes Q U"},
		{healpix, "I | Q | U | V", "stokes Q U"},
		{healpix, "I_STOKES | Q_STOKES | U_STOKES | QQ_COV | UU_COV", "stokes Q_STOKES U_STOKES"},
		{gauss, "U_POLARISATION | Q_POLARISATION", "stokes Q_POLARISATION U_POLARISATION"},
		{gauss, "Q; units=uK | U; units=uK", "stokes Q U"},
	} {
		var variables []madeUp
		for description := range strings.SplitSeq(c.variables, " | ") {
			variables = append(variables, madeUp{description, undulation})
		}
		all := openMadeUp(t, c.grid, 1, variables...)
		pairs, err := dataset.FindPairs(all...)
		require.NoError(t, err)
		var found []string
		for _, pair := range pairs {
			found = append(found, string(pair.Kind)+" "+all[pair.First].Name()+" "+all[pair.Second].Name())
		}
		require.Equal(t, c.want, strings.Join(found, ", "), c.variables)
	}
}

func TestAHumidityWithoutAttributesIsNoStokesParameter(t *testing.T) {
	humid := madeUp{"q", ofUndulation(math.Abs)}
	pairs, err := dataset.FindPairs(openMadeUp(t, sphere.HEALPix(2), 1, humid, madeUp{"u", undulation})...)
	require.NoError(t, err)
	require.Empty(t, pairs)
}

func TestTheSpeciesOfAReactionAreNoVector(t *testing.T) {
	density := ofUndulation(func(x float64) float64 { return 1 + x/2 })
	natures, err := dataset.FindNatures(t.Context(), openMadeUp(t, sphere.Gauss(6, 12), 1, madeUp{"u", density}, madeUp{"v", density})...)
	require.NoError(t, err)
	require.Equal(t, dataset.KindSmooth, natures[0].Kind)

	spinning := func(_ int, lat, _ float64) float64 { return math.Cos(lat) }
	natures, err = dataset.FindNatures(t.Context(), openMadeUp(t, sphere.Gauss(6, 12), 1, madeUp{"u", spinning}, madeUp{"v", spinning})...)
	require.NoError(t, err)
	require.Equal(t, dataset.Nature{Kind: dataset.KindVector, Low: math.Inf(-1), High: math.Inf(1)}, natures[0])
}
