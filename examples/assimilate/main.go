// Assimilate recovers the start of a shallow-water flow, winds and all, from what is observed some hours later.
// The solver is a layer, so gradient descent can go back through all its steps.
package main

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset/shallowwater"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
)

// Diffusion would wipe out the finest detail, which no search could then recover.
var solver = shallowwater.Solver{BandLimit: 8, Undamped: true}

const hours = 3

// units are sizes of the geopotential, the vorticity and the divergence that hold about the same energy.
// The search is quickest in these.
func units(s *graph.Scope) *graph.Node { return s.Constant([]float64{400, 1e-6, 1e-6}, 3, 1, 1, 1) }

// observe follows a start, and returns its last state at the points of a grid.
func observe(s *graph.Scope, state *graph.Node) *graph.Node {
	for range hours * solver.StepsPerHour() {
		state = solver.Step(s, state)
	}
	return state.Div(units(s)).InverseSHT(solver.Band().Grid())
}

func main() {
	truth, err := solver.Random(1, 1)
	check(err)
	observed, err := graph.NewModel[float64](0, observe).Predict(truth)
	check(err)
	rest, err := solver.Balanced(func(float64) float64 { return 0 })
	check(err)

	// The model's one parameter is how far the start lies from water at rest.
	model := graph.NewModel[float64](1, func(s *graph.Scope, rest *graph.Node) *graph.Node {
		departure := s.Param("departure", graph.Constant(0), rest.Shape()...).Mul(units(s))
		start := rest.Add(departure)
		s.Expose("start", func() *graph.Node { return start })
		return observe(s, start)
	})
	check(train.Fit(context.Background(), model, train.InMemory(rest, observed), train.Settings{
		Loss: graph.Weighting{Grid: solver.Band().Grid()}.MeanSquare, Rate: train.Cosine(0.3), Epochs: 100,
	}))

	found, err := model.Probe("start").Predict(rest)
	check(err)
	for i, name := range []string{"geopotential", "vorticity", "divergence"} {
		size := solver.Band().Size()
		errorOf := func(state graph.Array[float64]) float64 {
			return floats.Distance(state.Data[i*size:][:size], truth.Data[i*size:][:size], 2)
		}
		fmt.Printf("%s error: %.3f of that of water at rest\n", name, errorOf(found)/errorOf(rest))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
