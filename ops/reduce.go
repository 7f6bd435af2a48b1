package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
)

// Over says where a reduction acts. The zero value reduces everything to a scalar.
type Over struct {
	// Axes may count from the end. None means all.
	Axes []int
	// Keep leaves those axes in the result, with length 1, so that it broadcasts against the input.
	Keep bool
}

// reduction adds an op whose function reduces x to the shape that keeps the axes.
func reduction(
	op string, x *gorgonia.Node, over Over, reduce func(x term, reduced []int) term,
) (*gorgonia.Node, error) {
	return unary(op, x, func(x term) term {
		result := reduce(x, x.ReducedShape(over.Axes))
		if over.Keep {
			return result
		}
		return result.Shaped(x.Dropped(over.Axes))
	})
}

// Sum adds all of x up to a scalar.
func Sum(x *gorgonia.Node) (*gorgonia.Node, error) { return reduction("Sum", x, Over{}, term.SumTo) }

// Mean averages x along one axis, and drops that axis. [MeanOver] takes any axes.
func Mean(x *gorgonia.Node, axis int) (*gorgonia.Node, error) {
	return MeanOver(x, Over{Axes: []int{axis}})
}

// SumOver adds x up. Rounding does not grow with the number of values.
func SumOver(x *gorgonia.Node, over Over) (*gorgonia.Node, error) {
	return reduction("Sum", x, over, term.SumTo)
}

// MeanOver averages x. Every value counts alike, whatever area it stands for.
func MeanOver(x *gorgonia.Node, over Over) (*gorgonia.Node, error) {
	return reduction("Mean", x, over, term.MeanTo)
}

// MaxOver takes the largest value, or a NaN if there is one. Values that tie share the gradient equally.
func MaxOver(x *gorgonia.Node, over Over) (*gorgonia.Node, error) {
	return reduction("Max", x, over, term.MaxTo)
}

// MinOver is [MaxOver] for the smallest value.
func MinOver(x *gorgonia.Node, over Over) (*gorgonia.Node, error) {
	return reduction("Min", x, over, func(x term, reduced []int) term { return x.Scale(-1).MaxTo(reduced).Scale(-1) })
}

// VarianceOver returns Σ (x − mean)² / (n − correction). NumPy's default correction is 0, and PyTorch's is 1.
func VarianceOver(x *gorgonia.Node, over Over, correction int) (*gorgonia.Node, error) {
	return reduction("Variance", x, over, func(x term, reduced []int) term {
		count := x.Size() / product(reduced)
		if correction < 0 || correction >= count {
			ir.Failf("needs a correction from 0 to below its %d values, got %d", count, correction)
		}
		return x.Sub(x.MeanTo(reduced)).Square().SumTo(reduced).Div(x.Number(float64(count - correction)))
	})
}

// LogSumExpOver returns ln Σ eˣ, and does not overflow.
func LogSumExpOver(x *gorgonia.Node, over Over) (*gorgonia.Node, error) {
	return reduction("LogSumExp", x, over, func(x term, reduced []int) term {
		lowered, largest := x.Lowered(reduced)
		return lowered.Exp().SumTo(reduced).Log().Add(largest)
	})
}
