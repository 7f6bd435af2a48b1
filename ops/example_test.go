package ops_test

import (
	"fmt"
	"log"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A plain Gorgonia graph with a stock op and a stock solver finds the coefficients whose negative is a field of ones.
func Example() {
	g := gorgonia.NewGraph()
	coeffs := gorgonia.NewTensor(g, tensor.Float64, 3, gorgonia.WithShape(4, 4, 2), gorgonia.WithName("coeffs"), gorgonia.WithInit(gorgonia.Zeroes()))
	ones := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(4, 8), tensor.WithBacking(slices.Repeat([]float64{1}, 32))))

	field := gorgonia.Must(ops.InverseSHT(coeffs, sphere.Gauss(4, 8)))
	byArea := ops.Weighting{Grid: sphere.Gauss(4, 8)}
	loss := gorgonia.Must(byArea.MeanSquare(gorgonia.Must(gorgonia.Neg(field)), ones))
	if _, err := gorgonia.Grad(loss, coeffs); err != nil {
		log.Fatal(err)
	}

	machine, solver := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(coeffs)), gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(2))
	for range 50 {
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			log.Fatal(err)
		}
		if err := solver.Step(gorgonia.NodesToValueGrads(gorgonia.Nodes{coeffs})); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("a_00 = %.4f\n", coeffs.Value().Data().([]float64)[0])
	// Output: a_00 = -3.5449
}
