package graph

import "github.com/sphaera/sphaera/ops"

// A Loss compares a model's output with its target, and returns a scalar.
type Loss func(output, target *Node) *Node

// CrossEntropy is [ops.CrossEntropy] as a [Loss].
func CrossEntropy(logits, labels *Node) *Node {
	return logits.scope.Must(ops.CrossEntropy(logits.raw, labels.Raw()))
}

// MeanSquare is [ops.MeanSquare] as a [Loss].
func MeanSquare(output, target *Node) *Node {
	return output.scope.Must(ops.MeanSquare(output.raw, target.Raw()))
}

// SphereMeanSquare is [ops.SphereMeanSquare] as a [Loss].
func SphereMeanSquare(output, target *Node) *Node {
	return output.scope.Must(ops.SphereMeanSquare(output.raw, target.Raw()))
}
