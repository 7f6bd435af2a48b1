package dataset_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// inFixtures works in a folder with the files of tools/peers/meaning.py.
func inFixtures(t *testing.T) { inArchive(t, "testdata/meaning.zip") }

func inArchive(t *testing.T, path string) {
	archive, folder := must(zip.OpenReader(path)), t.TempDir()
	require.NoError(t, os.CopyFS(folder, archive))
	require.NoError(t, archive.Close())
	t.Chdir(folder)
}

func labelsOf(a dataset.Axis) (labels []string) {
	for i := range a.Len {
		labels = append(labels, a.Label(i))
	}
	return labels
}

// multiplesIn returns how many times the known field each of the fields is.
func multiplesIn(t *testing.T, f *dataset.Fields) (multiples []float64) {
	coeffs, _, err := f.Analyze(nil, 0, f.Len(), band)
	require.NoError(t, err)
	one := knownCoefficients(1, 1)
	for field := range slices.Chunk(coeffs, len(one)) {
		multiples = append(multiples, math.Round(field[0]/one[0]))
		testkit.Close(t, knownCoefficients(1, multiples[len(multiples)-1]), field, 1e-6)
	}
	require.NoError(t, f.Close())
	return multiples
}

var standardTimes = []string{"2000-02-28", "2000-02-28T12:00", "2000-02-29", "2000-02-29T12:00", "2000-03-01", "2000-03-01T12:00"}

func TestWhatXarrayWritesOpensWithItsAxes(t *testing.T) {
	inFixtures(t)
	for _, path := range append(must(filepath.Glob("v*.zarr")), "standard.nc", "along_time.nc", "user_block.nc") {
		t.Run(path, func(t *testing.T) {
			f, err := dataset.Open(path, dataset.Options{})
			skipWithoutLibrary(t, err)
			require.NoError(t, err)
			axes := f.Axes()
			require.Equal(t, standardTimes, labelsOf(axes[0]))
			require.Equal(t, []any{dataset.Time, dataset.Level, "hPa", []float64{850, 500}}, []any{axes[0].Role, axes[1].Role, axes[1].Units, axes[1].Values})
			require.Equal(t, []string{"r1"}, f.Scalars()[0].Labels)
			require.Equal(t, steps(1, 1, 12), multiplesIn(t, f))
		})
	}
	for calendar, fifth := range map[string]string{"noleap": "2000-03-02", "360_day": "2000-02-30"} {
		times := must(dataset.Open(calendar+".nc", dataset.Options{})).Axes()[0]
		require.Equal(t, []string{calendar, fifth}, []string{times.Calendar, times.Label(4)})
	}
	members := must(dataset.Open("members.nc", dataset.Options{}))
	require.Contains(t, members.String(), "time (member) 0, 1; date (time) 2000-01-01 to 2000-06-01")
	require.Equal(t, 1, members.TimeAxis())
}

func TestCoordinatesMeanWhatCFSays(t *testing.T) {
	inFixtures(t)
	for path, variable := range map[string]string{"west_south.nc": "", "rotated.nc": "", "rotated_curved.nc": "", "groups.nc": "b/t"} {
		_, coeffs, err := analyze(path, dataset.Options{Variable: variable})
		if !errors.Is(err, library.ErrMissing) || os.Getenv("CI") != "" {
			require.NoError(t, err)
			testkit.Close(t, knownCoefficients(1, 1), coeffs, 1e-13, path)
		}
	}
	for _, path := range []string{"healpix_char.nc", "healpix_permuted.nc", "healpix_time.nc"} {
		f, coeffs, err := analyze(path, dataset.Options{})
		require.NoError(t, err)
		want := make([]float64, band.Size())
		want[2*band.MMax] = math.Sqrt(4 * math.Pi / 3)
		testkit.Close(t, slices.Repeat(want, f.Len()), coeffs, 1e-9, path)
	}
	for path, want := range map[string]string{
		"healpix_regional.nc": "regional: it has 192 of HEALPix's 768 cells", "rotated_unsaid.nc": "no grid_mapping says where", "unstructured.nc": "unstructured",
		"unknown_codec.zarr": `the codec "lzma"`, "unwritten_short.nc": "84 of the 168", "unwritten_ushort.nc": "84 of the 168", "unwritten_packed.nc": "84 of the 168",
	} {
		_, _, err := analyze(path, dataset.Options{})
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, dataset.ErrWhichGrid)
	}
	_, _, err := analyze("unstructured.nc", dataset.Options{Grid: sphere.KindGauss})
	require.ErrorContains(t, err, "unstructured")

	list := must(dataset.OpenCoefficients("fewer_orders.npy", dataset.CoefficientOptions{Orders: 7}))
	require.Equal(t, sphere.Band{LMax: 18, MMax: 7}, list.Band())
	require.Equal(t, 2*(2*7+2), floats.MaxIdx(must(list.Read(nil, 0, 1))))
}

