package dataset_test

import (
	"bytes"
	"compress/gzip"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

var twoImages = []byte{0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6}

func compressed(t testing.TB, data []byte) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return buffer.Bytes()
}

func TestReadIDX(t *testing.T) {
	for _, file := range [][]byte{twoImages, compressed(t, twoImages)} {
		images, err := dataset.ReadIDXImages(bytes.NewReader(file))
		require.NoError(t, err)
		require.Equal(t, dataset.Images{Height: 1, Width: 3, Pixels: []byte{1, 2, 3, 4, 5, 6}}, images)
		for cut := range file {
			_, err := dataset.ReadIDXImages(bytes.NewReader(file[:cut]))
			require.Error(t, err, cut)
		}
	}
	labels, err := dataset.ReadIDXLabels(bytes.NewReader([]byte{0, 0, 8, 1, 0, 0, 0, 2, 9, 200}))
	require.NoError(t, err)
	require.Equal(t, []int{9, 200}, labels)
}

func TestBadIDXNamesTheCause(t *testing.T) {
	with := func(file []byte, at int, v byte) []byte {
		file = slices.Clone(file)
		file[at] = v
		return file
	}
	zipped := compressed(t, twoImages)
	for want, file := range map[string][]byte{
		"not an IDX file":                  []byte("latitude,longitude"),
		"type 0x0d":                        with(twoImages, 2, 0x0d),
		"has 1 axes where 3 are needed":    with(twoImages, 3, 1),
		"cut off, after 6 of its 50331654": with(twoImages, 4, 1),
		"more than the limit":              with(twoImages, 4, 0x7f),
		"more than the 3 values":           with(twoImages, 7, 1),
		"invalid checksum":                 with(zipped, len(zipped)-6, ^zipped[len(zipped)-6]),
	} {
		_, err := dataset.ReadIDXImages(bytes.NewReader(file))
		require.ErrorContains(t, err, want)
	}
}

func FuzzReadIDXImages(f *testing.F) {
	f.Add(twoImages)
	f.Add(compressed(f, twoImages))
	f.Fuzz(func(t *testing.T, file []byte) {
		if images, err := dataset.ReadIDXImages(bytes.NewReader(file)); err == nil {
			require.NoError(t, images.Validate())
		}
	})
}

func TestProjectionKeepsAreaAndOrientation(t *testing.T) {
	const side = 28
	band, noise := sphere.BandLimit(8), testkit.Normal[float64](1, side*side)
	pixels := slices.Repeat([]byte{255}, 4*side*side)
	for i, v := range noise {
		row, col := i/side, i%side
		pixels[side*side+i] = byte(40 * math.Abs(v))
		pixels[2*side*side+(side-1-col)*side+row] = byte(40 * math.Abs(v)) // a quarter turn anticlockwise
		pixels[3*side*side+i] = byte(255 * (col / (side / 2)))             // the right half
	}
	coeffs, err := dataset.Project[float64](dataset.Images{Height: side, Width: side, Pixels: pixels}, band)
	require.NoError(t, err)
	require.Equal(t, []int{4, 1, 8, 8, 2}, coeffs.Shape)
	image := func(i int) []float64 { return coeffs.Data[i*band.Size():][:band.Size()] }

	// The square |x|, |y| ≤ a covers 16·s·atan(s) of the sphere, where s = a/√(1+a²) = 1/√3.
	require.InEpsilon(t, 16/math.Sqrt(3)*math.Pi/6, image(0)[0]*math.Sqrt(4*math.Pi), 0.01)
	turned, err := sphere.Rotate(nil, image(1), band, sphere.Rotation{Alpha: math.Pi / 2})
	require.NoError(t, err)
	testkit.Close(t, turned, image(2), 1e-12)
	require.Less(t, image(3)[band.Index(1, 1)], -0.1) // Y_11 is negative at longitude 0.
	require.InDelta(t, 0, image(3)[band.Index(1, 1)+1], 1e-12)
}

func TestBadImages(t *testing.T) {
	_, err := dataset.Project[float32](dataset.Images{Height: 2, Width: 2, Pixels: make([]byte, 5)}, sphere.BandLimit(4))
	require.ErrorContains(t, err, "5 pixels are not a whole, positive number of 2 × 2 images")
	labelled := dataset.LabelledImages{Images: dataset.Images{Height: 1, Width: 1, Pixels: []byte{1, 2}}, Labels: []int{0}}
	require.ErrorContains(t, labelled.Validate(), "2 images but 1 labels")
}
