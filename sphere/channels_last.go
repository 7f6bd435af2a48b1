package sphere

import (
	"github.com/sphaera/sphaera/internal/lanewise"
	"github.com/sphaera/sphaera/internal/layout"
)

func init() {
	lanewise.SingleBatch, lanewise.DoubleBatch = batchWithChannels[float32], batchWithChannels[float64]
}

// channelsLast is the tabled engine for tensors whose channels are last. Their vectors are the engine's own, so it copies them where it would transpose others.
type channelsLast[T Float] struct{ tabled func() *tabled[T] }

func batchWithChannels[T Float](plan lanewise.Plan[T], samples, channels int) lanewise.Batch[T] {
	p, ok := plan.(*Plan[T])
	if !ok || p.grid.Iterative() {
		return nil
	}
	if e, ok := p.engine.(bySize[T]); ok && e.picksTabled(samples*channels) && channels%e.lanes == 0 {
		return channelsLast[T]{e.tabled}
	}
	return nil
}

func (e channelsLast[T]) ToFields(fields, addend, coeffs []T, way lanewise.Way, fieldsLie, coeffsLie layout.Side) {
	w := synthesis
	if way == lanewise.Analysis {
		w = adjointAnalysis
	}
	e.tabled().eachBlock(items[T]{fields, coeffs, fieldsLie.Batch * fieldsLie.Channels, fieldsLie, coeffsLie, addend}, w, towardsFields)
}

func (e channelsLast[T]) ToCoefficients(coeffs, addend, fields []T, way lanewise.Way, fieldsLie, coeffsLie layout.Side) {
	w := analysis
	if way == lanewise.Synthesis {
		w = adjointSynthesis
	}
	e.tabled().eachBlock(items[T]{fields, coeffs, fieldsLie.Batch * fieldsLie.Channels, fieldsLie, coeffsLie, addend}, w, towardsCoefficients)
}
