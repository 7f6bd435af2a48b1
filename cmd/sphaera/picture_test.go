package main

import (
	"encoding/csv"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/codec/npy"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// paint saves a picture whose colours follow from the latitude and the longitude, in radians.
func paint(t *testing.T, path string, width, height int, at func(lat, lon float64) color.NRGBA) *image.NRGBA {
	m := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		x, y := (float64(i%width)+0.5)/float64(width), (float64(i/width)+0.5)/float64(height)
		m.SetNRGBA(i%width, i/width, at(math.Pi*(0.5-y), 2*math.Pi*(x-0.5)))
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.Create(path)
	require.NoError(t, err)
	require.NoError(t, png.Encode(file, m))
	require.NoError(t, file.Close())
	return m
}

// compassColours has x, y and z as red, green and blue.
func compassColours(lat, lon float64) color.NRGBA {
	level := func(v float64) uint8 { return uint8(math.Round(127.5 * (1 + v))) }
	return color.NRGBA{level(math.Cos(lat) * math.Cos(lon)), level(math.Cos(lat) * math.Sin(lon)), level(math.Sin(lat)), 255}
}

func valuesIn(t *testing.T, path string, o dataset.PictureOptions) (*dataset.Fields, []float64) {
	f, err := dataset.Open(path, dataset.Options{Pictures: o})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	values, _, err := f.ReadMasked(nil, 0, f.Len())
	require.NoError(t, err)
	return f, values
}

func refusal(t *testing.T, args string) string {
	status, _, log := invoke(t.Context(), args)
	require.NotZero(t, status, args)
	return log
}

func TestAPanoramaLiesOnTheEarthAsItIsShown(t *testing.T) {
	t.Chdir(t.TempDir())
	m := paint(t, "even.png", 64, 32, compassColours)
	paint(t, "odd.png", 65, 32, compassColours)
	paint(t, "square.png", 48, 48, compassColours)
	raw := npy.Header(stored.Float, []int{32, 64, 3})
	for i, level := range m.Pix {
		if i%4 < 3 {
			raw = stored.Float64.Append(raw, []float64{float64(level) / 255})
		}
	}
	require.NoError(t, os.WriteFile("array.npy", raw, 0o600))
	require.Contains(t, refusal(t, "spectrum square.png"), "--picture sphere or --picture flat")

	for i, args := range []string{
		"even.png", "odd.png", "array.npy", "square.png --picture sphere", "even.png --picture-height 24",
		"even.png --nlat 16", "even.png --nlat 16 --method spectral",
	} {
		for _, out := range []string{strconv.Itoa(i) + ".nc", strconv.Itoa(i) + ".png"} {
			succeed(t, "regrid "+args+" -o "+out)
			f, values := valuesIn(t, out, dataset.PictureOptions{View: dataset.ViewSphere})
			require.Equal(t, []int{3}, f.Shape())
			first, _ := f.Orientation()
			for _, ring := range f.Grid().Rings() {
				for k := range ring.Points {
					c := compassColours(math.Pi/2-ring.Colatitude, first*math.Pi/180+2*math.Pi*float64(k)/float64(ring.Points))
					for channel, level := range []uint8{c.R, c.G, c.B} {
						require.InDelta(t, float64(level)/255, values[channel*f.Grid().Size()+ring.Start+k], 0.02, "%s %s", args, out)
					}
				}
			}
		}
	}
	_, original := valuesIn(t, "even.png", dataset.PictureOptions{})
	_, copied := valuesIn(t, "0.png", dataset.PictureOptions{})
	require.Equal(t, original, copied)
	succeed(t, "plot even.png -o map.png")
}

func TestAFlatPictureLiesAsAnIDXImageDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	m := paint(t, "flat.png", 12, 10, compassColours)
	raw := []byte{0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 10, 0, 0, 0, 12}
	for i := range 120 {
		raw = append(raw, m.Pix[4*i])
	}
	require.NoError(t, os.WriteFile("red.idx", raw, 0o600))
	_, red := valuesIn(t, "red.idx", dataset.PictureOptions{})
	_, all := valuesIn(t, "flat.png", dataset.PictureOptions{View: dataset.ViewFlat})
	require.InDeltaSlice(t, red, all[:len(all)/3], 1e-12)
}

