package ensemble_test

import (
	"fmt"
	"log"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/graph"
)

func ExampleLayersOf() {
	model := graph.NewModel[float64](1, attention.MultiHeadAttention{Width: 8, Heads: 4, Orthogonal: true}.Apply)
	layers, err := ensemble.LayersOf(model, 5, 8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", layers[0].DiversityIndex())
	// Output: 1.000
}

// Two heads that miss in opposite directions cancel each other's variance.
func ExampleMeasure() {
	const replicates, heads, points = 2, 2, 1
	errs, err := ensemble.Measure(graph.NewArray([]float64{4, 2, 2, 4}, replicates, heads, points), []float64{2})
	if err != nil {
		log.Fatal(err)
	}
	parts, err := errs.Decompose([]float64{0.5, 0.5})
	fmt.Printf("%+v %v\n", parts, err)
	// Output: {MSE:1 BiasSquared:1 Variance:0.5 Covariance:-0.5} <nil>
}
