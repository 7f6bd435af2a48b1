package models

import "github.com/sphaera/sphaera/graph"

// Apply is Predict as a part of another graph, in the precision of the design. A [Model] that has it can be exported.
func (m *gradientModel[T]) Apply(s *graph.Scope, inputs *graph.Node) *graph.Node {
	return m.graph.Frozen().Apply(s, inputs)
}
