package ops

import (
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/sphere"
)

// A Weighting says how much each element of a target counts in a loss. The loss is Σ w·error / Σ w, where w is the
// product of all that is set here, or 0 if nothing counts. The zero value gives the plain mean.
// Weights get no gradient.
type Weighting struct {
	// Mask is 1 where the target counts and 0 where it does not.
	// There the target and the output may hold anything, even NaN.
	//
	// It has as many axes as the target, each of the same length or of length 1. Or else it has the shape of the Grid.
	// Fewer axes are refused, because they could line up with the wrong ones.
	Mask *gorgonia.Node
	// Weights are finite and not negative, in a shape that Mask could have.
	Weights *gorgonia.Node
	// Grid weighs each point by its area. The target must end in the grid's axes.
	Grid sphere.Grid
	// Channels has a weight for each place on axis 1 of the target.
	Channels []float64
	// Classes has a weight for each class of a cross-entropy. For a binary one, those are 0 and 1.
	Classes []float64
}

// weights is a Weighting in a graph. Either term may be absent.
type weights struct{ mask, factors term }

// weighted adds a loss. Its function gets the output, the target and their weights.
func weighted(
	op string, output, target *gorgonia.Node, w Weighting, loss func(output, target term, w weights) term,
) (*gorgonia.Node, error) {
	inputs := withOptional(w.Mask, withOptional(w.Weights, output, target)...)
	return indexedFormula(op, len(inputs)-1, func(in []term) term {
		output, target := in[0], in[1]
		if target.Dtype() != output.Dtype() {
			target = target.Checked(output.Dtype(), ir.Range{}, "")
		}
		var all weights
		if w.Mask != nil {
			mask := w.fitted("Mask", in[len(in)-1], target)
			all.mask = mask.Checked(output.Dtype(), ir.Indices(2),
				"the mask holds %[1]v, where it must be 1 or 0: other numbers belong in Weights")
			all.factors = all.mask
		}
		if w.Weights != nil {
			factors := w.fitted("Weights", in[2], target)
			const complaint = "a weight is %[1]v, where it must be finite and not negative"
			all = all.times(factors.Checked(output.Dtype(), weightRange, complaint))
		}
		if w.Grid != (sphere.Grid{}) {
			checkOnGrid(target, w.Grid, 0)
			all = all.times(target.AreaShares(w.Grid))
		}
		if w.Channels != nil {
			if target.Dims() < 2 {
				ir.Failf("needs a target (batch, channels, ...) for its Channels, got %v", target.Shape())
			}
			all = all.times(weightTable(target, "Channels", w.Channels, target.Dim(1)).Along(1, target.Dims()))
		}
		return loss(output, target, all)
	}, inputs...)
}

var weightRange = ir.UpTo(math.Inf(1))

func (w Weighting) fitted(name string, x, target term) term {
	common, ok := ir.Broadcast(x.Shape(), target.Shape())
	onGrid := w.Grid.Validate() == nil && hasShape(x.Node, w.Grid.Shape()...)
	if !ok || !slices.Equal(common, target.Shape()) || x.Dims() != target.Dims() && !onGrid {
		ir.Failf("needs its %s in the target's shape %v, with length 1 on any axis that it is the same along, got %v",
			name, target.Shape(), x.Shape())
	}
	return x
}

func weightTable(like term, name string, values []float64, count int) term {
	if len(values) != count || slices.ContainsFunc(values, func(v float64) bool { return !weightRange.Has(v) }) {
		ir.Failf("needs %d weights in %s, finite and not negative, got %v", count, name, values)
	}
	return like.Table(slices.Clone(values), count)
}

func (w weights) times(factors term) weights {
	if w.factors.Node != nil {
		factors = w.factors.Mul(factors)
	}
	return weights{w.mask, factors}
}

// masked puts zeros where x does not count. It must come before any function whose slope could be NaN there.
func (w weights) masked(x term) term {
	if w.mask.Node == nil {
		return x
	}
	return x.Keep(w.mask)
}

// withAxis suits the weights to an array that has one more axis than the target, of the given rank.
func (w weights) withAxis(axis, rank int) weights {
	if w.mask.Node != nil {
		ones := slices.Repeat([]int{1}, rank-1-w.mask.Dims())
		w.mask = w.mask.Reshape(slices.Insert(slices.Concat(ones, w.mask.Shape()), axis, 1)...)
	}
	return weights{mask: w.mask}
}

// mean returns the weighted mean of errors in the target's shape.
func (w weights) mean(errors term) term {
	if w.factors.Node == nil {
		return errors.MeanTo(nil)
	}
	return errors.Mul(w.factors).SumTo(nil).Div(w.total(errors))
}

func (w weights) total(errors term) term {
	return ir.Divide(w.factors.SumTo(nil).Scale(float64(errors.Size() / w.factors.Size())))
}
