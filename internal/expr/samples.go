package expr

import (
	"cmp"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/peek"
)

// A batch may be run in parts only if no sample's values depend on another's. This file follows the samples through
// a graph. In a node that keeps them apart, value i belongs to sample (i / stride) mod batch, which no reshape changes.

// These stand in [Op.Along] for an axis that does not become an axis of the result.
const (
	// Mixed says that the op combines the values along it.
	Mixed = -1
	// Untraced says that it may do anything.
	Untraced = -2
)

// Leading is an entry of [Op.Along] for an input whose last few axes the op combines, and whose others stay.
func Leading(shape []int, combined int) []int {
	along := slices.Repeat([]int{Mixed}, len(shape))
	for axis := range len(shape) - combined {
		along[axis] = axis
	}
	return along
}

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
		// The parts of a joint gradient are followed one by one, and a divisor is set for the whole batch.
		if op := OpOf(node); op != nil && op.Parts == nil && op.Divisor == nil {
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
	if op.View && op.segments == nil && !op.Sole {
		return holding{stride: stride}
	}
	t.Foreign = t.Foreign || op.Foreign
	t.Doubtful = t.Doubtful || op.Once && !op.Foreign // batch normalisation, in training
	to, places := Untraced, 0
	for axis := range shape {
		inner := size(shape[axis+1:])
		if stride%inner == 0 && shape[axis]*inner%(stride*t.batch) == 0 {
			places = stride / inner
			to = op.axisOf(input, shape, axis, places*t.batch)
			break
		}
	}
	if to >= 0 {
		return holding{stride: places * size(op.Shape[to+1:])}
	}
	t.Doubtful = true
	if to == Mixed {
		return holding{pooledBy: op}
	}
	return holding{}
}

// axisOf returns the axis of the result that an input's axis becomes. The samples recur along it with the given period.
func (op *Op) axisOf(input int, shape []int, axis, period int) int {
	switch {
	case op.segments != nil && op.segments.axis == axis:
		return op.segments.axisOf(input, shape[axis], op.Shape[axis], period)
	case op.segments != nil:
		return axis
	case op.Fusable != nil:
		to := axis + len(op.Shape) - len(shape)
		if to < 0 || op.Shape[to] != shape[axis] {
			return Mixed
		}
		return to
	case input < len(op.Along) && op.Along[input] != nil:
		return op.Along[input][axis]
	case axis == 0 && len(op.Shape) > 0 && op.Shape[0] == shape[0] && max(len(shape), len(op.Shape)) > 1:
		return 0
	}
	return Untraced
}

// axisOf keeps the samples apart if the segments move whole batches.
func (a *arrangement) axisOf(input, from, to, period int) int {
	cutsBatch := func(s Segment) bool {
		return s.Input == input && (s.From%period != 0 || s.To%period != 0 || s.Length%period != 0)
	}
	switch {
	case to%period == 0 && !slices.ContainsFunc(a.segments, cutsBatch):
		return a.axis
	case from == to: // a roll or a flip
		return Mixed
	}
	return Untraced
}
