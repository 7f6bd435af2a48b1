package ops

import (
	"github.com/sphaera/sphaera/internal/lanewise"
	"github.com/sphaera/sphaera/internal/layout"
	"github.com/sphaera/sphaera/sphere"
)

// transforms is the function of package lanewise for one precision.
type transforms[T sphere.Float] func(plan lanewise.Plan[T], samples, channels int) lanewise.Batch[T]

// Package sphere has been loaded by now, and has set those.
var singleTransforms, doubleTransforms = transforms[float32](lanewise.SingleBatch), transforms[float64](lanewise.DoubleBatch)

// synthesis returns that of a plan, for tensors that have the given axes before the band's or the grid's.
func (newBatch transforms[T]) synthesis(plan *sphere.Plan[T], leading []int) linearFunction[T] {
	return newBatch.toFields(plan, leading, lanewise.Synthesis, inPlainOrder(sized(plan.Synthesize), sized(plan.AdjointSynthesize)))
}

func (newBatch transforms[T]) analysis(plan *sphere.Plan[T], leading []int) linearFunction[T] {
	return newBatch.toFields(plan, leading, lanewise.Analysis, inPlainOrder(sized(plan.AdjointAnalyze), sized(plan.Analyze))).transposed()
}

// toFields adds the layouts to a function from coefficients to fields, if the plan can work with those.
func (newBatch transforms[T]) toFields(plan *sphere.Plan[T], leading []int, way lanewise.Way, plain linearFunction[T]) linearFunction[T] {
	if len(leading) != 2 {
		return plain
	}
	samples, channels := leading[0], leading[1]
	batch := newBatch(plan, samples, channels)
	if batch == nil {
		return plain
	}
	sum := &foldedSum[T]{}
	return linearFunction[T]{
		from: coefficientsLayout(samples, channels, plan.Band()), to: fieldsLayout(samples, channels, plan.Grid().Size()), sum: sum,
		forward: func(dst, src []T, sides *layout.Sides) {
			batch.ToFields(dst, sum.addend, src, way, sides.Result, sides.Input)
		},
		adjoint: func(dst, src []T, sides *layout.Sides) {
			batch.ToCoefficients(dst, sum.addend, src, way, sides.Input, sides.Result)
		},
	}
}
