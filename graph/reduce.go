package graph

import (
	"slices"

	"github.com/sphaera/sphaera/ops"
)

// Axes is a node with some of its axes picked, by [Node.Over], for a reduction or a softmax.
type Axes struct {
	x    *Node
	over ops.Over
}

// Over picks the axes that a reduction acts on, or all if none is given. The result lacks them, unless they are kept:
//
//	x.Over(2, 3).Keep().Mean()
func (x *Node) Over(axes ...int) Axes { return Axes{x, ops.Over{Axes: slices.Clone(axes)}} }

// Keep leaves the axes in the result with length 1, so that it broadcasts against the node.
func (a Axes) Keep() Axes {
	a.over.Keep = true
	return a
}

// Sum is [ops.SumOver].
func (a Axes) Sum() *Node { return a.x.Scope().Must(ops.SumOver(a.x.Raw(), a.over)) }

// Mean is [ops.MeanOver].
func (a Axes) Mean() *Node { return a.x.Scope().Must(ops.MeanOver(a.x.Raw(), a.over)) }

// Max is [ops.MaxOver].
func (a Axes) Max() *Node { return a.x.Scope().Must(ops.MaxOver(a.x.Raw(), a.over)) }

// Min is [ops.MinOver].
func (a Axes) Min() *Node { return a.x.Scope().Must(ops.MinOver(a.x.Raw(), a.over)) }

// LogSumExp is [ops.LogSumExpOver].
func (a Axes) LogSumExp() *Node { return a.x.Scope().Must(ops.LogSumExpOver(a.x.Raw(), a.over)) }

// Variance divides by the number of values less the correction: 0 as in NumPy, or 1 as in PyTorch.
func (a Axes) Variance(correction int) *Node {
	return a.x.Scope().Must(ops.VarianceOver(a.x.Raw(), a.over, correction))
}

// Softmax is [ops.SoftmaxOver]. The result has the node's shape.
func (a Axes) Softmax() *Node { return a.x.Scope().Must(ops.SoftmaxOver(a.x.Raw(), a.over.Axes...)) }

// LogSoftmax is [ops.LogSoftmaxOver]. The result has the node's shape.
func (a Axes) LogSoftmax() *Node {
	return a.x.Scope().Must(ops.LogSoftmaxOver(a.x.Raw(), a.over.Axes...))
}

// Sum adds all of x up to a scalar.
func (x *Node) Sum() *Node { return x.unary(ops.Sum) }

// Mean averages x along one axis, and drops that axis. It is short for x.Over(axis).Mean().
func (x *Node) Mean(axis int) *Node { return x.Scope().Must(ops.Mean(x.Raw(), axis)) }

// Softmax normalises the last axis.
func (x *Node) Softmax() *Node { return x.unary(ops.Softmax) }
