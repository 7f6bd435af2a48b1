package attention_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Turning the input of the equivariant form turns its output.
func ExampleSphericalMultiHeadAttention() {
	band, turn := sphere.BandLimit(4), sphere.Rotation{Alpha: 1, Beta: 2, Gamma: 3}
	layer := attention.SphericalMultiHeadAttention{InChannels: 4, OutChannels: 2, Heads: 2, Form: attention.Equivariant}
	model := graph.NewModel[float64](1, layer.Apply)

	channels, _ := sphere.RandomCoefficients[float64](1, 4, band, []float64{1, 1, 1, 1})
	turned, _ := sphere.Rotate(nil, channels, band, turn)
	both, err := model.Predict(graph.NewArray(append(channels, turned...), 2, 4, band.LMax, band.MMax, 2))
	if err != nil {
		log.Fatal(err)
	}
	plain, ofTurned, _ := both.Split(1)
	want, _ := sphere.Rotate(nil, plain.Data, band, turn)
	fmt.Println(plain.Shape, floats.EqualApprox(want, ofTurned.Data, 1e-12))
	// Output: [1 2 4 4 2] true
}

// Among equal tokens, a causal head spreads itself evenly over those so far.
func ExampleMultiHeadAttention() {
	model := graph.NewModel[float32](1, attention.MultiHeadAttention{Width: 2, Heads: 1, Causal: true}.Apply)
	pattern, err := model.Probe(attention.Pattern).Predict(graph.NewArray([]float32{1, 2, 1, 2, 1, 2}, 1, 3, 2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", pattern.Data)
	// Output: [1.00 0.00 0.00 0.50 0.50 0.00 0.33 0.33 0.33]
}
