package main

import (
	"archive/zip"
	"encoding/csv"
	"errors"
	"fmt"
	"image/color"
	"image/png"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// amongLabelledFiles moves to a folder with the files of tools/peers/meaning.py.
func amongLabelledFiles(t *testing.T) { amongFilesOf(t, "files/meaning.zip") }

func amongFilesOf(t *testing.T, path string) {
	inFolder(t)
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(".", archive))
	require.NoError(t, archive.Close())
}

// columnOf runs a command that prints CSV, and returns one column of numbers.
func columnOf(t *testing.T, column int, args string) (values []float64) {
	out, _ := succeed(t, args)
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		value, err := strconv.ParseFloat(row[column], 64)
		require.NoError(t, err)
		values = append(values, value)
	}
	return values
}

// writeTable writes the columns u and v on a grid of 30°.
func writeTable(t *testing.T, name string, values func(lat, lon float64) string) {
	text := "lat,lon,u,v\n"
	for lat := -90.0; lat <= 90; lat += 30 {
		for lon := 0.0; lon < 360; lon += 30 {
			text += fmt.Sprintf("%g,%g,%s\n", lat, lon, values(lat*math.Pi/180, lon*math.Pi/180))
		}
	}
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
}

func TestSpectraAreLabelledThroughEveryFile(t *testing.T) {
	amongLabelledFiles(t)
	const picking = " --each --bandlimit 1 --select time=2000-03 --select level=500"
	succeed(t, "analyze part_late.nc part_early.nc part_scalar.nc -o coefficients.nc")
	succeed(t, "synthesize coefficients.nc -o back.nc")
	succeed(t, "regrid v3.zarr --nside 4 -o healpix.nc")
	for _, files := range []string{"v2.zarr", "part_late.nc part_scalar.nc part_early.nc", "coefficients.nc", "back.nc", "healpix.nc"} {
		out, _ := succeed(t, "spectrum "+files+picking)
		require.Regexp(t, `^field,degree,power,time,level\n0,0,3141[56]\.\d+,2000-03-01,500\n1,0,4523[89]\.\d+,2000-03-01T12:00,500\n$`, out, files)
	}
	succeed(t, "synthesize coefficients.nc --index 3 -o one.nc")
	_, log := succeed(t, "spectrum one.nc")
	require.Contains(t, log, `1 field of "t"`)
	require.Contains(t, log, "time 2000-02-28T12:00; level 500 hPa")
	_, log = succeed(t, "spectrum unwritten_short.nc --fill 0")
	require.Contains(t, log, "Filled 50% of the values")
	require.InEpsilon(t, 2.0/5, columnOf(t, 1, "spectrum fewer_orders.npy --orders 7")[2], 1e-15)
}

func TestSpectraSumToTheMeanSquareAndTheKineticEnergy(t *testing.T) {
	inFolder(t)
	// A rotation about a tilted axis has the energy 1/3, and the gradient of 2·sin(lat) has 4/3.
	writeTable(t, "wind.csv", func(lat, lon float64) string {
		return fmt.Sprint(-math.Sin(lat)*math.Cos(lon), ",", math.Sin(lon)+2*math.Cos(lat))
	})
	succeed(t, "regrid wind.csv --vector u,v --grid gauss --nlat 9 -o wind.nc")
	for _, file := range []string{"wind.csv", "wind.nc"} {
		for column, want := range map[int]float64{1: 5.0 / 3, 2: 1.0 / 3, 3: 4.0 / 3} {
			testkit.Close(t, []float64{0, want, 0}, columnOf(t, column, "spectrum --vector u,v --bandlimit 3 "+file), 1e-13)
		}
	}
	succeed(t, "analyze wind.csv --vector u,v --radius 2 --bandlimit 2 -o a.npy")
	require.InEpsilon(t, -2*math.Sqrt(4*math.Pi/3), coefficientsIn(t, "a.npy", "")[8+4], 1e-13)

	writeTable(t, "scalar.csv", func(lat, _ float64) string { return fmt.Sprint(2+math.Sin(lat), ",0") })
	require.InEpsilon(t, 4+1.0/3, floats.Sum(columnOf(t, 1, "spectrum scalar.csv --var u --per-degree")), 1e-13)
	succeed(t, "regrid scalar.csv --smooth 60 -o smooth.nc")
	sigma := math.Pi / 3 / math.Sqrt(8*math.Ln2)
	require.InEpsilon(t, math.Exp(-2*sigma*sigma)/3, columnOf(t, 1, "spectrum smooth.nc --var u --per-degree")[1], 1e-13)
	names, err := dataset.Variables([]string{"smooth.nc"}, dataset.Options{})
	require.NoError(t, err)
	require.Equal(t, []string{"u", "v"}, names)
}

