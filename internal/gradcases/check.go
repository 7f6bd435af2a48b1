package gradcases

import (
	"fmt"
	"strings"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/sphere"
)

// Check compares a case's derivatives of the given order, 1 or 2, with central differences.
func Check[T sphere.Float](c Case, order int) (gradcheck.Report, error) {
	return gradcheck.Layer(graph.NewParameters[T](1), c.Define, gradcheck.Settings{SecondOrder: order == 2})
}

// Verify returns an error unless the gradient is right in both precisions, and the second derivative is
// right or is refused by name.
func (c Case) Verify() error {
	for i, check := range []func(Case, int) (gradcheck.Report, error){Check[float32], Check[float64], Check[float64]} {
		order := max(i, 1)
		report, err := check(c, order)
		switch {
		case order == 2 && !c.HasSecondDerivative():
			if err == nil || !strings.Contains(err.Error(), "has no second derivative") {
				return fmt.Errorf("%s should refuse a second derivative, and gave: %v", c.Name, report)
			}
		case err != nil:
			return fmt.Errorf("%s, order %d: %w", c.Name, order, err)
		case !report.Passed():
			return fmt.Errorf("%s, order %d: %v", c.Name, order, report)
		}
	}
	return nil
}
