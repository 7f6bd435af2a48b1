package native

import (
	"github.com/sphaera/sphaera/internal/engine"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// transform offers the layouts too, if the plan can work with those.
func transform[T sphere.Float](t ir.Transform, from, to []int) definition[T] {
	plan, coeffs := must(ir.PlanOf[T](t)), to
	if t.ToFields() {
		coeffs = from
	}
	if len(coeffs) == 5 && t.Spin == 0 && !t.Grid.Iterative() {
		if batch := engine.NewBatch(plan, coeffs[0], coeffs[1]); batch != nil {
			return transformBatch(t, batch, coeffs[0], coeffs[1])
		}
	}
	switch {
	case t.Analysis && t.Adjoint:
		return onSlices(plan.AdjointAnalyze)
	case t.Analysis:
		return onSlices(plan.Analyze)
	case t.Adjoint:
		return onSlices(plan.AdjointSynthesize)
	}
	return onSlices(plan.Synthesize)
}

func transformBatch[T sphere.Float](t ir.Transform, batch *engine.Batch[T], samples, channels int) definition[T] {
	way, sum := engine.WayOfSynthesis, &foldedSum[T]{}
	if t.Analysis {
		way = engine.WayOfAnalysis
	}
	fields := fieldsLayout(samples, channels, t.Grid.Size())
	coeffs := coefficientsLayout(samples, channels, t.Band)
	sides := layout.Offer(fields, coeffs)
	d := infallible(func(dst []T, in [][]T) {
		batch.ToCoefficients(dst, sum.addend, in[0], way, sides.Input, sides.Result)
	})
	if t.ToFields() {
		sides = layout.Offer(coeffs, fields)
		d = infallible(func(dst []T, in [][]T) {
			batch.ToFields(dst, sum.addend, in[0], way, sides.Result, sides.Input)
		})
	}
	d.sides, d.sum = sides, sum
	return d
}

func lanewiseFor[T sphere.Float](t ir.Transform) *engine.Lanewise[T] {
	return must(shared.Get(t, func(t ir.Transform) (*engine.Lanewise[T], error) {
		return engine.NewLanewise(must(ir.PlanOf[T](t))), nil
	}))
}

func evaluate[T sphere.Float](e ir.Evaluate) definition[T] {
	plan := must(sphere.NewPointPlan[T](e.Points, e.Band))
	if e.Adjoint {
		return onSlices(plan.AdjointEvaluate)
	}
	return onSlices(plan.Evaluate)
}

func onSlices[T sphere.Float](f func(dst, src []T) ([]T, error)) definition[T] {
	return definition[T]{forward: func(dst []T, in [][]T) error {
		_, err := f(dst, in[0])
		return err
	}}
}

// sphereMean is there for its layouts: without them, the coefficients before it could not have their channels last.
func sphereMean[T sphere.Float](m ir.SphereMean, coeffs, means []int) definition[T] {
	sides := &layout.Sides{}
	side := &sides.Input
	if m.Adjoint {
		coeffs, means, side = means, coeffs, &sides.Result
	}
	band := ir.BandOf(coeffs)
	if len(means) == 2 {
		side.Layout = coefficientsLayout(means[0], means[1], band)
	}
	// first returns the place of the first coefficient of field i.
	first := func(i int) int {
		if side.ChannelsLast {
			return side.DegreeAt(i/side.Channels, 0) + i%side.Channels
		}
		return i * band.Size()
	}
	d := infallible(func(dst []T, in [][]T) {
		if !m.Adjoint {
			for i := range dst {
				dst[i] = in[0][first(i)] * ir.ConstantHarmonic
			}
			return
		}
		parallel.Ranges(len(dst), 1, func(from, to int) { clear(dst[from:to]) })
		for i, slope := range in[0] {
			dst[first(i)] = slope * ir.ConstantHarmonic
		}
	})
	d.sides = sides
	return d
}
