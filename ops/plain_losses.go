package ops

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// MeanSquare returns the plain mean of (x − target)².
func MeanSquare(x, target *gorgonia.Node) (*gorgonia.Node, error) {
	return Weighting{}.MeanSquare(x, target)
}

// SphereMeanSquare returns the mean of (x − target)² over the sphere and over
// the leading axes, from coefficients (..., LMax, MMax, 2).
func SphereMeanSquare(x, target *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "SphereMeanSquare"
	band, err := checkCoefficients(op, x)
	if err != nil {
		return nil, err
	}
	return binary(op, x, target, func(x, target term) term {
		requireOneShape(x, target)
		difference, fields := x.Sub(target), x.Size()/band.Size()
		samples := x.Shape()[:min(x.Dims()-3, 1)]
		return difference.DegreeProducts(difference, 1/(4*math.Pi), samples...).SumTo(nil).Scale(1 / float64(fields))
	})
}

// CrossEntropy returns the mean of −log softmax(logits)[label], for logits
// (..., classes) and labels (...). Labels are ints, or whole numbers in the
// logits' dtype. One that is not a class is an error when the graph runs.
func CrossEntropy(logits, labels *gorgonia.Node) (*gorgonia.Node, error) {
	return indexedFormula("CrossEntropy", 1, func(in []term) term {
		logits, labels := in[0], in[1]
		if logits.Dims() == 0 || !hasShape(labels.Node, logits.ShapeWith(1)...) {
			ir.Failf("needs logits (..., classes) and labels (...), got %v and %v", logits.Shape(), labels.Shape())
		}
		complaint := fmt.Sprintf("label %%[2]d of the batch is %%[1]v, not a whole number from 0 to %d",
			logits.Dim(-1)-1)
		labels = labels.Checked(logits.Dtype(), ir.Indices(logits.Dim(-1)), complaint)
		return ir.New(ir.Surprise{Axis: logits.Axis(-1)}, labels.Shape(), logits, labels).MeanTo(nil)
	}, logits, labels)
}
