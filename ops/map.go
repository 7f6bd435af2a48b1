package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// Map applies f to each element of x, in either precision. slope is f's derivative. Both are
// called from several goroutines at once. The name appears in errors. For any other op of your own, see [Apply].
func Map(x *gorgonia.Node, name string, f, slope func(float64) float64) (*gorgonia.Node, error) {
	if f == nil || slope == nil {
		return nil, fmt.Errorf("the Map %q needs a function and its slope", name)
	}
	return byDtype(x, mapEach[float32], mapEach[float64])(x, name, f, slope)
}

func mapEach[T sphere.Float](x *gorgonia.Node, name string, f, slope func(float64) float64) (*gorgonia.Node, error) {
	const cost = 8
	if err := checkNodes(name, x); err != nil {
		return nil, err
	}
	return define(Definition[T]{
		Name: name, Shape: x.Shape(), along: [][]int{expr.Leading(x.Shape(), 0)},
		Forward: func(dst []T, in [][]T) error {
			parallel.Each(len(dst), cost, func(i int) { dst[i] = T(f(float64(in[0][i]))) })
			return nil
		},
		Gradients: []GradientFunc[T]{func(dst []T, p Pass[T]) {
			parallel.Each(len(dst), cost, func(i int) { dst[i] = p.Upstream[i] * T(slope(float64(p.Inputs[0][i]))) })
		}},
	}, x)
}
