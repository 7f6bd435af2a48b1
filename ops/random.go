package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// Dropout sets a random share of x (batch, ...) to zero, and scales up the rest
// to keep the mean. The share is in [0, 1). What a sample loses depends on its own
// number in seeds (batch) alone, so give new seeds on each step.
func Dropout(x, seeds *gorgonia.Node, share float64) (*gorgonia.Node, error) {
	const op = "Dropout"
	if err := checkDropout(op, share, x, seeds); err != nil {
		return nil, err
	}
	return indexedFormula(op, 1, func(in []term) term {
		return ir.New(ir.Dropout{Share: share}, in[0].Shape(), in...)
	}, x, seeds)
}

func checkDropout(op string, share float64, x, seeds *gorgonia.Node) error {
	if !(share >= 0 && share < 1) {
		return fmt.Errorf("%s can drop a share from 0 to below 1, not %v", op, share)
	}
	if err := checkNodes(op+" with seeds", x, seeds); err != nil {
		return err
	}
	if x.Dims() == 0 || !hasShape(seeds, x.Shape()[0]) {
		return shapeError(op, "an input (batch, ...) and seeds (batch)", x, seeds)
	}
	return nil
}

// Noise returns standard normal values of the shape (batch, ...), and is gradient-free. A sample's
// values depend on its own number in seeds (batch) alone, so give new seeds on each step.
func Noise(seeds *gorgonia.Node, shape ...int) (*gorgonia.Node, error) {
	const op = "Noise"
	if err := checkNodes(op, seeds); err != nil {
		return nil, err
	}
	if len(shape) == 0 || !hasShape(seeds, shape[0]) {
		return nil, shapeError(op, "a seed for each place on the first axis of its shape", seeds)
	}
	return unary(op, seeds, func(seeds term) term {
		if _, err := value.Size(shape); err != nil {
			ir.Failf("needs a valid shape: %w", err)
		}
		return seeds.Noise(seeds, shape)
	})
}
