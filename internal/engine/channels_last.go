package engine

import (
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/layout"
)

// A Batch is the tabled engine for samples whose fields, coefficients or both have their channels last.
// Their vectors are the engine's own, so it copies them where it would transpose others.
// A result that lies so may have an addend that does too.
type Batch[T kernel.Float] struct{ tabled func() *tabled[T] }

// NewBatch returns nil if the channels do not fill whole vectors, or if the plan would not give each of them a lane.
func NewBatch[T kernel.Float](plan Holder[T], samples, channels int) *Batch[T] {
	e, ok := plan.held().(bySize[T])
	if !ok || !e.picksTabled(samples*channels) || channels%e.lanes != 0 {
		return nil
	}
	return &Batch[T]{e.tabled}
}

// ToFields is synthesis, or the adjoint of analysis.
func (e Batch[T]) ToFields(fields, addend, coeffs []T, way Way, fieldsLie, coeffsLie layout.Side) {
	w := Synthesis
	if way == WayOfAnalysis {
		w = AdjointAnalysis
	}
	e.tabled().eachBlock(items[T]{
		fields, coeffs, fieldsLie.Batch * fieldsLie.Channels, fieldsLie, coeffsLie, addend,
	}, w, towardsFields)
}

// ToCoefficients is analysis, or the adjoint of synthesis.
func (e Batch[T]) ToCoefficients(coeffs, addend, fields []T, way Way, fieldsLie, coeffsLie layout.Side) {
	w := Analysis
	if way == WayOfSynthesis {
		w = AdjointSynthesis
	}
	e.tabled().eachBlock(items[T]{
		fields, coeffs, fieldsLie.Batch * fieldsLie.Channels, fieldsLie, coeffsLie, addend,
	}, w, towardsCoefficients)
}
