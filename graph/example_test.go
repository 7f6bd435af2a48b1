package graph_test

import (
	"fmt"
	"log"
	"math"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

func ExampleNewNamedModel() {
	model := graph.NewNamedModel[float64](1, func(_ *graph.Scope, in graph.Named) graph.Named {
		u, v := in.Get("u"), in.Get("v")
		return graph.Named{"speed": u.Square().Add(v.Square()).Sqrt(), "eastward": u.ReLU()}
	})
	outputs, err := model.PredictNamed(graph.Arrays[float64]{"u": graph.NewArray([]float64{3, -5}, 2, 1), "v": graph.NewArray([]float64{4, 12}, 2, 1)})
	fmt.Println(outputs["speed"].Data, outputs["eastward"].Data, err)
	// Output: [5 13] [3 0] <nil>
}

// A local convolution may lead from one grid to another, of any kinds.
func ExampleLocalConvolution() {
	fine, coarse := sphere.HEALPix(4), sphere.Gauss(4, 8)
	layer := graph.LocalConvolution{Neighbourhood: ops.Neighbourhood{From: fine, To: coarse, Radius: 0.8}, OutChannels: 5}
	y, err := graph.NewModel[float32](1, layer.Apply).Predict(graph.NewArray(make([]float32, 2*fine.Size()), 1, 2, fine.Size()))
	fmt.Println(y.Shape, err)
	// Output: [1 5 4 8] <nil>
}

// A real filter of each degree commutes with every rotation.
func ExampleEquivarianceError() {
	model := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node { return s.DegreeMix("filter", x, 2) })
	band := sphere.BandLimit(6)
	x := graph.NewArray(make([]float64, band.Size()), 1, 1, band.LMax, band.MMax, 2)
	x.Data[band.Index(4, 2)] = 1
	relative, err := graph.EquivarianceError(model.Predict, x, graph.Symmetry{})
	fmt.Printf("%.9f %v\n", relative, err)
	// Output: 0.000000000 <nil>
}

// Training this model keeps only the state between its ten steps.
func ExampleScope_Recompute() {
	model := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node {
		shared := s.Shared()
		for range 10 {
			s.Recompute(func() { x = x.Add(shared.Linear("out", shared.Linear("in", x, 64).GELU(), 4)) })
		}
		return x
	})
	shape := []int{8, 4}
	step, err := model.CompileNamedLoss(graph.Training, graph.Loss(graph.MeanSquare).Named(), graph.Shapes{"input": shape}, graph.Shapes{"target": shape})
	fmt.Println(len(step.Gradients()), err)
	// Output: 4 <nil>
}

func ExampleEinsum() {
	model := graph.NewModel[float64](1, func(_ *graph.Scope, x *graph.Node) *graph.Node {
		return graph.Einsum("bi,bj->bij", x, x)
	})
	outer, err := model.Predict(graph.NewArray([]float64{1, 2}, 1, 2))
	fmt.Println(outer.Shape, outer.Data, err)
	// Output: [1 2 2] [1 2 2 4] <nil>
}

// Where the mask is 0 the target does not count, even if it is NaN.
func ExampleWeighting() {
	step, err := graph.Compile(graph.NewParameters[float64](1), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		output, target := s.Constant([]float64{1, 2, 3}, 1, 3), s.Input("target", 1, 3)
		return graph.Weighting{Mask: s.Constant([]float64{1, 0, 1}, 1, 3)}.L1(output, target)
	})
	if err != nil {
		log.Fatal(err)
	}
	loss, err := step.Run(graph.NewArray([]float64{2, math.NaN(), 6}, 1, 3))
	fmt.Println(loss.Data, err)
	// Output: [2] <nil>
}

// The encoder takes part in the new model, but only the head is trained.
func ExampleModel_Frozen() {
	encoder := graph.NewModel[float32](1, func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("embed", x, 8).GELU() })
	model := graph.NewModel[float32](2, func(s *graph.Scope, x *graph.Node) *graph.Node {
		return s.Linear("head", encoder.Frozen().Apply(s.In("encoder"), x), 1)
	})
	step, err := model.CompileLoss(graph.MeanSquare, []int{4, 3}, []int{4, 1})
	if err != nil {
		log.Fatal(err)
	}
	for _, gradient := range step.Gradients() {
		fmt.Println(gradient.Parameter.Name)
	}
	// Output:
	// head.weight
	// head.bias
}
