// Command mha trains standard attention on pictures of clothes, with each row of pixels as a token.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/samples"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

func network(s *graph.Scope, rows *graph.Node) *graph.Node {
	x := attention.LearnedPositions(s, s.Linear("embed", rows, 32))
	x = x.Add(attention.MultiHeadAttention{Width: 32, Heads: 4}.Apply(s.In("attention"), s.LayerNorm("norm", x)))
	return s.Linear("head", s.Linear("hidden", x, 64).GELU().Mean(1), 10)
}

func rows(images dataset.Images) graph.Array[float32] {
	grey := make([]float32, len(images.Pixels))
	for i, pixel := range images.Pixels {
		grey[i] = float32(pixel) / 255
	}
	return graph.NewArray(grey, images.Len(), images.Height, images.Width)
}

func main() {
	training, test, err := samples.Fashion()
	check(err)

	model := graph.NewModel[float32](1, network)
	data := train.InMemory(rows(training.Images), graph.Labels[float32](training.Labels))
	check(train.Fit(context.Background(), model, data, train.Settings{
		Loss: graph.CrossEntropy, Optimizer: train.AdamW{}, Rate: train.OneCycle(0.02), Epochs: 3,
		Hooks: []train.Hook{train.LogEpochs(os.Stderr)},
	}))

	scores, err := model.Predict(rows(test.Images))
	check(err)
	accuracy, err := train.Accuracy(scores, test.Labels)
	check(err)
	fmt.Printf("test accuracy: %.3f\n", accuracy)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
