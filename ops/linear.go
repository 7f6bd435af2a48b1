package ops

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// Linear maps x (..., in) to x·weightᵀ + bias, of shape (..., out). The weight
// is (out, in), as in PyTorch. The bias is (out), or nil.
func Linear(x, weight, bias *gorgonia.Node) (*gorgonia.Node, error) {
	return byDtype(x, linear[float32], linear[float64])(x, weight, bias)
}

func linear[T sphere.Float](x, weight, bias *gorgonia.Node) (*gorgonia.Node, error) {
	const op = "Linear"
	inputs := withOptional(bias, x, weight)
	if err := checkNodes(op, inputs...); err != nil {
		return nil, err
	}
	if weight.Dims() != 2 || !endsWith(x, lastAxis(weight)) || bias != nil && !hasShape(bias, weight.Shape()[0]) {
		return nil, shapeError(op, "x (..., in), weight (out, in) and any bias (out)", inputs...)
	}
	k, out, in := kernel.Active[T]().Own(), weight.Shape()[0], weight.Shape()[1]
	rows := product(x.Shape()) / in
	return define(Definition[T]{
		Name: op, Shape: replaceLast(x, 1, out), products: k,
		along: [][]int{expr.Leading(x.Shape(), 1), {x.Dims() - 1, expr.Mixed}, {x.Dims() - 1}},
		Formula: asFormula(func(in []term) term {
			flat := in[0].Reshape(rows, in[1].Dim(1))
			return withBias(multiplied(factor{term: flat}, factor{in[1], true}), in[2:], 1).Reshape(replaceLast(in[0].Node, 1, out)...)
		}),
		Forward: func(dst []T, values [][]T) error {
			var start linalg.Matrix[T]
			if bias != nil {
				start = linalg.Repeated(values[2], rows)
			}
			timesMatrix(k, dst, values[0], linalg.Dense(values[1], out, in).T(), start)
			return nil
		},
		Gradients: []GradientFunc[T]{
			func(dst []T, p Pass[T]) {
				timesMatrix(k, dst, p.Upstream, linalg.Dense(p.Inputs[1], out, in), linalg.Matrix[T]{})
			},
			func(dst []T, p Pass[T]) {
				linalg.Product[T]{A: linalg.Dense(p.Upstream, rows, out).T(), B: linalg.Dense(p.Inputs[0], rows, in)}.
					Parallel(k, linalg.Dense(dst, out, in))
			},
			func(dst []T, p Pass[T]) { sumRows(k, dst, p.Upstream) },
		}[:len(inputs)],
	}, inputs...)
}

// timesMatrix sets dst to start + x·m, for as many rows as x has.
func timesMatrix[T sphere.Float](k *kernel.Set[T], dst, x []T, m, start linalg.Matrix[T]) {
	rows := len(x) / m.Rows
	linalg.Product[T]{Start: start, A: linalg.Dense(x, rows, m.Rows), B: m}.Parallel(k, linalg.Dense(dst, rows, m.Cols))
}

// withBias adds the bias, if there is one, along an axis of x.
func withBias(x term, optional []term, axis int) term {
	if len(optional) == 0 {
		return x
	}
	return x.Add(alongAxis(optional[0], axis, x.Dims()))
}
