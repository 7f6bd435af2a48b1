package graph

import "github.com/sphaera/sphaera/ops"

// A Loss compares a model's output with its target, and returns a scalar.
type Loss func(output, target *Node) *Node

// CrossEntropy is [ops.CrossEntropy] as a [Loss].
func CrossEntropy(logits, labels *Node) *Node {
	return logits.Scope().Must(ops.CrossEntropy(logits.Raw(), labels.Raw()))
}

// MeanSquare is [ops.MeanSquare] as a [Loss].
func MeanSquare(output, target *Node) *Node {
	return output.Scope().Must(ops.MeanSquare(output.Raw(), target.Raw()))
}

// SphereMeanSquare is [ops.SphereMeanSquare] as a [Loss].
func SphereMeanSquare(output, target *Node) *Node {
	return output.Scope().Must(ops.SphereMeanSquare(output.Raw(), target.Raw()))
}