func TestFoldersAreClasses(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 24 {
		class, height := []string{"=dawn", "sea"}[i%2], 8+4*(i%3)
		paint(t, "all/"+class+"/"+strconv.Itoa(i)+".png", 2*height, height, func(lat, lon float64) color.NRGBA {
			c := compassColours(lat, lon+float64(i))
			c.R = uint8(200 * (1 - i%2))
			return c
		})
	}
	for _, clutter := range []string{"all/Thumbs.db", "all/sea/._1.png"} {
		require.NoError(t, os.WriteFile(clutter, []byte("clutter"), 0o600))
	}
	succeed(t, "train all --task classify --bandlimit 4 --width 4 --depth 1 --epochs 30 --batch 4 --out run")
	rowsFor := func(input string) [][]string {
		succeed(t, "predict run "+input+" --overwrite -o out.csv")
		text, err := os.ReadFile("out.csv")
		require.NoError(t, err)
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		require.NoError(t, err)
		require.Equal(t, []string{"sample", "label", "p(=dawn)", "p(sea)", "file"}, rows[0])
		return rows[1:]
	}
	rows := rowsFor("all")
	require.Len(t, rows, 24)
	require.Equal(t, "'=dawn/2.png", rows[1][4])
	for _, row := range rows {
		require.True(t, strings.HasPrefix(row[4], row[1]+"/"), row)
	}
	require.Equal(t, [][]string{{"0", "sea", rows[12][2], rows[12][3], "all/sea/1.png"}}, rowsFor("all/sea/1.png"))

	require.NoError(t, os.WriteFile("all/sea/3.png", []byte("\x89PNG\r\n\x1a\n"), 0o600))
	require.Contains(t, refusal(t, "predict run all -o other.csv"), "3.png: the picture is cut off")
}

func TestMasksAreLearntAndWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 12 {
		height, name := 8<<(i%3/2), "p"+strconv.Itoa(i)
		halves := func(a, b color.NRGBA) func(lat, lon float64) color.NRGBA {
			return func(_, lon float64) color.NRGBA {
				if math.Sin(lon+float64(i)*math.Pi/4) > 0 {
					return a
				}
				return b
			}
		}
		paint(t, "in/"+name+".png", 2*height, height, halves(color.NRGBA{9, 200, 9, 255}, color.NRGBA{90, 9, 200, 255}))
		paint(t, "masks/"+name+"_mask.png", 2*height, height, halves(color.NRGBA{R: 128, A: 255}, color.NRGBA{A: 255}))
	}
	paint(t, "masks/extra.png", 16, 8, func(_, _ float64) color.NRGBA { return color.NRGBA{B: 9, A: 255} })
	succeed(t, "train in --task segment --target masks --width 4 --depth 1 --epochs 40 --batch 4 --out run")
	succeed(t, "predict run in -o out")
	succeed(t, "predict run in/p2.png -o one.png")
	for predicted, mask := range map[string]string{"out/p1.png": "p1", "out/p11.png": "p11", "one.png": "p2"} {
		_, classes := valuesIn(t, predicted, dataset.PictureOptions{})
		_, truth := valuesIn(t, "masks/"+mask+"_mask.png", dataset.PictureOptions{Classes: true})
		require.Contains(t, truth, 1128000000.0)
		require.Equal(t, truth, classes)
	}
	require.Contains(t, refusal(t, "predict run in -o out"), "--overwrite")
	require.Contains(t, refusal(t, "predict run in -o all.png"), "name a folder")
	require.Contains(t, refusal(t, "predict run in/p1.png in/p2.png --overwrite -o in"), "is an input")
	require.NoError(t, os.Remove("masks/p3_mask.png"))
	require.Contains(t, refusal(t, "train in --task segment --labels masks --out other"), "p3.png")
}
