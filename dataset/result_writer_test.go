package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/npy"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// mirror writes a file's own fields like that file, the last one first.
func mirror(t *testing.T, from, name string, options dataset.Options) string {
	fields, path := must(dataset.Open(from, options)), filepath.Join(t.TempDir(), name)
	m := must(fields.CreateResults(path, dataset.Results{Variables: []dataset.Variable{{Name: "t", Units: "K"}}}))
	for i := fields.Len() - 1; i >= 0; i-- {
		require.NoFileExists(t, path)
		coeffs, _, err := fields.Analyze(nil, i, 1, band)
		require.NoError(t, err)
		require.NoError(t, m.Write(0, i, coeffs, band))
	}
	require.NoError(t, fields.Close())
	return path
}

func valuesOf(v *stored.Variable) []float64 {
	values := make([]float64, v.Len())
	if err := v.Read(values, 0); err != nil {
		panic(err)
	}
	return values
}

func TestAResultWriterKeepsTheOrderAndCoordinatesOfItsSource(t *testing.T) {
	variables := func(path string) map[string]*stored.Variable {
		text, byName := string(must(os.ReadFile(path))), map[string]*stored.Variable{}
		for _, v := range must(netcdf.Classic.Open(stored.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))})).Variables {
			byName[v.Name] = v
		}
		return byName
	}
	for _, name := range []string{"cdf2_records", "south_first_odd_names", "from_west_repeated", "westward_wrapped", "longitude_first", "time_last", "no_north_pole"} {
		source := filepath.Join("testdata", name+".nc")
		want, got := variables(source), variables(mirror(t, source, "a.nc", dataset.Options{}))
		require.Len(t, got, len(want), name)
		if name == "time_last" {
			require.Equal(t, []int{3, 7, 12}, got["t"].Shape(), "NetCDF has time first")
			field := knownOn(sphere.EquiangularPoles(7, 12))
			testkit.Close(t, field, valuesOf(got["t"])[:len(field)], 1e-6)
			got["t"] = want["t"]
		}
		for key, v := range want {
			require.Equal(t, v.Shape(), got[key].Shape())
			require.Equal(t, v.Text("units"), got[key].Text("units"))
			testkit.Close(t, valuesOf(v), valuesOf(got[key]), 1e-6, name, key)
		}
		text := string(must(os.ReadFile(mirror(t, source, "a.npy", dataset.Options{}))))
		testkit.Close(t, valuesOf(want["t"]), valuesOf(must(npy.Open(strings.NewReader(text), int64(len(text))))), 1e-6, name)
	}

	for source, options := range map[string]dataset.Options{"fortran.npy": {Grid: sphere.KindEquiangularPoles}, "with_axes.npz": {}} {
		fields, coeffs, err := analyze(mirror(t, filepath.Join("testdata", source), "a.nc", options), dataset.Options{})
		require.NoError(t, err)
		testkit.Close(t, knownCoefficients(fields.Len(), 1), coeffs, 1e-13, source)
	}
	bare := dataset.Options{Grid: sphere.KindEquiangularPoles}
	_, coeffs, err := analyze(mirror(t, "testdata/fortran.npy", "a.npy", bare), bare)
	require.NoError(t, err)
	testkit.Close(t, knownCoefficients(6, 1), coeffs, 1e-13)
}

func TestAResultWriterOfATableKeepsItsRows(t *testing.T) {
	points := mesh(steps(-90, 30, 7), steps(-180, 30, 13))
	source := saved(t, []byte("lon,time,lat,t\n"+rowsOf(points, "%[2]g,=now(),%[1]g,%[3]g")))
	lines := strings.Split(string(must(os.ReadFile(mirror(t, source, "a.csv", dataset.Options{})))), "\n")
	require.Equal(t, "lon,time,lat,t", lines[0])
	for i, p := range points {
		value, found := strings.CutPrefix(lines[1+i], fmt.Sprintf("%g,'=now(),%g,", p[1], p[0]))
		require.True(t, found, lines[1+i])
		require.InEpsilon(t, 1000*known(p[0], p[1]), must(strconv.ParseFloat(value, 64)), 1e-13)
	}
}

func TestLabels(t *testing.T) {
	for _, text := range []string{
		"cat\n2\nsea ice\n", "\ufefflabel\r\ncat\r\n2.0\r\n\"sea ice\"\r\n\r\n", "label,note\ncat,a\n2,\nsea ice,b", ",kind\n0,cat\n1,2\n2,sea ice", "# notes\nid;kind\n7;cat\n8;2\n9;sea ice\n",
	} {
		labels, err := dataset.ReadLabels(saved(t, []byte(text)), "", 3)
		assert.NoError(t, err, text)
		assert.Equal(t, []string{"cat", "2", "sea ice"}, labels, text)
	}
	require.Equal(t, []string{"9", "200"}, must(dataset.ReadLabels(saved(t, []byte{0, 0, 8, 1, 0, 0, 0, 2, 9, 200}), "", 2)))
	require.Equal(t, []string{"0", "1", "2"}, must(dataset.ReadLabels("testdata/cdf2_records.nc", "time", 3)))
	for want, text := range map[string]string{
		"5 rows for 3 samples": "a\nb\nc\nd\ne", "line 2 has no label": "a\nNA\nb", `"a", "b"`: "a,b\n1,2\n1,2\n1,2",
		"looks like a header": "label\n1\n\n2", "looks like a label": "a\nb\na\nb",
	} {
		_, err := dataset.ReadLabels(saved(t, []byte(text)), "", 3)
		assert.ErrorContains(t, err, want)
	}
}
