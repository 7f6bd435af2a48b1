// Command smha checks the gradients of a model with equivariant spherical attention, and trains it on upright pictures
// of clothes. It then tests it on pictures that it has never seen, upright and rotated.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

var band = sphere.BandLimit(12)

func network(s *graph.Scope, x *graph.Node) *graph.Node {
	layer := attention.SphericalMultiHeadAttention{
		InChannels: 16, OutChannels: 16, Heads: 4, Form: attention.Equivariant,
	}
	x = s.DegreeMix("lift", x, 16)
	x = x.Add(layer.Apply(s.In("attention"), x))
	x = s.ChannelMix("pointwise", x.InverseSHT(band.Grid()), 32).GELU().SHT(band.Grid(), band)
	return s.Linear("head", s.BatchNorm("norm", x.SphereMean()), 10)
}

// checkGradients compares the backward pass with central differences, in float64 and on a few random fields.
func checkGradients() {
	report, err := gradcheck.Layer(graph.NewParameters[float64](1), func(s *graph.Scope) *graph.Node {
		return network(s, s.Param("input", graph.Normal(1), 3, 1, band.LMax, band.MMax, 2))
	}, gradcheck.Settings{MaxElements: 20})
	check(err)
	fmt.Println("gradients", report)
}

func main() {
	checkGradients()

	training, test, err := samples.Fashion()
	check(err)
	inputs, err1 := dataset.Project[float32](training.Images, band)
	upright, err2 := dataset.Project[float32](test.Images, band)
	turned, err3 := sphere.Rotate(nil, upright.Data, band, sphere.Rotation{Alpha: 1, Beta: 2, Gamma: 3})
	check(errors.Join(err1, err2, err3))

	model := graph.NewModel[float32](1, network)
	data := train.InMemory(inputs, graph.Labels[float32](training.Labels))
	check(train.Fit(context.Background(), model, data, train.Settings{
		Loss: graph.CrossEntropy, Optimizer: train.AdamW{}, Rate: train.OneCycle(0.02), Epochs: 2,
		Hooks: []train.Hook{train.LogEpochs(os.Stderr)},
	}))

	for i, images := range []graph.Array[float32]{upright, graph.NewArray(turned, upright.Shape...)} {
		scores, err := model.Predict(images)
		check(err)
		accuracy, err := train.Accuracy(scores, test.Labels)
		check(err)
		fmt.Printf("%s accuracy: %.3f\n", []string{"upright", "rotated"}[i], accuracy)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
