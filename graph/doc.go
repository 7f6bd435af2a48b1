// Package graph builds and runs models on Gorgonia.
//
// A model is a function of a [Scope]. It asks the scope for named parameters,
// and joins layers and ops without checking errors: the first failure ends the
// build, and comes back from [Compile], [Model.Predict] or the training loop.
//
//	model := graph.NewModel[float32](seed, func(s *graph.Scope, x *graph.Node) *graph.Node {
//		return s.Linear("out", s.Linear("hidden", x, 64).GELU(), 10)
//	})
//
// A [Node] has the methods of a tensor algebra, [Node.Gradient] among them. A [Network] is a model
// with several inputs and outputs.
//
// Gorgonia's shapes are fixed, so the function runs once for each batch size,
// and once more for evaluation. All those graphs share one set of [Parameters].
package graph