func TestAPlaceOnEarthIsFoundOnARotatedGrid(t *testing.T) {
	inFixtures(t)
	f := must(dataset.Open("rotated.nc", dataset.Options{}))
	lat, _ := f.ToGrid(30, 140)
	require.InDelta(t, 90, lat, 1e-9)
	lat, lon := f.ToGrid(0, 50) // a quarter of a turn from both poles
	require.InDelta(t, 0, lat, 1e-9)
	require.InDelta(t, known(0, 50), must(f.Read(nil, 0, 1))[3*12+int(math.Round(lon/30)+24)%12], 1e-12)
}

func TestAPathIsFollowedAsTheSystemDoes(t *testing.T) {
	inFixtures(t)
	require.NoError(t, os.MkdirAll("real/inner", 0o750))
	require.NoError(t, os.Rename("along_time.nc", "real/w.nc"))
	require.NoError(t, os.Rename("groups.nc", "w.nc"))
	if os.Symlink("real/inner", "link") != nil {
		t.Skip("no symbolic links here")
	}
	t.Chdir(filepath.Join(must(os.Getwd()), "link"))
	f, err := dataset.Open("../w.nc", dataset.Options{})
	skipWithoutLibrary(t, err)
	require.NoError(t, err)
	require.Len(t, multiplesIn(t, f), 12)
}

func TestASelectionPicksByValue(t *testing.T) {
	inFixtures(t)
	type selection = map[string]string
	for want, by := range map[string]selection{
		"[2 4 6 8 10 12]": {"level": "500"},
		"[6 5 8 7]":       {"time": "2000-02-29", "level": "500 hPa,850"},
		"[9 11 1 3 5 7]":  {"time": "2000-03,2000", "level": "850"},
		"[9 10 11 12]":    {"time": "Mar 1, 2000"},
		"[9 11]":          {"TIME": "2000-03", "level": "600..", "run": "r1"},
		"[3 4 5 6]":       {"time": "2000-02-28T12:00..2000-02-29 00:00"},
		"[1 2 3 4]":       {"time": "..28 Feb 2000", "level": "900..100"},
	} {
		assert.Equal(t, want, fmt.Sprint(multiplesIn(t, must(dataset.Open("standard.nc", dataset.Options{Select: by})))))
	}
	require.Equal(t, []float64{3}, multiplesIn(t, must(dataset.Open("members.nc", dataset.Options{Select: selection{"time": "1", "date": "2000-02"}}))))
	require.Equal(t, []float64{9, 10, 11, 12}, multiplesIn(t, must(dataset.Open("360_day.nc", dataset.Options{Select: selection{"time": "2000-02-30"}}))))
	for want, by := range map[string]selection{
		"nothing is at 700, in level 850, 500 hPa": {"level": "500,700"}, "no such axis, only time": {"depth": "1"}, "ambiguous": {"time": "01/03/2000"},
		`"soon" is not a date`: {"time": "soon"}, "nothing is at r2": {"run": "r2"}, "a value is missing": {"level": ""},
	} {
		_, err := dataset.Open("standard.nc", dataset.Options{Select: by})
		assert.ErrorContains(t, err, want)
	}
}

