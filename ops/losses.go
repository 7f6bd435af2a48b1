package ops

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// Mean returns the weighted mean of errors, for a loss of your own. Its mask hides a NaN among them from the result.
// To hide it from the gradient too, replace it with [Where] before the errors are computed.
func (w Weighting) Mean(errors *gorgonia.Node) (*gorgonia.Node, error) {
	return w.ofDifference("WeightedMean", errors, errors, nil)
}

// MeanSquare returns the weighted mean of (output − target)².
func (w Weighting) MeanSquare(output, target *gorgonia.Node) (*gorgonia.Node, error) {
	return w.ofDifference("MeanSquare", output, target, term.Square)
}

// L1 returns the weighted mean of |output − target|.
func (w Weighting) L1(output, target *gorgonia.Node) (*gorgonia.Node, error) {
	return w.ofDifference("L1", output, target, term.Abs)
}

// Huber returns the weighted mean of d²/2 where |d| ≤ delta, and delta·(|d| − delta/2) beyond, for d = output − target.
func (w Weighting) Huber(output, target *gorgonia.Node, delta float64) (*gorgonia.Node, error) {
	return w.ofDifference("Huber", output, target, func(difference term) term {
		if !(delta > 0) || math.IsInf(delta, 0) {
			ir.Failf("needs a delta that is positive and finite, got %v", delta)
		}
		near := difference.Clamp(-delta, delta)
		return near.Mul(difference.Sub(near.Scale(0.5)))
	})
}

// ofDifference averages a penalty on output − target, or the output itself if there is no penalty.
func (w Weighting) ofDifference(
	op string, output, target *gorgonia.Node, penalty func(difference term) term,
) (*gorgonia.Node, error) {
	return weighted(op, output, target, w, func(output, target term, all weights) term {
		w.refuseClasses()
		requireOneShape(output, target)
		if penalty == nil {
			return all.mean(all.masked(output))
		}
		return all.mean(penalty(all.masked(output.Sub(target))))
	})
}

func (w Weighting) refuseClasses() {
	if w.Classes != nil {
		ir.Failf("has no classes to weigh: use Channels or Weights")
	}
}

func requireOneShape(output, target term) {
	if !hasShape(target.Node, output.Shape()...) {
		ir.Failf("needs a prediction and a target of one shape, got %v and %v", output.Shape(), target.Shape())
	}
}

// BinaryCrossEntropy returns the weighted mean of −t·ln σ(s) − (1 − t)·ln(1 − σ(s)), from scores s, which are
// logits, and targets t of the same shape. Those lie from 0 to 1, and get no gradient. No finite score overflows it.
func (w Weighting) BinaryCrossEntropy(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return weighted("BinaryCrossEntropy", scores, targets, w, func(scores, targets term, all weights) term {
		requireOneShape(scores, targets)
		scores = all.masked(scores)
		yes := all.masked(targets).Checked(scores.Dtype(), ir.UpTo(1), "a target is %[1]v, where it must "+
			"be from 0 to 1")
		no := yes.Number(1).Sub(yes)
		if w.Classes != nil {
			// The total of the two becomes the element's weight, and they keep their shares of it.
			classes := weightTable(scores, "Classes", w.Classes, 2)
			no = no.Mul(classes.Slice(0, 0, 1).Shaped(nil))
			yes = yes.Mul(classes.Slice(0, 1, 2).Shaped(nil))
			total := no.Add(yes)
			all = all.times(total)
			no = no.Div(total).Keep(total)
			yes = yes.Div(total).Keep(total)
		}
		return all.mean(yes.Mul(scores.Scale(-1).Softplus()).Add(no.Mul(scores.Softplus())))
	})
}

// CrossEntropy returns the weighted mean of −ln softmax(scores)[label], with the classes on the given axis of
// the scores: 1 for fields (batch, classes, ...), and −1 for sequences (batch, tokens, classes).
// The labels lack that axis.
//
// They are ints or whole numbers. One that counts and is not a class is an error when the graph runs.
// No finite score overflows it.
func (w Weighting) CrossEntropy(scores, labels *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	return weighted("CrossEntropy", scores, labels, w, func(scores, labels term, all weights) term {
		along, classes := scores.Axis(axis), scores.Dim(axis)
		if !hasShape(labels.Node, scores.Dropped([]int{along})...) {
			ir.Failf("needs labels in the shape of the scores %v without their axis %d, got %v",
				scores.Shape(), axis, labels.Shape())
		}
		complaint := fmt.Sprintf("a label is %%[1]v, not a whole number from 0 to %d: "+
			"a Mask leaves out points that have none", classes-1)
		labels = all.masked(labels).Checked(scores.Dtype(), ir.Indices(classes), complaint)
		if w.Classes != nil {
			all = all.times(weightTable(scores, "Classes", w.Classes, classes).Taken(0, labels))
		}
		scores = all.withAxis(along, scores.Dims()).masked(scores)
		return all.mean(ir.New(ir.Surprise{Axis: along}, labels.Shape(), scores, labels))
	})
}

// CRPS returns the weighted mean of the continuous ranked probability score of an ensemble (batch, members, ...)
// against a target (batch, ...). For M members x and a target y, that is
//
//	Σ_i |x_i − y| / M − Σ_ij |x_i − x_j| / 2M².
//
// The fair score has M·(M − 1) for M². Training on the other makes a small ensemble too narrow.
func (w Weighting) CRPS(ensemble, target *gorgonia.Node, fair bool) (*gorgonia.Node, error) {
	return weighted("CRPS", ensemble, target, w, func(ensemble, target term, all weights) term {
		w.refuseClasses()
		if ensemble.Dims() < 2 || !hasShape(target.Node, ensemble.Dropped([]int{1})...) {
			ir.Failf("needs an ensemble (batch, members, ...) and a target (batch, ...), got %v and %v",
				ensemble.Shape(), target.Shape())
		}
		members, reduced := float64(ensemble.Dim(1)), ensemble.ReducedShape([]int{1})
		pairs := members * members
		if fair {
			pairs -= members
		}
		if pairs == 0 {
			ir.Failf("needs two members or more to be fair, got %v", ensemble.Shape())
		}
		// Σ_ij |x_i − x_j| = 2·Σ_i x_i·(members below x_i − members above it), which needs no array of all pairs.
		misses := all.withAxis(1, ensemble.Dims()).masked(ensemble.Sub(target.Reshape(reduced...)))
		terms := misses.Abs().Scale(1 / members).
			Sub(misses.Mul(ir.New(ir.Standings{}, misses.Shape(), misses)).Scale(1 / pairs))
		return all.mean(terms.SumTo(reduced).Reshape(target.Shape()...))
	})
}