func TestAMapLeavesMissingPointsBlankAndOutliersOut(t *testing.T) {
	inFolder(t)
	writeTable(t, "a.csv", func(lat, lon float64) string {
		if lat == 0 && lon == 0 {
			return "NA,1e9"
		}
		return fmt.Sprint(5+math.Sin(lat), ",", 5+math.Sin(lat))
	})
	for _, projection := range []string{"equal-area", "rectangular", "globe"} {
		var whites, shades [2]int
		for i, variable := range []string{"u", "v"} {
			succeed(t, "plot a.csv --overwrite -o map.png --projection "+projection+" --var "+variable)
			file, err := os.Open("map.png")
			require.NoError(t, err)
			picture, err := png.Decode(file)
			require.NoError(t, errors.Join(err, file.Close()))
			areas, size := map[color.Color]int{}, picture.Bounds().Size()
			for pixel := range size.X * size.Y {
				areas[color.RGBAModel.Convert(picture.At(pixel%size.X, pixel/size.X))]++
			}
			for _, area := range areas {
				shades[i] += min(area/3000, 1)
			}
			for x := size.X / 4; x < size.X*2/3; x++ {
				if color.GrayModel.Convert(picture.At(x, size.Y/2-size.Y/25)) == (color.Gray{Y: 255}) {
					whites[i]++
				}
			}
		}
		assert.Greater(t, whites[0], 60, projection)
		assert.Zero(t, whites[1], projection)
		assert.GreaterOrEqual(t, shades[1], 6, projection)
	}
}

func TestErrorsNameTheFileAndTheRemedy(t *testing.T) {
	amongLabelledFiles(t)
	for args, want := range map[string]string{
		"spectrum hemisphere":                                "sphaera: hemisphere: no such file",
		"spectrum sphere":                                    "sphaera: sphere: no such file",
		"spectrum standard.nc --select time=01/03/2000":      "with --day-first or --month-first",
		"spectrum standard.nc --select 500":                  "AXIS=VALUES",
		"spectrum standard.nc q_short.nc --vector t,q":       "lacks 2000-02-28",
		"regrid files/half.npy -o a.nc":                      "with --from-grid\n",
		"regrid standard.nc --nlat 3 --bandlimit 5 -o a.nc":  "cannot be 5",
		"regrid part_late.nc part_early.nc -o part_early.nc": "is the input",
		"plot unwritten_short.nc --index 1 -o a.png":         "every value is missing",
	} {
		status, _, log := invoke(t.Context(), args)
		assert.Equal(t, failed, status, args)
		assert.Contains(t, log, want)
	}
}

func TestTrainingAndPredictionTakeASeriesAndASelection(t *testing.T) {
	amongLabelledFiles(t)
	// The labels are for all six times. Were the first five taken, the class "dropped" would be learnt.
	require.NoError(t, os.WriteFile("labels.txt", []byte("label\ndropped\na\nb\na\nb\na\n"), 0o600))
	const series = "part_late.nc part_scalar.nc part_early.nc --select level=500 "
	_, log := succeed(t, "train "+series+"--select time=2000-02-28T12:00.. --task classify --labels labels.txt --bandlimit 3 --epochs 1 --out model")
	require.Contains(t, log, "5 fields")
	succeed(t, "predict model "+series+"--select time=2000-03 -o classes.csv")
	classes, err := os.ReadFile("classes.csv")
	require.NoError(t, err)
	require.Regexp(t, `^sample,label,p\(a\),p\(b\),time\n0,.*,2000-03-01\n1,.*,2000-03-01T12:00\n$`, string(classes))
}

func TestSpectraOfSeveralStartsAndLeadsHaveTheirValidTimes(t *testing.T) {
	t.Chdir(t.TempDir())
	grid := sphere.Gauss(2, 4)
	w, err := dataset.CreateVariables("runs.nc", grid, []dataset.Axis{
		{Name: "time", Role: dataset.Time, IsStart: true, Values: []float64{0, 1}, Units: "days since 2000-01-01"},
		{Name: "lead", Role: dataset.Lead, Values: []float64{24, 48}, Units: "hours"},
	}, dataset.Variable{Name: "t"})
	require.NoError(t, err)
	for i := range 4 {
		require.NoError(t, w.Write(i, make([]float64, grid.Size())))
	}
	out, _ := succeed(t, "spectrum runs.nc --each --bandlimit 1")
	require.Contains(t, out, "field,degree,power,time,lead,valid_time\n0,0,0,2000-01-01,24,2000-01-02\n1,0,0,2000-01-01,48,2000-01-03\n")
}
