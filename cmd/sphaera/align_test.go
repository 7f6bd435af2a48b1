package main

import (
	"encoding/json"
	"image/color"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

var someTurn = sphere.Rotation{Alpha: 0.4, Beta: 1.9, Gamma: -2.2}

// aligned returns how far the command is from someTurn, in radians.
func aligned(t *testing.T, args string) (float64, alignmentReport) {
	out, _ := succeed(t, "align --json "+args)
	var report alignmentReport
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	q := report.Quaternion
	found, err := sphere.QuaternionRotation(quat.Number{Real: q[0], Imag: q[1], Jmag: q[2], Kmag: q[3]})
	require.NoError(t, err)
	return found.AngleTo(someTurn), report
}

// saveWeather writes a temperature and a wind, given the coefficients of the first, of the vorticity and of the divergence.
func saveWeather(t *testing.T, path string, grid sphere.Grid, coeffs []float64, band sphere.Band) {
	scalars, err := sphere.NewPlan[float64](grid, band)
	require.NoError(t, err)
	vectors, err := sphere.NewVectorPlan[float64](grid, band)
	require.NoError(t, err)
	temperature, err := scalars.Synthesize(nil, coeffs[:band.Size()])
	require.NoError(t, err)
	wind, err := vectors.Synthesize(nil, coeffs[band.Size():])
	require.NoError(t, err)
	w, err := dataset.CreateVariables(path, grid, nil, dataset.Variable{Name: "t"}, dataset.Variable{Name: "u"}, dataset.Variable{Name: "v"})
	require.NoError(t, err)
	require.NoError(t, w.Write(0, slices.Concat(temperature, wind)))
}

func TestAlignTurnsAnotherGridOntoTheFirstWithItsWinds(t *testing.T) {
	t.Chdir(t.TempDir())
	band := sphere.BandLimit(16)
	other := testkit.Normal[float64](1, 3*band.Size())
	turned, err := sphere.Rotate(nil, other, band, someTurn)
	require.NoError(t, err)
	saveWeather(t, "first.nc", sphere.Gauss(20, 40), turned, band)
	for _, grid := range []sphere.Grid{sphere.EquiangularPoles(19, 36), sphere.HEALPix(8)} {
		saveWeather(t, "other.nc", grid, other, band)
		miss, report := aligned(t, "first.nc other.nc --overwrite -o turned.nc")
		require.Less(t, miss, 1e-6)
		require.InDelta(t, 1, report.Correlation, 1e-9)
		require.False(t, report.Ambiguous)
		for _, name := range []string{"t", "u", "v"} {
			read := func(path string) []float64 {
				f, err := dataset.Open(path, dataset.Options{Variable: name})
				require.NoError(t, err)
				values, err := f.Read(nil, 0, 1)
				require.NoError(t, err)
				require.NoError(t, f.Close())
				return values
			}
			testkit.Close(t, read("first.nc"), read("turned.nc"), 1e-5, name)
		}
	}
	require.Contains(t, refusal(t, "align first.nc other.nc -o turned.nc"), "--overwrite")
	require.Contains(t, refusal(t, "align first.nc other.nc --var u,v"), "needs a scalar")
}

// scene has patches of colour with sharp edges. With a period, it is the same after that part of a turn about the pole.
func scene(r sphere.Rotation, period float64) func(lat, lon float64) color.NRGBA {
	return func(lat, lon float64) color.NRGBA {
		p := r3.Rotation(r.Inverse().Quaternion()).Rotate(r3.Vec{X: math.Cos(lat) * math.Cos(lon), Y: math.Cos(lat) * math.Sin(lon), Z: math.Sin(lat)})
		y, x := math.Sincos(period * math.Atan2(p.Y, p.X))
		x, y = x*math.Hypot(p.X, p.Y), y*math.Hypot(p.X, p.Y)
		level := func(v float64) uint8 { return uint8(128 + math.Copysign(90, v)) }
		return color.NRGBA{level(x + 0.3*p.Z - 0.2), level(math.Sin(4*y + p.Z)), level(p.Z*x - 0.1 + y*y), 255}
	}
}

func TestAlignTurnsAPanoramaAndSeesItsSymmetry(t *testing.T) {
	t.Chdir(t.TempDir())
	paint(t, "first.png", 96, 48, scene(someTurn, 1))
	paint(t, "other.png", 96, 48, scene(sphere.Rotation{}, 1))
	miss, report := aligned(t, "first.png other.png -o turned.png")
	require.Less(t, miss, 0.01, "a pixel is 0.065")
	require.False(t, report.Ambiguous)
	_, first := valuesIn(t, "first.png", dataset.PictureOptions{})
	_, turned := valuesIn(t, "turned.png", dataset.PictureOptions{})
	require.Less(t, floats.Distance(first, turned, 1), 0.08*floats.Norm(first, 1))

	paint(t, "first.png", 96, 48, scene(someTurn, 2))
	paint(t, "other.png", 96, 48, scene(sphere.Rotation{}, 2))
	out, _ := succeed(t, "align first.png other.png")
	require.Regexp(t, `A second rotation, 1(79|80)\.\d° from this one, fits nearly as well`, out)
}