func TestFilesInAnyOrderAreOneSeries(t *testing.T) {
	inFixtures(t)
	parts := []string{"part_late.nc", "q_backwards.nc", "part_scalar.nc", "part_early.nc"}
	require.Equal(t, []string{"t", "q"}, must(dataset.Variables(parts, dataset.Options{})))
	for _, f := range must(dataset.OpenVariables(parts, []string{"t", "q"}, dataset.Options{})) {
		require.Equal(t, standardTimes, labelsOf(f.Axes()[0]))
		require.Equal(t, steps(1, 1, 12), multiplesIn(t, f))
	}
	for want, paths := range map[string][]string{
		"part_early.nc and standard.nc both have a field at time=2000-02-28 level=850": {"standard.nc", "part_early.nc"},
		"part_one_level.nc has level 500 hPa, but part_early.nc has level 850, 500":    {"part_early.nc", "part_one_level.nc"},
		"of the calendar noleap":      {"noleap.nc", "part_early.nc"},
		"west_south.nc has the units": {"standard.nc", "west_south.nc"},
		`q_short.nc has "q", but part_early.nc has "t": choose a variable`: {"q_short.nc", "part_early.nc"},
	} {
		_, err := dataset.OpenSeries(paths, dataset.Options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := dataset.OpenVariables([]string{"standard.nc", "q_short.nc"}, []string{"t", "q"}, dataset.Options{})
	require.ErrorContains(t, err, `"q" in q_short.nc has time 2000-02-28T12:00 to`)
	require.ErrorContains(t, err, "lacks 2000-02-28")
}

func TestALongSeriesKeepsFewFilesOpen(t *testing.T) {
	var paths []string
	for day := range 200 {
		paths = append(paths, saved(t, fmt.Appendf(nil, "year,month,day,lat,lon,t\n%s", rowsOf(pointsOf(band.Grid()), fmt.Sprintf("2001,%d,%d,%%g,%%g,%%g", 10-day/20, 1+day%20)))))
	}
	before, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Skip(err)
	}
	f := must(dataset.OpenSeries(paths, dataset.Options{}))
	require.Equal(t, []string{"2001-01-01", "2001-10-20"}, []string{f.Axes()[0].Label(0), f.Axes()[0].Label(199)})
	require.Len(t, must(f.Read(nil, 0, 200)), 200*band.Grid().Size())
	require.Less(t, len(must(os.ReadDir("/proc/self/fd"))), len(before)+30)
	require.NoError(t, f.Close())
}

func TestMissingPointsComeAsAMask(t *testing.T) {
	f := must(dataset.Open("testdata/holes.nc", dataset.Options{}))
	values, missing, err := f.ReadMasked(nil, 0, 1)
	require.NoError(t, err)
	for i, v := range values {
		require.Equal(t, i == 2*12+3 || i == 2*12+4, missing[i])
		require.Equal(t, missing[i], math.IsNaN(v))
	}
	f = must(dataset.Open("testdata/holes.nc", dataset.Options{Fill: dataset.FillValue(0)}))
	must(f.Read(nil, 0, 2))
	require.InEpsilon(t, 4.0/168, f.Filled(), 1e-15)
}

// copied writes fields on a grid, and checks that the file names no variable that it lacks.
func copied(t *testing.T, from string, grid sphere.Grid) (path string, variables map[string]*stored.Variable) {
	f, path := must(dataset.Open(from, dataset.Options{})), filepath.Join(t.TempDir(), "copy.nc")
	w := must(dataset.CreateOn(path, grid, f))
	for i := range f.Len() {
		coeffs, _, err := f.Analyze(nil, i, 1, band)
		require.NoError(t, err)
		require.NoError(t, w.Write(0, i, coeffs, band))
	}
	text, variables := string(must(os.ReadFile(path))), map[string]*stored.Variable{}
	file := must(netcdf.Classic.Open(stored.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))}))
	for _, v := range slices.Concat(file.Variables, file.Texts) {
		variables[v.Name] = v
	}
	for _, v := range variables {
		for _, attribute := range []string{"coordinates", "grid_mapping", "cell_measures", "ancillary_variables", "bounds"} {
			for name := range strings.FieldsSeq(v.Text(attribute)) {
				require.Contains(t, variables, name)
			}
		}
	}
	return path, variables
}

