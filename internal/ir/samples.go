package ir

import (
	"cmp"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/peek"
)

// A batch may be run in parts only if no sample's values depend on another's. This file follows the samples through
// a graph. In a node that keeps them apart, value i belongs to sample (i / stride) mod batch, which no reshape changes.

// These stand for an axis that does not become an axis of the result.
const (
	// mixed says that the op combines the values along it.
	mixed = -1
	// untraced says that it may do anything.
	untraced = -2
	// unstated leaves it to the usual rule: an input's first axis stays if its length does.
	unstated = -3
)

// An inputAxis is one axis of one of an op's inputs.
type inputAxis struct {
	input, axis   int
	shape, result []int
	// period is the one with which the samples recur along it.
	period int
}

// A tracer is a kind that says which axis of its result an input's axis becomes.
type tracer interface {
	trace(a inputAxis) int
}

// leading is for an op that combines the last few axes of its first input, and keeps the others.
func (a inputAxis) leading(combined int) int {
	switch {
	case a.input > 0:
		return unstated
	case a.axis < len(a.shape)-combined:
		return a.axis
	}
	return mixed
}

// broadcast is for an op whose shapes line up at their last axes.
func (a inputAxis) broadcast() int {
	to := a.axis + len(a.result) - len(a.shape)
	if to < 0 || a.result[to] != a.shape[a.axis] {
		return mixed
	}
	return to
}

func (Elementwise) trace(a inputAxis) int { return a.broadcast() }
func (Reduce) trace(a inputAxis) int      { return a.broadcast() }

// A holding says how a node holds the samples.
type holding struct {
	// stride is 0 unless it keeps them apart.
	stride int
	// pooledBy is the op that combined them, as a sum over the batch does.
	pooledBy *Op
}

// A Trace is what becomes of the samples in a graph.
type Trace struct {
	// Meeting is an op by which one sample's own values come to depend on the other samples, or nil.
	Meeting *Op
	// Doubtful says that some op pools the samples, or cannot be followed.
	Doubtful bool
	// Foreign says that they pass through a user's op, which was taken to keep its first axis.
	Foreign bool

	batch    int
	holdings map[*gorgonia.Node]holding
}

// TraceSamples follows a batch from the sources, which have the samples in order, through nodes from [Ancestors].
func TraceSamples(nodes, sources gorgonia.Nodes, batch int) *Trace {
	t := &Trace{batch: batch, holdings: map[*gorgonia.Node]holding{}}
	for _, source := range sources {
		t.holdings[source] = holding{stride: size(source.Shape()) / batch}
	}
	for _, node := range nodes {
		// A pool and a divisor are those of the whole batch, whatever part of it a step has.
		t.Doubtful = t.Doubtful || Is[Pool](node)
		if op := OpOf(node); op != nil && !Is[Pool](node) && !Is[Divisor](node) {
			t.holdings[node] = t.through(op, peek.Inputs(node))
		}
	}
	return t
}

// InOrder reports whether a node has the samples one after another, or does not depend on them.
func (t *Trace) InOrder(node *gorgonia.Node) bool {
	own := t.holdings[node]
	return own == holding{} || own.stride*t.batch == size(node.Shape())
}

// PooledBy returns the op that has combined the samples in a node, or nil if none is known.
func (t *Trace) PooledBy(node *gorgonia.Node) *Op { return t.holdings[node].pooledBy }

func (t *Trace) through(op *Op, inputs gorgonia.Nodes) (result holding) {
	for i, input := range inputs {
		own := t.holdings[input]
		if own.stride > 0 {
			own = t.carry(op, i, input.Shape(), own.stride)
		}
		if own.stride > 0 && result.stride > 0 && own.stride != result.stride {
			t.Meeting = cmp.Or(t.Meeting, op)
		}
		result = holding{cmp.Or(result.stride, own.stride), cmp.Or(result.pooledBy, own.pooledBy)}
	}
	if result.stride > 0 && result.pooledBy != nil {
		t.Meeting = cmp.Or(t.Meeting, result.pooledBy)
	}
	return result
}

// carry returns how an op's result holds the samples of one input.
func (t *Trace) carry(op *Op, input int, shape []int, stride int) holding {
	switch kind := op.Kind.(type) {
	case Reshape:
		return holding{stride: stride}
	case Custom:
		t.Foreign = t.Foreign || !kind.Pointwise
	}
	to, places := untraced, 0
	for axis := range shape {
		inner := size(shape[axis+1:])
		if stride%inner == 0 && shape[axis]*inner%(stride*t.batch) == 0 {
			places = stride / inner
			to = op.axisOf(inputAxis{input, axis, shape, op.Shape, places * t.batch})
			break
		}
	}
	if to >= 0 {
		return holding{stride: places * size(op.Shape[to+1:])}
	}
	t.Doubtful = true
	if to == mixed {
		return holding{pooledBy: op}
	}
	return holding{}
}

// axisOf returns the axis of the result that an input's axis becomes.
func (op *Op) axisOf(a inputAxis) int {
	to := unstated
	if own, ok := op.Kind.(tracer); ok {
		to = own.trace(a)
	}
	switch {
	case to != unstated:
		return to
	case a.axis == 0 && len(a.result) > 0 && a.result[0] == a.shape[0] && max(len(a.shape), len(a.result)) > 1:
		return 0
	}
	return untraced
}

// trace keeps the samples apart if the segments move whole batches.
func (r Arrange) trace(a inputAxis) int {
	cutsBatch := func(s Segment) bool {
		return s.Input == a.input && (s.From%a.period != 0 || s.To%a.period != 0 || s.Length%a.period != 0)
	}
	switch {
	case a.axis != r.Axis || a.result[a.axis]%a.period == 0 && !slices.ContainsFunc(r.Segments, cutsBatch):
		return a.axis
	case a.shape[a.axis] == a.result[a.axis]: // a roll or a flip
		return mixed
	}
	return untraced
}
