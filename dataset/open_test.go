package dataset_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/system/library"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// known is the field of tools/peers/files.py, at angles in degrees.
func known(lat, lon float64) float64 {
	sin, cos := math.Sincos(lat * math.Pi / 180)
	lon *= math.Pi / 180
	return 5 + sin + 2*cos*math.Cos(lon-0.5) + cos*cos*sin*math.Sin(2*lon)
}

var band = sphere.BandLimit(4)

// pointsOf lists a grid's latitudes and longitudes in degrees.
func pointsOf(grid sphere.Grid) (points [][2]float64) {
	for _, ring := range grid.Rings() {
		for k := range ring.Points {
			points = append(points, [2]float64{90 - ring.Colatitude*180/math.Pi, ring.Longitude*180/math.Pi + 360*float64(k)/float64(ring.Points)})
		}
	}
	return points
}

func knownOn(grid sphere.Grid) (field []float64) {
	for _, p := range pointsOf(grid) {
		field = append(field, known(p[0], p[1]))
	}
	return field
}

// knownCoefficients returns those of scale, 2·scale, and so on, times the known field.
func knownCoefficients(count int, scale float64) (coeffs []float64) {
	one := must(must(sphere.NewPlan[float64](band.Grid(), band)).Analyze(nil, knownOn(band.Grid())))
	for k := range count {
		coeffs = append(coeffs, floats.ScaleTo(make([]float64, len(one)), scale*float64(k+1), one)...)
	}
	return coeffs
}

func analyze(path string, options dataset.Options) (*dataset.Fields, []float64, error) {
	fields, err := dataset.Open(path, options)
	if err != nil {
		return nil, nil, err
	}
	coeffs, _, err := fields.Analyze(nil, 0, fields.Len(), band)
	return fields, coeffs, errors.Join(err, fields.Close())
}

func saved(t testing.TB, contents []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, contents, 0o600))
	return path
}

