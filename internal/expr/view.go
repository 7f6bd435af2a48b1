package expr

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/kernel"
)

// Reshape returns a new node for the same values in another shape.
func (x Term) Reshape(shape ...int) Term {
	if size(shape) != x.Size() {
		Failf("cannot turn %v into %v", x.Shape(), tensor.Shape(shape))
	}
	return New(Op{
		Name: "Reshape", Shape: shape, View: true, Differentiable: All(1),
		Derive: func(_ int, p *Pass) Term { return p.Upstream.Shaped(p.Inputs[0].Shape()) },
	}, x)
}

// Shaped is Reshape, but returns x itself if it has the shape already.
func (x Term) Shaped(shape []int) Term {
	if slices.Equal(x.Shape(), shape) {
		return x
	}
	return x.Reshape(shape...)
}

// Alias returns a new node that equals x.
func (x Term) Alias() Term { return x.Reshape(x.Shape()...) }

// Detach returns a node that equals x, and passes no gradient.
func (x Term) Detach() Term { return New(Op{Name: "Detach", Shape: x.Shape(), View: true}, x) }

// Number returns a scalar in x's graph and precision.
func (x Term) Number(v float64) Term { return x.Table([]float64{v}) }

// Table returns fixed values in x's graph and precision. The caller must not change them afterwards.
func (x Term) Table(values []float64, shape ...int) Term {
	if x.Graph() == nil {
		Failf("needs an input that belongs to a graph")
	}
	return TableIn(x.Graph(), x.Dtype(), values, shape...)
}

// TableIn is [Term.Table] for a graph that may have no node yet.
func TableIn(g *gorgonia.ExprGraph, dtype tensor.Dtype, values []float64, shape ...int) Term {
	compute := ByDtype(dtype, tabulate[float32], tabulate[float64])(values)
	return NewIn(g, Op{Name: "Constant", Shape: shape, Dtype: dtype, Constant: true, Values: values, Compute: compute})
}

func tabulate[T kernel.Float](values []float64) Compute {
	return Typed(func(dst []T, _ [][]T) error {
		for i, v := range values {
			dst[i] = T(v)
		}
		return nil
	})
}
