package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/sphere"
)

// A batch is often run in parts: by Predict, as micro-batches, or on several machines. That gives the whole batch's
// result only if the samples do not meet, and if each part can draw its own stretch of the batch's random numbers.
// One graph cannot tell the batch from any other axis of its length, so we compare the graphs of two small batches.

// A division says whether and how a model's batch can be run in parts.
type division struct {
	// obstacle says why the parts cannot give the whole batch's result. It is nil if no reason is known.
	obstacle error
	// apart says that each output keeps the samples apart, if the user's own ops do. foreign says that there are such.
	apart, foreign bool
	// total is an op that pools the samples into the first output, if nothing then divides by their number or weight.
	total *ir.Op
	// seedsPerSample has a number for each call of Scope.Seeds. It is 0 for seeds that the batch shares.
	seedsPerSample []int
}

// A sketch is a build without values, for one size of batch.
type sketch[T sphere.Float] struct {
	*build[T]
	batch   int
	outputs gorgonia.Nodes
	nodes   gorgonia.Nodes
	// drawSizes has the number of random values that follow from each call of Scope.Seeds.
	drawSizes []int
}

// withBatch returns the shapes for another number of samples.
func (shapes Shapes) withBatch(batch int) Shapes {
	resized := Shapes{}
	for name, shape := range shapes {
		resized[name] = slices.Clone(shape)
		if len(shape) > 0 {
			resized[name][0] = batch
		}
	}
	return resized
}

// A definer returns the function of a step, for a model and a size of batch.
type definer[T sphere.Float] func(m *Model[T], batch int) func(*Scope) Named

// divide knows nothing of a model that cannot be built for any size of batch.
func (m *Model[T]) divide(mode Mode, define definer[T]) (d division) {
	var sketches []*sketch[T]
	for _, batch := range []int{2, 3} {
		s, err := m.sketch(mode, define, batch)
		if err != nil {
			return division{}
		}
		sketches = append(sketches, s)
	}
	small, large := sketches[0], sketches[1]
	if len(small.drawn) != len(large.drawn) {
		return division{}
	}
	d.seedsPerSample, d.obstacle = seedsPerSample(small, large)
	// The gradient of a mean over the batch, for one, reads no other sample but only their number.
	if d.obstacle == nil && !maps.Equal(small.judgedNumbers(), large.judgedNumbers()) {
		d.obstacle = errors.New("the model's output depends on the number of samples")
	}
	ignoresCount := maps.Equal(small.constantRanges(beforePools(small.outputs)),
		large.constantRanges(beforePools(large.outputs)))
	d.apart = ignoresCount
	for _, s := range sketches {
		trace := s.trace(d.seedsPerSample)
		if op := trace.Meeting; op != nil && d.obstacle == nil {
			d.obstacle = fmt.Errorf("%s works across the samples, or has them out of order", op.Place())
		}
		shuffled := slices.ContainsFunc(s.outputs, func(output *gorgonia.Node) bool { return !trace.InOrder(output) })
		d.apart = d.apart && d.obstacle == nil && !trace.Doubtful && !shuffled
		d.foreign = trace.Foreign
		if ignoresCount && !slices.ContainsFunc(s.nodes, ir.Is[ir.Divisor]) {
			d.total = trace.PooledBy(s.outputs[0])
		}
	}
	return d
}

func (m *Model[T]) sketch(mode Mode, define definer[T], batch int) (*sketch[T], error) {
	empty := &Model[T]{parameters: &Parameters[T]{sketch: true}, forward: m.forward}
	s := &sketch[T]{build: newBuild(empty.parameters, mode), batch: batch}
	outputs, err := s.run(define(empty, batch))
	if err != nil {
		return nil, err
	}
	for _, o := range outputs {
		s.outputs = append(s.outputs, o.node)
	}
	s.nodes = ir.Ancestors(nil, s.outputs...)

	readSizes := map[*gorgonia.Node]int{}
	for _, node := range s.nodes {
		for _, input := range peek.Inputs(node) {
			readSizes[input] += ir.Term{Node: node}.Size()
		}
	}
	for _, seeds := range s.drawn {
		s.drawSizes = append(s.drawSizes, readSizes[seeds.node])
	}
	return s, nil
}

func seedsPerSample[T sphere.Float](small, large *sketch[T]) (counts []int, obstacle error) {
	counts = make([]int, len(small.drawn))
	for i, seeds := range small.drawn {
		few, many := seeds.node.Shape()[0], large.drawn[i].node.Shape()[0]
		switch {
		case small.drawSizes[i] == large.drawSizes[i]:
		case few*large.batch == many*small.batch:
			counts[i] = few / small.batch
		default:
			obstacle = fmt.Errorf("the dropout or noise of %q has the samples on an axis other than its first",
				seeds.layer)
		}
	}
	return counts, obstacle
}

func (s *sketch[T]) trace(seedsPerSample []int) *ir.Trace {
	var sources gorgonia.Nodes
	for _, input := range s.inputs {
		if len(input.Shape) > 0 {
			sources = append(sources, input.node)
		}
	}
	for i, seeds := range s.drawn {
		if seedsPerSample[i] > 0 {
			sources = append(sources, seeds.node)
		}
	}
	return ir.TraceSamples(s.nodes, sources, s.batch)
}

// A valueRange is the least and the largest of a constant's values, as text so that NaN equals itself.
type valueRange string

func rangeOf[V sphere.Float](values []V) valueRange {
	return valueRange(fmt.Sprint(slices.Min(values), slices.Max(values)))
}

// constantRanges knows constants by their ranges, which repeating one for each sample does not change.
func (s *sketch[T]) constantRanges(nodes gorgonia.Nodes) map[valueRange]bool {
	ranges := map[valueRange]bool{}
	for _, node := range nodes {
		if constant, ok := ir.KindOf[ir.Constant](node); ok {
			ranges[rangeOf(constant.Values)] = true
		} else if node.Op() == nil {
			ranges[s.ranges[node]] = true
		}
	}
	return ranges
}

// beforePools lists the roots' ancestors, but not what only goes into a pool, such as the number of a part's samples.
func beforePools(roots gorgonia.Nodes) gorgonia.Nodes { return ir.Ancestors(ir.Is[ir.Pool], roots...) }

// judgedNumbers is constantRanges for the single numbers in the model, without those of its loss.
func (s *sketch[T]) judgedNumbers() map[valueRange]bool {
	isArray := func(node *gorgonia.Node) bool { return ir.Term{Node: node}.Size() > 1 }
	return s.constantRanges(slices.DeleteFunc(beforePools(s.judged), isArray))
}