// skipWithoutLibrary lets the tests pass where a system library is not installed, except in CI.
func skipWithoutLibrary(t *testing.T, err error) {
	if errors.Is(err, library.ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func TestAllWaysToSaveAFieldGiveItsCoefficients(t *testing.T) {
	const poles = "7 × 12 equiangular-poles grid"
	for name, c := range map[string]struct {
		found     string
		shape     []int
		tolerance float64
	}{
		"cdf1.nc":                  {`1 field of "t" on a ` + poles, nil, 1e-14},
		"cdf2_records.nc":          {poles, []int{3, 2}, 1e-7},
		"cdf5_unsigned.nc":         {poles, []int{2}, 1e-7},
		"lone_record_packed.nc":    {"7 × 9", []int{2}, 1e-4},
		"unsigned_bytes.nc":        {poles, nil, 2e-3},
		"south_first_odd_names.nc": {"equiangular-centres grid, longitudes from 20.5°, south first", nil, 1e-14},
		"from_west_repeated.nc":    {"7 × 11 equiangular-poles grid, longitudes from -180°, 1 repeated", nil, 1e-14},
		"westward_wrapped.nc":      {poles, nil, 1e-14},
		"longitude_first.nc":       {"longitude before latitude", []int{2}, 1e-14},
		"time_last.nc":             {poles, []int{3}, 1e-14},
		"gauss.nc":                 {"6 × 12 gauss grid", nil, 1e-14},
		"no_north_pole.nc":         {"driscoll-healy grid, with the south pole", nil, 1e-14},
		"netcdf4.nc":               {`6 fields of "model/t" on a ` + poles, []int{3, 2}, 1e-14},
		"big_endian.npy":           {poles, nil, 1e-7},
		"fortran.npy":              {poles, []int{2, 3}, 1e-14},
		"half.npy":                 {poles, nil, 1e-3},
		"millionths.npy":           {poles, nil, 1e-6},
		"with_axes.npz":            {"6 × 12 equiangular-centres grid, longitudes from -180°", []int{2}, 1e-14},
		"with_mesh.npz":            {poles + ", south first", nil, 1e-14},
	} {
		t.Run(name, func(t *testing.T) {
			options, scale := dataset.Options{}, 1.0
			if filepath.Ext(name) == ".npy" {
				options.Grid = sphere.KindEquiangularPoles
			}
			if name == "millionths.npy" {
				scale = -1e6
			}
			fields, coeffs, err := analyze(filepath.Join("testdata", name), options)
			skipWithoutLibrary(t, err)
			require.NoError(t, err)
			require.Contains(t, fields.String(), c.found)
			require.Equal(t, c.shape, fields.Shape())
			testkit.Close(t, knownCoefficients(fields.Len(), scale), coeffs, c.tolerance)
		})
	}
}

func TestFieldsAreReadInAnyOrderAtOnce(t *testing.T) {
	for _, name := range []string{"cdf2_records.nc", "time_last.nc", "netcdf4.nc"} {
		fields, err := dataset.Open(filepath.Join("testdata", name), dataset.Options{Variable: "t"})
		skipWithoutLibrary(t, err)
		require.NoError(t, err)
		require.Equal(t, "K", fields.Units())
		var readers sync.WaitGroup
		for i := range fields.Len() {
			readers.Go(func() {
				want := knownOn(fields.Grid())
				floats.Scale(float64(i+1), want)
				assert.Less(t, testkit.Distance(want, must(fields.Read(nil, i, 1))), 1e-7)
			})
		}
		readers.Wait()
		_, err = fields.Read(nil, 1, fields.Len())
		require.ErrorContains(t, err, "cannot read")
		require.NoError(t, fields.Close())
	}
}

func TestMissingValuesAreCountedOrFilled(t *testing.T) {
	for _, name := range []string{"holes.nc", "holes_packed.nc", "netcdf4_holes.nc"} {
		path := filepath.Join("testdata", name)
		_, _, err := analyze(path, dataset.Options{})
		skipWithoutLibrary(t, err)
		require.ErrorIs(t, err, dataset.ErrMissingValues)
		require.ErrorContains(t, err, "4 of the 168 values are missing")

		constant := must(dataset.Open(path, dataset.Options{Fill: dataset.FillValue(-7)}))
		want := knownOn(constant.Grid())
		want[2*12+3], want[2*12+4] = -7, -7
		testkit.Close(t, want, must(constant.Read(nil, 0, 1)), 1e-3)

		// Filling with the mean of the rest leaves the mean as it is.
		mean := must(dataset.Open(path, dataset.Options{Fill: dataset.FillMean()}))
		field, sum := must(mean.Read(nil, 1, 1)), 0.0
		for _, ring := range mean.Grid().Rings() {
			sum += ring.Weight * floats.Sum(field[ring.Start:][:ring.Points])
		}
		require.InEpsilon(t, sum/(4*math.Pi), field[2*12+3], 1e-12)
		require.NoError(t, errors.Join(constant.Close(), mean.Close()))
	}
}

func TestEveryCutOffFileIsRefused(t *testing.T) {
	for _, name := range []string{"cdf1.nc", "cdf2_records.nc", "cdf5_unsigned.nc", "netcdf4.nc", "fortran.npy", "with_mesh.npz"} {
		whole := must(os.ReadFile(filepath.Join("testdata", name)))
		for size := len(whole) - 1; size >= 8; size -= 1 + len(whole)/60 {
			_, err := dataset.Open(saved(t, whole[:size]), dataset.Options{Grid: sphere.KindEquiangularPoles})
			require.ErrorContains(t, err, "cut off", "%s at %d", name, size)
		}
	}
}

func npyFile(header string, values int) []byte {
	return append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header+strings.Repeat("\x00", 8*values)...)
}

func TestBadFilesNameTheCause(t *testing.T) {
	array := func(descr, shape string, values int) []byte {
		return npyFile(fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", descr, shape), values)
	}
	manyRecords := must(os.ReadFile("testdata/cdf2_records.nc"))
	manyRecords[4] = 0x70
	flipped := must(os.ReadFile("testdata/with_axes.npz"))
	flipped[400] ^= 1
	for want, file := range map[string][]byte{
		"the file is empty":                      nil,
		"its header describes 8000000000":        array("<f8", "100000, 100000, 100000", 4),
		"cut off: it has":                        array("<f8", "4611686018427387904, 4", 4),
		"impossible shape":                       array("<f8", "99999999999999999999, 4", 4),
		`the type "|O"`:                          array("|O", "2, 2", 4),
		"complex, like coefficients":             array("<c16", "2, 2", 8),
		"the array is empty":                     array("<f8", "0, 4, 8", 0),
		"12·nside² HEALPix pixels":               array("<f8", "13,", 13),
		"4 × 8 fits several grids (gauss,":       array("<f8", "4, 8", 32),
		"lobatto, healpix): choose a grid":       array("<f8", "4, 12", 48),
		"the header is damaged":                  npyFile("{'descr': '<f8'}", 1),
		"cut off: it has 2":                      manyRecords,
		"checksum error":                         flipped,
		"decompress the file first":              compressed(t, must(os.ReadFile("testdata/cdf1.nc"))),
		"the file is cut off":                    []byte("GRIB\x00\x00\x00\x02"),
		"this is not a NetCDF, NumPy or IDX":     []byte("\x7fELF\x02\x01\x01\x00\x00"),
		"classic NetCDF file of version 1, 2 or": []byte("CDF\x03\x00\x00\x00\x00"),
	} {
		_, _, err := analyze(saved(t, file), dataset.Options{})
		assert.ErrorContains(t, err, want)
	}
	for want, options := range map[string]dataset.Options{
		`no single variable "u" among "t"`:          {Variable: "u"},
		"equiangular-poles grid, not gauss":         {Grid: sphere.KindGauss},
		`no grid of kind "regular"`:                 {Grid: "regular"},
		"only HEALPix has a nested order":           {Nested: true},
		"missing values cannot be filled with +Inf": {Fill: dataset.FillValue(math.Inf(1))},
	} {
		_, _, err := analyze("testdata/cdf1.nc", options)
		assert.ErrorContains(t, err, want)
	}
}

func TestWithoutTheLibraryTheErrorSaysWhatToInstall(t *testing.T) {
	t.Setenv("SPHAERA_LIBNETCDF", filepath.Join(t.TempDir(), "none.so"))
	_, _, err := analyze("testdata/netcdf4.nc", dataset.Options{})
	require.ErrorContains(t, err, "libnetcdf-dev on Debian")
	_, _, err = analyze("testdata/cdf1.nc", dataset.Options{})
	require.NoError(t, err)
}

func TestImagesOpenAsTheirProjection(t *testing.T) {
	_, coeffs, err := analyze(saved(t, compressed(t, twoImages)), dataset.Options{})
	require.NoError(t, err)
	projected := must(dataset.Project[float64](dataset.Images{Height: 1, Width: 3, Pixels: []byte{1, 2, 3, 4, 5, 6}}, sphere.BandLimit(16)))
	testkit.Close(t, must(sphere.Resize(nil, projected.Data, sphere.BandLimit(16), band)), coeffs, 1e-13)
}

// FuzzOpen leaves NetCDF-4 out, since another project parses that.
func FuzzOpen(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.n*")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Add(twoImages)
	f.Add([]byte(tableOf(sphere.EquiangularPoles(3, 4), "lat,lon,t", "%g,%g,%.3f")))
	f.Add([]byte(tableOf(sphere.HEALPix(1), "# x y z", "%[2]g %[1]g %[3]g")))
	f.Add([]byte("time;Lat (°N);Lon (°E);\"t\nK\"\n1;45°N;0;1.234,5\n1;45S;0;NA\n1;45;180:00:00W;(2)\n1;-45;180;1,234\nTotal;;;3\n"))
	path := filepath.Join(f.TempDir(), "file")
	f.Fuzz(func(t *testing.T, file []byte) {
		if strings.HasPrefix(string(file), netcdf.HDF5Magic) {
			t.Skip()
		}
		require.NoError(t, os.WriteFile(path, file, 0o600))
		for _, kind := range []sphere.Kind{"", sphere.KindGauss} {
			if fields, err := dataset.Open(path, dataset.Options{Grid: kind, Fill: dataset.FillValue(0)}); err == nil {
				require.NoError(t, fields.Grid().Validate())
				if field, err := fields.Read(nil, fields.Len()-1, 1); err == nil {
					require.False(t, slices.ContainsFunc(field, math.IsNaN))
				}
				require.NoError(t, fields.Close())
			}
		}
		if coeffs, err := dataset.ReadCoefficients(path, ""); err == nil {
			require.NoError(t, coeffs.Validate())
		}
	})
}
