// Command gradcheck writes an op of its own, x³, and checks its backward pass: first a right one, then a wrong one.
package main

import (
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/ops"
)

func cube(x *gorgonia.Node, slope func(float64) float64) (*gorgonia.Node, error) {
	return ops.Apply(ops.Definition[float64]{
		Name:  "Cube",
		Shape: x.Shape(),
		Forward: func(dst []float64, inputs [][]float64) error {
			for i, v := range inputs[0] {
				dst[i] = v * v * v
			}
			return nil
		},
		Gradients: []ops.GradientFunc[float64]{func(dst []float64, p ops.Pass[float64]) {
			for i, v := range p.Inputs[0] {
				dst[i] = p.Upstream[i] * slope(v)
			}
		}},
	}, x)
}

func main() {
	right := func(v float64) float64 { return 3 * v * v }
	wrong := func(v float64) float64 { return 3 * v }
	for _, slope := range []func(float64) float64{right, wrong} {
		op := func(inputs ...*gorgonia.Node) (*gorgonia.Node, error) { return cube(inputs[0], slope) }
		report, err := gradcheck.Op(op, gradcheck.Settings{}, graph.NewArray([]float64{1, 0.5, -2, 1.5}, 2, 2))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(report)
	}
}
