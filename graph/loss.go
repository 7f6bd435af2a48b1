package graph

import (
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A Loss compares a model's output with its target, and returns a scalar.
type Loss func(output, target *Node) *Node

// A NamedLoss is a [Loss] for several outputs or targets. A mask is a target too.
type NamedLoss func(outputs, targets Named) *Node

// Named returns the loss for one output and one target, whatever their names. That of a nil Loss is nil.
func (loss Loss) Named() NamedLoss {
	if loss == nil {
		return nil
	}
	const remedy = "use a NamedLoss"
	return func(outputs, targets Named) *Node {
		return loss(outputs.only("output", remedy), targets.only("target", remedy))
	}
}

// CrossEntropy is [ops.CrossEntropy] as a [Loss].
func CrossEntropy(logits, labels *Node) *Node { return logits.binary(ops.CrossEntropy, labels) }

// MeanSquare is [ops.MeanSquare] as a [Loss].
func MeanSquare(output, target *Node) *Node { return output.binary(ops.MeanSquare, target) }

// SphereMeanSquare is [ops.SphereMeanSquare] as a [Loss].
func SphereMeanSquare(output, target *Node) *Node {
	return output.binary(ops.SphereMeanSquare, target)
}

// A Weighting is [ops.Weighting], which describes its fields and its losses. The zero value gives the plain mean.
// Its methods can stand as a [Loss]:
//
//	train.Settings{Loss: graph.Weighting{Grid: grid}.L1}
//
// Package train takes the mean over the whole batch, however it splits that among processes or micro-batches.
type Weighting struct {
	Mask, Weights     *Node
	Grid              sphere.Grid
	Channels, Classes []float64
}

func (w Weighting) raw() ops.Weighting {
	return ops.Weighting{
		Mask:     w.Mask.Raw(),
		Weights:  w.Weights.Raw(),
		Grid:     w.Grid,
		Channels: w.Channels,
		Classes:  w.Classes,
	}
}

// Mean is the weighted mean of errors, for a loss of your own.
func (w Weighting) Mean(errors *Node) *Node { return errors.unary(w.raw().Mean) }

// MeanSquare is the weighted mean of (output − target)².
func (w Weighting) MeanSquare(output, target *Node) *Node {
	return output.binary(w.raw().MeanSquare, target)
}

// L1 is the weighted mean of |output − target|.
func (w Weighting) L1(output, target *Node) *Node { return output.binary(w.raw().L1, target) }

// Huber returns the loss that is quadratic up to a difference of delta, and linear beyond.
func (w Weighting) Huber(delta float64) Loss {
	return func(output, target *Node) *Node {
		return output.Scope().Must(w.raw().Huber(output.Raw(), target.Raw(), delta))
	}
}

// BinaryCrossEntropy compares logits with targets from 0 to 1, of the same shape.
func (w Weighting) BinaryCrossEntropy(scores, targets *Node) *Node {
	return scores.binary(w.raw().BinaryCrossEntropy, targets)
}

// CrossEntropy compares scores (..., classes) with labels (...), as for the tokens of a sequence.
func (w Weighting) CrossEntropy(scores, labels *Node) *Node {
	return scores.Scope().Must(w.raw().CrossEntropy(scores.Raw(), labels.Raw(), -1))
}

// FieldCrossEntropy compares scores (batch, classes, ...) with labels (batch, ...), as for the points of a field.
func (w Weighting) FieldCrossEntropy(scores, labels *Node) *Node {
	return scores.Scope().Must(w.raw().CrossEntropy(scores.Raw(), labels.Raw(), 1))
}

// CRPS scores an ensemble (batch, members, ...) against a target (batch, ...), as the
// distribution that its members make.
func (w Weighting) CRPS(ensemble, target *Node) *Node {
	return ensemble.Scope().Must(w.raw().CRPS(ensemble.Raw(), target.Raw(), false))
}

// FairCRPS is CRPS for the distribution that the members are drawn from. It is the one to train on.
func (w Weighting) FairCRPS(ensemble, target *Node) *Node {
	return ensemble.Scope().Must(w.raw().CRPS(ensemble.Raw(), target.Raw(), true))
}
