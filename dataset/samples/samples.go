// Package samples embeds three small real data sets, about 3 MB. NOTICE gives their sources and terms.
package samples

import (
	"bytes"
	"embed"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/codec/npy"
	"github.com/sphaera/sphaera/sphere"
)

//go:embed data/fashion
var fashion embed.FS

//go:embed data/zonal_wind.npy
var zonalWind []byte

//go:embed data/relief.npy
var relief []byte

// Fashion returns the first 4,000 training and 1,000 test images of
// Fashion-MNIST (© 2017 Zalando SE, MIT licence): 28 × 28 pixels, in ten classes.
func Fashion() (training, test dataset.LabelledImages, err error) {
	training, err = fashionPart("train")
	if err == nil {
		test, err = fashionPart("t10k")
	}
	return training, test, err
}

func fashionPart(name string) (part dataset.LabelledImages, err error) {
	images, err := fashion.ReadFile("data/fashion/" + name + "-images-idx3-ubyte.gz")
	if err != nil {
		return part, err
	}
	labels, err := fashion.ReadFile("data/fashion/" + name + "-labels-idx1-ubyte.gz")
	if err != nil {
		return part, err
	}
	part.Images, err = dataset.ReadIDXImages(bytes.NewReader(images))
	if err == nil {
		part.Labels, err = dataset.ReadIDXLabels(bytes.NewReader(labels))
	}
	return part, err
}

// ZonalWind returns the US Navy's monthly mean eastward wind from 1982 to 1992,
// in m/s, as the coefficients of degrees 0 to 31: (132, 1, 32, 32, 2).
func ZonalWind() (graph.Array[float32], error) { return analyzed(zonalWind, sphere.BandLimit(32)) }

// Relief returns the height of Earth's solid surface from NOAA's ETOPO, in metres,
// as the coefficients of degrees 0 to 63: (1, 1, 64, 64, 2).
func Relief() (graph.Array[float32], error) { return analyzed(relief, sphere.BandLimit(64)) }

// analyzed reads fields on the band's Gauss grid.
func analyzed(file []byte, band sphere.Band) (graph.Array[float32], error) {
	stored, err := npy.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return graph.Array[float32]{}, err
	}
	values, fields := make([]float64, stored.Len()), make([]float32, stored.Len())
	if err := stored.Read(values, 0); err != nil {
		return graph.Array[float32]{}, err
	}
	for i, v := range values {
		fields[i] = float32(v)
	}
	plan, err := sphere.NewPlan[float32](band.Grid(), band)
	if err != nil {
		return graph.Array[float32]{}, err
	}
	coeffs, err := plan.Analyze(nil, fields)
	return graph.NewArray(coeffs, len(coeffs)/band.Size(), 1, band.LMax, band.MMax, 2), err
}