func TestResultsKeepTheirLabels(t *testing.T) {
	inFixtures(t)
	for _, grid := range []sphere.Grid{{}, sphere.Gauss(5, 9), sphere.HEALPix(4)} {
		path, variables := copied(t, "360_day.nc", grid)
		require.Equal(t, []any{4, "K", "Air temperature"}, []any{variables["t"].Type.Size, variables["t"].Text("units"), variables["t"].Text("long_name")})
		f := must(dataset.Open(path, dataset.Options{}))
		require.Contains(t, f.String(), "2000-02-30T12:00 in 6 values of the calendar 360_day; level 850, 500 hPa; run r1")
		require.Equal(t, steps(1, 1, 12), multiplesIn(t, f))
	}
	for from, mapping := range map[string]string{"healpix_permuted.nc": "crs", "rotated_curved.nc": "pole"} {
		path, variables := copied(t, from, sphere.Grid{})
		require.NotEmpty(t, variables[mapping].Text("grid_mapping_name"))
		want, got := must(dataset.Open(from, dataset.Options{})), must(dataset.Open(path, dataset.Options{}))
		require.Equal(t, want.String(), got.String())
		testkit.Close(t, must(want.Read(nil, 0, 1)), must(got.Read(nil, 0, 1)), 1e-9)
	}
}

// A rotation about the axis through 0°N 0°E has the vorticity 2·cos(lat)·cos(lon), and the gradient of sin(lat) the divergence −2·sin(lat).
func TestVectorsGiveTheirVorticityAndDivergenceInAnyOrientation(t *testing.T) {
	const radian = math.Pi / 180
	var want []float64
	for _, field := range []func(lat, lon float64) float64{
		func(lat, lon float64) float64 { return 2 * math.Cos(lat) * math.Cos(lon) }, func(lat, _ float64) float64 { return -2 * math.Sin(lat) },
	} {
		for _, p := range pointsOf(band.Grid()) {
			want = append(want, field(p[0]*radian, p[1]*radian))
		}
	}
	want = must(must(sphere.NewPlan[float64](band.Grid(), band)).Analyze(nil, want))
	for _, lats := range [][]float64{steps(90, -30, 7), steps(-90, 22.5, 8)} {
		text := "lat,lon,u,v\n"
		for _, p := range mesh(lats, steps(-170, 30, 12)) {
			lat, lon := p[0]*radian, p[1]*radian
			text += fmt.Sprintf("%g,%g,%g,%g\n", p[0], p[1], -math.Sin(lat)*math.Cos(lon), math.Sin(lon)+math.Cos(lat))
		}
		path := saved(t, []byte(text))
		parts := must(dataset.OpenVariables([]string{path}, []string{"u", "v"}, dataset.Options{}))
		coeffs, _, err := must(dataset.NewVectors(parts[0], parts[1])).Analyze(nil, 0, 1, band)
		require.NoError(t, err)
		testkit.Close(t, want, coeffs, 1e-10)

		require.NoError(t, must(dataset.CreateOn(path+".csv", sphere.Grid{}, parts...)).WriteVector(0, 1, 0, coeffs, band))
		for _, part := range parts {
			testkit.Close(t, must(part.Read(nil, 0, 1)), must(must(dataset.Open(path+".csv", dataset.Options{Variable: part.Name()})).Read(nil, 0, 1)), 1e-10)
		}
	}
}
