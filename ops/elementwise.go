package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
	"github.com/sphaera/sphaera/sphere"
)

// GELU returns x·Φ(x), with the exact normal distribution Φ.
func GELU(x *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, gelu[float32], gelu[float64])(x)
}

func gelu[T sphere.Float](x *gorgonia.Node) (*gorgonia.Node, error) {
	const op, cost = "GELU", 2
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	k := kernel.Active[T]()
	return Apply(Definition[T]{
		Name: op, Shape: x.Shape(),
		Forward: func(dst []T, in [][]T) error {
			parallel.Ranges(len(dst), cost, func(from, to int) { k.GELU(dst[from:to], in[0][from:]) })
			return nil
		},
		Gradients: []GradientFunc[T]{func(dst []T, p Pass[T]) {
			parallel.Ranges(len(dst), cost, func(from, to int) { k.GELUBackward(dst[from:to], dst[from:], p.Inputs[0][from:], p.Upstream[from:]) })
		}},
	}, x)
}

// Add returns x + y, for residual paths and biases. y has x's shape or that of
// its last axes, and is then repeated along the others. Neither is overwritten.
func Add(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, add[float32], add[float64])(x, y)
}

func add[T sphere.Float](x, y *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "Add"
	if err := checkRepeated(op, x, y); err != nil {
		return nil, err
	}
	k, period := kernel.Active[T](), product(y.Shape())
	gradient := func(dst []T, p Pass[T]) { sumRows(k, dst, p.Upstream) }
	return Apply(Definition[T]{
		Name: op, Shape: x.Shape(),
		Forward: func(dst []T, in [][]T) error {
			eachPeriod(len(dst), period, func(from, to int) { k.AddScaled(dst[from:to], in[0][from:], in[1][from%period:], 1) })
			return nil
		},
		Gradients: []GradientFunc[T]{gradient, gradient}, passesUpstream: true,
	}, x, y)
}

// Mul returns x·y, with the shapes of [Add].
func Mul(x, y *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, mul[float32], mul[float64])(x, y)
}

func mul[T sphere.Float](x, y *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "Mul"
	if err := checkRepeated(op, x, y); err != nil {
		return nil, err
	}
	k, period := kernel.Active[T](), product(y.Shape())
	multiply := func(dst, x, y []T) {
		eachPeriod(len(dst), period, func(from, to int) { k.MulShifted(dst[from:to], x[from:], y[from%period:], 0, 1) })
	}
	return Apply(Definition[T]{
		Name: op, Shape: x.Shape(),
		Forward: func(dst []T, in [][]T) error {
			multiply(dst, in[0], in[1])
			return nil
		},
		Gradients: []GradientFunc[T]{
			func(dst []T, p Pass[T]) { multiply(dst, p.Upstream, p.Inputs[1]) },
			func(dst []T, p Pass[T]) {
				accumulate(k, dst, len(p.Upstream)/period, period, func(sum []T, i int) {
					k.AddProduct(sum, row(p.Upstream, i, period), row(p.Inputs[0], i, period))
				})
			},
		},
	}, x, y)
}

func checkRepeated(op string, x, y *gorgonia.Node) error {
	if err := checkNodes(op, x, y); err != nil {
		return err
	}
	if !endsWith(x, y.Shape()...) {
		return shapeError(op, "a second shape that equals the first or its last axes", x, y)
	}
	return nil
}

// eachPeriod covers n values with ranges that each lie within one period.
func eachPeriod(n, period int, visit func(from, to int)) {
	parallel.Ranges(n, 1, func(from, to int) {
		for from < to {
			end := min(to, from+period-from%period)
			visit(from, end)
			from = end
		}
	})
}

// Scale returns x times a constant.
func Scale(x *gorgonia.Node, factor float64) (*gorgonia.Node, error) {
	return byDtype(x, scale[float32], scale[float64])(x, factor)
}

func scale[T sphere.Float](x *gorgonia.Node, factor float64) (*gorgonia.Node, error) {
	const op = "Scale"
	if err := checkNodes(op, x); err != nil {
		return nil, err
	}
	k := kernel.Active[T]()
	multiply := func(dst, src []T) {
		parallel.Ranges(len(dst), 1, func(from, to int) { k.Affine(dst[from:to], src[from:], T(factor), 0) })
	}
	return linearMap(op, x, x.Shape(), multiply, multiply)
}
